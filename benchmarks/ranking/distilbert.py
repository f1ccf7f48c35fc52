"""One few-shot pool again with DistilBERT, by a ranker that has seen neither it nor the pool.

With --data it measures (and resumes); without, it rebuilds the tables from the stored files.
"""

import argparse
from pathlib import Path

import headstart
from benchmarks.ranking.fit_default_ranker import without
from benchmarks.ranking.pools import POOLS, SETTING, STORED, WORK, save, store
from headstart.ranking.selectors.default import Default, WithAdapters

POOL, MODEL = "huffpost", "distilbert/distilbert-base-uncased"
NAME = f"{POOL}-distilbert"


def measure(data: Path, work: Path) -> None:
    tasks, grid = work / NAME / "tasks", work / NAME / "grid"
    POOLS[POOL](data, tasks)
    headstart.grid(tasks, out=grid, setting=SETTING, model=MODEL)
    store(NAME, grid)
    ranker = without(POOL)
    methods = ["semb", "tfidf", "probe", "logme", Default(ranker), WithAdapters(ranker)]
    found = headstart.evaluate(grid, setting=SETTING, method=methods)
    rows = [vars(pair) for pair in found.rankings]
    save(rows, STORED / NAME / "rankings.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds topics/")
    parser.add_argument("--work", type=Path, default=WORK)
    given, stored = parser.parse_args(), STORED / NAME
    if given.data:
        measure(given.data, given.work)
    ranked = headstart.evaluate(stored / "scores.csv", rankings=stored / "rankings.csv", quiet=True)
    print(ranked.render("markdown", ["methods"]))


if __name__ == "__main__":
    main()
