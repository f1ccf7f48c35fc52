"""Writing a table a part at a time, as CSV, TSV, JSON Lines, Parquet or Excel."""

import contextlib
import csv
import json
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from functools import partial
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.base.storage import writing
from headstart.base.text import inert
from headstart.data.cells import encodable
from headstart.data.table import Table, as_number

Part = Mapping[str, Sequence[Any]]
_EXCEL_ROWS, _EXCEL_CHARACTERS, _EXCEL_WHOLE = 1_048_575, 32_767, 10**15


@dataclass
class Schema:
    """What must be known of a whole table before its first row is written."""

    rows: int = 0
    #: The Arrow type of each column, or None where its cells have no one type.
    types: dict[str, Any] = field(default_factory=dict)
    longest_cell: int = 0

    def add(self, table: Table) -> None:
        import pyarrow as pa

        self.rows += len(table)
        for name, cells in table.columns.items():
            known = self.types.get(name, pa.null())
            try:
                found = table.types[name] if name in table.types else pa.array(cells).type
                both = [pa.schema({"cell": one}) for one in (known, found)] if known else []
                self.types[name] = (
                    known and pa.unify_schemas(both, promote_options="permissive")[0].type
                )
            except (pa.ArrowException, OverflowError, UnicodeError):
                self.types[name] = None
            self.longest_cell = max(self.longest_cell, *(len(_as_text(cell)) for cell in cells), 0)


def require_writable(path: Path, schema: Schema | None = None) -> None:
    """Refuse, before any long work, a format that is unknown or cannot hold the table."""
    if path.suffix.lower() not in _WRITERS:
        raise HeadstartError(
            f"Cannot tell the format of {path} from its name. End it in one of {listing(_WRITERS)}."
        )
    if schema and path.suffix.lower() == ".xlsx":
        for found, limit, what in (
            (schema.rows, _EXCEL_ROWS, "rows"),
            (schema.longest_cell, _EXCEL_CHARACTERS, "characters in a cell"),
        ):
            if found > limit:
                raise HeadstartError(
                    f"Excel holds at most {limit:,} {what}, and this table has {found:,}. "
                    "End --out in .csv, .jsonl or .parquet."
                )


def write_table(path: Path, schema: Schema, parts: Iterable[Part]) -> None:
    """Write the parts in the format that `path` names. A column that a part lacks is empty."""
    require_writable(path, schema)
    with writing(path):
        _WRITERS[path.suffix.lower()](path, schema, (_aligned(part, schema) for part in parts))


def _aligned(part: Part, schema: Schema) -> Part:
    blank = [None] * len(next(iter(part.values())))
    return {name: part.get(name, blank) for name in schema.types}


def _rows(parts: Iterable[Part]) -> Iterator[tuple[Any, ...]]:
    for part in parts:
        yield from zip(*part.values(), strict=True)


def _delimited(separator: str, path: Path, schema: Schema, parts: Iterable[Part]) -> None:
    def guarded(cell: Any) -> str:
        text = _as_text(cell)
        return text if as_number(text.strip()) is not None else inert(text)

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(guarded, schema.types))
        writer.writerows(map(guarded, row) for row in _rows(parts))


def _json_lines(path: Path, schema: Schema, parts: Iterable[Part]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in _rows(parts):
            file.write(as_json(dict(zip(schema.types, row, strict=True))) + "\n")


def _parquet(path: Path, schema: Schema, parts: Iterable[Part]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Parquet has no type for mixed cells, nor for an object with no keys.
    as_text = {name for name, own in schema.types.items() if not own or "struct<>" in str(own)}
    types = pa.schema({n: pa.string() if n in as_text else t for n, t in schema.types.items()})
    with pq.ParquetWriter(path, types) as writer:
        for part in parts:
            texts = {n: [None if c is None else _as_text(c) for c in part[n]] for n in as_text}
            try:
                writer.write_table(pa.Table.from_pydict({**part, **texts}, types))
            except pa.ArrowInvalid as error:
                raise HeadstartError(
                    f"Parquet cannot hold these rows ({error}). End --out in .jsonl or .csv."
                ) from error


def _workbook(path: Path, schema: Schema, parts: Iterable[Part]) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch, path.open("wb") as file:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
        book = xlsxwriter.Workbook(file, options)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        try:
            for row, cells in enumerate(_rows(_with_header(schema, parts))):
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell)
        except BaseException:
            with contextlib.suppress(OSError):  # or Windows could not remove its scratch file
                sheet._opt_close()
            raise
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error


def _with_header(schema: Schema, parts: Iterable[Part]) -> Iterator[Part]:
    yield {name: [name] for name in schema.types}
    yield from parts


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    """A string is typed as one, so no spreadsheet takes it for a formula, a link or a number."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float) and abs(cell) < _EXCEL_WHOLE:
        sheet.write_number(row, column, cell)
    elif (text := _as_text(cell)).startswith("<r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | tuple | dict):
        return as_json(cell)
    missing = cell is None or (isinstance(cell, float) and math.isnan(cell))
    return "" if missing else encodable(str(cell))


def as_json(value: Any) -> str:
    return encodable(json.dumps(_for_json(value), ensure_ascii=False, default=str))


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, date | time):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value


_WRITERS: dict[str, Callable[[Path, Schema, Iterable[Part]], None]] = {
    ".csv": partial(_delimited, ","),
    ".tsv": partial(_delimited, "\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
