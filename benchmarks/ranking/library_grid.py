"""The library's classification sources that have adapters, against the few-label targets.

Each target is added to the stored scores when it is whole, so the run resumes on any machine.
restore_grids.py then makes the folder that ship_grid.py takes.
"""

import argparse
from pathlib import Path

import polars as pl

import headstart
from benchmarks.few_labels.targets import draws, parser_for, task_named
from benchmarks.ranking.pools import SETTING, write_pool
from headstart.data.kinds import Classification
from headstart.pools.finding import built_in_libraries

STORED = Path(__file__).parent / "scores" / "library"
#: The rows of the first seed in few_labels/search.py.
DRAWS = ["--targets", "development", "report", "--rows", "100", "--seeds", "0"]


def source_names() -> list[str]:
    listed = built_in_libraries()[0].catalogue.sources
    # WNLI has no adapter there, but a ranker must still know to put it last.
    return sorted({"wnli", *(s.name for s in listed if isinstance(s.kind, Classification))})


def write_tasks(data: Path, out: Path) -> None:
    drawn = draws(parser_for(None, rows=[]).parse_args(["--data", str(data), *DRAWS]))
    targets = {draw.target: (draw.train, draw.test) for draw in drawn}
    write_pool(out, {name: task_named(data, name) for name in source_names()}, targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="that of fetch_data.py")
    parser.add_argument("--work", type=Path, default=Path("runs/library_grid"))
    given = parser.parse_args()
    tasks, path = given.work / "tasks", STORED / "scores.csv"
    write_tasks(given.data, tasks)
    STORED.mkdir(parents=True, exist_ok=True)
    for target in sorted((tasks / "targets").iterdir()):
        earlier = [pl.read_csv(path)] if path.exists() else []
        if not (earlier and target.name in earlier[0]["target"]):
            out = given.work / "grids" / target.name
            headstart.grid(tasks / "sources", [target], out=out, setting=SETTING)
            pl.concat([*earlier, pl.read_csv(out / "scores.csv")]).write_csv(path)


if __name__ == "__main__":
    main()
