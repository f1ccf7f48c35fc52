"""`search --preset grid --ensemble` against the full grid, on the few-shot pools.

With --work it searches (and resumes), each target with a ranker that never saw it; without, it
rebuilds the table from the stored rows.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from few_shot_pools import POOLS, SETTING, STORED, cell_outputs, save
from fit_default_ranker import Row, without

import headstart
from headstart.base.cost import total
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.ranking.selectors.gain_model import RANKER
from headstart.research.grids.folder import GridFolder
from headstart.research.grids.scores import BASELINE

#: A grid's cells are not charged for these either.
_START_UP = ("reading", "loading", "waiting for workers", "saving")


def searched(name: str, work: Path, target: str, seed: int, **options: object) -> Row:
    """The search's result, kept for resuming."""
    tasks, run = work / name / "tasks", work / name / "searches" / f"{target}-{seed}"
    done = run.with_name(f"{run.name}.json")
    if not done.exists():
        RANKER.write(
            ranker := run.with_name(f"{run.name}-ranker.json"),
            without(name.partition("-")[0]),
        )
        folder, options = tasks / "targets" / target, {"quiet": True, **options}
        found = headstart.search(
            folder,
            tasks,
            out=run,
            seed=seed,
            learner=ranker,
            overwrite=True,
            **options,
            preset="grid",
            ensemble=True,
        )
        done.write_text(json.dumps(found.to_json()))
    return json.loads(done.read_text())


def compared(name: str, work: Path, **options: object) -> Iterator[Row]:
    folder = GridFolder(work / name / "grid")
    outputs, cells = cell_outputs(folder.path, SETTING), folder.cells()
    for target, stored in folder.tasks().settings[SETTING].targets.items():
        kind, test = stored.kind, folder.rows.get(stored.test)
        by_cell = {key[1:]: found for key, found in outputs.items() if key[0] == target}
        seeds = sorted({seed for _, seed in by_cell})
        plain = kind.decode(kind.combine([by_cell[BASELINE, seed] for seed in seeds]), test)
        for seed in seeds:
            found = searched(name, work, target, seed, **options)
            grid = {s: kind.decode(each, test) for (s, n), each in by_cell.items() if n == seed}
            fresh, paid = (
                grid.pop(BASELINE),
                [
                    cost
                    for place, cell in cells.items()
                    if (place.setting, place.target, place.seed) == (SETTING, target, seed)
                    for cost in (*cell.costs.values(), *cell.source_costs.values())
                ],
            )
            stages = [s for s in found["cost"]["stages"] if s["stage"] not in _START_UP]
            yield {
                "pool": name,
                "target": target,
                "seed": seed,
                "winner": found["winner"],
                "search": found["test_score"],
                "no_transfer": kind.score(test.labels, fresh),
                "no_transfer_ensemble": kind.score(test.labels, plain),
                "oracle": max(kind.score(test.labels, labels) for labels in grid.values()),
                "search_seconds": sum(
                    s["spent"]["seconds"] + s["reused"]["seconds"] for s in stages
                ),
                "grid_seconds": total(paid).seconds,
                "sources_trained": len({s for trial in found["trials"] for s in trial["sources"]}),
                "fold_runs": sum(
                    len(t["fold_scores"]) for t in found["trials"] if t["models"] == 1
                ),
                "transfers": bool(found["chosen"]),
            }


def table(rows: pl.DataFrame) -> Table:
    targets = rows.group_by("pool", "target", maintain_order=True).agg(
        pl.exclude("seed", "winner").mean()
    )
    parts = {**targets.partition_by("pool", as_dict=True), ("all",): targets}

    def line(title: str, value: pl.Expr, style: str = ".1f") -> list[object]:
        return [title, *(Number(part.select(value).item(), style) for part in parts.values())]

    def points(column: str) -> pl.Expr:
        return 100 * pl.col(column).mean()

    lines = [
        line("targets", pl.len(), "d"),
        line("no transfer", points("no_transfer")),
        line("no transfer, its seeds combined", points("no_transfer_ensemble")),
        line("search", points("search")),
        line("oracle: best source on all test rows", points("oracle")),
        line(
            "targets over 1 point below no transfer",
            (pl.col("search") < pl.col("no_transfer") - 0.01).sum(),
            "d",
        ),
        line(
            "cold cost, % of the grid's",
            100 * (pl.col("search_seconds") / pl.col("grid_seconds")).mean(),
            ".0f",
        ),
        line("sources trained", pl.col("sources_trained").mean()),
        line("folds run, over all models", pl.col("fold_runs").mean()),
        line("searches that transfer, %", points("transfers"), ".0f"),
    ]
    return Table(
        "Test scores in points, as means over targets", ["", *(n for (n,) in parts)], lines
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="that of few_shot_pools.py")
    given = parser.parse_args()
    if given.work:
        save([row for name in POOLS for row in compared(name, given.work)], STORED / "searches.csv")
    page = as_markdown(
        ["Written by benchmarks/few_shot_search.py.", table(pl.read_csv(STORED / "searches.csv"))]
    )
    (STORED / "search.md").write_text(f"# Searching\n\n{page}\n", encoding="utf-8")
    print(page)


if __name__ == "__main__":
    main()
