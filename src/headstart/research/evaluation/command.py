"""`evaluate`: score selection methods against measured transfer."""

import math
import runpy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.base.cost import total
from headstart.base.energy import WORLD, carbon_intensity
from headstart.base.errors import HeadstartError, require_at_least, require_extra, require_one_of
from headstart.display.costs import power_source
from headstart.pools.source_samples import Sampling
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.metrics import RELEVANCE
from headstart.ranking.selectors.feature_sets import FULL, LIGHT, feature_names, parse_features
from headstart.ranking.selectors.learners import LEARNERS, LINEAR, check_learner
from headstart.ranking.selectors.learnt import TIE_BREAKER, thin_history
from headstart.ranking.selectors.selector import Selector
from headstart.ranking.selectors.validation import DEFAULT_TRIALS
from headstart.research.built_in.benchmark import BUILT_IN, Benchmark
from headstart.research.built_in.descriptions import HOW_TO_FETCH
from headstart.research.evaluation.classes import class_gains, class_quality
from headstart.research.evaluation.methods import MethodTable
from headstart.research.evaluation.quality import RankingScorer
from headstart.research.evaluation.result import Evaluation, RankedPair
from headstart.research.evaluation.significance import correlations
from headstart.research.features.command import describe, needs_of
from headstart.research.features.table import FeatureTable, read_features
from headstart.research.grids.matrices import TableLayout
from headstart.research.grids.rankings import BASELINES, RANDOM, STATIC_PRIOR, MethodRanking
from headstart.research.grids.result import gain_of
from headstart.research.grids.savings import pair_costs, savings
from headstart.research.grids.scores import BASELINE, TargetScores
from headstart.research.study import StudySettings, open_study
from headstart.runtime.hardware import Hardware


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
    sampling, hardware = Sampling(rank_rows=sample, seed=seed), Hardware(device, workers, region)
    settings = StudySettings(setting, sampling, hardware, model, pipeline, quiet)
    layout = TableLayout(baseline, _as_list(ignore), sources_in)
    scorer = RankingScorer(relevance, k)
    methods = [selector for given in _as_list(method) for selector in _defined_by(given)]
    if isinstance(scores, str) and scores == BUILT_IN:
        layout.refuse_for_grid()
        if sets or feature_table is not None or tune_sizes or (model and rows is None):
            raise HeadstartError(
                "The built-in grids hold their learners' rankings, and no text for --features, "
                "--learner, --tune-sizes or --model. Evaluate one grid's own folder for those. "
                + HOW_TO_FETCH
            )
        benchmark = Benchmark(_as_list(grid), rows, settings)
        benchmark.add_methods(methods)
        for ranked in _as_list(rankings):
            benchmark.add_rankings(ranked)
        # The user's first method is the reference, so that every other is paired with it.
        reference, targets = against or next(iter(benchmark.own), None), benchmark.targets
        found = _judged(scorer, benchmark.rankings, targets, targets, reference)
        return replace(found, setting=benchmark.setting, warnings=benchmark.messages.warnings)
    if grid or rows is not None:
        raise HeadstartError(f"--grid and --rows are for `evaluate {BUILT_IN}`. Leave them out.")
    with open_study(scores, settings, layout) as study:
        compared, messages = MethodTable(study), study.messages
        for ranked in _as_list(rankings):
            compared.add_rankings(ranked)
        # The full set is always shown beside the light one, as the thesis's ablation.
        computed = [*sets, *[LIGHT] * (FULL in sets), TIE_BREAKER] if sets else []
        requested = parse_features(computed if feature_table is None else [], study.kernel_width)
        reads_texts = study.folder or methods or requested
        profiled = compared.add_methods(methods, needs_of(requested)) if reads_texts else []
        if tune_sizes:
            compared.add_tuned_sizes(trials)
        table = describe(study, requested, profiled) if requested else FeatureTable()
        if feature_table is not None:
            table = read_features(feature_table, study.setting, study.targets)
        names = feature_names(sets) or list(table.values)
        for name in names:
            require_one_of("feature", name, table.values)
        for warning in thin_history(len(study.targets) - 1) if learners else ():
            messages.warn(warning)
        light = feature_names(LIGHT)
        for name in learners:
            compared.add(compared.learnt(name, name, table, names, trials))
            if FULL in sets and set(light) <= set(table.values):
                compared.add(compared.learnt(f"{name}, light", name, table, light, trials))
        alone = compared.representations(scorer, learners[-1] if learners else LINEAR, table, names)
        mapped = compared.task_map()

    found = _judged(scorer, compared.rankings, study.every, study.targets, against)
    if found.pairs_helped is None:
        messages.warn(
            f"No source is called '{baseline}'. Name the no-transfer rows with --baseline."
        )
    costs, prepaid = pair_costs(study.cells), pair_costs(study.cells, with_sources=False)
    spent = total(cost for by_source in costs.values() for cost in by_source.values())
    saved = []
    for ranking in (compared.rankings[quality.name] for quality in found.methods):
        if spent.seconds and ranking.costs:
            trial = prepaid if ranking.name in compared.with_source_models else None
            saved.append(savings(ranking, study.targets, costs, carbon_intensity(region), trial))
    correlated = {name: table.values[name] for name in names} or compared.scores
    return replace(
        found,
        setting=study.setting,
        task_map=mapped,
        correlations=correlations(correlated, study.targets),
        representations=alone,
        tuned_sizes=compared.tuned_sizes,
        savings=saved,
        power=power_source(spent),
        region=region,
        warnings=messages.warnings,
    )


def _judged(
    scorer: RankingScorer,
    by_name: Mapping[str, MethodRanking],
    every: Sequence[TargetScores],
    targets: Sequence[TargetScores],
    against: str | None,
) -> Evaluation:
    """All that follows from the scores and the rankings alone."""
    rankings = list(by_name.values())
    reference = against or (STATIC_PRIOR if STATIC_PRIOR in by_name else RANDOM)
    require_one_of("method", reference, by_name)
    gains = list(map(gain_of, every))
    helped = [gain.sources_helping for gain in gains if gain.sources_helping is not None]
    return Evaluation(
        methods=scorer.compare(rankings, targets, reference),
        noise_ceiling=scorer.noise_ceiling(targets),
        pairs=sum(gain.sources for gain in gains),
        pairs_helped=sum(helped) if helped else None,
        relevance=scorer.relevance,
        k=scorer.k,
        reference=reference,
        gains=gains,
        class_gains=class_gains(every),
        classes=class_quality(scorer, rankings, targets),
        rankings=[
            RankedPair(ranking.name, target.name, source, score)
            for ranking in rankings
            if ranking.name not in BASELINES
            for target in targets
            if target.name in ranking.predicted
            for source, score in target.by_source(ranking.predicted[target.name][0]).items()
            if math.isfinite(score)
        ],
    )


def _as_list(given: Any) -> list[Any]:
    """A list of dicts is one table; any other list is several things."""
    if given is None:
        return []
    several = isinstance(given, list | tuple) and not (given and isinstance(given[0], dict))
    return list(given) if several else [given]


def _defined_by(method: str | Selector) -> list[str | Selector]:
    """The method, or the selectors of a Python file. An error there keeps its traceback."""
    if not (isinstance(method, str) and method.endswith(".py")):
        return [method]
    if not (path := Path(method).expanduser()).is_file():
        raise HeadstartError(f"There is no file {path}.")
    module = f"<{path.stem}>"
    found: list[str | Selector] = [
        value()
        for value in runpy.run_path(str(path), run_name=module).values()
        if isinstance(value, type) and issubclass(value, Selector)
        if value.__module__ == module and hasattr(value, "name")
    ]
    if not found:
        raise HeadstartError(f"{path} defines no subclass of headstart.Selector with a `name`.")
    return found
