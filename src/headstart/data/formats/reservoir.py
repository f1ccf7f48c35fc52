"""A seeded sample of a file's rows, drawn in one pass and in bounded memory.

Labelled rows come first, and every class keeps some. Beyond that, the draw is uniform.
`--max-rows 0`, `--sample 0` and `--source-rows 0` turn it off, and test files are never sampled.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from headstart.data import limits
from headstart.data.cells import as_list, unpacked
from headstart.data.labels import is_missing
from headstart.data.splits import UNLABELLED, split_named
from headstart.data.table import Table, cell_text

T = TypeVar("T")
Record = Mapping[str, Any]
CellPath = tuple[Any, ...]
#: A file of up to this many rows is read whole, if they fit in `MOST_BYTES` of memory.
MOST_ROWS, MOST_BYTES = 200_000, 300_000_000
USUAL_LABEL = "label"
_SLACK = 1.25
#: A class keeps up to this many rows, while all such rows fill at most a tenth of the sample.
_ROWS_A_CLASS = 100
#: A column with more values is not taken for labels unless it is named; and the most paths.
_MOST_VALUES = 1000
_DEEPEST = 10
_JOINING = re.compile(r"[\s,;|#]+")


class Entry(NamedTuple):
    """A row with the number that it drew, its place in the file and its size in bytes."""

    key: float
    place: int
    size: int
    row: Any


def thinned(
    rows: Iterable[T],
    most: int | None,
    size: Callable[[T], int],
    record: Callable[[T], Record] = lambda _: {},
    label: str | None = None,
    *,
    first: int = 0,
    in_order: bool = False,
) -> tuple[Iterable[T], int]:
    """Return the kept rows in their order, and how many were left out.

    Each row draws a number, which is higher if the `record` of its cells has no `label`, and those
    with the lowest are kept. `in_order` prefers earlier rows. The `first` rows always stay.
    """
    if most is None:
        return rows, 0
    most += first
    room = MOST_BYTES * max(1, most // MOST_ROWS)
    rows, start, held = iter(rows), [], 0
    for row in rows:
        start.append(row)
        if len(start) > most or (held := held + size(row)) > room:
            break
    else:
        return start, 0
    kept = [Entry(-1.0, place, size(row), row) for place, row in enumerate(start[:first])]
    rows, held = chain(islice(start, first, None), rows), 0
    del start
    classes, draw, bar = ClassRows(label, most, room), random.Random(0).random, 2.0
    place = len(kept) - 1
    for place, row in enumerate(rows, start=len(kept)):
        entry = Entry(place / (place + 1) if in_order else draw(), place, size(row), row)
        if (key := entry.key + (not classes.add(entry, record(row)))) < bar:
            kept.append(Entry(key, *entry[1:]))
            held += entry.size
            if len(kept) > _SLACK * most or held > _SLACK * room:
                kept, bar = _lowest(kept, most, room, bar)
                held = sum(entry.size for entry in kept)
    kept = _lowest(kept, most, room, bar)[0]
    needed = classes.needed((entry, record(entry.row)) for entry in kept[first:])
    by_need = {entry.place: entry.row for entry in chain(kept[:first], needed, kept)}
    return [by_need[n] for n in sorted(islice(by_need, len(kept)))], place + 1 - len(kept)


def _lowest(kept: list[Entry], most: int, room: int, bar: float) -> tuple[list[Entry], float]:
    """Return those that fit, from the lowest, and the number that a later row must stay under."""
    kept.sort(key=lambda entry: entry.key)
    fitting = min(most, int(np.searchsorted(np.cumsum([entry.size for entry in kept]), room)) + 1)
    return kept[:fitting], max(kept[fitting].key, 0.0) if fitting < len(kept) else bar


def drawn_rows(
    records: Iterable[Record], most: int, label: str | None, *, in_order: bool = False
) -> list[int]:
    """Return the ascending numbers of the records to keep."""
    numbered = enumerate(records)
    kept, _ = thinned(numbered, most, lambda _: 0, lambda row: row[1], label, in_order=in_order)
    return [number for number, _ in kept]


def cut_to(table: Table, most: int | None, label: str | None) -> Table:
    if most is None or len(table) <= most:
        return table
    return table.take(drawn_rows(table.rows(), most, label))


def cut_in_order(table: Table, order: list[int], most: int, label: str | None) -> Table:
    """Keep the rows that come first in `order`, but for those that labels and classes need."""
    kept = drawn_rows(table.take(order).rows(), most, label, in_order=True)
    return table.take(sorted(order[number] for number in kept))


def label_columns(label: str | None) -> list[str]:
    """List the columns that a label such as `a,b,c` or `answer.choices` may be read from."""
    label = label or USUAL_LABEL
    return list(dict.fromkeys([label, *label.split(","), re.split(r"[.\[]", label)[0]]))


def is_surely_a_label(cell: Any) -> bool:
    """`NA`, `-1` and `[]` mean no label in some files, and are labels in others."""
    text = cell_text(cell)
    return not (is_missing(text) or text in ("-1", "[]"))


class ClassRows:
    """The rows that a sample must hold, noted as a file streams by: scarce labels, and each class.

    Cells are still raw here, so a class is any value at one path into the label's cell. Until a
    column of `label` turns up, the values of every column are watched. The sample then shows a
    column of labels under any name, however few rows fill it.
    """

    def __init__(self, label: str | None, most: int, room: int) -> None:
        self._names, self._most, self._room = label_columns(label), most, room
        self._named, self._held = False, 0
        self._rows: dict[CellPath, dict[str, list[Entry]]] = defaultdict(dict)
        self._too_varied: set[CellPath] = set()
        self._sure: list[Entry] | None = []
        self._sure_bytes = 0

    def add(self, entry: Entry, record: Record) -> bool:
        """Note a row, and return whether it may have a label."""
        cells = [record[name] for name in self._names if name in record]
        if cells and not self._named:
            self._named, self._held, self._too_varied = True, 0, set()
            self._rows.clear()
        if "split" in record and split_named(cell_text(record["split"])) == UNLABELLED:
            return False
        if len(cells) < 2 and self._named and not any(map(cell_text, cells)):
            return False
        for path, value in self._classes(record):
            self._note(entry, path, value)
        if self._sure is not None and any(map(is_surely_a_label, cells)):
            self._sure.append(entry)
            self._sure_bytes += entry.size
            if 2 * len(self._sure) > self._most or 2 * self._sure_bytes > self._room:
                self._sure = None  # no longer scarce, so a uniform draw serves
        return self._named

    def needed(self, drawn: Iterable[tuple[Entry, Record]]) -> list[Entry]:
        """List the rows to keep, the most needed first, preferring those that were drawn."""
        found: dict[tuple[CellPath, str], list[Entry]] = defaultdict(list)
        for entry, record in drawn:
            for mark in self._classes(record):
                found[mark].append(entry)
        ranked = []
        for path, values in self._rows.items():
            for value, spare in values.items() if len(values) <= self._most else ():
                own = found[path, value][: self._share(values)]
                rows = list({entry.place: entry for entry in own + spare}.values())
                ranked += [(n, len(values), e) for n, e in enumerate(rows[: self._share(values)])]
        return [entry for _, _, entry in sorted(ranked)] + (self._sure or [])

    def _share(self, values: Mapping[str, Any]) -> int:
        return max(1, min(_ROWS_A_CLASS, self._most // (10 * len(values))))

    def _note(self, entry: Entry, path: CellPath, value: str) -> None:
        if path in self._too_varied or (path not in self._rows and len(self._rows) > _MOST_VALUES):
            return
        values = self._rows[path]
        rows = values.setdefault(value, [])
        wanted = len(rows) < _ROWS_A_CLASS and 4 * self._held < self._room
        if (wanted and len(rows) < self._share(values)) or (not rows and self._held < self._room):
            rows.append(entry)
            self._held += entry.size
        if len(values) > (limits.CLASSES if self._named else _MOST_VALUES):
            self._held -= sum(e.size for rows in self._rows.pop(path).values() for e in rows)
            self._too_varied |= {path, path[:1]}

    def _classes(self, record: Record) -> Iterator[tuple[CellPath, str]]:
        split = cell_text(record.get("split"))
        for name in self._names if self._named else record:
            if name in record and (self._named or (name,) not in self._too_varied):
                cell = record[name]
                plain = isinstance(cell, int) or (isinstance(cell, str) and len(cell) < 100)
                yield from (_cached_values if plain else _values)(cell, (name, split))


def _values(cell: Any, path: CellPath) -> list[tuple[CellPath, str]]:
    """Also a one-hot list as a whole, and the parts of a text such as `joy, fear` or `O B-PER`."""
    cell = unpacked(cell)
    if len(path) > _DEEPEST:
        found = []
    elif isinstance(cell, Mapping):
        found = [one for key, inner in cell.items() for one in _values(inner, (*path, key))]
    elif (items := as_list(cell)) is not None:
        # By their type, which keeps a span's class apart from its offsets.
        found = [one for item in items for one in _values(item, (*path, type(item)))]
        if all(isinstance(item, int | float) for item in items):
            found.append((path, str(items)))
    elif text := cell_text(cell):
        parts = _JOINING.split(text)
        found = [(path, text), *(((*path, ""), part) for part in parts if len(parts) > 1)]
    else:
        found = []
    return list(dict.fromkeys(found))


_cached_values = lru_cache(maxsize=4096, typed=True)(_values)
