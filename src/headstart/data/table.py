"""Named columns of raw cells: what every reader produces."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeVar

import regex

from headstart.base.errors import HeadstartError, unknown
from headstart.data import limits
from headstart.data.splits import TRAIN, split_named

T = TypeVar("T")
#: `re` would take the vowel marks of Thai and Hindi for punctuation, and so confuse names.
_BETWEEN_WORDS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Control:
    """The tag of a Label Studio project that asks a question about the tag called `to_name`."""

    name: str
    type: str
    to_name: str = ""


@dataclass(frozen=True)
class Question:
    """What annotators were asked; `disagreements` counts the rows on which they differ."""

    kind: str
    disagreements: int
    notes: tuple[str, ...]
    #: For spans, the column that they mark and what their offsets may count, where those are known.
    field: str | None = None
    units: tuple[str, ...] = ()
    control: Control | None = None


@dataclass
class Table:
    """`origin` names the table in messages; `notes` say what reading it had to assume or drop."""

    origin: str
    columns: dict[str, list[Any]]
    notes: list[str] = field(default_factory=list)
    #: Where the table is a sample of some splits, how many more rows they have.
    rows_unread: int = 0
    #: The labelling tool's form that was recognised, and the columns that hold its answers.
    export: str | None = None
    questions: dict[str, Question] = field(default_factory=dict)
    #: The Arrow type of each column, where the file states it.
    types: dict[str, Any] = field(default_factory=dict)
    #: Where an export's records are the table's rows one for one, those records unchanged.
    records: "Table | None" = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, rows: Sequence[int]) -> "Table":
        """The other rows count as unread."""
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        unread, records = self.rows_unread + len(self) - len(rows), self.records
        return replace(
            self, columns=columns, rows_unread=unread, records=records and records.take(rows)
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        cells = zip(*self.columns.values(), strict=True)
        return (dict(zip(self.columns, row, strict=True)) for row in cells)

    def find(self, requested: str) -> str | None:
        """The column called `requested`, whatever its case and spacing."""
        if requested in self.columns:
            return requested
        return next(
            (name for name in self.columns if column_key(name) == column_key(requested)), None
        )

    def require(self, requested: str | int) -> str:
        """The column that a user asked for, by name or by position."""
        requested = str(requested)
        if (name := self.find(requested)) is not None:
            return name
        if (
            requested.isdecimal()
            and len(requested) < 10
            and 1 <= int(requested) <= len(self.columns)
        ):
            return list(self.columns)[int(requested) - 1]
        raise unknown("column", requested, self.columns, self.origin)

    def require_all(self, requested: str | Sequence[str] | None) -> list[str]:
        """Find the columns of a list or of `a,b,c`. A column's own name may hold a comma."""
        names: list[str] = []
        for item in requested if isinstance(requested, list | tuple) else [requested]:
            parts = (
                [str(item)] if "," in (self.find(str(item)) or "") else str(item or "").split(",")
            )
            names += [self.require(p if p in self.columns else p.strip()) for p in parts if p]
        return list(dict.fromkeys(names))


def in_parts(rows: Iterable[T], size: int | None) -> Iterator[list[T]]:
    """There is always a first part, if only an empty one. Without a size, it holds all."""
    remaining = iter(rows)
    yield list(islice(remaining, size))
    while part := list(islice(remaining, size)):
        yield part


def column_key(name: str) -> str:
    return _BETWEEN_WORDS.sub("_", name.casefold()).strip("_")


def _spelling_key(name: object) -> str:
    """Two keys are one if they differ in case or spacing. A symbol tells them apart."""
    return "_".join(str(name).casefold().split())


def cell_text(cell: Any) -> str:
    """A cell as trimmed text; empty where it is missing."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def as_number(text: str) -> float | None:
    """The finite number that `text` spells, with a decimal point or comma."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def as_record(value: Any) -> Any:
    """A bare string is a text without a label, and spaCy pairs a text with its annotations."""
    match value:
        case str() | None:
            return {"text": value}
        case [str() as text, dict() as annotations]:
            return {**annotations, "text": text}
    return value


def from_records(records: Iterable[Any], origin: str) -> Table:
    """A table from dicts, whose keys may differ."""
    rows = list(map(as_record, records))
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, Mapping):
            raise HeadstartError(
                f"Record {number} of {origin} is {type(row).__name__}, not an object such as "
                '{"text": "...", "label": "..."}.'
            )
    names = dict.fromkeys(name for row in rows for name in row)
    limits.check_shape(len(rows), len(names), origin)
    columns: dict[str, list[Any]] = {}
    spelling: dict[str, str] = {}
    for name in names:
        cells, known = [row.get(name) for row in rows], spelling.get(_spelling_key(name))
        pairs = list(zip(columns[known], cells, strict=True)) if known else []
        if known and all(first is None or second is None for first, second in pairs):
            # Some records spell the key another way.
            columns[known] = [second if first is None else first for first, second in pairs]
        else:
            columns[str(name)] = cells
            spelling[_spelling_key(name)] = str(name)
    return Table(origin, columns)


def stack(parts: Sequence[tuple[str | None, Table]], origin: str) -> Table:
    """Join tables end to end; a part's name, where it has one, fills the `split` column."""
    stacked = Table(origin, {})
    for split, table in parts:
        before = len(stacked)
        spelling = {_spelling_key(name): name for name in stacked.columns}
        columns = dict(table.columns)
        if split is not None:
            columns[table.find("split") or "split"] = [split] * len(table)
        for name, cells in columns.items():
            known = spelling.get(_spelling_key(name), name)
            known = name if name in stacked.columns or known in columns else known
            stacked.columns.setdefault(known, [None] * before).extend(cells)
        for cells in stacked.columns.values():
            cells.extend([None] * (before + len(table) - len(cells)))
        stacked.notes += table.notes
        stacked.types = table.types if not before or table.types == stacked.types else {}
        if split is None or split_named(split) == TRAIN:
            stacked.rows_unread += table.rows_unread
    return stacked
