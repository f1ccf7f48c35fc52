"""Fit the default ranker that ships with Headstart, from the predictors and gains of past grids.

It ranks each grid with its collection left out of the fit, stores those rankings in the built-in
grids, and prints their NDCG. With --runs it first computes the predictors anew, from the folders
that the grids' own scripts have left there. With --rows it computes only those that need no
adapter, from the folders of restore_grids.py, and trains nothing.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from benchmarks.few_labels.targets import TARGETS
from benchmarks.ranking.pools import SETTING, STORED, cell_outputs, save, study_of
from headstart.display.document import Cell, Number, Table
from headstart.display.exports import as_markdown
from headstart.models.presets import with_tuning
from headstart.models.recipe import FROZEN
from headstart.ranking.metrics import RELEVANCE, ndcg
from headstart.ranking.selectors.gain import Gain
from headstart.ranking.selectors.gain_model import (
    BUILT_IN,
    RANKER,
    GainModel,
    Normal,
    Observation,
    Ranker,
)
from headstart.ranking.selectors.predictors import (
    LINEAR,
    LINEAR_SAME_LABELS,
    RECORD,
    ROWS,
    linear_setting,
    record_of,
)
from headstart.research.built_in.stored import RANKINGS_FILE, stored_grids
from headstart.research.learning.observations import grid_observations
from headstart.research.study import Study
from headstart.runtime.jobs import OUTPUTS, ApplyJob, target_job

PREDICTORS, EXTRAS = STORED / "predictors.csv", STORED / "extras.csv"
#: Stored among the predictors, but no model sees it: the mean gain on other deals of the same rows.
REDEALT = "redealt"
_SHOTS = ("few-shot", "zero-shot")
#: Each built-in grid's folder under --runs, and its settings. Two other scripts add four.
GRIDS = {
    "library": ("rows/library", [SETTING]),
    **{
        name: (f"few_shot/{name}/grid", [SETTING])
        for name in ("mixed", "huffpost", "huffpost-distilbert")
    },
    "crisis": ("few_shot/crisis/grid", [SETTING, "zero-shot"]),
    "vu": ("vu/grid", ["full-limited"]),
    "thesis-amazon_fdu": ("thesis/amazon_fdu/grid", _SHOTS),
    "thesis-trec_is": ("thesis/trec_is/grid", _SHOTS),
    "thesis-huffpost": ("thesis/huffpost/grid", [*_SHOTS, "limited"]),
    "thesis-huffpost-bert": ("thesis/huffpost-bert-6x1000x1/grid", _SHOTS),
}
#: The grids of the built-in library's sources. Each of their targets is a collection of its own.
OF_LIBRARY = ("library", "library-adapters", "library-e5")
MIXED = ("mixed", "vu", *OF_LIBRARY)
#: These only check a finished design, as do report targets and those with more rows than few-shot.
CHECK = "newsgroups"
_CHECKS = (CHECK, "huffpost-distilbert", "thesis-huffpost-bert")
FEW_SHOT_ROWS = 200
_REPORT_TARGETS = {*TARGETS["report"].split(), *TARGETS["language-report"].split()}
_KEYS = ("grid", "setting", "target", "source", "target_rows", "gain")
_SAME_TASK = {"goemotions_ekman": "goemotions"}
#: Grids, and sources of mixed pools, that share many texts with another grid.
_COLLECTION = {
    **dict.fromkeys(("thesis-huffpost", "thesis-huffpost-bert", "huffpost-distilbert"), "huffpost"),
    **dict.fromkeys(("thesis-trec_is", "crisislex_t26", "crisis-e5"), "crisis"),
}
#: Gains under a linear head are about this share of those of trained candidates.
_LINEAR_SCALE = 0.4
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
    before = {tuple(row[key] for key in _KEYS[:5]): row for row in read(PREDICTORS)}
    rows = [
        before.get((name, seen.setting, seen.target, seen.source, seen.target_rows), {})
        | {"grid": name, **{key: getattr(seen, key) for key in _KEYS[1:]}}
        | {key: value for key, value in seen.predictors.items() if not key.startswith(RECORD)}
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
    predictors |= record_of(row["source"] if row["grid"] in OF_LIBRARY else None)
    if "evidence" in predictors:  # some grids' adapters were gone before this was a predictor
        predictors.setdefault("neighbours", 0.0)
    setting = linear_setting(predictors) if row["setting"] == LINEAR else row["setting"]
    about = (setting, f"{row['grid']}/{row['target']}", row["source"], row["target_rows"])
    return Observation(*about, predictors, row["gain"])


def _is_reported(row: Row) -> bool:
    return bool({row["target"], row.get("source")} & _REPORT_TARGETS)


def shots_of(target_rows: int) -> str:
    """Name the setting under which the built-in grids pool targets of this size."""
    if not target_rows:
        return "zero-shot"
    return "few-shot" if target_rows <= FEW_SHOT_ROWS else "limited"


def _is_check(row: Row) -> bool:
    large = row.get("target_rows", 0) > FEW_SHOT_ROWS
    return large or row["grid"] in _CHECKS or _is_reported(row)


def fitted(keep: Callable[[Row], bool] = lambda row: True) -> Ranker:
    pairs, extras = (
        [row for row in read(path) if keep(row) and not _is_check(row)]
        for path in (PREDICTORS, EXTRAS)
    )
    ranker = Ranker.unfitted().refined([observation(r) for r in pairs if r["setting"] != LINEAR])
    for setting, models in ranker.settings.items():
        rows = [row for row in extras if row["setting"] == setting]
        for name in ("frozen", "bonus"):
            values = [row[name] for row in rows if row[name] is not None]
            if len(values) > 1:
                spread = np.std(values, ddof=1) * np.sqrt(1 + 1 / len(values))
                models = replace(models, **{name: Normal(fmean(values), float(spread))})
        ranker.settings[setting] = models
    trained, unfitted = ranker.settings[ROWS], Ranker.unfitted().settings[ROWS]
    priors = {
        (LINEAR, "library-e5"): map(_carried_over, (trained.cheap, trained.with_adapters)),
        (LINEAR_SAME_LABELS, "crisis-e5"): (unfitted.cheap, unfitted.with_adapters),
    }
    for (setting, grid), lines in priors.items():
        seen = [observation(row) for row in pairs if row["grid"] == grid]
        cheap, applied = (line.refined([o for o in seen if o.setting == setting]) for line in lines)
        ranker.settings[setting] = replace(trained, cheap=cheap, with_adapters=applied)
    return ranker


def _carried_over(model: GainModel) -> GainModel:
    """Make the prior for a linear head. The records stay behind, as they are of other adapters."""
    kept = [name in model.general for name in model.weights]
    covariance = np.linalg.inv(model.precision)[np.ix_(kept, kept)]
    weights = {n: _LINEAR_SCALE * w for n, w in model.weights.items() if n in model.general}
    precision = np.linalg.inv(_LINEAR_SCALE**2 * covariance)
    deviations = (_LINEAR_SCALE * model.scatter, _LINEAR_SCALE * model.shift)
    return GainModel(weights, precision.tolist(), *deviations, 0)


@cache
def without(grid: str, target: str | None = None) -> Ranker:
    """Fit without a grid's collection, or just one `target`, and without them in any other role."""
    if target:
        return without_targets(target, [target])
    return without_targets(grid, (r["target"] for r in read(PREDICTORS) if r["grid"] == grid))


def without_targets(grid: str, targets: Iterable[str]) -> Ranker:
    tasks = {_SAME_TASK.get(name, name) for name in targets}

    def keep(row: Row) -> bool:
        named = {_SAME_TASK.get(name, name) for name in (row["target"], row.get("source"))}
        collections = {_COLLECTION.get(name, name) for name in (row["grid"], row.get("source"))}
        return not named & tasks and _COLLECTION.get(grid, grid) not in collections

    return fitted(keep)


def held_out_forecasts(grid: str, *, adapters: bool, shots: str = "few-shot") -> list[Row]:
    """Give each pair of a grid its `forecast`, or none if no pair has the adapters' predictors."""
    rows = [r for r in read(PREDICTORS) if (r["grid"], shots_of(r["target_rows"])) == (grid, shots)]
    found, applied = [], False
    for row in rows:
        ranker = without(grid, row["target"] if grid in OF_LIBRARY else None)
        seen = observation(row)
        models, predictors = ranker.settings[seen.setting], seen.predictors
        covered = adapters and models.with_adapters.covers(predictors)
        model, applied = models.with_adapters if covered else models.cheap, applied or covered
        prior = model.prior(predictors, row["target_rows"])
        found.append({**row, "forecast": Gain.of(prior.mean, prior.variance)})
    return found if applied == adapters else []


def held_out_rankings(grid: str, shots: str = "few-shot") -> list[Row]:
    """As `evaluate` takes them."""
    return [
        {
            "method": method,
            **{key: row[key] for key in ("target", "source")},
            "score": row["forecast"].expected,
        }
        for method, adapters in (("default", False), ("default+adapters", True))
        for row in held_out_forecasts(grid, adapters=adapters, shots=shots)
    ]


def update_built_in_grids() -> None:
    for name, grid in stored_grids().items():
        if name in GRIDS:
            path = grid.path / RANKINGS_FILE
            rows = [row for row in read(path) if not row["method"].startswith("default")]
            for shots in grid.contents.settings:
                rows += [{"setting": shots, **row} for row in held_out_rankings(name, shots)]
            save(rows, path, figures=8)


def ndcgs(grid: str, shots: str, left_out: str | None = None) -> list[Row]:
    """Give each target's NDCG by the default and by its rivals, and how the target is listed."""
    rows, found = held_out_forecasts(grid, adapters=False, shots=shots), []
    applied = held_out_forecasts(grid, adapters=True, shots=shots)
    rows, applied = ([r for r in each if r["source"] != left_out] for each in (rows, applied))
    gains = defaultdict(dict)
    for row in rows:
        gains[row["source"]][row["target"]] = row["gain"]
    for target in dict.fromkeys(row["target"] for row in rows):
        own = [row for row in rows if row["target"] == target]
        if np.ptp(measured := np.array([row["gain"] for row in own])):
            others = [[g for t, g in gains[row["source"]].items() if t != target] for row in own]
            scores = {
                "default": [row["forecast"].expected for row in own],
                "SEmb": [row["semb"] for row in own],
                "static prior": [fmean(each or [0]) for each in others],
                "adapters": [r["forecast"].expected for r in applied if r["target"] == target],
                REDEALT: [row[REDEALT] for row in own if row.get(REDEALT) is not None],
            }
            relevance = RELEVANCE["minmax"](measured)
            about = {"setting": own[0]["setting"], "reported": target in _REPORT_TARGETS}
            covered = (row["forecast"].low <= row["gain"] <= row["forecast"].high for row in own)
            about["covered"] = fmean(covered)
            found.append(about | {n: ndcg(relevance, np.array(s)) for n, s in scores.items() if s})
    return found


def against_rivals() -> Table:
    grids = sorted({row["grid"] for row in read(PREDICTORS)}, key=lambda g: (g not in MIXED, g))
    groups = defaultdict(list)
    for shots, grid in product((*_SHOTS, "limited"), grids):
        for row in ndcgs(grid, shots):
            reported = row["reported"] and grid in OF_LIBRARY
            groups[grid + (", report targets" if reported else ""), shots].append(row)
            if grid in MIXED and row["setting"] == ROWS:
                groups["all mixed pools, labels on rows", shots].append(row)
    # One source that is last for nearly every target raises every method's NDCG.
    groups["library, report targets, without WNLI", "few-shot"] = [
        row for row in ndcgs("library", "few-shot", left_out="wnli") if row["reported"]
    ]

    def cells(rows: list[Row]) -> Iterator[Cell]:
        yield len(rows)
        for name in ("default", "adapters", REDEALT):
            yield Number(fmean(r[name] for r in rows)) if all(name in r for r in rows) else ""
        yield Number(fmean(row["covered"] for row in rows), ".0%")
        for rival in ("SEmb", "static prior"):
            leads = [row["default"] - row[rival] for row in rows]
            yield Number(fmean(leads), "+.3f")
            yield Number(stats.sem(leads)) if len(leads) > 1 else ""

    header = ["grid", "setting", "targets", "default", "with adapters", "by other deals"]
    header += ["gains in the 80% interval"]
    header += ["lead over SEmb", "standard error", "over the static prior", "standard error"]
    rows = [[*key, *cells(rows)] for key, rows in groups.items()]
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
    print(as_markdown([against_rivals()]))


if __name__ == "__main__":
    main()
