"""Writing a table a part at a time, as CSV, TSV, JSON Lines, Parquet or Excel."""

import contextlib
import csv
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.base.storage import writing
from headstart.base.text import inert
from headstart.data.formats.cell_values import (
    GuardedCell,
    SheetCell,
    as_json,
    as_text,
    for_excel,
    stored_value,
)
from headstart.data.table import Table

Part = Mapping[str, Sequence[Any]]
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_575, 32_767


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
                found = _type_of(list(map(stored_value, cells)), table.types.get(name))
                both = [pa.schema({"cell": one}) for one in (known, found)] if known else []
                self.types[name] = (
                    known and pa.unify_schemas(both, promote_options="permissive")[0].type
                )
            except (pa.ArrowException, OverflowError, TypeError, ValueError):
                self.types[name] = None
            self.longest_cell = max(self.longest_cell, *(len(as_text(cell)) for cell in cells), 0)


def _type_of(values: list[Any], stated: Any) -> Any:
    """Find the Arrow type that holds all the values. Raises where there is none."""
    import pyarrow as pa

    if stated is not None:
        with contextlib.suppress(pa.ArrowException):  # class numbers may have become names
            return pa.array(values, stated).type
    kinds = {type(value) for value in values}
    if date in kinds and datetime in kinds:  # Arrow would cut off the times
        raise TypeError
    if kinds <= {int, type(None)} and max(filter(None, values), default=0) >= 2**63:
        return pa.array(values, pa.uint64()).type
    found = pa.array(values).type
    if any(getattr(v, "nanosecond", 0) or getattr(v, "nanoseconds", 0) for v in values):
        return pa.timestamp("ns", found.tz) if pa.types.is_timestamp(found) else pa.duration("ns")
    return found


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
        return "'" + cell if isinstance(cell, GuardedCell) else inert(as_text(cell))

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
    untyped = {name for name, own in schema.types.items() if not own or "struct<>" in str(own)}
    types = pa.schema({n: pa.string() if n in untyped else t for n, t in schema.types.items()})
    with pq.ParquetWriter(path, types) as writer:
        for part in parts:
            values = {n: list(map(stored_value, cells)) for n, cells in part.items()}
            texts = {n: [None if v is None else as_text(v) for v in values[n]] for n in untyped}
            try:
                writer.write_table(pa.Table.from_pydict(values | texts, types))
            except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
                raise HeadstartError(
                    f"Parquet cannot hold these rows ({error}). End --out in .jsonl or .csv."
                ) from error


def _workbook(path: Path, schema: Schema, parts: Iterable[Part]) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, path.open("wb") as file:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
        book = xlsxwriter.Workbook(file, options)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        style = cache(lambda form: form and book.add_format({"num_format": form}))
        try:
            for row, cells in enumerate(chain([tuple(schema.types)], _rows(parts))):
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell, style)
        except BaseException:
            with contextlib.suppress(OSError):  # or Windows could not remove its scratch file
                sheet._opt_close()
            raise
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error


class _Exact(float):
    """XlsxWriter keeps 16 digits of a number, where some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0").upper()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, style: Callable[..., Any]) -> None:
    """A string is typed as one, so no spreadsheet takes it for a formula, a link or a number."""
    value, form = for_excel(cell)
    if isinstance(cell, SheetCell) and cell.is_error:
        sheet.write_formula(row, column, value, value=value)
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float):
        sheet.write_number(row, column, _Exact(value), style(form))
    elif not isinstance(value, str):
        sheet.write_datetime(row, column, value, style(form))
    elif value.startswith("<r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, value[0], value[1], value[2:])
    elif value:
        sheet.write_string(row, column, value)


_WRITERS: dict[str, Callable[[Path, Schema, Iterable[Part]], None]] = {
    ".csv": partial(_delimited, ","),
    ".tsv": partial(_delimited, "\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
