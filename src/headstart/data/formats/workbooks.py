"""The sheet of an Excel workbook that holds the data."""

import io
import re
import warnings
import zipfile
import zlib
from datetime import datetime, time
from itertools import dropwhile
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.base.text import restored
from headstart.data import limits
from headstart.data.formats.cell_values import SheetCell
from headstart.data.formats.content import Content
from headstart.data.formats.header import TITLE_ROWS, Numbered, known_names, tables_from_parts
from headstart.data.table import Table

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def read_workbook(content: Content) -> list[Table]:
    import fastexcel

    raw, origin = content.whole(), content.origin
    try:
        _check_size(raw, origin)
        book = fastexcel.read_excel(raw)
        name, rows, first_column = _data_sheet(book)
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        IndexError,
        RuntimeError,
        ValueError,
    ) as error:
        raise HeadstartError(
            f"{origin} is not a readable Excel file: {str(error).partition(chr(10))[0]}. "
            "Save it again as .xlsx, without a password."
        ) from error
    if content.blanks and rows:
        try:
            with warnings.catch_warnings(action="ignore"):  # about parts that are not read
                _keep_values(raw, name, rows, first_column)
        except (LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
            raise HeadstartError(
                f"Cannot tell the types of the cells in {origin} ({error}). Save it again as an "
                "ordinary Excel workbook, or as CSV."
            ) from error
    else:
        rows = [(line, list(map(restored, row))) for line, row in rows]
    table = next(tables_from_parts(iter([rows]), content, None))
    if len(book.sheet_names) > 1:
        table.notes.append(f"Read only the sheet '{name}'. For another, save it as its own file.")
    return [table]


def _data_sheet(book: Any) -> tuple[str, list[Numbered], int]:
    """Pick the first sheet whose header names a text and a label, or else the longest.

    Gives its name, its rows as text, and the number of their first column.
    """
    best: tuple[str, list[Numbered], int] = (book.sheet_names[0], [], 1)
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        cells = sheet.to_polars().iter_rows()
        rows = [(n, [c or "" for c in row]) for n, row in enumerate(cells, start=1)]
        rows = list(dropwhile(lambda entry: not any(entry[1]), rows))
        found = name, rows, sheet.selected_columns[0].absolute_index + 1 if rows else 1
        if any(known_names(row) > 1 for _, row in rows[:TITLE_ROWS]):
            return found
        best = max(best, found, key=lambda sheet: len(sheet[1]))
    return best


def _keep_values(raw: bytes, name: str, rows: list[Numbered], first_column: int) -> None:
    """Give each cell its own type and format, which only this slower reader tells."""
    import openpyxl
    from openpyxl.cell.cell import ERROR_CODES
    from openpyxl.styles.numbers import is_datetime

    sheet = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)[name]
    last_column = first_column + len(rows[0][1]) - 1
    stored = sheet.iter_rows(rows[0][0], rows[-1][0], first_column, last_column)
    for (_, row), cells in zip(rows, stored, strict=False):
        for position, cell in enumerate(cells):
            kept, value = SheetCell(restored(row[position])), cell.value
            kept.number_format = cell.number_format
            kept.is_error = cell.data_type == "e" and value in ERROR_CODES
            if isinstance(value, datetime) and is_datetime(cell.number_format) == "date":
                value = value if value.time() != time() else value.date()
            elif cell.data_type == "s" and value:  # openpyxl leaves Excel's escapes in a text
                value = row[position]
            kept.value, row[position] = value, kept


def _check_size(raw: bytes, origin: str) -> None:
    """A sheet is loaded as a full grid, so one far-off cell can cost more memory than there is."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WHOLE_BYTES:
            raise HeadstartError(
                f"{origin} unpacks to over the limit of {limits.in_bytes(limits.WHOLE_BYTES)} for "
                "a workbook. Save the sheet as CSV."
            )
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                rows, letters = 0, set()
                for cell in _FILLED_CELL.finditer(archive.read(name)):
                    rows = max(rows, int(cell[2]))
                    letters.add(cell[1])
                limits.check_shape(rows, max(map(_column_number, letters), default=0), origin)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
