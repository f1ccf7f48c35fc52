"""From label cells to sets of classes.

A cell may hold a list, also as text; classes parted by `,`, `;`, `|` or `#`; or 1s and 0s such as
`[1, 0, 1]`, whose classes are the positions of the 1s, from 0. If no row has two classes, the task
is classification and `[]` is unlabelled, unless the kind is named.
"""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data.cells import Cells, as_list, clean_text
from headstart.data.examples import Label
from headstart.data.labels import parse_classes
from headstart.data.table import cell_text

#: As doccano joins classes; the mark that ends a name such as C# is part of it.
HASH = re.compile("(?<=.)#(?=[^#])")
#: Commas late: where another mark parts the classes, a name may hold one.
_MARKS = [*map(re.compile, (r"\|", ";", ",")), HASH]
YES, NO = {"1", "1.0", "true", "yes", "y", "x"}, {"0", "0.0", "false", "no", "n", ""}
_SWITCHES = {"0", "1", "0.0", "1.0", "true", "false"}
#: In fewer rows, classes may keep to their places by chance.
_FEWEST_ROWS = 10
#: Fewer parts, such as `other`, stand at several levels of a hierarchy too.
_FEWEST_MOVING = 3


def parse_sets(cells: Sequence[Any], origin: str) -> tuple[list[Label], list[str]]:
    """An empty list is a row of no class; an empty cell is a row without labels."""
    lists = list(map(as_list, cells))
    texts = [clean_text(c) if items is None else "" for c, items in zip(cells, lists, strict=True)]
    present = (mark for mark in _MARKS if any(map(mark.search, texts)))
    mark = next(iter(joining_marks(set(texts))), None) or next(present, HASH)
    rows = [mark.split(text) if text else items for text, items in zip(texts, lists, strict=True)]
    for row, row_labels in enumerate(rows, start=1):
        if any(isinstance(name, list | tuple | dict) for name in row_labels or ()):
            raise HeadstartError(
                f"Row {row} of {origin} has a label that is neither a class nor a list of "
                "classes. Name another column with --label."
            )
    notes = []
    if are_indicators(rows):
        rows = [row and [i for i, on in enumerate(row) if is_on(on)] for row in rows]
        notes.append("Read each list of 0s and 1s as the classes at its 1s, counting from 0.")
    elif _have_fractions(rows):
        raise HeadstartError(
            f"The labels of {origin} are lists of fractions. Turn those into 0s and 1s, or into "
            "the names of the classes, or name one place, as in --label 'COLUMN[0]'."
        )
    names, spelling = parse_classes([clean_text(n) for row in rows for n in row or ()])
    spelt = iter(names)
    sets = [row and sorted({next(spelt) for _ in row} - {None}) for row in rows]
    return [None if set is None else tuple(set) for set in sets], notes + spelling


def joining_marks(cells: Collection[str]) -> list[re.Pattern[str]]:
    """Those that part cells, as in `joy, fear`, into classes that stand alone or combine freely."""
    marks = []
    for mark in _MARKS:
        parted = [
            [part.strip() for part in mark.split(cell)] for cell in cells if mark.search(cell)
        ]
        parts = set(chain.from_iterable(parted))
        marks += [mark] * (2 * len(parts & set(cells)) > len(parts) or _combine_freely(parted))
    return marks


def _combine_freely(parted: Sequence[list[str]]) -> bool:
    """Tell whether many parts are words that stand at several places, unlike those of a path."""
    placed = {(part, place) for parts in parted for place, part in enumerate(parts)}
    places = Counter(part for part, _ in placed if any(map(str.isalpha, part)))
    moving = {part for part, count in places.items() if count > 1}
    every = list(chain.from_iterable(parted))
    return len(moving) >= _FEWEST_MOVING and 3 * sum(part in moving for part in every) > len(every)


def are_indicators(rows: Sequence[list[Any] | None]) -> bool:
    given = [row for row in rows if row is not None]
    if len(set(map(len, given))) != 1 or len(given[0]) < 2:
        return False
    return {cell_text(on).casefold() for on in chain.from_iterable(given)} <= _SWITCHES


def _have_fractions(rows: Sequence[list[Any] | None]) -> bool:
    return any(isinstance(name, float) and name % 1 for row in rows for name in row or ())


def is_on(cell: Any) -> bool:
    return cell_text(cell).casefold() in YES


def without_one_hot_lists(cells: Cells) -> tuple[Cells, list[str]]:
    """For one class a row, replace each list of 0s and 1s with the places of its 1s."""
    lists = list(map(as_list, cells.labels))
    stray = any(cell_text(c) for c, items in zip(cells.labels, lists, strict=True) if items is None)
    if stray or not are_indicators([items or None for items in lists]):
        return cells, []
    places = [items and [n for n, on in enumerate(items) if is_on(on)] for items in lists]
    note = "Read each list of 0s and 1s as the class at its 1, counting from 0."
    return replace(cells, labels=places), [note]


def refuse_fixed_places(lists: Sequence[list[Any]], cells: Cells) -> None:
    """Stop at lists whose order seems to mean something, which a set of classes would lose."""
    rows = [tuple(map(cell_text, items)) for items in lists]
    if len(set(map(len, rows))) != 1 or are_indicators(lists) or _have_fractions(lists):
        return
    distinct = set(rows)
    repeats = any(len(set(row)) < len(row) for row in distinct)
    reordered = len(set(map(frozenset, distinct))) < len(distinct)
    places = list(map(set, zip(*distinct, strict=True)))
    apart = len(rows) >= _FEWEST_ROWS and sum(map(len, places)) == len(set().union(*places))
    if repeats or reordered or apart:
        raise HeadstartError(
            f"Every label of {cells.origin} is a list of {len(places)}, such as "
            f"[{listing(rows[0], 6)}]. If each place answers a question of its own, name one, as "
            f"in --label {shlex.quote(f'{cells.columns.label}[0]')}. If a list is a set of "
            "classes in any order, pass --kind multilabel."
        )
