"""Ranking a search's datasets, and making candidates of the best, as well as its time allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from headstart.base.errors import counted
from headstart.data.sampling import stratified_sample
from headstart.display.costs import duration
from headstart.models.training.trained import TrainingFailed
from headstart.pools.pool import profiles_of
from headstart.pools.sources import RawSource, Source
from headstart.profiles.profile import Need, Profile
from headstart.profiles.profiler import Profiler
from headstart.profiles.tuned import ModelProfiler
from headstart.ranking.ordering import ordered, rank_sources
from headstart.ranking.result import RankedSource
from headstart.ranking.selectors.default import Default, WithAdapters
from headstart.ranking.selectors.predictors import Predictors, adapter_predictors, cheap_predictors
from headstart.runtime.jobs import Trainable, TrainJob
from headstart.runtime.pace import Work, token_estimates, work_of
from headstart.searching.candidates import Candidate
from headstart.searching.fitting.fitter import Fitter

_RANKING_SHARE, _FEWEST_RANKED_ROWS = 0.3, 16
#: Labelled words take a pass of their own, over about two windows a row.
_PASSES_FOR_WORDS = 3
#: With fewer rows than this a source teaches too little to be worth its time.
_FEWEST_SOURCE_ROWS = 200


@dataclass(frozen=True)
class RankedPool:
    """`features` are what the default ranker knows of each source before it is trained."""

    ranking: list[RankedSource]
    target: Profile
    profiles: dict[str, Profile]
    features: dict[str, Predictors]


def rank_pool(fitter: Fitter) -> RankedPool:
    problem, settings, scheduler = fitter.problem, fitter.settings, fitter.scheduler
    if not problem.sources:
        return RankedPool([], problem.profile, {}, {})
    profiler = Profiler(scheduler, problem.pool_encoder, settings.pipeline)
    selector, seed, raw = settings.selector, settings.sampling.seed, problem.source_jobs()
    untrained = list(map(work_of, scheduler.untrained(raw)))
    if Need.SOURCE_MODELS in selector.needs and not fitter.clock.fits(untrained, share=0.5):
        fitter.messages.warn(
            f"The method '{selector.name}' trains every source, for which the budget is too "
            "short. Ranking by the default method instead."
        )
        selector = Default()
    if isinstance(selector, Default):
        selector = selector.for_head(linear=problem.linear)
    sources = _rankable(fitter, profiler)
    target, profiles = profiles_of(
        profiler, selector.needs | Default.needs, problem.profile, sources
    )
    with scheduler.ledger.stage("ranking"):
        features = cheap_predictors(target, profiles, seed)
        if type(selector) is Default:
            ranking = ordered(sources, profiles, selector.forecasts(target, features))
        else:
            ranking = rank_sources(
                selector, profiler, problem.recipe, target, profiles, sources, seed
            )
    clues = {source.name: own for source, own in zip(sources, features, strict=True)}
    return RankedPool(ranking, target, {profile.name: profile for profile in profiles}, clues)


def _rankable(fitter: Fitter, profiler: Profiler) -> list[Source]:
    """Halve the sources' samples until encoding them leaves most of the budget for the rest."""

    def samples(sources: list[Source]) -> list[Profile]:
        return [source.drawn_profile() for source in sources if isinstance(source, RawSource)]

    def reading(task: Profile) -> Work:
        tokens = token_estimates(task.examples, profiler.encoder.spec.max_length).sum()
        return Work(
            read=float(tokens) * (_PASSES_FOR_WORDS if task.kind and task.kind.by_word else 1)
        )

    problem, clock, sources = fitter.problem, fitter.clock, fitter.problem.sources
    rows = max((len(task.examples) for task in samples(sources)), default=0)
    while clock.budget and (rows := rows // 2) >= _FEWEST_RANKED_ROWS:
        new = [
            t for t in (problem.profile, *samples(sources)) if not profiler.is_encoded(t.examples)
        ]
        if clock.fits([sum(map(reading, new), Work())], share=_RANKING_SHARE):
            break
        sources = [source.ranked_on(rows) for source in problem.sources]
    return sources


def shortlist(
    fitter: Fitter, pool: RankedPool, plain: Candidate, ranker: Default
) -> tuple[list[Candidate], dict[str, str]]:
    """Give the sources that improve on `plain`, and why any other could not be trained."""
    problem, scheduler = fitter.problem, fitter.scheduler
    by_name = {source.name: source for source in problem.sources}
    ranked = [by_name[entry.source] for entry in pool.ranking]
    best = [source for source in ranked if source.has_model][: fitter.settings.shortlisted]
    wanted = [source.model(problem.pool_encoder.spec, problem.recipe) for source in best]
    models = dict(zip((s.name for s in best), _trim_to_budget(fitter, wanted, plain), strict=False))
    # A search without labels cannot do without a source, whatever the time.
    deadline = fitter.clock.deadline(*_later(fitter, plain, 1)) if problem.train else None

    def prepare(name: str) -> Profile | TrainingFailed:
        model = models[name]
        model = replace(model, deadline=deadline) if isinstance(model, TrainJob) else model
        try:
            profiler = ModelProfiler(scheduler, pool.profiles[name], model)
            return profiler.complete(WithAdapters.needs, pool.target)
        except TrainingFailed as failure:
            return failure

    what = "Training sources" if scheduler.untrained([*models.values()]) else "Loading sources"
    candidates, failures = [], {}
    for name, found in zip(models, scheduler.map(what, prepare, models), strict=True):
        if isinstance(found, TrainingFailed):
            fitter.messages.warn(f"Training failed for {name}: {found}.")
            failures[name] = str(found)
        else:
            clues = pool.features[name] | adapter_predictors(pool.target, found)
            prior = ranker.models(pool.target, clues).with_adapters.prior(clues, pool.target.size)
            candidate = plain.starting_from(name, models[name], [name], prior)
            candidates.append(replace(candidate, clues=clues))
    return candidates, failures


def _later(fitter: Fitter, plain: Candidate, sources: int) -> list[list[Work]]:
    """List the first round and the final models, which must still fit after so many sources."""
    trial, final = fitter.work(plain)
    return [[trial] * (sources + 1), [final] * 2]


def _trim_to_budget(
    fitter: Fitter, models: list[Trainable], plain: Candidate
) -> Sequence[Trainable]:
    """Halve the rows, then drop sources, until training fits."""
    clock, untrained = fitter.clock, fitter.scheduler.untrained
    if clock.budget is None or not models:
        return models

    def shortened(model: Trainable, rows: int) -> Trainable:
        for job in untrained([model]):
            kept = stratified_sample(job.kind.strata(job.rows.labels), rows, job.seed)
            return replace(job, rows=job.rows.take(kept))
        return model

    def cost(kept: Sequence[Trainable]) -> float:
        return clock.cost(list(map(work_of, untrained(kept))), *_later(fitter, plain, len(kept)))

    for count in range(len(models), 0, -1):
        kept = models[:count]
        rows = max((len(job.rows) for job in untrained(kept)), default=0)
        while cost(kept) > clock.left and (rows := rows // 2) >= _FEWEST_SOURCE_ROWS:
            kept = [shortened(model, rows) for model in models[:count]]
        if cost(kept) <= clock.left:
            if kept != models:
                on_rows = f" on up to {rows:,} rows" if rows else ""
                fitter.messages.warn(f"The budget allows {counted(count, 'source')}{on_rows}.")
            return kept
    needed = duration(clock.elapsed + cost(models[:1]))
    fitter.messages.warn(
        f"The budget leaves no time for a source; the top one takes about {needed}."
    )
    return [] if fitter.problem.train else [shortened(models[0], _FEWEST_SOURCE_ROWS)]
