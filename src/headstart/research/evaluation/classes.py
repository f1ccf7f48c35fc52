"""Vu et al.'s two tables: gains from class to class of task, and selection by class of target.

The classes are classification (with regression and multi-label), tagging and QA.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from headstart.ranking.metrics import RELEVANCE, ndcg, rank_of_best
from headstart.research.evaluation.quality import RankingScorer
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import TargetScores


@dataclass(frozen=True)
class ClassGain:
    """Means over the targets of what the class's best source gains.

    `relative_gain` covers the targets whose baseline is above zero, and is None if none is.
    """

    source_class: str
    target_class: str
    relative_gain: float | None
    gain_points: float
    targets_helped: int
    targets: int


@dataclass(frozen=True)
class ClassQuality:
    """Among all sources, and among only those of the target's class, where two of them differ."""

    name: str
    target_class: str
    targets: int
    rank_of_best: float
    ndcg: float
    in_class_rank_of_best: float | None
    in_class_ndcg: float | None


def _by_class(targets: Sequence[TargetScores]) -> dict[str, list[TargetScores]]:
    classes = sorted({target.task_class for target in targets} - {""})
    return {name: [t for t in targets if t.task_class == name] for name in classes}


def class_gains(targets: Sequence[TargetScores]) -> list[ClassGain]:
    found = []
    for source_class in sorted({name for t in targets for name in t.source_classes} - {""}):
        for target_class, members in _by_class(targets).items():
            pairs = [
                (float(t.scores[t.from_class(source_class)].max()) - t.baseline, t.baseline)
                for t in members
                if t.baseline is not None and source_class in t.source_classes
            ]
            if pairs:
                relative = [gain / baseline for gain, baseline in pairs if baseline > 0]
                gains = [gain for gain, _ in pairs]
                means = (fmean(relative) if relative else None, 100 * fmean(gains))
                counts = (sum(gain > 0 for gain in gains), len(gains))
                found.append(ClassGain(source_class, target_class, *means, *counts))
    return found


def class_quality(
    scorer: RankingScorer, rankings: Sequence[MethodRanking], targets: Sequence[TargetScores]
) -> list[ClassQuality]:
    def means(ranking: MethodRanking, members: list[TargetScores], in_class: bool) -> list[float]:
        judged = []
        for t in members:
            keep = t.from_class(t.task_class) if in_class else np.ones(len(t.sources), dtype=bool)
            if len(set(t.scores[keep])) > 1:
                truth, rows = t.scores[keep], ranking.predicted[t.name][:, keep]
                relevance = RELEVANCE[scorer.relevance](truth)
                each = [(rank_of_best(truth, row), ndcg(relevance, row, scorer.k)) for row in rows]
                judged.append(np.mean(each, axis=0))
        return np.mean(judged, axis=0).tolist() if judged else []

    found = []
    for name, members in _by_class(targets).items():
        for ranking in rankings:
            if ranked := [target for target in members if target.name in ranking.predicted]:
                rank, overall = means(ranking, ranked, in_class=False)
                in_rank, in_ndcg = means(ranking, ranked, in_class=True) or (None, None)
                found.append(
                    ClassQuality(ranking.name, name, len(ranked), rank, overall, in_rank, in_ndcg)
                )
    return sorted(found, key=lambda row: (row.target_class, -row.ndcg, row.name))
