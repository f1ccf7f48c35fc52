"""Write reference.md from the docstrings of the public names."""

import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path

import headstart

PAGE = Path(__file__).with_suffix(".md")
#: In the order in which their examples run.
SECTIONS = {
    "Getting a model": (
        "search SearchResult inspect Inspection Data suggest Suggestions report Report Classifier"
    ),
    "Using it": (
        "load Model predict Predictions export Export compare Comparison serve Served "
        "HeadstartError"
    ),
    "Sources": "rank Ranking sources Sources index IndexResult cache CacheSummary",
    "Research": (
        "split SplitResult grid GridResult evaluate Evaluation features Features learn LearnResult "
        "methods Methods measure Selector register Profile Need"
    ),
}
OPENING = """# Reference

`make reference` writes this page from the docstrings. Its examples run in order from a clone, after
`import headstart`. Each command is one call of the function of its name, whose result prints as the
command does, and gives the command's JSON with `to_json()`."""
_METHODS = {"Model": ("predict", "predict_proba", "predict_details"), "Selector": ("score",)}


def signature_of(name: str, function: Callable[..., object]) -> str:
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    call = f"{name}{found.replace(parameters=bare, return_annotation=found.empty)}"
    return f"```text\n{textwrap.fill(call, 96, subsequent_indent='    ')}\n```"


def as_markdown(docstring: str) -> str:
    prose, _, example = docstring.partition("\n\nExample:\n")
    prose = re.sub(r"^(Args|Attributes):$", r"\1:\n", prose, flags=re.MULTILINE)
    prose = re.sub(r"^    (\w+): ", r"- `\1`: ", prose, flags=re.MULTILINE)
    prose = re.sub(r"^ {8}", "  ", prose, flags=re.MULTILINE)
    return f"{prose}\n\n```pycon\n{textwrap.dedent(example)}\n```" if example else prose


def entry(name: str) -> list[str]:
    thing, parts = getattr(headstart, name), [f"### {name}"]
    if inspect.isfunction(thing) or name in ("Data", "Classifier"):
        parts.append(signature_of(name, thing))
    parts.append(as_markdown(inspect.getdoc(thing) or ""))
    for method in (getattr(thing, own) for own in _METHODS.get(name, ())):
        parts += [signature_of(method.__qualname__, method), inspect.getdoc(method) or ""]
    return parts


def page() -> str:
    parts = [OPENING]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(part for name in names.split() for part in entry(name))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
