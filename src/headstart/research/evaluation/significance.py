"""Intervals, tests and correlations. Targets are resampled, and methods are paired by them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from headstart.base.arrays import Array
from headstart.research.grids.scores import ByPair, TargetScores

_RESAMPLES = 9999


def bootstrap_interval(values: Array) -> tuple[float, float] | None:
    """The 95% percentile interval of the mean."""
    from scipy.stats import bootstrap

    if len(values) < 2:
        return None
    found = bootstrap(
        (values,), np.mean, n_resamples=_RESAMPLES, method="percentile", random_state=0
    ).confidence_interval
    return float(found.low), float(found.high)


def paired_p_value(first: Array, second: Array) -> float | None:
    """Two-sided, by flipping the signs of the differences; exact up to 13 targets."""
    from scipy.stats import permutation_test

    if len(first) < 2:
        return None
    test = permutation_test(
        (first - second,),
        np.mean,
        permutation_type="samples",
        n_resamples=_RESAMPLES,
        random_state=0,
    )
    return float(test.pvalue)


def holm(p_values: dict[str, float]) -> dict[str, float]:
    """Corrected for making all these comparisons."""
    corrected, floor = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[name]))
        corrected[name] = floor
    return corrected


def spearman(first: Array, second: Array) -> tuple[float, float] | None:
    """The correlation and its p-value, or None where it is undefined."""
    from scipy.stats import spearmanr

    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return None
    found = spearmanr(first, second)
    return float(found.statistic), float(found.pvalue)


@dataclass(frozen=True)
class Correlation:
    """Spearman over all pairs pooled, its Bonferroni-corrected p-value, and within each target."""

    feature: str
    pooled: float | None
    p_value: float | None
    mean_per_target: float | None
    per_target: dict[str, float]


def correlations(
    features: Mapping[str, ByPair], targets: Sequence[TargetScores]
) -> list[Correlation]:
    scores, found = np.concatenate([target.scores for target in targets]), []
    for name, feature in features.items():
        values = [target.pick(feature) for target in targets]
        pooled, p_value = spearman(np.concatenate(values), scores) or (None, None)
        within = {
            target.name: correlation[0]
            for target, row in zip(targets, values, strict=True)
            if (correlation := spearman(row, target.scores))
        }
        corrected = None if p_value is None else min(1.0, p_value * len(features))
        mean = fmean(within.values()) if within else None
        found.append(Correlation(name, pooled, corrected, mean, within))
    return found
