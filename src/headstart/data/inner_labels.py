"""Labels that lie inside their cells: under a key of a JSON object, or at a place in a list.

`--label answer.choices` names a key of the column `answer`, and `--label answer[0]` a place.
"""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data import column_names
from headstart.data.cells import Cells, as_list, unpacked
from headstart.data.kinds import Layout, reads
from headstart.data.kinds.label_sets import are_indicators, is_on
from headstart.data.kinds.spans import spans_in
from headstart.data.table import Table, cell_text, column_key

_STEP = re.compile(r"(.+)(?:\.([^.\[\]]+)|\[(\d{1,4})\])")


def inner_column(table: Table, name: str) -> list[Any] | None:
    """Return the cells of a column or of a part of one, or None if the table has no such thing."""
    if found := table.find(name):
        return table.columns[found]
    if not (step := _STEP.fullmatch(name)) or (cells := inner_column(table, step[1])) is None:
        return None
    parts = [_part(unpacked(cell), step[2] or int(step[3])) for cell in cells]
    blank = not any(map(cell_text, cells))  # as a part of a long file may be
    return parts if blank or any(part is not None for part in parts) else None


def with_inner_column(table: Table, name: str | None) -> Table:
    if name and not table.find(name) and (cells := inner_column(table, name)):
        return replace(table, columns={**table.columns, name: cells})
    return table


def _part(cell: Any, key: str | int) -> Any:
    if isinstance(cell, Mapping):
        return cell.get(key)
    if (items := as_list(cell)) is None:
        return None
    if isinstance(key, int):
        return items[key] if key < len(items) else None
    parts = [part for item in items if (part := _part(item, key)) is not None]
    return [one for part in parts for one in (part if isinstance(part, list) else [part])]


def without_objects(cells: Cells, kind: str | None) -> Cells:
    """Replace each JSON object with the labels that it holds. Spans and answers stay whole."""
    if reads(kind, Layout.OBJECTS):
        return cells
    labels, name = list(cells.labels), cells.columns.label or ""
    while rows := {row: found for row, cell in enumerate(labels) if (found := _objects(cell))}:
        objects = list(chain.from_iterable(rows.values()))
        keys = list(dict.fromkeys(k for each in objects for k, v in each.items() if v is not None))
        answers = {"text", "answer_start"} & set(keys) or column_key(name) in column_names.ANSWERS
        if not kind and ((cells.pairs is not None and answers) or any(map(spans_in, labels))):
            break
        switches = [[each.get(key) or 0 for key in keys] for each in objects]
        if len(keys) > 1 and not are_indicators(switches):
            raise HeadstartError(
                f"The labels of {cells.origin} are objects with several keys: {listing(keys)}. "
                f"Name the one to learn, as in --label {shlex.quote(f'{name}.{keys[0]}')}."
            )
        for row, found in rows.items():
            if len(keys) > 1:
                given = [key for each in found for key in keys if each.get(key) is not None]
                on = [key for each in found for key in keys if is_on(each.get(key))]
                labels[row] = on if given else None
            else:
                labels[row] = _part(unpacked(labels[row]), keys[0]) if keys else None
        name = ".".join([name, *map(str, keys[:1])])
    return replace(cells, labels=labels)


def _objects(cell: Any) -> list[Mapping[Any, Any]]:
    if isinstance(cell, str) and "{" not in cell:
        return []
    return [item for item in as_list(cell) or [unpacked(cell)] if isinstance(item, Mapping)]
