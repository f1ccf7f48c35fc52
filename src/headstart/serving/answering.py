"""Answering a dataset part by part, and keeping the score."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import compress

from headstart.data.dataset import Data
from headstart.data.examples import Label
from headstart.data.formats.table_writers import Schema
from headstart.data.held_out import warn_if_scoring_train_rows
from headstart.data.kinds.base import Prediction
from headstart.data.known_task import task_like
from headstart.data.table import Table
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.saved.manifest import Manifest
from headstart.serving.model import Engine, explainer_of, if_confident, predicted

# Rows between two steps of the progress bar: fewer would make worse batches.
_STEP_ROWS, _EXPLAINED_STEP_ROWS = 1024, 32


def as_tasks(
    tables: Iterable[Table], data: Data, manifest: Manifest
) -> Iterator[tuple[Table, Task]]:
    """Give each part as its file has it, and its rows from the columns found in the first."""
    names: list[str] = []
    start = 0
    for table in tables:
        read = table
        if start:
            blank = {name: [None] * len(table) for name in names}
            origin = f"{table.origin} (counting from row {start + 1:,})"
            read = replace(table, origin=origin, columns=blank | table.columns)
        task = task_like(read, data, manifest.columns, to_answer=True)
        if not start:
            names, found = list(table.columns), task.columns
            texts = (found.text, *found.more_texts)
            data = replace(data, text=texts, text_pair=found.text_pair, label=found.label)
        start += len(table)
        yield table.records or table, replace(task, rows=manifest.kind.as_learnt(task.rows))


def survey(
    parts: Iterable[tuple[Table, Task]],
    manifest: Manifest,
    schema: Schema | None,
    messages: Messages,
) -> int:
    """Count the rows, add them to any `schema`, and say what reading had to assume.

    Of a long file, each kind of note is given for one part only.
    """
    notes: dict[str, tuple[str, int, int]] = {}
    rows, name, unread, with_train_rows = 0, "", None, None
    for table, task in parts:
        if schema:
            schema.add(table)
        for note in task.notes:
            wording = re.sub(r"[\d,]+ (\w+?)s?\b|\d+", r"\1", note)
            notes.setdefault(wording, (note, rows + 1, rows + task.rows_read))
        rows, name = rows + task.rows_read, task.name
        unread = unread or manifest.unread_warning(task.rows)
        with_train_rows = with_train_rows or (task if task.held_out() else None)
    for note, first, last in notes.values():
        part = f", rows {first:,} to {last:,}" * (last - first + 1 < rows)
        messages.warn_about(name + part, [note])
    if unread:
        messages.warn(unread)
    if with_train_rows:
        warn_if_scoring_train_rows(with_train_rows, messages)
    return rows


class Answers:
    """Gives the predictions of one part after another, and counts as it goes."""

    def __init__(
        self, engine: Engine, manifest: Manifest, min_confidence: float | None, *, explain: bool
    ) -> None:
        self._engine, self._kind, self._min_confidence = engine, manifest.kind, min_confidence
        self._explainer = explainer_of(engine, manifest) if explain else None
        self._step = _EXPLAINED_STEP_ROWS if explain else _STEP_ROWS
        self.gold: list[Label] = []
        self._decoded: list[Label] = []
        self._answered: list[bool] = []
        self.blank = self.abstained = self.unfamiliar = 0

    def of(self, task: Task, advance: Callable[[int], None]) -> list[Prediction]:
        predictions = [Prediction(None)] * task.rows_read
        for start in range(0, len(task.rows), self._step):
            rows = task.rows.take(range(start, min(start + self._step, len(task.rows))))
            found, outputs, _ = predicted(self._engine, self._kind, rows, self._explainer)
            found = [if_confident(one, self._min_confidence) for one in found]
            for position, one in zip(task.positions[start:], found, strict=False):
                predictions[position] = one
            self.abstained += sum(one.label is None for one in found)
            self.unfamiliar += sum(bool(one.unfamiliar) for one in found)
            decoded = self._kind.decode(outputs, rows) if task.has_labels else []
            for gold, label, one in zip(rows.labels, decoded, found, strict=False):
                if gold is not None:
                    self.gold.append(gold)
                    self._decoded.append(label)
                    self._answered.append(one.label is not None)
            advance(len(rows))
        self.blank += task.rows_read - len(task.rows)
        advance(task.rows_read - len(task.rows))
        return predictions

    def scores(self) -> dict[str, float]:
        """Of every labelled row, as if none had been withheld."""
        return self._kind.scores(self.gold, self._decoded) if self.gold else {}

    def answered_score(self) -> float | None:
        if self._min_confidence is None or not any(self._answered):
            return None
        sides = (list(compress(side, self._answered)) for side in (self.gold, self._decoded))
        return self._kind.score(*sides)
