"""Assembling all that `evaluate` compares."""

from collections.abc import Sequence
from typing import Any

from headstart.base.cost import Cost, Stopwatch, total
from headstart.base.errors import HeadstartError
from headstart.display.costs import Footprint
from headstart.display.task_map import TaskMap
from headstart.profiles.profile import Need
from headstart.ranking.selectors.catalogue import find_selector
from headstart.ranking.selectors.feature import Nearest
from headstart.ranking.selectors.feature_sets import representation_of
from headstart.ranking.selectors.selector import Selector
from headstart.ranking.selectors.validation import predict_held_out
from headstart.research.evaluation.quality import RankingScorer
from headstart.research.evaluation.result import RepresentationQuality
from headstart.research.evaluation.size_tuning import with_tuned_sizes
from headstart.research.features.table import FeatureTable
from headstart.research.grids import rankings
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import ByPair
from headstart.research.grids.tables import read_rankings
from headstart.research.grids.task_map import task_classes, task_map
from headstart.research.study import Study, TargetWithSources

_USUAL_METHODS = ("default", "probe", "semb", "textemb", "tf", "tfidf", "datasize")
_MAPPED_BY = ("taskemb", "taskemb:full", "taskemb:frozen", "semb")


class MethodTable:
    """`scores` holds each method's own values, for correlating with the measured ones."""

    def __init__(self, study: Study) -> None:
        self._study, self._targets, self._seed = study, study.targets, study.sampling.seed
        self.rankings = {ranking.name: ranking for ranking in rankings.baselines(study.targets)}
        self.scores: dict[str, ByPair] = {}
        self.tuned_sizes: dict[str, dict[str, dict[str, int]]] = {}
        #: The methods whose cost includes the very models that trying a source would train.
        self.with_source_models: set[str] = set()
        #: Those that the map or the tuning of sizes may run again, with their tasks.
        self._ran: dict[str, tuple[Selector, Sequence[TargetWithSources]]] = {}

    def add(self, ranking: MethodRanking) -> None:
        if ranking.name in self.rankings:
            raise rankings.name_taken(ranking.name)
        self.rankings[ranking.name] = ranking

    def add_rankings(self, table: Any) -> None:
        for name, ranked in read_rankings(table, self._study.setting).items():
            if note := rankings.omissions(name, ranked, self._targets):
                self._study.messages.warn(note)
                self.add(rankings.from_scores(name, ranked, self._targets))
            else:
                self._add_scores(name, ranked, {})

    def add_methods(
        self, named: Sequence[str | Selector], other_needs: frozenset[Need]
    ) -> list[TargetWithSources]:
        """Run those that can run here. Gives the tasks, prepared once for them and other needs."""
        study, methods = self._study, [*(named or _USUAL_METHODS), "semb"]
        found = [find_selector(method, study.kernel_width) for method in methods]
        profiled = study.with_sources(other_needs.union(*(selector.needs for selector in found)))
        for selector in {selector.name: selector for selector in found}.values():
            if Need.TARGET_LABELS in selector.needs and profiled[0].target.kind is None:
                if named:
                    study.messages.warn(f"Left out '{selector.name}': it needs target labels.")
            elif selector.name != rankings.RANDOM:
                self.add_selector(selector, profiled)
        return profiled

    def add_selector(self, selector: Selector, profiled: Sequence[TargetWithSources]) -> None:
        scores, costs = {}, {}
        profiled = [self._study.with_models(selector, tasks) for tasks in profiled]
        if Need.SOURCE_MODELS in selector.needs and selector.tuning is None:
            self.with_source_models.add(selector.name)
        if selector.name in _MAPPED_BY or isinstance(selector, Nearest):
            self._ran[selector.name] = (selector, profiled)
        for tasks in profiled:
            watch = Stopwatch()
            scores[tasks.target.name] = tasks.scores(selector, self._seed)
            costs[tasks.target.name] = watch.lap() + total(tasks.costs(selector.needs).values())
        self._add_scores(selector.name, scores, costs)

    def add_tuned_sizes(self, trials: int) -> None:
        """For each selector that has centroids."""
        for name, (selector, profiled) in self._ran.items():
            if isinstance(selector, Nearest) and "centroid" in selector.feature.aggregation.level:
                predicted, self.tuned_sizes[name] = with_tuned_sizes(
                    selector.feature, profiled, self._targets, trials, self._seed
                )
                self.add(MethodRanking(f"{name}, tuned", predicted, needs_history=True))
        if not self.tuned_sizes:
            raise HeadstartError(
                "--tune-sizes needs a method with centroids, such as tf:centroid-domain."
            )

    def learnt(
        self, name: str, learner: str, table: FeatureTable, features: Sequence[str], trials: int
    ) -> MethodRanking:
        """Each target ranked by a learner that was tuned and fitted without it."""
        groups, predicted = table.groups(features, self._targets), {}
        with self._study.messages.bar(f"Validating {name}", len(groups)) as advance:
            for group in groups:
                scores = predict_held_out(learner, groups, group, trials, self._seed)
                predicted[group.target] = scores[None, :]
                advance()
        return MethodRanking(name, predicted, table.costs(features), needs_history=True)

    def representations(
        self, scorer: RankingScorer, learner: str, table: FeatureTable, features: Sequence[str]
    ) -> list[RepresentationQuality]:
        """Each alone, through a learner, since the sign of its effect is not known."""
        rows = []
        for name in dict.fromkeys(map(representation_of, features)):
            members = [feature for feature in features if representation_of(feature) == name]
            alone = self.learnt(name, learner, table, members, trials=0)
            quality, cost = scorer.method(alone, self._targets), None
            if alone.costs:
                mean = total(alone.costs.values()) * (1 / len(alone.costs))
                cost = Footprint.of(mean, self._study.scheduler.hardware.region)
            ndcgs = (quality.ndcg, quality.ndcg_at_1, quality.ndcg_at_3, quality.ndcg_at_5)
            rows.append(RepresentationQuality(name, learner, *ndcgs, cost))
        return rows

    def task_map(self) -> TaskMap:
        """By TaskEmb as in the paper, if it was run; by SEmb; or, with no texts, by the scores."""
        classes, seed = task_classes(self._targets), self._seed
        name = next((name for name in _MAPPED_BY if name in self._ran), None)
        if name is None:
            measured = {target.name: target.by_source(target.scores) for target in self._targets}
            return task_map("measured transfer", measured, classes, seed)
        selector, profiled = self._ran[name]
        tasks = {target.name: target for target, _ in profiled}
        tasks |= {source.name: source for _, sources in profiled for source in sources}
        scores = {}
        for task in tasks.values():
            others = [other for other in tasks.values() if other is not task]
            scores[task.name] = TargetWithSources(task, others).scores(selector, seed)
        return task_map(name, scores, classes, seed)

    def _add_scores(self, name: str, scores: ByPair, costs: dict[str, Cost]) -> None:
        self.scores[name] = scores
        for ranking in rankings.with_regression(name, scores, self._targets, costs):
            self.add(ranking)
