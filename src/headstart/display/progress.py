"""Progress bars and warnings, on stderr."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from headstart.base.text import printable


class Messages:
    def __init__(self, *, quiet: bool) -> None:
        self.warnings: list[str] = []
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False
        )

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.say(f"Warning: {message}")

    def warn_about(self, name: str, notes: Iterable[str]) -> None:
        for note in notes:
            self.warn(f"{name}: {note}")

    @contextlib.contextmanager
    def bar(self, what: str, steps: int, *, logged: bool = True) -> Iterator[Callable[..., None]]:
        """Yields what to call after a step, or with a number of them. A log may get one line."""
        live = not self._console.quiet and (self._console.is_terminal or self._console.is_jupyter)
        if steps and logged and not live:
            self.say(f"{what} ({steps:,})...")
        if not (steps and live):
            yield lambda done=1: None
            return
        columns = (SpinnerColumn(), TextColumn(what), BarColumn(), MofNCompleteColumn())
        with Progress(*columns, TimeElapsedColumn(), console=self._console, transient=True) as bars:
            task = bars.add_task(what, total=steps)
            yield lambda done=1: bars.advance(task, done)
