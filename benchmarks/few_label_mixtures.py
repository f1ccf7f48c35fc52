"""Whether the shared start is better for having learnt more from the sources that rank best.

It learns on from a fixed number of rows: those of a mixture that the target's ranking weighs, or
of the best source alone. Each start is then tuned on the target as a search's winner is. With
--data it measures (and resumes); without, it gives the stored table.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from few_label_library_size import built_in
from few_label_search import candidates, target_of, written
from few_label_targets import (
    TARGETS,
    Draw,
    draws,
    measure_once,
    paired_lead,
    parser_for,
    task_named,
)

import headstart
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.display.progress import Messages
from headstart.models.presets import SHARED_SCHEDULE
from headstart.models.recipe import Recipe
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS, SOURCE_SEED, TrainJob, source_job
from headstart.runtime.scheduler import Scheduler
from headstart.searching.candidates import Candidate
from headstart.searching.folds import LeaveOneOut

ROWS, MIXED_SOURCES = 768, 6
STARTS = {"start": "the shared start", "mixture": "then a mixture", "best": "then the best source"}


def shares(ranked: list[str]) -> dict[str, float]:
    """By reciprocal rank: the expected gains lie too close together to serve as weights."""
    weights = 1 / np.arange(1, len(ranked) + 1)
    return dict(zip(ranked, (weights / weights.sum()).tolist(), strict=True))


def learnt_on(start: Candidate, data: Path, mixture: Mapping[str, float]) -> TrainJob:
    tasks: list[tuple[Examples, Kind]] = []
    for name, share in mixture.items():
        task = task_named(data, name)
        rows = task.sample(task.training(), round(share * ROWS), SOURCE_SEED)
        tasks.append((rows, task.describe(rows)))
    # Only a job with several tasks is trained as the start was, so one source goes in two halves.
    if len(tasks) == 1:
        ((rows, kind),) = tasks
        tasks = [(rows.take(range(half, len(rows), 2)), kind) for half in (0, 1)]
    recipe = Recipe(start.start.architecture, SHARED_SCHEDULE)
    job = source_job(start.encoder, recipe, *tasks[0])
    return replace(job, start=start.start, other_tasks=tuple(tasks[1:]))


def measured(draw: Draw, data: Path, model: str, work: Path) -> dict[str, object]:
    train, test = written(draw, work)
    ranking = headstart.rank(train, model=model, seed=draw.seed, quiet=True).ranking
    ranked = [entry.source for entry in ranking[:MIXED_SOURCES]]
    target = target_of(train, test, draw.seed)
    start = candidates(target, model)[-1]
    starts = {
        "start": start,
        "mixture": replace(start, start=learnt_on(start, data, shares(ranked))),
        "best": replace(start, start=learnt_on(start, data, shares(ranked[:1]))),
    }
    kind, rows = target.kind, target.test
    folds = LeaveOneOut(target.train, rows, kind, 1, draw.seed, target.descriptions, rows.take([]))
    scores = {}
    with Scheduler(Hardware(workers=1), Messages(quiet=True)) as scheduler:
        for name, candidate in starts.items():
            outputs = scheduler.apply(folds.final(candidate)).arrays[OUTPUTS]
            scores[name] = kind.score(rows.labels, kind.decode(outputs, rows))
    return {**scores, "ranked": " ".join(ranked)}


def table(runs: pl.DataFrame) -> Table:
    lines = [
        [title, Number(100 * runs[name].mean(), ".1f"), *paired_lead(runs, name, "start")]
        for name, title in STARTS.items()
    ]
    return Table(f"{len(runs)} runs", ["start", "macro-F1", "gain", "±"], lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.set_defaults(targets=[])
    given = parser.parse_args()
    learnt = built_in(given.model).start.sources
    given.targets = given.targets or [t for t in TARGETS["development"].split() if t not in learnt]
    path = given.stored / "mixtures.csv"
    for draw in draws(given):
        measure_once(path, draw.key, partial(measured, draw, given.data, given.model, given.work))
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
