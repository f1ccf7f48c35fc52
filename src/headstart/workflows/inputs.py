"""Reading a target and its pool, and keeping the target's texts out of the sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, counted
from headstart.execution.progress import Messages
from headstart.tasks.data import Data
from headstart.tasks.examples import Examples
from headstart.tasks.kinds import Kind
from headstart.tasks.loading import load_task
from headstart.tasks.overlap import Fingerprints
from headstart.tasks.task import Task

# A source with more than this share of its rows in the target is the target under another name.
SAME_TASK = 0.9


@dataclass(frozen=True)
class Sample:
    """Rows drawn without regard to the target, and the mask of those that it does not share.

    Drawing first lets one cached encoding serve every target.
    """

    drawn: Examples
    keep: Array

    @property
    def rows(self) -> Examples:
        return self.drawn.where(self.keep)


@dataclass(frozen=True)
class Source:
    name: str
    kind: Kind
    size: int
    shared: int
    for_ranking: Sample
    for_training: Sample | None


def read_task(data: Data, messages: Messages) -> Task:
    task = load_task(data)
    for note in task.notes:
        messages.warn(f"{task.name}: {note}")
    return task


def labelled_tasks(pool: Sequence[Data], what: str, messages: Messages) -> Iterator[Task]:
    """One at a time, so that memory holds only one whole task. Unusable ones are skipped."""
    with messages.bar(f"Reading {what}s", len(pool)) as advance:
        for data in pool:
            try:
                task = read_task(data, messages)
                task.describe(task.training())
            except HeadstartError as error:
                if len(pool) == 1:
                    raise
                messages.warn(f"Skipped the {what} {data.name}: {error}")
            else:
                yield task
            advance()


def read_sources(
    pool: Sequence[Data],
    target_texts: Fingerprints,
    sizes: tuple[int, int | None],
    seed: int,
    messages: Messages,
) -> list[Source]:
    """`sizes` gives the rows to rank on and to train on: 0 for all, None for no training."""
    sources = []
    for task in labelled_tasks(pool, "source", messages):
        rows = task.training()
        shared = int(Fingerprints.of(rows).shared_with(target_texts).sum())
        if shared > SAME_TASK * len(rows):
            messages.warn(f"Left out {task.name}: it is the target itself, or a copy of its texts.")
            continue
        ranking_rows, training_rows = sizes
        ranking = _sample(task, rows, ranking_rows, seed, target_texts)
        training = None
        if training_rows is not None:
            training = _sample(task, rows, training_rows, seed, target_texts)
        if any(len(set(s.rows.labels)) < 2 for s in (ranking, training or ranking)):
            messages.warn(f"Left out {task.name}: without the target's texts, too little remains.")
            continue
        if shared:
            messages.warn(
                f"{task.name}: Removed {counted(shared, 'row')} whose text is in the target."
            )
        kind = task.describe(rows)
        sources.append(Source(task.name, kind, len(rows) - shared, shared, ranking, training))
    if not sources:
        raise HeadstartError(
            " ".join(["The pool has no usable source.", *messages.warnings[-1:]])
            + " Give --pool labelled datasets other than the target."
        )
    return sources


def _sample(task: Task, rows: Examples, size: int, seed: int, avoid: Fingerprints) -> Sample:
    drawn = task.sample(rows, size or None, seed)
    return Sample(drawn, ~Fingerprints.of(drawn).shared_with(avoid))
