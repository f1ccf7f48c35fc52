"""Ranking a search's datasets, as well as its time allows."""

from dataclasses import dataclass

from headstart.pools.pool import profiles_of
from headstart.pools.sources import RawSource, Source
from headstart.profiles.profile import Need, Profile
from headstart.profiles.profiler import Profiler
from headstart.ranking.ordering import ordered, rank_sources
from headstart.ranking.result import RankedSource
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.predictors import Predictors, cheap_predictors
from headstart.runtime.pace import Work, token_estimates, work_of
from headstart.searching.fitting.fitter import Fitter

_RANKING_SHARE, _FEWEST_RANKED_ROWS = 0.3, 16
#: Labelled words take a pass of their own, over about two windows a row.
_PASSES_FOR_WORDS = 3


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
