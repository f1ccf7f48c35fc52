"""Cells that keep what their file stored, so that a command can pass them through unchanged.

What the format to be written has no type for becomes exact text.
"""

import base64
import json
import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from headstart.data.cells import encodable

#: Excel shows no more than 15 digits, and miscounts the days before this one.
_EXCEL_WHOLE, _EXCEL_FIRST_DAY = 10**15, date(1900, 3, 1)
_EXCEL_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_json = json.JSONEncoder(ensure_ascii=False).encode


class SheetCell(str):
    """A workbook's cell reads as this text, and is written as its `value` in its number format."""

    value: Any
    number_format: str | None = None
    is_error = False


class GuardedCell(str):
    """A text that had an apostrophe before it in a CSV file, and gets it back in one."""


def stored_value(cell: Any) -> Any:
    return cell.value if isinstance(cell, SheetCell) else cell


def as_text(cell: Any) -> str:
    """Spell a cell, with nothing for a missing one and JSON for a nested one."""
    match value := _plain(cell):
        case str():
            return encodable(value)
        case list() | tuple() | dict():
            return as_json(value)
        case bytes():
            return base64.b64encode(value).decode()
    return "" if value is None else str(value)


def as_json(cell: Any) -> str:
    match value := _plain(cell):
        case dict():
            members = (f"{as_json(str(key))}: {as_json(inner)}" for key, inner in value.items())
            return "{" + ", ".join(members) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(as_json, value)) + "]"
        case str():  # half a surrogate pair can only be written as an escape
            return _json(value).encode(errors="backslashreplace").decode()
        case date() | time():
            return _json(value.isoformat())
        case None | int():
            return _json(value)
        case float() | Decimal() if math.isfinite(value):
            return str(value)
    return _json(as_text(value))


def for_excel(cell: Any) -> tuple[Any, str | None]:
    """Give a truth value, a number, a time or a text, and any number format that it needs."""
    value = _plain(cell)
    if isinstance(cell, SheetCell) and not isinstance(value, str | None):
        return value, cell.number_format
    if isinstance(value, bool):
        return value, None
    if isinstance(value, float) and math.isfinite(value):
        return value, None
    if isinstance(value, int | Decimal) and -_EXCEL_WHOLE < value < _EXCEL_WHOLE:
        return (float(value) if Decimal(f"{float(value):.15g}") == value else str(value)), None
    form = next((form for kind, form in _EXCEL_FORMATS.items() if isinstance(value, kind)), None)
    return (value, form) if form and _fits_excel(value) else (as_text(value), None)


def _fits_excel(value: Any) -> bool:
    """Excel has no time zones, and nothing under a millisecond."""
    finer = ("microsecond", "microseconds", "nanosecond", "nanoseconds")
    early = isinstance(value, date) and value.toordinal() < _EXCEL_FIRST_DAY.toordinal()
    zoned = getattr(value, "tzinfo", None) is not None
    return not (early or zoned or any(getattr(value, part, 0) % 1000 for part in finer))


def _plain(cell: Any) -> Any:
    """Unwrap a workbook's, NumPy's or Arrow's value by one level. NaN is a missing value."""
    cell = stored_value(cell)
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    elif hasattr(cell, "as_py"):
        cell = _from_arrow(cell) if cell.is_valid else None
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _from_arrow(cell: Any) -> Any:
    import pyarrow as pa

    if isinstance(cell, pa.StructScalar):
        return dict(cell)
    if isinstance(cell, pa.ListScalar):
        return list(cell.values)
    if cell.type == pa.time64("ns") and cell.value % 1000:
        return cell.cast(pa.string()).as_py()
    return cell.as_py()
