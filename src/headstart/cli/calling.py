"""Making a command of a public function, whose arguments and defaults become its options."""

import json
from collections.abc import Callable, Collection, Mapping
from inspect import Parameter, signature
from typing import Annotated, Any, get_args, get_origin

from typer import Exit, Option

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
    rendering: Callable[..., Callable[[Any], str]] = lambda: str,
    failing: Callable[..., bool] = lambda result: False,
) -> Callable[..., None]:
    """`options` describes the arguments that are not `SHARED`.

    The argument `dataset` brings the reading options, save those in `without`. `rendering` takes
    options of its own, and gives the function that turns the result into text. An `optional`
    argument is None when left out, so that the function itself says what it lacks. `failing` takes
    the result and options of its own, and says whether to exit with 1.
    """
    reading = [name for name in READING if dataset and name not in without]
    shown, described = signature(rendering).parameters, {**SHARED, **READING, **options}
    declared, judging = (
        signature(function).parameters,
        [*signature(failing).parameters.values()][1:],
    )
    for name in declared.keys() & {n for n, text in described.items() if isinstance(text, str)}:
        flag = [f"--{name.replace('_', '-')}"] * (declared[name].default is False)
        described[name] = Annotated[declared[name].annotation, Option(*flag, help=described[name])]
    defaults = {name: p.default for name, p in declared.items()}
    defaults |= {**dict.fromkeys([*optional, *reading]), "as_json": False}

    def run(as_json: bool, **arguments: Any) -> None:
        show = rendering(**{name: arguments.pop(name) for name in shown})
        rules = {p.name: arguments.pop(p.name) for p in judging}
        if dataset:
            source, given = arguments[dataset], {name: arguments.pop(name) for name in reading}
            arguments[dataset] = None if source is None else Data(source, **given)
        result = function(**arguments)
        print(json.dumps(result.to_json(), indent=2) if as_json else show(result))
        if failing(result, **rules):
            raise Exit(1)

    parameters = [_parameter(name, described[name], value) for name, value in defaults.items()]
    parameters += [p.replace(kind=Parameter.KEYWORD_ONLY) for p in (*shown.values(), *judging)]
    run.__name__, run.__doc__ = function.__name__, summary
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__dict__["__signature__"] = signature(run).replace(parameters=parameters)
    return run


def _parameter(name: str, annotation: Any, default: Any) -> Parameter:
    if get_origin(get_args(annotation)[0]) is list and default is not Parameter.empty:
        default = [default] if isinstance(default, str) else list(default or ())
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
