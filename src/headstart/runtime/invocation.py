"""How a run was asked for, as text with which to repeat it."""

import contextlib
import inspect
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import fields
from typing import Any

from headstart.data.dataset import Data

_COMMAND_LINE: ContextVar[str] = ContextVar("command line", default="")
#: The arguments in which a list holds datasets or names, and not the rows of one dataset.
_SEVERAL = ("pool", "targets", "setting", "model", "classes", "exclude", "text", "renamed")


@contextlib.contextmanager
def from_command_line(arguments: Sequence[str]) -> Iterator[None]:
    token = _COMMAND_LINE.set(shlex.join(["headstart", *arguments]))
    try:
        yield
    finally:
        _COMMAND_LINE.reset(token)


def invocation(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """The command line if there is one, or else the call, without what it left at its default."""
    defaults = {name: p.default for name, p in inspect.signature(function).parameters.items()}
    text = _COMMAND_LINE.get() or _call(function.__name__, arguments, defaults)
    # A file name that is not UTF-8 holds surrogates, which JSON cannot.
    return text.encode(errors="backslashreplace").decode()


def _call(name: str, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    spelt = {key: (_several if key in _SEVERAL else _one)(arguments[key]) for key in defaults}
    usual = {key: (_several if key in _SEVERAL else repr)(value) for key, value in defaults.items()}
    given = [f"{key}={text}" for key, text in spelt.items() if text != usual[key]]
    return f"headstart.{name}({', '.join(given)})"


def _several(value: Any) -> str:
    if isinstance(value, list | tuple) and not any(isinstance(item, dict) for item in value):
        return f"[{', '.join(map(_one, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_one(item)}" for name, item in value.items()) + "}"
    return _one(value)


def _one(value: Any) -> str:
    """Data in memory is named by its type, so that none of it gets into the record."""
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, Data):
        return _call("Data", vars(value), {field.name: field.default for field in fields(Data)})
    return f"<{type(value).__name__}>"
