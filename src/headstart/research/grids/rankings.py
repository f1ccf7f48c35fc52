"""The rankings under comparison, and the baselines that every table holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from headstart.base.arrays import Array
from headstart.base.cost import Cost
from headstart.base.errors import HeadstartError
from headstart.research.grids.scores import ByPair, TargetScores

RANDOM, STATIC_PRIOR = "random", "static prior"
SEMB_BY_REGRESSION = "semb by regression"
BASELINES = (RANDOM, STATIC_PRIOR, SEMB_BY_REGRESSION)
_RANDOM_SEEDS = 50


@dataclass(frozen=True)
class MethodRanking:
    """By target: one or more rows of predicted scores, over which its metrics are averaged.

    `costs` is what ranking that target takes from a cold start, where known.
    """

    name: str
    predicted: dict[str, Array]
    costs: dict[str, Cost] = field(default_factory=dict)
    needs_history: bool = False


def from_scores(
    name: str, scores: ByPair, targets: Sequence[TargetScores], costs: dict[str, Cost] | None = None
) -> MethodRanking:
    """Sources that `scores` omits tie for last."""
    predicted = {
        t.name: np.array([[scores.get(t.name, {}).get(source, -np.inf) for source in t.sources]])
        for t in targets
    }
    return MethodRanking(name, predicted, costs or {})


def random_orders(targets: Sequence[TargetScores]) -> MethodRanking:
    generators = [np.random.default_rng(seed) for seed in range(_RANDOM_SEEDS)]
    predicted = {t.name: np.array([g.random(len(t.sources)) for g in generators]) for t in targets}
    return MethodRanking(RANDOM, predicted, dict.fromkeys(predicted, Cost()))


def static_prior(targets: Sequence[TargetScores]) -> MethodRanking:
    """Each source's mean gain on the other targets; a source with none gets the mean of all."""
    predicted = {}
    for target in targets:
        gains = defaultdict(list)
        for other in targets:
            if other is not target:
                for source, gain in zip(other.sources, other.gains, strict=True):
                    gains[source].append(gain)
        means = {source: fmean(found) for source, found in gains.items()}
        unknown = fmean(means.values()) if means else 0.0
        predicted[target.name] = np.array([[means.get(s, unknown) for s in target.sources]])
    return MethodRanking(
        STATIC_PRIOR, predicted, dict.fromkeys(predicted, Cost()), needs_history=True
    )


def through_regression(
    name: str, feature: ByPair, targets: Sequence[TargetScores], costs: dict[str, Cost]
) -> MethodRanking:
    """A line from one feature to the score, fitted on the rows in which the target has no part."""
    predicted = {}
    for target in targets:
        points = [
            (feature[other.name][source], score)
            for other in targets
            for source, score in other.by_source(other.scores).items()
            if target.name not in (other.name, source)
        ]
        slope = 0.0
        if len({value for value, _ in points}) > 1:
            values, scores = np.transpose(points)
            slope = np.polyfit(values, scores, deg=1)[0]
        predicted[target.name] = slope * target.pick(feature)[None, :]
    return MethodRanking(name, predicted, costs, needs_history=True)


def baselines(targets: Sequence[TargetScores]) -> list[MethodRanking]:
    return [random_orders(targets), *([static_prior(targets)] if len(targets) > 1 else [])]


def with_regression(
    name: str, scores: ByPair, targets: Sequence[TargetScores], costs: dict[str, Cost]
) -> list[MethodRanking]:
    """A method's ranking and, for SEmb, the thesis's baseline that is made from it."""
    found = [from_scores(name, scores, targets, costs)]
    if name == "semb" and len(targets) > 2:
        found.append(through_regression(SEMB_BY_REGRESSION, scores, targets, costs))
    return found


def omissions(name: str, scores: ByPair, targets: Sequence[TargetScores]) -> str | None:
    """A warning for a ranking from elsewhere that lacks some pairs; an error if it lacks all."""
    pairs = [(target.name, source) for target in targets for source in target.sources]
    missing = sum(source not in scores.get(target, {}) for target, source in pairs)
    if missing == len(pairs):
        raise HeadstartError(
            f"'{name}' ranks none of the measured pairs, such as {pairs[0][1]} to "
            f"{pairs[0][0]}. Use the same names in both tables."
        )
    if not missing:
        return None
    return f"'{name}' omits {missing:,} of {len(pairs):,} pairs; they tie for last."


def name_taken(name: str) -> HeadstartError:
    return HeadstartError(f"Two methods are called '{name}'. Rename yours.")
