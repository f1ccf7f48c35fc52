"""Cells that keep what their file stored, so that a command can pass them through unchanged."""

import re
from typing import Any

from headstart.base.text import restored
from headstart.data.table import Table

#: The Arrow types that Polars, which is far quicker, turns into Python's without loss.
_PLAIN = re.compile(r"((large_)?list<\w+: )*((large_)?string(_view)?|u?int\d+|float|double|bool)>*")


class SheetCell(str):
    """A workbook's cell reads as this text, and is written as its `value` in its number format."""

    value: Any
    number_format: str | None = None
    is_error = False


class GuardedCell(str):
    """A text that had an apostrophe before it in a CSV file, and gets it back in one."""


def without_guards(table: Table) -> Table:
    """Take off the apostrophes that keep a spreadsheet from running a CSV file's texts."""

    def read(cell: str) -> str:
        return GuardedCell(cell[1:]) if cell[:1] == "'" and restored(cell) != cell else cell

    columns = {read(name): list(map(read, cells)) for name, cells in table.columns.items()}
    if len(columns) == len(table.columns):
        table.columns = columns
    return table


def table_from_arrow(rows: Any, origin: str) -> Table:
    """Read an Arrow table or batch, with its types."""
    columns = dict(zip(rows.schema.names, map(_cells, rows.columns), strict=True))
    return Table(origin, columns, types={column.name: column.type for column in rows.schema})


def _cells(column: Any) -> list[Any]:
    import polars as pl

    if _PLAIN.fullmatch(str(column.type)):
        return pl.Series(column).to_list()
    if "time64[ns]" in str(column.type):  # Python has no time of day that fine
        return [cell if cell.is_valid else None for cell in column]
    return column.to_pylist(maps_as_pydicts="lossy")
