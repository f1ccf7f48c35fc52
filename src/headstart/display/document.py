"""A result as paragraphs and tables, which each renderer then draws its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from headstart.base.text import printable


@dataclass(frozen=True)
class Number:
    """A cell that is shown rounded, and exported whole."""

    value: float | None
    style: str = ".3f"

    def __str__(self) -> str:
        missing = self.value is None or self.value != self.value
        return "-" if missing else format(self.value, self.style)


Cell = str | int | Number


def unrounded(cell: Cell) -> str | float | None:
    """Give a cell as it is exported and sorted: a missing number is empty."""
    if isinstance(cell, Number):
        return "" if str(cell) == "-" else cell.value
    return cell


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def is_numeric(self, column: int) -> bool:
        return any(not isinstance(row[column], str) for row in self.rows)


Block = str | Table


def as_html(blocks: Sequence[Block]) -> str:
    def row(tag: str, cells: Sequence[Cell]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(printable(c))}</{tag}>" for c in cells) + "</tr>"

    return "\n".join(
        f"<p>{escape(printable(block))}</p>"
        if isinstance(block, str)
        else f"<table><caption>{escape(printable(block.title))}</caption>"
        + row("th", block.header)
        + "".join(row("td", cells) for cells in block.rows)
        + "</table>"
        for block in blocks
    )


def comma_joined(cell: object) -> str:
    return ", ".join(cell) if isinstance(cell, list) else str(cell)
