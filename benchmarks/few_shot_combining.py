"""Ways of using the top three sources together, on the few-shot pools with the first seed.

With --work it measures, from the grids there; without, it rebuilds the table from the stored rows.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from few_shot_pools import POOLS, SETTING, STORED, save, study_of
from fit_default_ranker import Row, held_out_forecasts
from scipy.special import softmax

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.training.merging import merged
from headstart.research.study import Study
from headstart.runtime.jobs import OUTPUTS, ApplyJob, Trainable, TrainJob, target_job
from headstart.runtime.scheduler import Scheduler

_COPIES, _DROPPED_WORDS = 2, 0.25
#: A lead of this much in expected gain makes a vote count e times as much.
_VOTE_SCALE = 0.02


@dataclass(frozen=True)
class SoftLabelled(Classification):
    """Its labels are a teacher's probabilities."""

    def matrix(self, rows: Examples) -> Array:
        return np.array(rows.labels, dtype=np.float32)


def applied(scheduler: Scheduler, model: Trainable, rows: Examples) -> Array:
    return scheduler.apply(ApplyJob(model, rows)).arrays[OUTPUTS]


def distilling(scheduler: Scheduler, job: TrainJob, teachers: list[TrainJob]) -> TrainJob:
    """One adapter learns the teachers' predictions for copies of the rows with words left out."""
    rng = np.random.default_rng(0)

    def thinned(text: str) -> str:
        return " ".join(word for word in text.split() if rng.random() > _DROPPED_WORDS) or text

    copies = job.rows.take(list(range(len(job.rows))) * _COPIES)
    copies = replace(copies, texts=tuple(map(thinned, copies.texts)))
    outputs = [applied(scheduler, teacher, copies) for teacher in teachers]
    labels = np.concatenate([job.kind.matrix(job.rows), np.exp(job.kind.combine(outputs))])
    rows = replace(job.rows + copies, labels=tuple(map(tuple, labels.tolist())))
    kind, schedule = SoftLabelled(job.kind.classes), replace(job.schedule, epochs=3)
    return replace(job, rows=rows, kind=kind, schedule=schedule)


def measure(name: str, study: Study) -> Iterator[Row]:
    scheduler, folder, recipe = study.scheduler, study.folder, study.recipe
    encoder = study.profiler.encoder.spec
    tasks, forecasts = folder.tasks().settings[SETTING], held_out_forecasts(name, adapters=True)
    cells = {(c.place.target, c.place.source): c for c in study.cells if c.place.seed == 0}
    for target in study.targets:
        stored = tasks.targets[target.name]
        kind, (train, test) = stored.kind, map(folder.rows.get, (stored.train, stored.test))
        candidates = [row for row in forecasts if row["target"] == target.name]
        best = sorted(candidates, key=lambda row: -row["forecast"].expected)[:3]
        chosen = (cells[target.name, row["source"]] for row in best)
        sources = [scheduler.train(folder.source_job(tasks, c, encoder, recipe)) for c in chosen]
        fresh = target_job(encoder, recipe, train, kind, seed=0)
        members = [replace(fresh, start=source) for source in sources]
        from_merged = replace(fresh, start=merged(sources, kind))
        logits = np.array([applied(scheduler, member, test) for member in members])
        votes = softmax([row["forecast"].expected / _VOTE_SCALE for row in best])
        outputs = {
            "no transfer": applied(scheduler, fresh, test),
            "the top source alone": logits[0],
            "mean probabilities": kind.combine(logits),
            "mean logits": logits.mean(axis=0),
            "weighted votes": np.tensordot(votes, softmax(logits, axis=2), axes=1),
            "merged adapters": applied(scheduler, from_merged, test),
            "distilled": applied(scheduler, distilling(scheduler, from_merged, members), test),
        }
        for way, found in outputs.items():
            score = kind.score(test.labels, kind.decode(found, test))
            yield {"pool": name, "target": target.name, "way": way, "score": score}


def table(rows: pl.DataFrame) -> Table:
    lines = [
        [
            way,
            *(
                Number(100 * part["score"].mean(), ".1f")
                for part in (*scores.partition_by("pool"), scores)
            ),
        ]
        for (way,), scores in rows.partition_by("way", as_dict=True).items()
    ]
    return Table("Test scores in points, as means over targets", ["", *POOLS, "all"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="that of few_shot_pools.py")
    given, file, found = parser.parse_args(), STORED / "combinations.csv", []
    for pool in POOLS if given.work else ():
        with study_of(given.work / pool / "grid", workers=1) as study:
            found += measure(pool, study)
    if found:
        save(found, file)
    page = as_markdown(["Written by benchmarks/few_shot_combining.py.", table(pl.read_csv(file))])
    (STORED / "combining.md").write_text(f"# Combining\n\n{page}\n", encoding="utf-8")
    print(page)


if __name__ == "__main__":
    main()
