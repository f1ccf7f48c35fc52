"""A seeded sample of a file's rows, drawn in one pass and in bounded memory.

Labelled rows come first, and every class keeps some. Beyond that, the draw is uniform.
`--max-rows 0`, `--sample 0` and `--source-rows 0` turn it off, and test files are never sampled.
"""

import random
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from headstart.data.formats.class_rows import ClassRows, Entry, Record
from headstart.data.table import Table

T = TypeVar("T")
#: A file of up to this many rows is read whole, if they fit in `MOST_BYTES` of memory.
MOST_ROWS, MOST_BYTES = 200_000, 300_000_000
USUAL_LABEL = "label"
_SLACK = 1.25


def thinned(
    rows: Iterable[T],
    most: int | None,
    size: Callable[[T], int],
    record: Callable[[T], Record] = lambda _: {},
    label: str | None = None,
    *,
    first: int = 0,
    in_order: bool = False,
) -> tuple[list[T], int]:
    """Return the kept rows in their order, and how many were left out.

    Each row draws a number, which is higher if the `record` of its cells has no `label`, and those
    with the lowest are kept. `in_order` prefers earlier rows. The `first` rows always stay.
    """
    if most is None:
        return list(rows), 0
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
    classes, draw, bar = ClassRows(label or USUAL_LABEL, most, room), random.Random(0).random, 2.0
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
