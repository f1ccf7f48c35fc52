"""Applying a measure to two tasks' documents, at one level of aggregation.

A measure between two points is averaged over all pairs of points.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, require_at_least, require_one_of
from headstart.ranking.measures.measure import MEASURES, Measure, Takes

for _family in ("geometric", "information", "clouds"):
    import_module(f"headstart.ranking.measures.{_family}")  # each registers its measures

#: The source's side comes first.
LEVELS = (
    "domain-domain",
    "centroid-domain",
    "centroid-centroid",
    "instance-domain",
    "instance-instance",
)
# More documents than this are sampled, which bounds every pairwise matrix.
_MOST_POINTS = 1000
#: One row a document, dense or SciPy sparse.
Documents = Any


@dataclass(frozen=True)
class Aggregation:
    """A centroid pools a random subset of a task's documents, and never more than half of them."""

    level: str = LEVELS[0]
    subsets: int = 25
    source_size: int = 1000
    target_size: int = 100

    def __post_init__(self) -> None:
        require_one_of("level", self.level, LEVELS)
        for name in ("subsets", "source_size", "target_size"):
            require_at_least(1, name.replace("_", "-"), getattr(self, name))


def usual_level(measure: Measure) -> str:
    return LEVELS[0] if measure.takes in (Takes.POINTS, Takes.ONE) else LEVELS[-1]


def check_combination(measure: Measure, level: str, *, counts: bool, placed: bool = False) -> None:
    """`counts`: documents are counts, not embeddings. `placed`: the bins lie somewhere in space."""
    reason = None
    if measure.probabilities and not counts:
        reason = "it needs probabilities, and embeddings have negative coordinates; try cosine"
    elif measure.takes is Takes.ONE and level != LEVELS[0]:
        reason = "it describes the source's one distribution, so it takes no level"
    elif measure.takes is Takes.SPREADS and level.endswith("domain"):
        reason = "it compares spreads, and a domain is a single point; try instance-instance"
    elif measure.takes is Takes.CLOUDS and level == LEVELS[0] and not _moves_bins(measure, placed):
        reason = "with one point a side it only restates l2; try instance-instance"
    if reason:
        raise HeadstartError(f"{measure.name} at {level} makes no sense here: {reason}.")


def _moves_bins(measure: Measure, placed: bool) -> bool:
    return placed and measure.name.startswith("wasserstein")


def compare(
    name: str,
    target: Documents,
    sources: Iterable[Documents],
    how: Aggregation,
    *,
    counts: bool,
    bins: Array | None = None,
    width: float | None = None,
    seed: int = 0,
) -> list[float]:
    """`bins` gives each column a position, so that mass can be moved between two histograms."""
    measure = MEASURES[name]
    check_combination(measure, how.level, counts=counts, placed=bins is not None)
    source_side, target_side = how.level.split("-")

    @cache
    def target_points() -> Array:
        return _points(target, target_side, how.subsets, how.target_size, counts, seed)

    def distance(source: Documents) -> float:
        q = _points(source, source_side, how.subsets, how.source_size, counts, seed)
        if measure.takes is Takes.ONE:
            return float(measure.function(q[0]))
        # A mean over pairs would give a task's own spread; its distance to itself is defined as 0.
        if target.shape == source.shape and not (target != source).sum():
            return 0.0
        p = target_points()
        if bins is not None and measure.takes is Takes.CLOUDS and how.level == LEVELS[0]:
            value = measure.function(bins, bins, (p[0, :-1], q[0, :-1]))
        else:
            if counts and not (p[:, -1].any() or q[:, -1].any()):
                p, q = p[:, :-1], q[:, :-1]
            value = measure.function(p, q, width) if measure.kernel else measure.function(p, q)
        return max(float(np.mean(value)), 0.0)  # rounding can dip below zero

    return list(map(distance, sources))


def _points(
    documents: Documents, side: str, subsets: int, size: int, counts: bool, seed: int
) -> Array:
    """Counts are summed and then normalised; embeddings are averaged."""
    rows, rng = documents.shape[0], np.random.default_rng(seed)
    if side == "instance":
        chosen = documents[np.sort(rng.permutation(rows)[:_MOST_POINTS])]
        points = chosen.toarray() if hasattr(chosen, "toarray") else chosen
    else:
        size = max(1, min(size, rows // 2))
        groups = [documents]
        if side == "centroid":
            groups = [documents[rng.permutation(rows)[:size]] for _ in range(subsets)]
        points = np.array([np.asarray(group.mean(axis=0, dtype=float)).ravel() for group in groups])
    points = np.asarray(points, dtype=float)
    if not counts:
        return points
    # A row with no counts gets a last bin to itself: like other such rows, disjoint from the rest.
    points = np.column_stack([points, ~points.any(axis=1)])
    return points / points.sum(axis=1, keepdims=True)
