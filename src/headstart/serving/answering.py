"""Answering a dataset part by part, and keeping the score."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import compress

from headstart.data.dataset import Data
from headstart.data.examples import Label
from headstart.data.held_out import unknown_classes, warn_if_scoring_train_rows
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction
from headstart.data.known_task import task_like
from headstart.data.table import Table
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.saved.manifest import Manifest
from headstart.serving.abstaining import if_confident
from headstart.serving.explaining import Explainer
from headstart.serving.model import Engine, predicted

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


class Notes:
    """What reading had to assume. Of a long file, each kind of note is given for one part only."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._unread: str | None = None
        self._first: dict[str, tuple[str, int, int]] = {}
        self._rows, self._name = 0, ""
        self._with_train_rows: Task | None = None

    def add(self, task: Task) -> None:
        self._unread = self._unread or self._manifest.unread_warning(task.rows)
        for note in task.notes:
            rows = (self._rows + 1, self._rows + task.rows_read)
            self._first.setdefault(re.sub(r"[\d,]+ (\w+?)s?\b|\d+", r"\1", note), (note, *rows))
        self._rows, self._name = self._rows + task.rows_read, task.name
        self._with_train_rows = self._with_train_rows or (task if task.held_out() else None)

    def say(self, messages: Messages) -> None:
        for note, first, last in self._first.values():
            part = f", rows {first:,} to {last:,}" * (last - first + 1 < self._rows)
            messages.warn_about(self._name + part, [note])
        if self._unread:
            messages.warn(self._unread)
        if self._with_train_rows:
            warn_if_scoring_train_rows(self._with_train_rows, messages)


class Answers:
    """Gives the predictions of one part after another, and counts as it goes."""

    def __init__(
        self,
        engine: Engine,
        kind: Kind,
        min_confidence: float | None,
        explainer: Explainer | None = None,
    ) -> None:
        self._explainer, self._step = explainer, _EXPLAINED_STEP_ROWS if explainer else _STEP_ROWS
        self._engine, self._kind, self._min_confidence = engine, kind, min_confidence
        self._gold: list[Label] = []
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
                    self._gold.append(gold)
                    self._decoded.append(label)
                    self._answered.append(one.label is not None)
            advance(len(rows))
        self.blank += task.rows_read - len(task.rows)
        advance(task.rows_read - len(task.rows))
        return predictions

    def scores(self) -> dict[str, float]:
        """Of every labelled row, as if none had been withheld."""
        return self._kind.scores(self._gold, self._decoded) if self._gold else {}

    def unknown_classes(self, messages: Messages) -> list[str]:
        return unknown_classes(self._kind, self._gold, messages)

    def answered_score(self) -> float | None:
        if self._min_confidence is None or not any(self._answered):
            return None
        sides = (list(compress(side, self._answered)) for side in (self._gold, self._decoded))
        return self._kind.score(*sides)
