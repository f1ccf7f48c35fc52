"""`evaluate`: score selection methods against measured transfer."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.base.cost import Cost, total
from headstart.base.energy import WORLD, carbon_intensity
from headstart.base.errors import HeadstartError, require_at_least, require_extra, require_one_of
from headstart.display.costs import Footprint, power_source
from headstart.display.progress import Messages
from headstart.display.task_map import TaskMap
from headstart.pools.source_samples import Sampling
from headstart.profiles.profile import Need
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.metrics import RELEVANCE
from headstart.ranking.selectors.catalogue import find_selector
from headstart.ranking.selectors.feature_sets import (
    FULL,
    LIGHT,
    feature_names,
    parse_features,
    representation_of,
)
from headstart.ranking.selectors.learners import LEARNERS, check_learner
from headstart.ranking.selectors.learnt import TIE_BREAKER, thin_history
from headstart.ranking.selectors.selector import Selector
from headstart.ranking.selectors.similarity import Nearest
from headstart.ranking.selectors.validation import DEFAULT_TRIALS
from headstart.research.built_in.benchmark import BUILT_IN, open_benchmark
from headstart.research.built_in.descriptions import HOW_TO_FETCH
from headstart.research.evaluation.classes import class_gains, class_quality
from headstart.research.evaluation.correlation import correlations
from headstart.research.evaluation.methods import MethodTable
from headstart.research.evaluation.quality import RankingScorer
from headstart.research.evaluation.result import Evaluation, RankedPair, RepresentationQuality
from headstart.research.evaluation.selector_files import with_files_read
from headstart.research.features.command import describe, needs_of
from headstart.research.features.table import FeatureTable, read_features
from headstart.research.grids.gains import gain_of
from headstart.research.grids.matrices import TableLayout
from headstart.research.grids.pairs import TargetWithSources, pair_costs
from headstart.research.grids.rankings import (
    RANDOM,
    SEMB_BY_REGRESSION,
    STATIC_PRIOR,
    MethodRanking,
)
from headstart.research.grids.savings import savings
from headstart.research.grids.scores import BASELINE, TargetScores
from headstart.research.grids.tables import read_rankings
from headstart.research.study import Study, StudySettings, open_study
from headstart.runtime.hardware import Hardware

_USUAL_METHODS = ("default", "probe", "semb", "textemb", "tf", "tfidf", "datasize")


def evaluate(
    scores: Any,
    *,
    setting: str | None = None,
    method: str | Selector | Sequence[str | Selector] = (),
    rankings: Any = None,
    features: str | Sequence[str] = (),
    feature_table: Any = None,
    learner: str | Sequence[str] = (),
    trials: int = DEFAULT_TRIALS,
    tune_sizes: bool = False,
    relevance: str = "minmax",
    k: int | None = None,
    against: str | None = None,
    baseline: str = BASELINE,
    ignore: str | Sequence[str] = (),
    sources_in: str | None = None,
    grid: str | Sequence[str] = (),
    rows: str | Path | None = None,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    model: str | Path | None = None,
    pipeline: str = DEFAULT_PIPELINE,
    device: str = "auto",
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> Evaluation:
    """Compare ways of ranking sources by how well they foresee measured transfer.

    Arguments not listed here are those of `rank`.

    Args:
        scores: `built-in`, for the grids that ship with Headstart; the folder of a grid; or a
            table (a file or a frame), either a matrix or with the columns `source`, `target` and
            `score`, and optionally `setting`, `seed`, `source_class` and `target_class`.
        setting: Which setting to evaluate; by default few-shot, or the only one.
        method: The selectors to run on a grid's texts; by default the quick ones. A name
            that ends in `.py` is a file, which is run for the selectors that it defines. Random,
            the static prior and SEmb are always there.
        rankings: A table, or a list of them, with the columns `source`, `target`, `score` or
            `rank`, and optionally `method`.
        features: Features to correlate with the scores and to learn from: one or more of `full`,
            `light`, a representation, or a single feature. For learners, by default `light`.
        feature_table: Take the features from this table, as `features` writes it, not from texts.
        learner: Learners to validate, leaving one target out: names, or `all`.
        trials: How many settings each Bayesian search tries; 0 for none.
        tune_sizes: Also tune the centroids of each method that has them.
        relevance: What NDCG counts: `minmax`, `grade` or `percent`.
        k: Cut NDCG at this rank.
        against: The method that the paired tests compare with; by default the static prior
            or, for `built-in`, your first method.
        baseline: The source name that stands for no transfer in a table.
        ignore: Rows or columns of a matrix to leave out, or tasks of a table.
        sources_in: `rows` or `columns`, for a matrix that does not show where its sources are.
        grid: Only these of the built-in grids.
        rows: The built-in grids' folders, as `benchmarks/ranking/restore_grids.py` writes them, for
            methods that read rows.
        model: The encoder for the selectors; by default the grid's.

    Example:
        >>> scored = headstart.evaluate("study", method="textemb")
    """
    require_one_of("relevance", relevance, RELEVANCE)
    require_at_least(1, "--k", k)
    require_at_least(int(tune_sizes), "--trials", trials)
    if tune_sizes:
        require_extra("optuna", "learners")
    learners = list(LEARNERS) if "all" in _as_list(learner) else _as_list(learner)
    for name in learners:
        check_learner(name)
    sets = _as_list(features) or ([LIGHT] if learners and feature_table is None else [])
    settings = StudySettings(
        setting=setting,
        sampling=Sampling(rank_rows=sample, seed=seed),
        hardware=Hardware(device, workers, region),
        model=model,
        pipeline=pipeline,
        quiet=quiet,
    )
    layout = TableLayout(baseline, _as_list(ignore), sources_in)
    scorer = RankingScorer(relevance, k)
    methods = list(with_files_read(_as_list(method)))
    if isinstance(scores, str) and scores == BUILT_IN:
        layout.refuse_for_grid()
        if sets or feature_table is not None or tune_sizes or (model and rows is None):
            raise HeadstartError(
                "The built-in grids hold their learners' rankings, and no text for --features, "
                "--learner, --tune-sizes or --model. Evaluate one grid's own folder for those. "
                + HOW_TO_FETCH
            )
        given = (_as_list(grid), methods, _as_list(rankings))
        return _built_in(*given, rows, settings, scorer, against)
    if grid or rows is not None:
        raise HeadstartError(f"--grid and --rows are for `evaluate {BUILT_IN}`. Leave them out.")
    with open_study(scores, settings, layout) as study:
        method_table, messages = MethodTable(study), study.messages
        for ranked in _as_list(rankings):
            for name, by_pair in read_rankings(ranked, study.setting).items():
                method_table.add_ranking(name, by_pair)
        # The full set is always shown beside the light one, as the thesis's ablation.
        computed = [*sets, *[LIGHT] * (FULL in sets), TIE_BREAKER] if sets else []
        requested = parse_features(computed if feature_table is None else [], study.kernel_width)
        selectors, profiled = _selectors(study, methods, needs_of(requested), texts=bool(requested))
        for selector in selectors:
            method_table.add_selector(selector, profiled)
        if tune_sizes:
            for tunable in _with_centroids(selectors):
                method_table.add_tuned_sizes(tunable, profiled, trials)
        table = describe(study, requested, profiled) if requested else FeatureTable()
        if feature_table is not None:
            table = read_features(feature_table, study.setting, study.targets)
        names = feature_names(sets) or list(table.values)
        for name in names:
            require_one_of("feature", name, table.values)
        _add_learners(study, method_table, table, learners, names, trials, ablate=FULL in sets)
        by_representation = _representations(study, method_table, table, scorer, learners, names)
        mapped = method_table.task_map()

    found = _judged(scorer, method_table.rankings, study.every, study.targets, against)
    if found.pairs_helped is None:
        messages.warn(
            f"No source is called '{baseline}'. Name the no-transfer rows with --baseline."
        )
    compared = {ranking.name: ranking for ranking in method_table.rankings}
    costs, prepaid = pair_costs(study.cells), pair_costs(study.cells, with_sources=False)
    spent = total(cost for by_source in costs.values() for cost in by_source.values())
    correlated = {name: table.values[name] for name in names} or method_table.scores
    return replace(
        found,
        setting=study.setting,
        task_map=mapped,
        correlations=correlations(correlated, study.targets),
        representations=by_representation,
        tuned_sizes=method_table.tuned_sizes,
        savings=[
            savings(
                compared[each.name],
                study.targets,
                costs,
                carbon_intensity(region),
                prepaid if each.name in method_table.with_source_models else None,
            )
            for each in found.methods
            if spent.seconds and compared[each.name].costs
        ],
        power=power_source(spent),
        region=region,
        warnings=messages.warnings,
    )


def _judged(
    scorer: RankingScorer,
    rankings: Sequence[MethodRanking],
    every: Sequence[TargetScores],
    targets: Sequence[TargetScores],
    against: str | None,
) -> Evaluation:
    """All that follows from the scores and the rankings alone."""
    compared = [ranking.name for ranking in rankings]
    reference = against or (STATIC_PRIOR if STATIC_PRIOR in compared else RANDOM)
    require_one_of("method", reference, compared)
    gains = list(map(gain_of, every))
    helped = [gain.sources_helping for gain in gains if gain.sources_helping is not None]
    return Evaluation(
        methods=scorer.compare(rankings, targets, reference),
        noise_ceiling=scorer.noise_ceiling(targets),
        pairs=sum(gain.sources for gain in gains),
        pairs_helped=sum(helped) if helped else None,
        setting="",
        relevance=scorer.relevance,
        k=scorer.k,
        reference=reference,
        gains=gains,
        class_gains=class_gains(every),
        classes=class_quality(scorer, rankings, targets),
        task_map=TaskMap("nothing", [], []),
        rankings=[
            RankedPair(ranking.name, target.name, source, float(score))
            for ranking in rankings
            if ranking.name not in (RANDOM, STATIC_PRIOR, SEMB_BY_REGRESSION)
            for target in targets
            if target.name in ranking.predicted
            for source, score in zip(target.sources, ranking.predicted[target.name][0], strict=True)
            if math.isfinite(score)
        ],
        correlations=[],
        representations=[],
        tuned_sizes={},
        savings=[],
        power=power_source(Cost()),
        region=WORLD,
        warnings=[],
    )


def _built_in(
    grids: list[str],
    methods: list[str | Selector],
    rankings: list[Any],
    rows: str | Path | None,
    settings: StudySettings,
    scorer: RankingScorer,
    against: str | None,
) -> Evaluation:
    """The user's first method is the reference, so that every other is paired with it."""
    messages = Messages(quiet=settings.quiet)
    folder = None if rows is None else Path(rows).expanduser()
    found = open_benchmark(grids, methods, folder, settings, messages)
    own = [method if isinstance(method, str) else method.name for method in methods]
    for ranked in rankings:
        for name, scores in read_rankings(ranked, found.setting).items():
            found.add_ranking(name, scores, messages)
            own.append(name)
    reference = against or next(iter(own), None)
    judged = _judged(scorer, found.rankings, found.targets, found.targets, reference)
    return replace(judged, setting=found.setting, warnings=messages.warnings)


def _as_list(given: Any) -> list[Any]:
    """A list of dicts is one table; any other list is several things."""
    if given is None:
        return []
    several = isinstance(given, list | tuple) and not (given and isinstance(given[0], dict))
    return list(given) if several else [given]


def _selectors(
    study: Study, named: list[str | Selector], other_needs: frozenset[Need], *, texts: bool
) -> tuple[list[Selector], list[TargetWithSources]]:
    """The selectors that can run here, and tasks prepared once for them and for the features."""
    if not (study.folder or named or texts):
        return [], []
    found = [
        find_selector(each, study.kernel_width) for each in [*(named or _USUAL_METHODS), "semb"]
    ]
    profiled = study.with_sources(other_needs.union(*(selector.needs for selector in found)))
    usable = {}
    for selector in found:
        if Need.TARGET_LABELS in selector.needs and profiled[0].target.kind is None:
            if named:
                study.messages.warn(f"Left out '{selector.name}': it needs target labels.")
        elif selector.name != RANDOM:
            usable[selector.name] = selector
    return list(usable.values()), profiled


def _with_centroids(selectors: Sequence[Selector]) -> list[Nearest]:
    found = [
        s for s in selectors if isinstance(s, Nearest) and "centroid" in s.feature.aggregation.level
    ]
    if not found:
        raise HeadstartError(
            "--tune-sizes needs a method with centroids, such as tf:centroid-domain."
        )
    return found


def _add_learners(
    study: Study,
    method_table: MethodTable,
    table: FeatureTable,
    learners: Sequence[str],
    names: list[str],
    trials: int,
    *,
    ablate: bool,
) -> None:
    for warning in thin_history(len(study.targets) - 1) if learners else ():
        study.messages.warn(warning)
    light = feature_names(LIGHT)
    for learner in learners:
        method_table.add(method_table.learnt(learner, learner, table, names, trials))
        if ablate and set(light) <= set(table.values):
            method_table.add(
                method_table.learnt(f"{learner}, light", learner, table, light, trials)
            )


def _representations(
    study: Study,
    method_table: MethodTable,
    table: FeatureTable,
    scorer: RankingScorer,
    learners: Sequence[str],
    names: list[str],
) -> list[RepresentationQuality]:
    """Each representation alone, through a learner, since the sign of its effect is not known."""
    learner, rows = learners[-1] if learners else "linear", []
    for representation in dict.fromkeys(map(representation_of, names)):
        members = [name for name in names if representation_of(name) == representation]
        alone = method_table.learnt(representation, learner, table, members, trials=0)
        (quality,) = scorer.compare([alone], study.targets, alone.name)
        cost = None
        if alone.costs:
            mean = total(alone.costs.values()) * (1 / len(alone.costs))
            cost = Footprint.of(mean, study.scheduler.hardware.region)
        ndcgs = (quality.ndcg, quality.ndcg_at_1, quality.ndcg_at_3, quality.ndcg_at_5)
        rows.append(RepresentationQuality(representation, learner, *ndcgs, cost))
    return rows
