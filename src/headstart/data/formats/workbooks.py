"""The sheet of an Excel workbook that holds the data."""

import io
import re
import zipfile
import zlib
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data import limits
from headstart.data.formats.content import Content
from headstart.data.formats.header import TITLE_ROWS, Row, known_names, table_from_rows
from headstart.data.table import Table

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def read_workbook(content: Content, header: bool | None) -> Table:
    import fastexcel

    raw, origin = content.whole(), content.origin
    try:
        _check_size(raw, origin)
        book = fastexcel.read_excel(raw)
        name, rows = _data_sheet(book)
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
    table = table_from_rows(rows, origin, header, every_row=content.blanks)
    if len(book.sheet_names) > 1:
        table.notes.append(f"Read only the sheet '{name}'. For another, save it as its own file.")
    return table


def _data_sheet(book: Any) -> tuple[str, list[tuple[int, Row]]]:
    """The first sheet whose header names a text and a label, or else the longest."""
    best: tuple[str, list[tuple[int, Row]]] = (book.sheet_names[0], [])
    for name in book.sheet_names:
        cells = book.load_sheet(name, header_row=None, dtypes="string").to_polars().iter_rows()
        rows = [(n, [cell or "" for cell in row]) for n, row in enumerate(cells, start=1)]
        if any(known_names(row) > 1 for _, row in rows[:TITLE_ROWS]):
            return name, rows
        best = max(best, (name, rows), key=lambda sheet: len(sheet[1]))
    return best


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
