"""What programs may rely on: the names that the user docs show, as public_surface.txt lists them.

A line leaves that file only with an upgrade step in CHANGELOG.md.
"""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import pytest
import typer.main
from saved_models import make

import headstart
from headstart.cli.main import app

ROOT = Path(__file__).parent.parent
PINNED = set((ROOT / "tests" / "public_surface.txt").read_text(encoding="utf-8").splitlines())
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def arguments(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        placed = f"{place}: " * (parameter.kind is not parameter.KEYWORD_ONLY)
        required = " required" * (parameter.default is parameter.empty)
        yield f"{name}({placed}{parameter.name}){required}"


def keys(path, annotation):
    """Of a result's JSON, which are also its attributes."""
    if dataclasses.is_dataclass(annotation):
        for name, inner in typing.get_type_hints(annotation).items():
            yield f"{path}.{name}"
            yield from keys(f"{path}.{name}", inner)
    for inner in typing.get_args(annotation):
        yield from keys(path, inner)


def members(name, thing):
    for member in (member for member in dir(thing) if not member.startswith("_")):
        yield f"{name}.{member}"
        if inspect.ismethod(method := getattr(thing, member, None)):
            yield from arguments(f"{name}.{member}", method)


def python_names():
    for name in headstart.__all__:
        thing = getattr(headstart, name)
        yield name
        if inspect.isfunction(thing) or thing in (headstart.Data, headstart.Classifier):
            yield from arguments(name, thing)
        else:
            yield from members(name, thing)
            yield from (f"{name}.{member}" for member in getattr(thing, "__annotations__", ()))
            yield from keys(name, thing) if thing is not headstart.Profile else ()
    yield from (f"method {method['name']}" for method in headstart.methods().to_json())


def command_names():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"headstart {name}"
        for parameter in command.params:
            for spelling in (*parameter.opts, *parameter.secondary_opts):
                yield f"headstart {name} {spelling}" + " required" * parameter.required


@pytest.fixture(scope="module")
def surface(encoder, tiny, tmp_path_factory):
    model = headstart.load(make(tmp_path_factory.mktemp("surface") / "model", encoder).folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(tmp_path_factory.mktemp("cache")))
        fitted = headstart.Classifier("none", model=tiny, search_options={"effort": "low"})
        fitted.fit(["great", "fine", "dull", "poor"], [1, 1, 0, 0])
    objects = [*members("Model", model), *members("Classifier", fitted)]
    return {*python_names(), *command_names(), *objects}


def test_nothing_that_was_promised_goes(surface):
    assert sorted(PINNED - surface) == []


def test_no_promised_call_needs_a_new_argument(surface):
    needed = {line for line in surface - PINNED if line.endswith(" required")}
    call = re.compile(r"headstart \w+|[\w.]+").match
    assert sorted(line for line in needed if call(line)[0] in PINNED) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_the_docs_show_is_promised(page):
    text = page.read_text(encoding="utf-8")
    shown = set(re.findall(r"(?<![\w\"/])headstart\.(?!json)([A-Za-z]\w*)", text))
    for command, rest in re.findall(r"(?:^|`|\$ )(headstart [a-z]+)([^`#\n]*)", text, re.MULTILINE):
        if command in PINNED:
            shown |= {f"{command} {option}" for option in re.findall(r"--(?!help)[\w-]+", rest)}
    assert sorted(shown - {line.removesuffix(" required") for line in PINNED}) == []
