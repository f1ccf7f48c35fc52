"""Reading another file of a known task: from the same columns, and with the same options."""

import contextlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from headstart.base.errors import HeadstartError, counted, listing
from headstart.data import column_names
from headstart.data.columns import Columns, possible_labels, possible_texts
from headstart.data.dataset import Data, path_of, with_defaults
from headstart.data.formats.files import is_unicode, read_file
from headstart.data.indicators import with_indicators
from headstart.data.inner_labels import inner_column
from headstart.data.loading import task_from_table
from headstart.data.splits import UNLABELLED
from headstart.data.table import Table, column_key
from headstart.data.task import Task


def saved_like(data: Data, reading: Mapping[str, Any]) -> Data:
    """Fill in the target's options. A file in Unicode is not read in the target's encoding."""
    path = path_of(data)
    unicode = "encoding" in reading and path and path.is_file() and is_unicode(path)
    return with_defaults(data, {**reading, "encoding": None} if unicode else {**reading})


def with_needed_options(data: Data, reading: Mapping[str, Any], known: Columns) -> Data:
    """Fill in those of a model's options that a new file needs, as it may be saved another way.

    New rows are not taken as finished, since they are mostly still to be labelled.
    """
    path, like = path_of(data), replace(saved_like(data, reading), finished=data.finished)
    if like == data or not (path and path.is_file()):
        return data
    plain = replace(data, encoding=like.encoding)
    with contextlib.suppress(HeadstartError):
        table = read_file(path, plain, most_rows=1000)
        if table.find(known.text) or column_names.TEXTS & set(map(column_key, table.columns)):
            return plain
    return like


def task_like(table: Table, data: Data, known: Columns, *, to_answer: bool = False) -> Task:
    """Read the known columns or, where one is missing, the only other that could stand in.

    In rows `to_answer`, blanks are expected, and no column is guessed to hold labels.
    """
    told, data = data, with_columns(data, known, table)
    grouped = known.group and table.find(known.group) and known.group != data.label
    data = with_defaults(data, {"group": known.group if grouped else "none"})
    guessing = not (to_answer or data.label or table.export or data.kind == UNLABELLED)
    if guessing and known.label and not with_indicators(table, data)[1].label:
        texts = [
            *table.require_all(data.text),
            data.text_pair,
            data.group,
            *possible_texts(table, []),
        ]
        _require_no_choice(table, [known.label], possible_labels(table, texts), "label")
    task = task_from_table(table, data, to_answer=to_answer, to_hold_out=not to_answer)
    if len(task.columns.more_texts) != len(known.more_texts):
        raise HeadstartError(
            f"The model reads {counted(known.fields, 'text column')} ({listing(known.texts)}). "
            f"Name those of {task.origin} in the same way, or leave out --text."
        )
    if (task.rows.pairs is None) != (known.text_pair is None):
        has, needs = ("single texts", "pairs") if known.text_pair else ("pairs", "single texts")
        raise HeadstartError(
            f"{task.origin} holds {has}, and the model takes {needs}. "
            "Name its columns with --text and, for pairs, --text-pair."
        )
    others = [
        f"It has no column '{wanted}', so '{found}' stands in."
        for role in ("text", "text_pair", "label")
        if (wanted := getattr(known, role)) and (found := getattr(task.columns, role))
        if not (getattr(told, role) or _has(table, wanted)) and len(table.columns) > 1
    ]
    return replace(task, notes=(*task.notes, *others))


def with_columns(data: Data, known: Columns, table: Table) -> Data:
    """Name the known columns that the table has, unless the user named others."""
    if known.more_texts and not data.text:
        data = replace(data, text=require_known(table, known.texts))
    names = {"text": known.text, "text_pair": known.text_pair, "label": known.label}
    data = with_defaults(data, {role: n for role, n in names.items() if n and _has(table, n)})
    missing = {r: n for r in ("text", "text_pair") if (n := names[r]) and not getattr(data, r)}
    if missing:
        taken = table.require_all(data.text) + table.require_all(data.text_pair)
        others = possible_texts(table, [*taken, data.label and table.find(data.label)])
        _require_no_choice(table, list(missing.values()), others, next(iter(missing)))
        if taken and others:
            return with_defaults(data, dict.fromkeys(missing, others[0]))
    return data


def require_known(table: Table, names: Sequence[str]) -> list[str]:
    """Find each of a model's several text columns by its name, as nothing else tells them apart."""
    if missing := [name for name in names if table.find(name) is None]:
        raise HeadstartError(
            f"{table.origin} has no column {' or '.join(map(repr, missing))}, and the model reads "
            f"{listing(names)}. Add it, empty if need be, or rename the right one."
        )
    return list(map(table.require, names))


def _require_no_choice(table: Table, wanted: list[str], others: list[str], role: str) -> None:
    if len(others) > len(wanted):
        raise HeadstartError(
            f"{table.origin} has no column {' or '.join(map(repr, wanted))}, as in training, and "
            f"several could stand in: {listing(others)}. Rename the right one or, if the reading "
            f"options are for this file, name it, as in --{role.replace('_', '-')} "
            f"{shlex.quote(others[0])}."
        )


def _has(table: Table, column: str) -> bool:
    """Labels may be spread over several columns, named as in `a,b,c`."""
    return inner_column(table, column) is not None or all(map(table.find, column.split(",")))
