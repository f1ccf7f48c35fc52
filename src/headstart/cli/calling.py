"""From a command's arguments to the public function of the same name, and to stdout."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from headstart.reporting.document import Result
from headstart.tasks.data import Data

_READING = [field.name for field in fields(Data) if field.name not in ("source", "name")]


def call(
    function: Callable[..., Result],
    arguments: dict[str, Any],
    dataset: str = "",
    show: Callable[[Any], str] = str,
) -> None:
    """Pass on every argument by name; the reading options go with the argument `dataset`."""
    arguments = dict(arguments)
    as_json = arguments.pop("as_json")
    if dataset:
        reading = {name: arguments.pop(name) for name in _READING if name in arguments}
        arguments[dataset] = Data(arguments[dataset], **reading)
    result = function(**arguments)
    print(json.dumps(result.to_json(), indent=2) if as_json else show(result))
