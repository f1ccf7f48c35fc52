"""How well each selector orders the sources of the few-shot pools.

With --work it ranks, from the grids there; without, it rebuilds the tables from the stored files.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

import headstart
from benchmarks.ranking.fit_default_ranker import Row, held_out_forecasts, held_out_rankings
from benchmarks.ranking.pools import POOLS, SETTING, STORED, save, study_of
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.ranking.selectors.label_aware import EmbeddingSpaceMap

METHODS = (
    *("semb", "tfidf", "datasize", "probe", "fusion", "text+task"),
    *("logme", "hscore", "leep", "nce", "knn", "cvprobe", "esm"),
)
PEER = "hf-dataset-selector"
# Its ten epochs are meant for 10,000 rows; on a sample they would leave a map barely trained.
PEER_STEPS = 1000


def rank(name: str, grid: Path, peer_python: Path) -> None:
    features = headstart.features(grid, setting=SETTING, features="light").rows
    save(
        [{k: v for k, v in row.items() if k != "score"} for row in features],
        STORED / name / "features.csv",
    )
    rows = [
        vars(pair) for pair in headstart.evaluate(grid, setting=SETTING, method=METHODS).rankings
    ]
    rows += [{"method": PEER, **row} for row in peer_scores(grid, peer_python)]
    save(rows, STORED / name / "rankings.csv")


def peer_scores(grid: Path, python: Path) -> list[Row]:
    arrays, pairs, selector = {}, [], EmbeddingSpaceMap()
    with study_of(grid) as study:
        for profiled in study.with_sources(selector.needs):
            tuned = study.with_models(selector, profiled)
            target = tuned.target
            arrays[f"vectors {target.name}"] = target.vectors["textemb"]
            classes = target.points().labels.argmax(axis=1)
            arrays[f"classes {target.name}"] = np.unique(classes, return_inverse=True)[1]
            for source in tuned.sources:
                pairs.append((target.name, source.name))
                arrays[f"before {source.name}"] = source.vectors["textemb"]
                arrays[f"after {source.name}"] = source.tuned().shift[1]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "arrays.npz", pairs=json.dumps(pairs), **arrays)
        script = Path(__file__).parents[1] / "peers" / "dataset_selector.py"
        command = [python, script, file, str(PEER_STEPS)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def quality() -> Table:
    ndcg, regret = (defaultdict(lambda: defaultdict(list)) for _ in range(2))
    for name in POOLS:
        found = headstart.evaluate(
            STORED / name / "scores.csv",
            setting=SETTING,
            rankings=[STORED / name / "rankings.csv", held_out_rankings(name)],
            feature_table=pl.read_csv(STORED / name / "features.csv"),
            learner=["lambdarank", "lambdamart"],
            trials=0,
            quiet=True,
        )
        for method in filter(None, [*found.methods, found.noise_ceiling]):
            for pool in (name, "all"):
                ndcg[method.name][pool] += [target.ndcg for target in method.targets]
                regret[method.name][pool] += [
                    target.regret_points_at_3 for target in method.targets
                ]
    rows = [
        [
            method,
            *(Number(fmean(ndcg[method][pool])) for pool in (*POOLS, "all")),
            Number(
                np.std(np.subtract(by_pool["all"], ndcg["semb"]["all"]), ddof=1)
                / len(by_pool["all"]) ** 0.5
            ),
            Number(fmean(regret[method]["all"]), ".1f"),
        ]
        for method, by_pool in sorted(ndcg.items(), key=lambda item: -fmean(item[1]["all"]))
    ]
    header = ["method", *POOLS, "all", "standard error against semb", "regret@3, points"]
    return Table("NDCG with min-max relevance, as means over targets", header, rows)


def coverage() -> Table:
    rows = []
    for method, adapters in (("default", False), ("default+adapters", True)):
        inside = [
            [
                row["forecast"].low <= row["gain"] <= row["forecast"].high
                for row in held_out_forecasts(name, adapters=adapters)
            ]
            for name in POOLS
        ]
        shares = (Number(100 * fmean(hits), ".0f") for hits in (*inside, np.concatenate(inside)))
        rows.append([method, *shares])
    return Table("Measured gains within the 80% interval, %", ["method", *POOLS, "all"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="that of ranking/pools.py")
    parser.add_argument("--peer-python", type=Path, help=f"a Python that has {PEER}; with --work")
    given = parser.parse_args()
    for pool in POOLS if given.work else ():
        rank(pool, given.work / pool / "grid", given.peer_python)
    page = as_markdown(["Written by benchmarks/ranking/selectors.py.", quality(), coverage()])
    (STORED / "ranking.md").write_text(f"# Ranking\n\n{page}\n", encoding="utf-8")
    print(page)


if __name__ == "__main__":
    main()
