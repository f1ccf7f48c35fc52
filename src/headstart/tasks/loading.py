"""The one way in: any dataset that a user gives becomes a `Task` here."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, counted, require_one_of
from headstart.tasks.columns import Columns, find_columns
from headstart.tasks.data import Data, path_of, with_defaults
from headstart.tasks.examples import Examples, Label
from headstart.tasks.files import read_file, stem_of
from headstart.tasks.folders import (
    OPTIONS_FILE,
    checked_options,
    identity_of,
    read_folder,
    read_toml,
)
from headstart.tasks.frames import table_from_memory
from headstart.tasks.kinds import KINDS
from headstart.tasks.labels import class_key, guess_kind
from headstart.tasks.splits import TRAIN, UNLABELLED, split_named
from headstart.tasks.table import Table, cell_text
from headstart.tasks.task import Task

_NESTED = (list, tuple, dict, bytes, np.ndarray)


def load_task(data: Data) -> Task:
    return task_from_table(*load_table(data))


def load_labelled_task(data: Data) -> Task:
    """Refuses a dataset from which nothing can be learnt."""
    task = load_task(data)
    task.describe(task.training())
    return task


def name_of(data: Data) -> str:
    path = path_of(data)
    if data.name or path is None:
        return data.name or "data"
    return path.resolve().name if path.is_dir() else stem_of(path)


def load_table(data: Data) -> tuple[Table, Data]:
    """The dataset's cells, and its options with those of its folder filled in."""
    path = path_of(data)
    if path is None:
        table = table_from_memory(data.source, f"'{name_of(data)}'")
    elif path.is_dir():
        if (options := path / OPTIONS_FILE).is_file():
            data = with_defaults(data, checked_options(read_toml(options), options))
        table = read_folder(path, data)
    else:
        table = read_file(path, data)
    if not len(table):
        raise HeadstartError(f"{table.origin} has no rows.")
    return table, data


def task_from_table(table: Table, data: Data) -> Task:
    if data.kind is not None:
        require_one_of("kind", data.kind, [*KINDS, UNLABELLED])
    columns = find_columns(table, data, labelled=data.kind != UNLABELLED)
    texts = _texts(table, columns.text)
    pairs = _texts(table, columns.text_pair) if columns.text_pair else None
    splits = _splits(table, columns)
    kind, labels, label_notes = _labels(table, columns, splits, data.kind)
    kept = [row for row, text in enumerate(texts) if text or (pairs and pairs[row])]
    if not kept:
        raise HeadstartError(
            f"Column '{columns.text}' of {table.origin} is empty. Name the right one with --text."
        )
    rows = Examples(texts, pairs, tuple(labels)).take(kept)
    notes, path = [*table.notes, *label_notes], path_of(data)
    if len(kept) < len(texts):
        notes.append(f"Dropped {counted(len(texts) - len(kept), 'row')} with no text.")
    if pairs and (halves := sum(not (texts[row] and pairs[row]) for row in kept)):
        notes.append(f"Kept {counted(halves, 'pair')} with one side empty.")
    missing = sum(labels[row] is None and splits[row] != UNLABELLED for row in kept)
    if kind != UNLABELLED and missing:
        notes.append(f"Kept {counted(missing, 'row')} with no label as unlabelled text.")
    return Task(
        name=name_of(data),
        origin=table.origin,
        identity=digest(identity_of(path), columns) if path else None,
        kind=kind if any(label is not None for label in rows.labels) else UNLABELLED,
        columns=columns,
        rows=rows,
        splits=[splits[row] for row in kept],
        positions=kept,
        rows_read=len(texts),
        positive=data.positive,
        notes=tuple(notes),
    )


def _cells(table: Table, column: str, role: str) -> list[str]:
    for row, cell in enumerate(table.columns[column], start=1):
        if isinstance(cell, _NESTED):
            raise HeadstartError(
                f"Row {row} of {table.origin} has a {type(cell).__name__} in column '{column}', "
                f"where one {role} is expected. Name another column with --{role}."
            )
    texts = map(cell_text, table.columns[column])
    # JSON can spell half a surrogate pair, as cut-off tweets do; nothing downstream accepts one.
    return [text if text.isascii() else text.encode(errors="replace").decode() for text in texts]


def _texts(table: Table, column: str) -> tuple[str, ...]:
    return tuple(_cells(table, column, "text"))


def _splits(table: Table, columns: Columns) -> list[str]:
    if columns.split is None:
        return [TRAIN] * len(table)
    splits = []
    for row, cell in enumerate(map(cell_text, table.columns[columns.split]), start=1):
        split = split_named(cell) if cell else TRAIN
        if split is None:
            raise HeadstartError(
                f"Row {row} of {table.origin} has the split '{cell[:40]}'. Use train, validation "
                f"or test, or rename the column '{columns.split}'."
            )
        splits.append(split)
    return splits


def _labels(
    table: Table, columns: Columns, splits: Sequence[str], kind: str | None
) -> tuple[str, list[Label], list[str]]:
    if columns.label is None:
        return UNLABELLED, [None] * len(table), []
    cells = _cells(table, columns.label, "label")
    values = defaultdict(set)
    for split, cell in set(zip(splits, cells, strict=True)):
        values[split].add(class_key(cell))
    # GLUE and the Hub hide a split's labels by setting every one to -1.
    hidden = {split for split, found in values.items() if found - {""} == {"-1"}} | {UNLABELLED}
    cells = ["" if split in hidden else cell for split, cell in zip(splits, cells, strict=True)]
    if not any(cells):
        return UNLABELLED, [None] * len(table), [f"Column '{columns.label}' holds no labels."]
    kind = kind or guess_kind(cells)
    return kind, *KINDS[kind].parse(cells, table.origin)
