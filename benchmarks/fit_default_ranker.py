"""Fit the default ranker that ships with Headstart, from the predictors and gains of past grids.

With --runs it first computes those anew, from the folders that few_shot_pools.py,
reproduce_vu.py and reproduce_thesis.py have left there.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from few_shot_pools import SETTING, STORED, cell_outputs, save, study_of

from headstart.models.presets import with_tuning
from headstart.models.recipe import FROZEN
from headstart.ranking.selectors.gain import Gain
from headstart.ranking.selectors.gain_model import BUILT_IN, RANKER, Normal, Observation, Ranker
from headstart.research.learning.observations import grid_observations
from headstart.research.study import Study
from headstart.runtime.jobs import OUTPUTS, ApplyJob, target_job

PREDICTORS, EXTRAS = STORED / "predictors.csv", STORED / "extras.csv"
#: Each grid's folder under --runs, and its settings.
GRIDS = {
    "mixed": ("few_shot/mixed/grid", [SETTING]),
    "huffpost": ("few_shot/huffpost/grid", [SETTING]),
    "crisis": ("few_shot/crisis/grid", [SETTING, "zero-shot"]),
    "vu": ("vu/grid", ["full-limited"]),
    "amazon_fdu": ("thesis/amazon_fdu/grid", ["few-shot", "zero-shot"]),
    "trec_is": ("thesis/trec_is/grid", ["zero-shot"]),
}
_KEYS = ("grid", "setting", "target", "source", "target_rows", "gain")
_SAME_TASK = {"goemotions_ekman": "goemotions"}
#: Collections that share many texts.
_SAME_TEXTS = {"crisis": "trec_is", "trec_is": "crisis"}
Row = dict[str, Any]


def collect(runs: Path, names: list[str]) -> None:
    """Replaces the stored rows of those grids."""
    predictors, extras = (
        [row for row in read(path) if row["grid"] not in names] if path.exists() else []
        for path in (PREDICTORS, EXTRAS)
    )
    for name in names:
        folder, settings = GRIDS[name]
        for setting in settings:
            with study_of(runs / folder, setting) as study:
                seen = list(grid_observations(study))
                extras += [{"grid": name, **row} for row in _extras(study, seen)]
            predictors += [
                {"grid": name, **{k: getattr(o, k) for k in _KEYS[1:]}, **o.predictors}
                for o in seen
            ]
    save(predictors, PREDICTORS)
    save(extras, EXTRAS)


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


def fitted(keep: Callable[[Row], bool] = lambda row: True) -> Ranker:
    ranker = Ranker.unfitted().refined([observation(row) for row in read(PREDICTORS) if keep(row)])
    for setting, models in ranker.settings.items():
        rows = [row for row in read(EXTRAS) if row["setting"] == setting and keep(row)]
        for name in ("frozen", "bonus"):
            values = [row[name] for row in rows if row[name] is not None]
            if len(values) > 1:
                spread = np.std(values, ddof=1) * np.sqrt(1 + 1 / len(values))
                models = replace(models, **{name: Normal(fmean(values), float(spread))})
        ranker.settings[setting] = models
    return ranker


@cache
def without(grid: str, target: str | None) -> Ranker:
    """Fitted without that target, in any grid and in either role; with None, without its pool."""
    names = (
        {target} if target else {row["target"] for row in read(PREDICTORS) if row["grid"] == grid}
    )
    tasks = {_SAME_TASK.get(name, name) for name in names}

    def keep(row: Row) -> bool:
        named = {_SAME_TASK.get(name, name) for name in (row["target"], row.get("source"))}
        return not named & tasks and row["grid"] != _SAME_TEXTS.get(grid)

    return fitted(keep)


def held_out_forecasts(
    grid: str, *, adapters: bool, whole_pool: bool = False, zero_shot: bool = False
) -> list[Row]:
    """Each pair of a grid, and the `forecast` of a ranker that never saw its target."""
    found = []
    for row in read(PREDICTORS):
        if row["grid"] == grid and bool(row["target_rows"]) != zero_shot:
            models = without(grid, None if whole_pool else row["target"]).settings[row["setting"]]
            model = models.with_adapters if adapters else models.cheap
            prior = model.prior(observation(row).predictors, row["target_rows"])
            found.append({**row, "forecast": Gain.of(prior.mean, prior.variance)})
    return found


def held_out_rankings(grid: str, *, whole_pool: bool = False, zero_shot: bool = False) -> list[Row]:
    """As `evaluate` takes them."""
    return [
        {
            "method": method + ", pool unseen" * whole_pool,
            **{key: row[key] for key in ("target", "source")},
            "score": row["forecast"].expected,
        }
        for method, adapters in (("default", False), ("default+adapters", True))
        for row in held_out_forecasts(
            grid, adapters=adapters, whole_pool=whole_pool, zero_shot=zero_shot
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="usually runs/")
    parser.add_argument("--grid", action="append", choices=GRIDS, help="only these, with --runs")
    parser.add_argument("--out", type=Path, default=BUILT_IN, help="by default, the shipped file")
    given = parser.parse_args()
    if given.runs:
        collect(given.runs, given.grid or list(GRIDS))
        read.cache_clear()
    RANKER.write(given.out, fitted())


if __name__ == "__main__":
    main()
