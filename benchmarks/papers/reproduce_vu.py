"""Vu et al.'s experiment across three classes of task, from full sources to limited targets.

With --data it measures (and resumes); without, it rebuilds the tables from the stored CSV files.
"""

import argparse
import shutil
from pathlib import Path

import polars as pl

import headstart
from benchmarks.ranking.fit_default_ranker import held_out_rankings
from headstart.data.dataset import Data
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import KINDS
from headstart.data.loading import load_task
from headstart.data.overlap import Fingerprints

STORED = Path(__file__).parent / "vu"
SIZES = {"source_rows": 1500, "target_rows": 100, "test_rows": 200}
SOURCES = (
    *("mixed/mnli", "mixed/snli", "mixed/sst2", "mixed/stsb", "topics/goemotions"),
    *("tagging/conll2000_chunking", "tagging/wnut17", "tagging/sec_filings"),
    *("tagging/crossner_politics", "tagging/ud_ewt"),
    *("qa/squad2_dev_half", "qa/covid_qa", "qa/subjqa_restaurants", "qa/subjqa_grocery"),
    "qa/subjqa_movies",
)
TARGETS = (
    *("mixed/airline_sentiment", "mixed/trec", "mixed/scitail"),
    *("tagging/mit_restaurant", "tagging/crossner_music", "tagging/ud_pud"),
    *("qa/sleepqa", "qa/policyqa", "qa/xquad_en"),
)
METHODS = ("datasize", "curvegrad", "textemb", "taskemb", "text+task", "tupate", "logme")


def locate(data: Path, name: str) -> Path:
    return next(data.glob(f"{name}.*"), data / name)


def write_sources(data: Path, folder: Path) -> None:
    """Without the text of any target, so that one model of each source serves them all."""
    targets = (load_task(Data(locate(data, name))).rows for name in TARGETS)
    taken = Fingerprints.union(map(Fingerprints.of, targets))
    for name in SOURCES:
        task = load_task(Data(locate(data, name)))
        rows = task.training()
        rows = rows.where(~Fingerprints.of(rows).shared_with(taken))
        write_json_lines(folder / f"{task.name}.jsonl", rows, KINDS[task.kind])


def measure(data: Path, work: Path) -> None:
    write_sources(data, work / "sources")
    targets = [locate(data, name) for name in TARGETS]
    headstart.grid(work / "sources", targets, out=work / "grid", setting="full-limited", **SIZES)
    STORED.mkdir(exist_ok=True)
    for file in ("scores.csv", "costs.csv"):
        shutil.copy(work / "grid" / file, STORED / file)


def rank(work: Path) -> None:
    found = headstart.evaluate(work / "grid", method=METHODS)
    rows = [vars(row) for row in found.rankings if row.method != "semb"]
    pl.DataFrame(rows).with_columns(pl.col("score").round_sig_figs(6)).write_csv(
        STORED / "rankings.csv"
    )
    (STORED / "map.md").write_text(found.render("markdown", ["map"]) + "\n", encoding="utf-8")


def tabulate() -> None:
    pages = ["# Across task classes", "Written by `benchmarks/papers/reproduce_vu.py`."]
    # The default ranker has learnt from this grid, so it is fitted again without it.
    rankings = [STORED / "rankings.csv", held_out_rankings("vu")]
    for relevance, tables in (
        ("percent", ["gains", "class-gains", "classes"]),
        ("minmax", ["methods", "classes"]),
    ):
        found = headstart.evaluate(STORED / "scores.csv", rankings=rankings, relevance=relevance)
        pages.append(found.render("markdown", tables))
    (STORED / "tables.md").write_text("\n\n".join(pages) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds mixed/, tagging/ and qa/")
    parser.add_argument("--work", type=Path, default=Path("runs/vu"))
    given = parser.parse_args()
    if given.data:
        measure(given.data, given.work)
        rank(given.work)
    tabulate()


if __name__ == "__main__":
    main()
