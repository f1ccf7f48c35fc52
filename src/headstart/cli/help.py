"""How a command's help is laid out: the first options to know on top, and no Python types."""

from typing import Any, get_args

from typer.core import TyperCommand, TyperGroup, TyperOption

from headstart.cli.options import READING

#: In the order shown. An option that is in none of these comes before them all.
_PANELS = {
    "Sources": ("exclude", "commercial", "top", "download_limit", "unlabelled"),
    "Reading the file": tuple(name for name in READING if name not in ("text", "label")),
    "Model and hardware": ("model", "device", "precision", "max_length", "workers", "region"),
    "Research": (
        *("method", "learner", "preset", "tuning", "ensemble", "folds"),
        *("sample", "source_rows", "seed", "pipeline"),
    ),
}
_VALUES = {"int": "N", "float": "NUMBER", "Path": "PATH"}


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _lay_out(self, ctx)
        super().format_help(ctx, formatter)


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _lay_out(self, ctx)
        super().format_help(ctx, formatter)


def _lay_out(command: Any, ctx: Any) -> None:
    order = [None, *_PANELS]
    command.params.sort(key=lambda parameter: order.index(_panel_of(parameter)))
    for parameter in command.get_params(ctx):
        parameter.rich_help_panel = _panel_of(parameter)
        if not isinstance(parameter, TyperOption):
            # An argument's metavar is its name, so only this keeps its type from showing.
            parameter.display_type_rich = lambda ctx: None
        elif parameter.is_flag:
            parameter.metavar = ""
        elif parameter.metavar is None:
            declared = get_args(command.callback.__annotations__[parameter.name])[0]
            parameter.metavar = _VALUES.get((*get_args(declared), declared)[0].__name__, "TEXT")


def _panel_of(parameter: Any) -> str | None:
    found = (panel for panel, names in _PANELS.items() if parameter.name in names)
    return next(found, None) if isinstance(parameter, TyperOption) else None
