"""Tuning how many centroids a feature uses, and how large, without the target being scored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from headstart.base.arrays import Array, Arrays
from headstart.ranking.selectors.feature import Comparison, Feature, nearness
from headstart.ranking.selectors.learners import Parameters
from headstart.ranking.selectors.validation import bayesian_search, mean_ndcg
from headstart.research.grids.scores import TargetScores
from headstart.research.study import TargetWithSources


def size_space(source_rows: int, target_rows: int) -> dict[str, list[int]]:
    """The thesis's ranges, scaled down where they would take over half of a task's rows."""
    source_step, target_step = min(1000, source_rows / 10), min(100, target_rows / 20)
    return {
        "subsets": [25, 50, 75, 100, 125],
        "source_size": sorted({max(1, int(n * source_step)) for n in range(1, 6)}),
        "target_size": sorted({max(1, int(n * target_step)) for n in range(1, 11)}),
    }


def with_tuned_sizes(
    feature: Feature,
    profiled: Sequence[TargetWithSources],
    targets: Sequence[TargetScores],
    trials: int,
    seed: int,
) -> tuple[Arrays, dict[str, dict[str, int]]]:
    """By target: a row of its sources' scores, and the sizes that did best on the other targets."""
    comparisons = {target.name: Comparison(target, sources, seed) for target, sources in profiled}
    target_documents, source, *_ = comparisons[targets[0].name].view(feature).documents
    space = size_space(source.shape[0], target_documents.shape[0])

    @cache
    def scores(target: str, **sizes: Any) -> Array:
        resized = replace(feature, aggregation=replace(feature.aggregation, **sizes))
        return nearness(feature, comparisons[target].values(resized))

    def quality(held_out: str, sizes: Parameters) -> float:
        kept = [(t, np.array(t.sources) != held_out) for t in targets if t.name != held_out]
        truths = [target.scores[keep] for target, keep in kept]
        return mean_ndcg(truths, [scores(target.name, **sizes)[keep] for target, keep in kept])

    chosen = {n: bayesian_search(partial(quality, n), space, trials, seed) for n in comparisons}
    return {name: scores(name, **sizes)[None, :] for name, sizes in chosen.items()}, chosen
