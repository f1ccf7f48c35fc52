"""The test rows that both models can read, and that neither has learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, counted, listing
from headstart.base.storage import damaged
from headstart.data.examples import Examples
from headstart.data.hub.portion import TO_SCORE
from headstart.data.known_task import task_like
from headstart.data.loading import load_table
from headstart.data.overlap import Fingerprints
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.serving.inputs import as_test_set
from headstart.serving.loading import Saved


@dataclass(frozen=True)
class FairRows:
    """`sides` has the rows as each model reads them, and `positions` their places in the file.

    `learnt` counts the rows that each model trained on, or is None if it cannot tell.
    """

    sides: list[Examples]
    positions: list[int]
    learnt: list[int | None]
    left_out: int


def fair_rows(
    test: Any, models: Sequence[Saved], names: Sequence[str], messages: Messages
) -> FairRows:
    tasks = _read(test, models, messages)
    first, second = map(_to_score, tasks)
    if not (positions := sorted(first.keys() & second.keys())):
        raise HeadstartError(f"{tasks[1].origin} has no labelled rows that both models can read.")
    if blank := len(first.keys() ^ second.keys()):
        messages.warn(f"Left out {counted(blank, 'row')} in which only one model finds a text.")
    sides, learnt, seen = [], [], np.zeros(len(positions), dtype=bool)
    for task, own, saved, name in zip(tasks, (first, second), models, names, strict=True):
        rows = task.rows.take(own[position] for position in positions)
        sides.append(saved.manifest.kind.as_learnt(rows))
        found = _trained_on(rows, saved, name, messages)
        learnt.append(None if found is None else int(found.sum()))
        seen |= False if found is None else found
    if seen.all():
        raise HeadstartError(
            f"Every labelled row of {tasks[1].origin} was a training row of one of the models. "
            "Give --test rows that neither has learnt from."
        )
    kept = np.compress(~seen, positions).tolist()
    return FairRows([rows.where(~seen) for rows in sides], kept, learnt, int(seen.sum()))


def _read(test: Any, models: Sequence[Saved], messages: Messages) -> list[Task]:
    """Read each model's own text columns, and for both the second model's label column."""
    first, second = (saved.manifest for saved in models)
    table, data = load_table(as_test_set(test, second), TO_SCORE)
    task = task_like(table, data, second.columns)
    if not task.has_labels:
        raise HeadstartError(f"{task.origin} has no labels to score. Name them with --label.")
    tasks = [task_like(table, data, replace(first.columns, label=task.columns.label)), task]
    messages.warn_about(task.name, [note for each in tasks for note in each.notes])
    if held := task.held_out():
        messages.warn(f"{task.name}: Only its {held[0]} split is scored.")
    return tasks


def _to_score(task: Task) -> dict[int, int]:
    """Give the number of each row to score, by its position in the file."""
    held = task.held_out()
    rows = enumerate(zip(task.positions, task.splits, task.rows.labels, strict=True))
    return {
        position: row
        for row, (position, split, label) in rows
        if label is not None and (not held or split == held[0])
    }


def _trained_on(rows: Examples, saved: Saved, name: str, messages: Messages) -> Array | None:
    """Mark the rows that a model trained on, and say what it cannot tell."""
    known = saved.manifest.trained_on
    run = None if known else saved.record()
    try:
        learnt = Fingerprints.from_text(known.hashes if known else run.labelled if run else "")
    except ValueError as error:
        raise damaged(saved.folder, "the hashes of its training rows cannot be read") from error
    texts = Fingerprints.of(rows)
    found = np.isin(texts.whole, learnt.whole) | np.isin(texts.of_letters[:, 0], learnt.whole)
    # An earlier run lists every labelled text of its file, also those of a test split.
    vague = run and found.all() and len(learnt.whole) > run.result["target"]["rows"]
    if not known and (vague or not len(learnt.whole)):
        messages.warn(
            f"{name} cannot tell which rows it trained on. If some are among the test rows, its "
            "score is too high. A model from a new search can tell."
        )
        return None
    if others := [s for s in saved.manifest.sources if not known or s not in known.sources]:
        messages.warn(f"{name} cannot tell whether test rows were in {listing(others, 3)}.")
    return found
