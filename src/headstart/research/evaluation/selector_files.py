"""Selectors from a user's Python file, for `evaluate --method FILE.py`."""

import runpy
from collections.abc import Iterable, Iterator
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.ranking.selectors.selector import Selector


def with_files_read(methods: Iterable[str | Selector]) -> Iterator[str | Selector]:
    for method in methods:
        if isinstance(method, str) and method.endswith(".py"):
            yield from _defined_in(Path(method).expanduser())
        else:
            yield method


def _defined_in(path: Path) -> list[Selector]:
    """An error in the file keeps its traceback, which is what its author needs."""
    if not path.is_file():
        raise HeadstartError(f"There is no file {path}.")
    module = f"<{path.stem}>"
    found = [
        value()
        for value in runpy.run_path(str(path), run_name=module).values()
        if isinstance(value, type) and issubclass(value, Selector)
        if value.__module__ == module and hasattr(value, "name")
    ]
    if not found:
        raise HeadstartError(f"{path} defines no subclass of headstart.Selector with a `name`.")
    return found
