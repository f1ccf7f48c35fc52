"""Making a command of a public function, whose arguments and defaults become its options."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from typer import Argument, Option

from headstart.cli.options import READING, SHARED
from headstart.data.dataset import Data
from headstart.display.result import Result


def command(
    function: Callable[..., Result],
    summary: str,
    options: Mapping[str, Any],
    *,
    dataset: str = "",
    without: Collection[str] = (),
    optional: Collection[str] = (),
    around: Callable[..., object] = lambda call: call(),
) -> Callable[..., None]:
    """`options` describes the arguments that are not `SHARED`.

    The argument `dataset` brings the reading options, save those in `without`. An `optional`
    argument is None when left out, so that the function itself says what it lacks. `around` takes
    options of its own, after a `call` that runs the function, prints its result and returns it.
    """
    declared = [
        p.replace(default=None) if p.name in optional else p
        for p in signature(function).parameters.values()
    ]
    reading = [name for name in READING if dataset and name not in without]
    declared += [signature(Data).parameters[name] for name in reading]
    declared.append(Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=bool))
    _, *own = signature(around).parameters.values()

    def run(as_json: bool, **arguments: Any) -> None:
        def call(show: Callable[[Any], str] = str) -> Result:
            given = {name: arguments.pop(name) for name in reading}
            if dataset and arguments[dataset] is not None:
                arguments[dataset] = Data(arguments[dataset], **given)
            result = function(**arguments)
            print(json.dumps(result.to_json(), indent=2) if as_json else show(result))
            return result

        around(call, **{p.name: arguments.pop(p.name) for p in own})

    described = {**SHARED, **READING, **options}
    parameters = [_for_typer(p, described[p.name]) for p in declared]
    parameters += [p.replace(kind=Parameter.KEYWORD_ONLY) for p in own]
    run.__name__, run.__doc__ = function.__name__, summary
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__dict__["__signature__"] = signature(run).replace(parameters=parameters)
    return run


def _for_typer(declared: Parameter, about: Any) -> Parameter:
    """`about` is a help text, or an `Option` if that is not enough, or else a whole annotation."""
    name, default = declared.name, declared.default
    if isinstance(about, str) and declared.kind is not Parameter.KEYWORD_ONLY:
        # Not a `Path`, which would drop a slash of hf://.
        about = Annotated[str, Argument(help=about)]
    elif isinstance(about, str):
        only_on = [f"--{name.replace('_', '-')}"] if default is False else []
        about = Option(*only_on, help=about)
    if get_origin(about) is not Annotated:
        about = Annotated[_typed_as(declared.annotation), about]
    if get_origin(get_args(about)[0]) is list and default not in (None, Parameter.empty):
        default = [default] if isinstance(default, str) else list(default)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=about)


def _typed_as(annotation: Any) -> Any:
    """Pick, of the types that an argument takes, the one for the command line; by default text."""
    types = get_args(annotation) or (annotation,)
    if any(get_origin(own) is Sequence for own in types):
        return list[str]
    return next((own for own in (Path, str, int, float, bool) if own in types), str)
