"""The `headstart` command."""

import io
import sys
from importlib.metadata import version as installed_version
from typing import Annotated

import typer
from typer import Option

from headstart.base.errors import HeadstartError
from headstart.base.text import printable
from headstart.cli import practice, research
from headstart.cli.help import PlainCommand, PlainGroup
from headstart.runtime.invocation import from_command_line

app = typer.Typer(
    cls=PlainGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
_COMMANDS = {
    "Getting a model": (practice.search, practice.suggest, practice.inspect, practice.report),
    "Using it": (practice.predict, practice.export, practice.compare, practice.serve),
    "Sources": (practice.rank, practice.sources, practice.index, practice.cache),
    "Research": (
        *(research.split, research.grid, research.evaluate),
        *(research.features, research.learn, practice.methods),
    ),
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(cls=PlainCommand, rich_help_panel=panel)(command)


def _show_version(requested: bool) -> None:
    if requested:
        print(f"headstart {installed_version('headstart')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Make a text model from few labels, starting from what helps it most."""


def _write_any_text() -> None:
    """A file or a pipe gets UTF-8 in any locale; a terminal, escapes for what it cannot show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main() -> None:
    _write_any_text()
    try:
        with from_command_line(sys.argv[1:]):
            app(prog_name="headstart")
    except HeadstartError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
