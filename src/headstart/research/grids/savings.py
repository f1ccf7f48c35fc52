"""What walking down a ranking saves against trying every source, net of making the ranking.

Stopping at the best source is an oracle. Stopping after three, or after three without gain, are
real rules.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.base.cost import Cost, total
from headstart.research.grids.folder import Cell
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import TargetScores

_PATIENCE, _TIE_BREAKS = 3, 50
#: By target and source: training the source, training the target from it, and scoring.
PairCosts = Mapping[str, Mapping[str, Cost]]


def pair_costs(cells: Sequence[Cell], *, with_sources: bool = True) -> PairCosts:
    """The mean over the seeds that gave a score. Every target pays for the source's training."""
    runs = defaultdict(list)
    for cell in cells:
        if not cell.failure:
            costs = [*cell.costs.values(), *(cell.source_costs.values() if with_sources else ())]
            runs[cell.place.target, cell.place.source].append(total(costs))
    found: dict[str, dict[str, Cost]] = defaultdict(dict)
    for (target, source), each in runs.items():
        found[target][source] = total(each) * (1 / len(each))
    return found


def _until_no_gain(scores: Array) -> int:
    best = 0
    for tried in range(1, len(scores)):
        if scores[tried] > scores[best]:
            best = tried
        elif tried - best == _PATIENCE:
            return tried + 1
    return len(scores)


#: Each rule gives how many sources are tried, from their scores in ranked order.
RULES: dict[str, Callable[[Array], int]] = {
    "oracle": lambda scores: int(scores.argmax()) + 1,
    "top 3": lambda scores: min(3, len(scores)),
    f"{_PATIENCE} without gain": _until_no_gain,
}


@dataclass(frozen=True)
class Stop:
    """Means over the targets. Savings are negative where selecting cost more than it spared."""

    rule: str
    sources_tried: float
    points_lost: float
    seconds_saved: float
    kwh_saved: float
    co2e_grams_saved: float
    share_saved: float


@dataclass(frozen=True)
class Step:
    sources_tried: int
    seconds: float
    best_score: float


@dataclass(frozen=True)
class Savings:
    """For one target on average, from a cold start."""

    name: str
    selection_seconds: float
    grid_seconds: float
    stops: list[Stop]
    curve: list[Step]


def savings(
    ranking: MethodRanking,
    targets: Sequence[TargetScores],
    costs: PairCosts,
    grams_per_kwh: float,
    trial_costs: PairCosts | None = None,
) -> Savings:
    """`trial_costs` is for a method that has already paid for the sources' models."""
    longest = max(len(target.sources) for target in targets)
    stops, curves, grids = [], [], []
    for target in targets:
        whole, each = (
            np.array([_amounts(paid[target.name][source]) for source in target.sources])
            for paid in (costs, trial_costs or costs)
        )
        grid, ranking_cost = whole.sum(axis=0), _amounts(ranking.costs[target.name])
        walks, ends = [], []
        for order in _orders(ranking.predicted[target.name]):
            scores, spent = target.scores[order], ranking_cost + each[order].cumsum(axis=0)
            best = np.maximum.accumulate(scores)
            steps = np.minimum(np.arange(longest), len(order) - 1)
            walks.append(np.column_stack([spent[steps, 0], best[steps]]))
            tried = [rule(scores) for rule in RULES.values()]
            ends.append(
                [[n, 100 * (best[-1] - best[n - 1]), *(grid - spent[n - 1])] for n in tried]
            )
        stops.append(np.mean(ends, axis=0))
        curves.append(np.mean(walks, axis=0))
        grids.append(grid[0])
    grid_seconds = float(np.mean(grids))
    share = 1 / grid_seconds if grid_seconds else 0.0  # a grid restored from scores has no costs
    by_rule = zip(RULES, np.mean(stops, axis=0).tolist(), strict=True)
    curve = np.mean(curves, axis=0).tolist()
    return Savings(
        name=ranking.name,
        selection_seconds=float(np.mean([ranking.costs[t.name].seconds for t in targets])),
        grid_seconds=grid_seconds,
        stops=[
            Stop(rule, tried, lost, seconds, kwh, kwh * grams_per_kwh, seconds * share)
            for rule, (tried, lost, seconds, kwh) in by_rule
        ],
        curve=[Step(tried, *point) for tried, point in enumerate(curve, start=1)],
    )


def _amounts(cost: Cost) -> Array:
    return np.array([cost.seconds, cost.kwh])


def _orders(predictions: Array) -> list[Array]:
    """Best first. Ties are broken at random many times over, never by the order of the pool."""
    rng = np.random.default_rng(0)
    tied = any(len(set(row)) < len(row) for row in predictions.tolist())
    return [
        np.lexsort((rng.random(len(row)), -row))
        for row in predictions
        for _ in range(_TIE_BREAKS if tied else 1)
    ]
