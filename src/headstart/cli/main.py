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
from headstart.runtime.invocation import from_command_line

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(practice.rank, practice.search, practice.predict, practice.suggest, practice.export),
    *(practice.compare, practice.serve, practice.inspect, practice.sources, practice.index),
    *(research.split, research.grid, research.evaluate, research.features, research.learn),
    *(practice.report, practice.methods, practice.cache),
):
    app.command()(command)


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
    """Find the dataset that your text model should learn from first."""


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
