"""How well each method ranks, target by target and on average."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.ranking import metrics as ranking
from headstart.research.evaluation.significance import bootstrap_interval, holm, paired_p_value
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import TargetScores


@dataclass(frozen=True, kw_only=True)
class Quality:
    """Regret is a share of the best score, and then in points. `top_k` counts targets."""

    ndcg: float
    ndcg_at_1: float
    ndcg_at_3: float
    ndcg_at_5: float
    regret_at_1: float
    regret_at_3: float
    regret_at_5: float
    regret_points_at_1: float
    regret_points_at_3: float
    regret_points_at_5: float
    rank_of_best: float
    top_1: float
    top_3: float
    top_5: float


@dataclass(frozen=True, kw_only=True)
class TargetQuality(Quality):
    target: str


@dataclass(frozen=True)
class Paired:
    """A method's NDCG, and its lead over the reference's, on the targets that both have ranked."""

    targets: int
    ndcg: float
    difference: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class MethodQuality(Quality):
    """Means over the targets. `p_value` and `paired` are for the NDCG against the reference."""

    name: str
    intervals: dict[str, tuple[float, float]]
    p_value: float | None = None
    needs_history: bool
    targets: list[TargetQuality]
    paired: Paired | None = None


_METRICS = [field.name for field in fields(Quality)]
_WITH_INTERVALS = ("ndcg", "regret_at_1", "regret_at_3", "regret_points_at_3", "rank_of_best")


@dataclass(frozen=True)
class RankingScorer:
    """`relevance` names the one definition of NDCG that every method is scored under."""

    relevance: str
    k: int | None

    def one_ranking(self, truth: Array, predicted: Array) -> dict[str, float]:
        relevance = ranking.RELEVANCE[self.relevance](truth)
        found = {
            "ndcg": ranking.ndcg(relevance, predicted, self.k),
            "rank_of_best": ranking.rank_of_best(truth, predicted),
        }
        for k in (1, 3, 5):
            lost = ranking.regret(truth, predicted, k)
            found[f"ndcg_at_{k}"] = ranking.ndcg(relevance, predicted, k)
            found[f"regret_at_{k}"] = lost / truth.max() if truth.max() > 0 else float("nan")
            found[f"regret_points_at_{k}"] = 100 * lost
            found[f"top_{k}"] = ranking.hit_chance(truth, predicted, k)
        return found

    def target(self, name: str, pairs: Sequence[tuple[Array, Array]]) -> TargetQuality:
        """The mean over some pairs of true and predicted scores."""
        found = [self.one_ranking(*pair) for pair in pairs]
        return TargetQuality(target=name, **{m: _mean([f[m] for f in found]) for m in _METRICS})

    def method(self, ranked: MethodRanking, targets: Sequence[TargetScores]) -> MethodQuality:
        judged = [
            self.target(t.name, [(t.scores, row) for row in ranked.predicted[t.name]])
            for t in targets
            if t.name in ranked.predicted
        ]
        return _summary(ranked.name, judged, ranked.needs_history)

    def compare(
        self, rankings: Sequence[MethodRanking], targets: Sequence[TargetScores], reference: str
    ) -> list[MethodQuality]:
        """Best first: by the lead over the reference, since some may rank only some targets."""
        judged = {ranked.name: self.method(ranked, targets) for ranked in rankings}
        paired, tests, other = {}, {}, {q.target: q.ndcg for q in judged[reference].targets}
        for name, found in judged.items():
            if shared := [(q.ndcg, other[q.target]) for q in found.targets if q.target in other]:
                ours, theirs = np.transpose(shared)
                low, high = bootstrap_interval(ours - theirs) or (None, None)
                means = (float(ours.mean()), float((ours - theirs).mean()))
                paired[name] = Paired(len(shared), *means, low, high)
                tests[name] = None if name == reference else paired_p_value(ours, theirs)
        p_values = holm({name: p for name, p in tests.items() if p is not None})
        methods = [
            replace(found, p_value=p_values.get(name), paired=paired.get(name))
            for name, found in judged.items()
        ]
        return sorted(methods, key=lambda m: (-m.paired.difference if m.paired else np.inf, m.name))

    def noise_ceiling(self, targets: Sequence[TargetScores]) -> MethodQuality | None:
        """One seed's scores as a ranking, judged by the mean of the other seeds."""
        judged = []
        for target in targets:
            seeds = target.by_seed
            # Seeds that all give the same scores, as in zero-shot, have measured no noise.
            if len(seeds) > 1 and np.ptp(seeds, axis=0).any():
                rests = [np.delete(seeds, i, axis=0).mean(axis=0) for i in range(len(seeds))]
                if pairs := [pair for pair in zip(rests, seeds, strict=True) if np.ptp(pair[0])]:
                    judged.append(self.target(target.name, pairs))
        return _summary("noise ceiling", judged, needs_history=False) if judged else None


def _mean(values: Sequence[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else float("nan")


def _summary(name: str, targets: list[TargetQuality], needs_history: bool) -> MethodQuality:
    columns = {metric: np.array([getattr(t, metric) for t in targets]) for metric in _METRICS}
    means: dict[str, Any] = {
        metric: float(values.sum()) if metric.startswith("top_") else _mean(values.tolist())
        for metric, values in columns.items()
    }
    found = {m: bootstrap_interval(columns[m][~np.isnan(columns[m])]) for m in _WITH_INTERVALS}
    intervals = {metric: interval for metric, interval in found.items() if interval}
    return MethodQuality(
        name=name, intervals=intervals, needs_history=needs_history, targets=targets, **means
    )
