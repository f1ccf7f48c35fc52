"""A seeded, uniform sample of a file's rows, drawn in one pass and in bounded memory.

`--max-rows 0`, `--sample 0` and `--source-rows 0` turn it off, and test files are never sampled.
"""

import random
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from headstart.data.table import Table

T = TypeVar("T")
#: A file of up to this many rows is read whole, if they fit in `MOST_BYTES` of memory.
MOST_ROWS, MOST_BYTES = 200_000, 300_000_000
_SLACK = 1.25


def thinned(
    rows: Iterable[T], most: int | None, size: Callable[[T], int], first: int = 0
) -> tuple[list[T], int]:
    """The kept rows in their order, and how many were left out. The `first` rows always stay.

    Each row draws a number, and those with the lowest are kept.
    """
    if most is None:
        return list(rows), 0
    most += first
    room = MOST_BYTES * max(1, most // MOST_ROWS)
    draw, bar, held, seen = random.Random(0).random, 1.0, 0, 0
    kept: list[tuple[float, int, T]] = []
    for seen, row in enumerate(rows, start=1):
        if (key := draw()) < bar:
            kept.append((key if seen > first else -1.0, row_bytes := size(row), row))
            held += row_bytes
            if len(kept) > _SLACK * most or held > _SLACK * room:
                kept, bar, held = _lowest(kept, most, room, bar)
    kept = _lowest(kept, most, room, bar)[0]
    return [row for _, _, row in kept], seen - len(kept)


def _lowest(
    kept: list[tuple[float, int, T]], most: int, room: int, bar: float
) -> tuple[list[tuple[float, int, T]], float, int]:
    """Also the number that a later row must stay under, and the bytes that are held."""
    keys, sizes = (np.array([entry[part] for entry in kept]) for part in (0, 1))
    order = np.argsort(keys)
    fitting = min(most, int(np.searchsorted(np.cumsum(sizes[order]), room)) + 1)
    if fitting < len(kept):
        bar = max(float(keys[order[fitting]]), 0.0)
    return [entry for entry in kept if entry[0] < bar], bar, int(sizes[keys < bar].sum())


def drawn_rows(rows: int, most: int) -> np.ndarray:
    """Ascending row numbers, where the number of rows is known beforehand."""
    return np.sort(np.random.default_rng(0).choice(rows, min(most, rows), replace=False))


def cut_to(table: Table, most: int | None) -> Table:
    fits = most is None or len(table) <= most
    return table if fits else table.take(drawn_rows(len(table), most or 0).tolist())
