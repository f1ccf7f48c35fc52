"""Fit the default ranker that ships with Headstart, from the predictors and gains of past grids.

It prints how each grid is ranked with its collection left out of the fit, and puts those rankings
in the built-in grids. With --runs it first computes the predictors anew, from the folders that
few_shot_pools.py, reproduce_vu.py and reproduce_thesis.py have left there. With --rows it computes
only those that need no adapter, from the folders of restore_grids.py, and trains nothing.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from few_label_targets import TARGETS
from few_shot_pools import SETTING, STORED, cell_outputs, save, study_of
from scipy import stats

from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.presets import with_tuning
from headstart.models.recipe import FROZEN
from headstart.ranking.metrics import RELEVANCE, ndcg
from headstart.ranking.selectors.gain import Gain
from headstart.ranking.selectors.gain_model import BUILT_IN, RANKER, Normal, Observation, Ranker
from headstart.ranking.selectors.predictors import ROWS, WORDS, ZERO_SHOT
from headstart.research.built_in.stored import RANKINGS_FILE, stored_grids
from headstart.research.learning.observations import grid_observations
from headstart.research.study import Study
from headstart.runtime.jobs import OUTPUTS, ApplyJob, target_job

PREDICTORS, EXTRAS = STORED / "predictors.csv", STORED / "extras.csv"
#: Each built-in grid's folder under --runs, and its settings. ranker_grids.py adds two grids.
GRIDS = {
    "mixed": ("few_shot/mixed/grid", [SETTING]),
    "huffpost": ("few_shot/huffpost/grid", [SETTING]),
    "crisis": ("few_shot/crisis/grid", [SETTING, "zero-shot"]),
    "vu": ("vu/grid", ["full-limited"]),
    **{
        f"thesis-{name}": (f"thesis/{name}/grid", ["few-shot", "zero-shot"])
        for name in ("amazon_fdu", "trec_is", "huffpost")
    },
}
MIXED = ("mixed", "vu", "library")
#: The grid that checks a finished design, and so is in no fit.
CHECK = "newsgroups"
_REPORT_TARGETS = {*TARGETS["report"].split(), *TARGETS["language-report"].split()}
_KEYS = ("grid", "setting", "target", "source", "target_rows", "gain")
_SAME_TASK = {"goemotions_ekman": "goemotions"}
#: Grids, and sources of mixed pools, that share many texts with another grid.
_COLLECTION = {
    **dict.fromkeys(("thesis-huffpost", "thesis-huffpost-bert"), "huffpost"),
    **dict.fromkeys(("thesis-trec_is", "crisislex_t26"), "crisis"),
}
Row = dict[str, Any]


def collect(name: str, grid: Path, *, adapters: bool) -> None:
    """Without `adapters`, whatever needs training stays as it is stored."""
    observations, extras = [], []
    for setting in GRIDS[name][1]:
        with study_of(grid, setting, None if adapters else 1) as study:
            observations += (seen := list(grid_observations(study, adapters=adapters)))
            extras += [{"grid": name, **row} for row in _extras(study, seen)] if adapters else []
    store(name, observations)
    if adapters:
        _replace_grid(EXTRAS, name, extras)


def store(name: str, observations: Iterable[Observation]) -> None:
    """Replaces the grid's rows. A pair keeps those of its predictors that are not given anew."""
    before = {tuple(row[key] for key in _KEYS[:4]): row for row in read(PREDICTORS)}
    rows = [
        before.get((name, seen.setting, seen.target, seen.source), {})
        | {"grid": name, **{key: getattr(seen, key) for key in _KEYS[1:]}, **seen.predictors}
        for seen in observations
    ]
    _replace_grid(PREDICTORS, name, rows)


def _replace_grid(path: Path, name: str, rows: list[Row]) -> None:
    save([row for row in read(path) if row["grid"] != name] + rows, path)
    read.cache_clear()
    without.cache_clear()


def _extras(study: Study, seen: list[Observation]) -> Iterator[Row]:
    """What frozen embeddings gain, and what averaging the three nearest sources adds to them."""
    outputs = cell_outputs(study.folder.path, study.setting)
    for target in study.targets:
        nearest = sorted(
            (o for o in seen if o.target == target.name), key=lambda o: -o.predictors["semb"]
        )
        stored = study.folder.tasks().settings[study.setting].targets[target.name]
        kind, (train, test) = stored.kind, map(study.folder.rows.get, (stored.train, stored.test))

        def score(*each: np.ndarray, kind: Any = kind, test: Any = test) -> float:
            return kind.score(test.labels, kind.decode(kind.combine(each), test))

        ensembles = [
            [outputs[key] for key in keys]
            for seed in range(len(target.by_seed))
            if set(keys := [(target.name, o.source, seed) for o in nearest[:3]]) <= set(outputs)
        ]
        bonus = (
            fmean(score(*members) - fmean(map(score, members)) for members in ensembles)
            if ensembles
            else None
        )
        frozen = None
        if train:
            recipe = with_tuning(study.recipe, FROZEN)
            job = target_job(study.profiler.encoder.spec, recipe, train, kind, seed=0)
            applied = study.scheduler.apply(ApplyJob(job, test), keep_model=False)
            frozen = score(applied.arrays[OUTPUTS]) - target.baseline
        yield {
            "setting": nearest[0].setting,
            "target": target.name,
            "frozen": frozen,
            "bonus": bonus,
        }


@cache
def read(path: Path) -> list[Row]:
    return pl.read_csv(path, infer_schema_length=None).to_dicts()


def observation(row: Row) -> Observation:
    predictors = {
        name: value for name, value in row.items() if name not in _KEYS and value is not None
    }
    about = (row["setting"], f"{row['grid']}/{row['target']}", row["source"], row["target_rows"])
    return Observation(*about, predictors, row["gain"])


def _is_reported(row: Row) -> bool:
    return bool({row["target"], row.get("source")} & _REPORT_TARGETS)


def fitted(keep: Callable[[Row], bool] = lambda row: True) -> Ranker:
    pairs, extras = (
        [row for row in read(path) if keep(row) and row["grid"] != CHECK and not _is_reported(row)]
        for path in (PREDICTORS, EXTRAS)
    )
    ranker = Ranker.unfitted().refined([observation(row) for row in pairs])
    for setting, models in ranker.settings.items():
        rows = [row for row in extras if row["setting"] == setting]
        for name in ("frozen", "bonus"):
            values = [row[name] for row in rows if row[name] is not None]
            if len(values) > 1:
                spread = np.std(values, ddof=1) * np.sqrt(1 + 1 / len(values))
                models = replace(models, **{name: Normal(fmean(values), float(spread))})
        ranker.settings[setting] = models
    return ranker


@cache
def without(grid: str) -> Ranker:
    """Fitted without that grid's collection, and without its targets in any grid or role."""
    return without_targets(grid, (r["target"] for r in read(PREDICTORS) if r["grid"] == grid))


def without_targets(grid: str, targets: Iterable[str]) -> Ranker:
    tasks = {_SAME_TASK.get(name, name) for name in targets}

    def keep(row: Row) -> bool:
        named = {_SAME_TASK.get(name, name) for name in (row["target"], row.get("source"))}
        collections = {_COLLECTION.get(name, name) for name in (row["grid"], row.get("source"))}
        return not named & tasks and _COLLECTION.get(grid, grid) not in collections

    return fitted(keep)


def held_out_forecasts(grid: str, *, adapters: bool, zero_shot: bool = False) -> list[Row]:
    """Each pair of a grid that has the predictors, and the `forecast` of `without(grid)`."""
    found = []
    for row in read(PREDICTORS):
        if row["grid"] == grid and bool(row["target_rows"]) != zero_shot:
            models, predictors = without(grid).settings[row["setting"]], observation(row).predictors
            model = models.with_adapters if adapters else models.cheap
            if model.covers(predictors):
                prior = model.prior(predictors, row["target_rows"])
                found.append({**row, "forecast": Gain.of(prior.mean, prior.variance)})
    return found


def held_out_rankings(grid: str, *, zero_shot: bool = False) -> list[Row]:
    """As `evaluate` takes them."""
    return [
        {
            "method": method,
            **{key: row[key] for key in ("target", "source")},
            "score": row["forecast"].expected,
        }
        for method, adapters in (("default", False), ("default+adapters", True))
        for row in held_out_forecasts(grid, adapters=adapters, zero_shot=zero_shot)
    ]


def update_built_in_grids() -> None:
    for name, grid in stored_grids().items():
        if name in GRIDS:
            path = grid.path / RANKINGS_FILE
            rows = [row for row in read(path) if not row["method"].startswith("default")]
            for setting in ("few-shot", "zero-shot"):
                held_out = held_out_rankings(name, zero_shot=setting == "zero-shot")
                rows += [{"setting": setting, **row} for row in held_out]
            save(rows, path, figures=8)


def ndcgs(grid: str, setting: str) -> list[tuple[float, float]]:
    """SEmb's and the default's, for each target that is not kept for reports."""
    by_target = defaultdict(list)
    for row in held_out_forecasts(grid, adapters=False, zero_shot=setting == ZERO_SHOT):
        if row["setting"] == setting and not _is_reported(row):
            by_target[row["target"]].append((row["gain"], row["semb"], row["forecast"].expected))
    return [
        (ndcg(relevance, semb), ndcg(relevance, default))
        for gains, semb, default in map(np.transpose, by_target.values())
        if np.ptp(gains)
        for relevance in [RELEVANCE["minmax"](gains)]
    ]


def against_semb() -> Table:
    grids = sorted({row["grid"] for row in read(PREDICTORS)}, key=lambda g: (g not in MIXED, g))
    found = {("all mixed pools", ROWS): [pair for grid in MIXED for pair in ndcgs(grid, ROWS)]}
    found |= {
        (g, setting): ndcgs(g, setting) for setting in (ROWS, WORDS, ZERO_SHOT) for g in grids
    }
    rows = [
        [
            *key,
            len(pairs),
            *(Number(fmean(side)) for side in (semb, default)),
            Number(fmean(default - semb), "+.3f"),
            Number(stats.sem(default - semb)) if len(pairs) > 1 else "",
        ]
        for key, pairs in found.items()
        if pairs
        for semb, default in [np.transpose(pairs)]
    ]
    header = ["grid", "setting", "targets", "SEmb", "default", "lead", "its standard error"]
    return Table("NDCG, with the grid's collection left out of the fit", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    folders = parser.add_mutually_exclusive_group()
    folders.add_argument("--runs", type=Path, help="usually runs/")
    folders.add_argument("--rows", type=Path, help="the --out of restore_grids.py")
    parser.add_argument("--grid", action="append", choices=GRIDS, help="compute only these anew")
    parser.add_argument("--out", type=Path, help="a file to write, leaving the package as it is")
    given = parser.parse_args()
    for name in given.grid or GRIDS:
        if given.runs:
            collect(name, given.runs / GRIDS[name][0], adapters=True)
        elif given.rows:
            collect(name, given.rows / name, adapters=False)
    RANKER.write(given.out or BUILT_IN, fitted())
    if not given.out:
        update_built_in_grids()
    print(as_markdown([against_semb()]))


if __name__ == "__main__":
    main()
