"""Labels that are spread over columns of 1s and 0s, one a class.

They are found if no other column looks like the label. With exactly one 1 a row, the task is
classification.
"""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from headstart.base.errors import HeadstartError, listing
from headstart.data import column_names
from headstart.data.columns import find_group, is_bookkeeping, likely_labels
from headstart.data.dataset import Data
from headstart.data.kinds import Layout, may_read
from headstart.data.kinds.guessing import kind_of_class_sets
from headstart.data.kinds.label_sets import NO, YES
from headstart.data.labels import class_key, is_missing
from headstart.data.table import Table, cell_text, column_key

_LABELS = {
    *column_names.LABELS,
    *column_names.TAGS,
    *column_names.ANSWERS,
} - column_names.ALSO_CLASSES


def with_indicators(table: Table, data: Data) -> tuple[Table, Data]:
    """Joins the columns that `--label a,b,c` names or else those that look the part."""
    if data.label and "," in data.label and not table.find(data.label):
        classes, notes = [table.require(name.strip()) for name in data.label.split(",")], []
    elif not data.label and (classes := _guessed(table, data)):
        notes = [
            f"Read the columns {listing(classes, 8)} as one class each. "
            "For one alone, name it with --label."
        ]
    else:
        return table, data
    label, sets = data.label or ",".join(classes), _class_sets(table, classes)
    if any(sets) and (empty := [n for n in classes if not any(n in (s or ()) for s in sets)]):
        notes.append(f"Found no row with these classes: {listing(empty)}.")
    joined = replace(table, columns={**table.columns, label: sets}, notes=table.notes + notes)
    return joined, replace(data, label=label, kind=data.kind or kind_of_class_sets(sets))


def _guessed(table: Table, data: Data) -> list[str]:
    taken = table.require_all(data.text) + table.require_all(data.text_pair)
    free = [name for name in table.columns if name not in taken and not is_bookkeeping(table, name)]
    if len(free) < 2 + (not taken) or any(column_key(name) in _LABELS for name in free):
        return []
    group = find_group(table, data, taken)
    switches = [name for name in free if name != group and _is_switch(table.columns[name])]
    others = [name for name in free if name not in (*switches, group)]
    named = any(column_key(name) in column_names.ALSO_CLASSES for name in others)
    if named or len(switches) < 2 or not may_read(data.kind, Layout.SWITCHES):
        return []
    if rivals := likely_labels(
        table, [n for n in others if column_key(n) not in column_names.KNOWN]
    ):
        raise HeadstartError(
            f"Cannot tell which column of {table.origin} holds the label: "
            f"{listing(rivals + switches)}. Name it, as in --label {shlex.quote(rivals[0])} or, "
            f"for a column a class, --label {shlex.quote(','.join(switches))}."
        )
    return switches


def _switch(cell: object) -> str:
    text = class_key(cell_text(cell))
    return "" if is_missing(text) else text


def _is_switch(cells: Sequence[object]) -> bool:
    """A stray word or two are faults to be named, and must not turn the column into a label."""
    if len({*map(cell_text, cells[:100])}) > len(YES | NO):
        return False
    counts = Counter(map(_switch, cells))
    odd = [text for text in counts.elements() if text not in YES and text not in NO]
    rare = 10 * len(odd) <= counts.total() and len(odd) < 3 and not any(map(str.isdecimal, odd))
    return rare and bool(YES & counts.keys()) and bool(NO & counts.keys())


def _class_sets(table: Table, columns: Sequence[str]) -> list[list[str] | None]:
    """A blank means no. But where others write their noes out, a blank row is not yet labelled."""
    sets: list[list[str]] = [[] for _ in range(len(table))]
    cells = [list(map(_switch, table.columns[name])) for name in columns]
    for name, column in zip(columns, cells, strict=True):
        for row, cell in enumerate(column):
            if cell in YES:
                sets[row].append(name)
            elif cell not in NO:
                raise HeadstartError(
                    f"Row {row + 1} of {table.origin} has '{cell[:40]}' in column '{name}'. "
                    "A column for one class takes 1 or 0."
                )
    spelt_out = any(cell and cell in NO for cell in chain.from_iterable(cells))
    rows = zip(sets, *cells, strict=True)
    return [chosen if any(given) or not spelt_out else None for chosen, *given in rows]
