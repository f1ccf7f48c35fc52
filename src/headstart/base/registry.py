"""Named plug-ins. Help texts and error messages are built from these, never typed out."""

from typing import NoReturn, TypeVar

from headstart.base.errors import HeadstartError, unknown

T = TypeVar("T")


class Registry(dict[str, T]):
    def __init__(self, what: str) -> None:
        self._what = what

    def add(self, name: str, entry: T, *, replace: bool = False) -> None:
        if name in self and not replace:
            raise HeadstartError(f"There is already a {self._what} '{name}'. Choose another name.")
        self[name] = entry

    def __missing__(self, name: str) -> NoReturn:
        raise unknown(self._what, name, self)
