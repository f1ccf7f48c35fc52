"""Ranking a search's sources, as well as its time allows."""

from dataclasses import dataclass, field, replace

from headstart.display.progress import Messages
from headstart.pools.library_sources import IndexedSource
from headstart.pools.pool import profiles_of
from headstart.pools.sources import Source
from headstart.profiles.profile import Need, Profile
from headstart.profiles.profiler import Profiler
from headstart.profiles.tuned import with_models
from headstart.ranking.ordering import ordered, rank_sources, recipe_for
from headstart.ranking.result import RankedSource
from headstart.ranking.selectors.default import Default, WithAdapters
from headstart.ranking.selectors.predictors import Predictors, adapter_predictors, cheap_predictors
from headstart.runtime.scheduler import Scheduler
from headstart.searching.budget import Clock, rankable
from headstart.searching.problem import Problem
from headstart.searching.settings import LOW, SearchSettings

#: How many of the best-ranked sources are ranked again; see benchmarks/shortlist_size.py.
_RERANKED = 12


@dataclass(frozen=True)
class RankedPool:
    """`features` are what the default ranker knows of each source before it is trained.

    The places of the `reranked` also rest on what their adapters make of the target.
    """

    ranking: list[RankedSource]
    sources: dict[str, Source]
    target: Profile
    profiles: dict[str, Profile]
    features: dict[str, Predictors]
    reranked: list[str] = field(default_factory=list)


def rank_pool(
    problem: Problem,
    settings: SearchSettings,
    scheduler: Scheduler,
    clock: Clock,
    messages: Messages,
) -> RankedPool:
    profiler = Profiler(scheduler, messages, problem.encoders[0], settings.pipeline)
    selector, seed, raw = settings.selector, settings.sampling.seed, problem.source_jobs()
    encoder, untrained = profiler.encoder.spec, scheduler.untrained(raw)
    if Need.SOURCE_MODELS in selector.needs and not clock.left.can_rank_with(untrained):
        messages.warn(
            f"The method '{selector.name}' trains every source, for which the budget is too "
            "short. Ranking by the default method instead."
        )
        selector = Default()
    sources = rankable(clock.left, problem, profiler)
    target, profiles = profiles_of(
        profiler, selector.needs | Default.needs, problem.profile, sources
    )
    names = [source.name for source in sources]
    with scheduler.ledger.stage("ranking"):
        features = cheap_predictors(target, profiles, seed)
        if type(selector) is Default:
            ranking = ordered(sources, profiles, selector.forecasts(target, features))
        else:
            described = target, profiles
            if Need.SOURCE_MODELS in selector.needs:
                recipe = recipe_for(selector, problem.recipe)
                models = [source.model(encoder, recipe) for source in sources]
                described = with_models(scheduler, selector.needs, *described, models, recipe)
            ranking = rank_sources(selector, *described, sources, seed)
        pool = RankedPool(
            ranking,
            dict(zip(names, sources, strict=True)),
            target,
            dict(zip(names, profiles, strict=True)),
            dict(zip(names, features, strict=True)),
        )
        # A library's adapters cost a pass over the target each, and rank better. That is far less
        # than a fold, but as much as a closed-form trial.
        if type(selector) is Default and settings.effort != LOW and not problem.closed_form:
            return _reranked(pool, selector, problem, scheduler, clock)
    return pool


def _reranked(
    pool: RankedPool, ranker: Default, problem: Problem, scheduler: Scheduler, clock: Clock
) -> RankedPool:
    """The predictors stay those of the whole pool, so that all its forecasts can be compared."""
    encoder, target = problem.encoders[0].spec, pool.target
    ranked = (pool.sources[entry.source] for entry in pool.ranking)
    best = [s for s in ranked if isinstance(s, IndexedSource) and s.has_model][:_RERANKED]
    while best and not clock.left.can_read([target] * len(best), encoder.max_length):
        best.pop()
    if not best:
        return pool
    profiles, models = [s.profile for s in best], [s.model(encoder, problem.recipe) for s in best]
    _, applied = with_models(
        scheduler, WithAdapters.needs, target, profiles, models, problem.recipe
    )
    more = {s.name: adapter_predictors(target, p) for s, p in zip(best, applied, strict=True)}
    found = ranker.forecasts(target, [f | more.get(name, {}) for name, f in pool.features.items()])
    ranking = ordered([*pool.sources.values()], [*pool.profiles.values()], found)
    return replace(pool, ranking=ranking, reranked=list(more))
