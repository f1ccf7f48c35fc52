"""Choosing the rows of a split to read, so that their order does not skew the sample."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain
from typing import Any, TypeVar

from headstart.base.arrays import Array
from headstart.data.column_names import LABELS
from headstart.data.formats.reservoir import (
    USUAL_LABEL,
    cut_in_order,
    drawn_rows,
    is_surely_a_label,
)
from headstart.data.kinds.base import numbered
from headstart.data.sampling import fifths, stratified_sample
from headstart.data.table import Table, column_key

T = TypeVar("T")
#: The most labels to look through for rare classes. Each row group costs a request.
_SEARCHED_GROUPS, _SEARCHED_ROWS = 256, 1_000_000


def evenly(items: Sequence[T], count: int) -> list[T]:
    """The middle one of each of `count` equal stretches."""
    count = min(count, len(items))
    return [items[(2 * position + 1) * len(items) // (2 * count)] for position in range(count)]


def likely_label(table: Table, given: str | None) -> str | None:
    usual = (name for name in table.columns if column_key(name) in LABELS or "label" in name)
    return table.find(given or "label") or next(usual, None)


def strata(cells: Sequence[Any]) -> Array:
    if all(isinstance(cell, float) for cell in cells):
        return fifths(cells)
    return numbered("" if isinstance(cell, list | dict) else str(cell) for cell in cells)


def are_scarce(labels: Sequence[Any], wanted: int) -> bool:
    """Whether only some of these rows have a label, and fewer than are wanted."""
    return 0 < sum(map(is_surely_a_label, labels)) < min(wanted, len(labels))


def cut_in_shares(table: Table, wanted: int, label: str | None) -> Table:
    """Keep the share of each class, but labelled rows before the others."""
    cells = table.columns.get(label or "", [None] * len(table))
    first = set(stratified_sample(strata(cells), wanted, seed=0).tolist())
    order = random.Random(0).sample(range(len(table)), len(table))
    return cut_in_order(table, sorted(order, key=lambda row: row not in first), wanted, label)


def with_needed_rows(
    chosen: dict[int, list[int]],
    sizes: list[int],
    bounds: list[Any],
    labels_of: Callable[[list[int]], Iterable[list[Any]]],
) -> dict[int, list[int]]:
    """Add, by row group, the labelled rows and the classes that the `chosen` rows lack.

    Groups whose least and greatest labels are unusual are searched first.
    """
    rng, alike, wanted = random.Random(0), Counter(bounds), sum(map(len, chosen.values()))
    left = rng.sample(range(len(sizes)), len(sizes))
    left.sort(key=lambda group: (group not in chosen, alike[bounds[group]]))
    labels: dict[int, list[Any]] = {}
    while left and (not labels or are_scarce(list(chain(*labels.values())), wanted)):
        totals = accumulate(sizes[group] for group in left[:_SEARCHED_GROUPS])
        count = max(len(chosen), sum(total <= _SEARCHED_ROWS for total in totals))
        searched, left = left[:count], left[count:]
        labels.update(zip(searched, labels_of(searched), strict=True))
    places = [(group, row) for group, rows in chosen.items() for row in rows]
    first = set(places)
    places += [(g, r) for g in labels for r in range(sizes[g]) if (g, r) not in first]
    records = ({USUAL_LABEL: labels[group][row]} for group, row in places)
    needed = {places[n] for n in drawn_rows(records, wanted, None, in_order=True)}
    kept = defaultdict(list)
    for group, row in sorted(first | needed):
        kept[group].append(row)
    return kept
