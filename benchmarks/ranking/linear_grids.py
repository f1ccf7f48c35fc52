"""Measure what each dataset's adapters add to e5-small-v2 under a linear head, before any tuning.

It has the sources, targets and rows of the `library` or the `crisis` grid, and stores predictors
and gains for fit_default_ranker.py. A stopped run takes its adapters and features from the cache.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.few_labels.harness import Run, run
from benchmarks.ranking.fit_default_ranker import REDEALT, store
from benchmarks.ranking.library_grid import write_tasks
from benchmarks.ranking.pools import WORK, crisis
from headstart.data.dataset import Data
from headstart.data.kinds import Classification
from headstart.data.loading import load_task
from headstart.ranking.selectors.gain_model import Observation
from headstart.ranking.selectors.predictors import LINEAR
from headstart.searching.candidates import Candidate
from headstart.searching.fitting.fitter import Fitter

GRIDS = {"library-e5": write_tasks, "crisis-e5": crisis}
DEALS = 6


def gains(fitter: Fitter, candidates: list[Candidate]) -> np.ndarray:
    """On the test rows, of each candidate over the first."""
    test = fitter.problem.test
    scores = [
        model.kind.score(test.labels, model.kind.decode(model.test_outputs, test))
        for model in fitter.finish(candidates)
    ]
    return np.array(scores[1:]) - scores[0]


def redealt(fitter: Fitter, seed: int) -> Fitter:
    """Deal the same rows anew into labelled ones and test rows."""
    problem = fitter.problem
    rows = problem.train + problem.test
    rows = rows.where(label in problem.kind.classes for label in rows.labels)
    order = np.random.default_rng(seed).permutation(len(rows))
    train, test = map(rows.take, np.split(order, [len(problem.train)]))
    return replace(fitter, problem=replace(problem, train=train, test=test))


def observations(target: str, found: Run) -> Iterator[Observation]:
    fitter, (plain, *others) = (
        found.decision.trials.fitter,
        found.decision.trials.candidates.values(),
    )
    tried = [plain, *(candidate for candidate in others if candidate.sources)]
    again = np.mean([gains(redealt(fitter, seed), tried) for seed in range(DEALS)], axis=0)
    for candidate, gain, usual in zip(tried[1:], gains(fitter, tried), again, strict=True):
        known = {**candidate.clues, REDEALT: usual}
        yield Observation(LINEAR, target, candidate.name, len(found.problem.train), known, gain)


def measured(tasks: Path) -> Iterator[Observation]:
    count = len(list((tasks / "sources").iterdir()))
    for folder in sorted((tasks / "targets").iterdir()):
        files = (Data(folder / f"{n}.jsonl", kind=Classification.name) for n in ("train", "test"))
        train, test = (load_task(file).rows for file in files)
        found = run(Classification, train, test, pool=tasks / "sources", top=count)
        yield from observations(folder.name, found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", choices=GRIDS)
    parser.add_argument("--data", type=Path, required=True, help="that of fetch_data.py")
    parser.add_argument("--work", type=Path, default=WORK)
    given = parser.parse_args()
    GRIDS[given.grid](given.data, tasks := given.work / given.grid)
    store(given.grid, list(measured(tasks)))


if __name__ == "__main__":
    main()
