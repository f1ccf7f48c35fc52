"""Assembling all that `evaluate` compares."""

from collections.abc import Sequence

from headstart.base.cost import Cost, Stopwatch, total
from headstart.display.task_map import TaskMap
from headstart.profiles.profile import Need
from headstart.ranking.selectors.feature import Comparison
from headstart.ranking.selectors.selector import Selector, checked_scores
from headstart.ranking.selectors.similarity import Nearest
from headstart.ranking.selectors.validation import predict_held_out
from headstart.research.evaluation.size_tuning import with_tuned_sizes
from headstart.research.features.table import FeatureTable
from headstart.research.grids import rankings
from headstart.research.grids.pairs import TargetWithSources
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import ByPair
from headstart.research.grids.task_map import task_map
from headstart.research.study import Study

_MAPPED_BY = ("taskemb", "taskemb:full", "taskemb:frozen", "semb")


class MethodTable:
    """`scores` holds each method's own values, for correlating with the measured ones."""

    def __init__(self, study: Study) -> None:
        self._study, self._targets = study, study.targets
        self.rankings = rankings.baselines(study.targets)
        self.scores: dict[str, ByPair] = {}
        #: The methods whose cost includes the very models that trying a source would train.
        self.with_source_models: set[str] = set()
        self._mappable: dict[str, tuple[Selector, Sequence[TargetWithSources]]] = {}
        self.tuned_sizes: dict[str, dict[str, dict[str, int]]] = {}

    def add(self, ranking: MethodRanking) -> None:
        if any(ranking.name == other.name for other in self.rankings):
            raise rankings.name_taken(ranking.name)
        self.rankings.append(ranking)

    def add_ranking(self, name: str, ranked: ByPair) -> None:
        if note := rankings.omissions(name, ranked, self._targets):
            self._study.messages.warn(note)
            self.add(rankings.from_scores(name, ranked, self._targets))
        else:
            self._add_scores(name, ranked, {})

    def add_selector(self, selector: Selector, profiled: Sequence[TargetWithSources]) -> None:
        scores: ByPair = {}
        costs: dict[str, Cost] = {}
        profiled = [
            self._study.with_models(selector, tasks_of_target) for tasks_of_target in profiled
        ]
        if Need.SOURCE_MODELS in selector.needs and selector.tuning is None:
            self.with_source_models.add(selector.name)
        if selector.name in _MAPPED_BY:
            self._mappable[selector.name] = (selector, profiled)
        for target, tasks_of_target in zip(self._targets, profiled, strict=True):
            watch = Stopwatch()
            found = checked_scores(
                selector, tasks_of_target.target, tasks_of_target.sources, self._study.sampling.seed
            )
            costs[target.name] = watch.lap() + total(tasks_of_target.costs(selector.needs).values())
            scores[target.name] = dict(zip(target.sources, found.tolist(), strict=True))
        self._add_scores(selector.name, scores, costs)

    def add_tuned_sizes(
        self, selector: Nearest, profiled: Sequence[TargetWithSources], trials: int
    ) -> None:
        name, seed = f"{selector.name}, tuned", self._study.sampling.seed
        comparisons = [Comparison(each.target, each.sources, seed) for each in profiled]
        found = with_tuned_sizes(selector.feature, comparisons, self._targets, trials, seed)
        self.tuned_sizes[selector.name] = {target: sizes for target, (_, sizes) in found.items()}
        predicted = {target: scores[None, :] for target, (scores, _) in found.items()}
        self.add(MethodRanking(name, predicted, needs_history=True))

    def learnt(
        self, name: str, learner: str, table: FeatureTable, features: Sequence[str], trials: int
    ) -> MethodRanking:
        """Each target ranked by a learner that was tuned and fitted without it."""
        study, groups, predicted = self._study, table.groups(features, self._targets), {}
        with study.messages.bar(f"Validating {name}", len(groups)) as advance:
            for group in groups:
                scores = predict_held_out(learner, groups, group, trials, study.sampling.seed)
                predicted[group.target] = scores[None, :]
                advance()
        return MethodRanking(name, predicted, table.costs(features), needs_history=True)

    def task_map(self) -> TaskMap:
        """By TaskEmb as in the paper, if it was run; by SEmb; or, with no texts, by the scores."""
        targets, seed = self._targets, self._study.sampling.seed
        classes = {t.name: t.task_class for t in targets}
        classes |= {s: c for t in targets for s, c in zip(t.sources, t.source_classes, strict=True)}
        name = next((name for name in _MAPPED_BY if name in self._mappable), None)
        if name is None:
            measured = {t.name: dict(zip(t.sources, t.scores, strict=True)) for t in targets}
            return task_map("measured transfer", measured, classes, seed)
        selector, profiled = self._mappable[name]
        tasks = {m.target.name: m.target for m in profiled} | {
            s.name: s for m in profiled for s in m.sources
        }
        scores: ByPair = {}
        for task in tasks.values():
            others = {other.name: other for other in tasks.values() if other is not task}
            found = selector.score(task, list(others.values()), seed)
            scores[task.name] = dict(zip(others, found, strict=True))
        return task_map(name, scores, classes, seed)

    def _add_scores(self, name: str, scores: ByPair, costs: dict[str, Cost]) -> None:
        self.scores[name] = scores
        for ranking in rankings.with_regression(name, scores, self._targets, costs):
            self.add(ranking)
