"""From a problem to a winner: rank, shortlist, and cross-validate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from headstart.data.kinds import Classification
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.presets import with_own_pooling, with_pooling
from headstart.models.training.merging import merged
from headstart.pools.shared_start import SharedStart
from headstart.pools.sources import RawSource, Source
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.gain_model import GainPrior, Normal, SettingModels
from headstart.runtime.scheduler import Scheduler
from headstart.searching.budget import Clock, Step, reserve, winner_in_time
from headstart.searching.candidates import (
    Candidate,
    Ensemble,
    closed_form_candidate,
    merged_candidate,
    no_transfer_candidates,
    on_another_encoder,
)
from headstart.searching.folds import Folds, LeaveOneOut
from headstart.searching.posterior import MOST_MODELS, Posterior
from headstart.searching.problem import Problem
from headstart.searching.ranked_pool import RankedPool, rank_pool
from headstart.searching.settings import LOW, SearchSettings
from headstart.searching.shortlist import Shortlist
from headstart.searching.state import SearchState, failed
from headstart.searching.trials import TrialLog, run_trials

#: What a target without labels would be left with.
TRIVIAL = "one answer for everything"
#: Of raw data, only this many of the best-ranked sources are learnt together.
_MOST_SHARED = 10
#: On development targets that it had not learnt from, a start of this many sources gained this
#: much, and one of half as many nothing.
_FULL_START_SOURCES, _FULL_START_GAIN = 64, Normal(0.012, 0.02)


@dataclass(frozen=True)
class Decision:
    """`failures` holds the sources that could not be trained."""

    pool: RankedPool
    failures: dict[str, str]
    log: TrialLog
    winner: Ensemble


def decide(
    problem: Problem,
    settings: SearchSettings,
    scheduler: Scheduler,
    clock: Clock,
    messages: Messages,
) -> Decision:
    rows, folds = len(problem.train), _folds(problem, settings)
    ranker = settings.selector if isinstance(settings.selector, Default) else Default()
    gains, raw = ranker.models(problem.profile), problem.source_jobs()
    encoders = [encoder.spec for encoder in problem.encoders]
    plain, *others = (_no_transfer(problem, settings, encoder, gains) for encoder in encoders)
    fresh = plain[-1]
    if problem.closed_form and not scheduler.untrained(raw):
        scheduler.stay_in_this_process()
    if rows or raw:
        clock.calibrate(scheduler, folds.training(fresh) if rows else raw[0])
    pool = RankedPool([], {}, problem.profile, {}, {})
    if problem.sources:
        pool = rank_pool(problem, settings, scheduler, clock, messages)

    def later(count: int) -> list[Step]:
        return reserve(folds, plain, min(count, settings.most_models))

    ranked = [pool.sources[entry.source] for entry in pool.ranking]
    shortlist = Shortlist(
        scheduler,
        messages,
        clock,
        later,
        gains,
        problem.recipe,
        pool.target,
        pool.profiles,
        pool.features,
    )
    if trainable := [source for source in ranked if source.has_model]:
        shortlist.fill(trainable, fresh, settings.top or (1 if settings.effort == LOW else None))
    starts = list(problem.starts)
    if problem.closed_form and settings.effort != LOW and not settings.top:
        shared = _shared_start(ranked, fresh.encoder)
        if shared and clock.left.fits(scheduler.untrained([shared.model]), *later(1)):
            starts.append(shared)
    # Of equals the earlier wins, so the cheaper come first.
    candidates = [
        *(plain if rows or problem.closed_form else ()),
        *(on_another_encoder(more[-1], encoders) for more in others if rows),
        *(
            fresh.starting_from(s.name, s.model, s.sources, _start_gain(s).prior(rows))
            for s in starts
        ),
        *shortlist.candidates.values(),
    ]
    if rows and settings.merges and not problem.closed_form and len(shortlist.candidates) > 1:
        best = sorted(shortlist.candidates.values(), key=lambda c: -c.prior.mean)[:MOST_MODELS]
        start = merged([scheduler.train(c.start) for c in best if c.start], problem.kind)
        candidates.append(merged_candidate(best, start, gains.bonus.prior(rows)))
    if not candidates:
        raise failed(next(iter(shortlist.failures.values())))
    priors = {candidate.name: candidate.prior for candidate in candidates}
    prior = Posterior.prior(priors | {TRIVIAL: GainPrior()}, gains.bonus.prior(rows))
    state = SearchState(folds, {c.name: c for c in candidates}, prior, settings.most_models)
    with scheduler.ledger.stage("waiting for workers"):
        log = run_trials(state, scheduler, clock, messages)
    log.state, winner = winner_in_time(clock.left, log.state, plain)
    return Decision(pool, shortlist.failures, log, winner)


def _folds(problem: Problem, settings: SearchSettings) -> Folds:
    rows = (problem.train, problem.test, problem.kind, settings.folds, settings.sampling.seed)
    if problem.closed_form:
        texts = problem.profile.examples
        unlabelled = texts.where(label is None for label in texts.labels)
        return LeaveOneOut(*rows, problem.descriptions, unlabelled)
    return Folds(*rows)


def _no_transfer(
    problem: Problem, settings: SearchSettings, encoder: EncoderSpec, gains: SettingModels
) -> list[Candidate]:
    """The last is the one that a source gives a start."""
    if not problem.closed_form:
        recipe = problem.recipe
        if encoder != problem.encoders[0].spec:
            own = with_own_pooling(settings.recipe, encoder.checkpoint)
            recipe = with_pooling(recipe, own.architecture.pooling)
        return no_transfer_candidates(encoder, recipe, gains.frozen.prior(len(problem.train)))
    candidate = closed_form_candidate(encoder, paired=problem.task.rows.pairs is not None)
    return [candidate if problem.train and settings.effort != LOW else candidate.untuned()]


def _shared_start(ranked: Sequence[Source], encoder: EncoderSpec) -> SharedStart | None:
    raw = [s for s in ranked if isinstance(s, RawSource) and isinstance(s.kind, Classification)]
    tasks = {s.name: (s.to_train.rows, s.trained_kind()) for s in raw[:_MOST_SHARED]}
    return SharedStart.of(tasks, encoder)


def _start_gain(start: SharedStart) -> Normal:
    share = min(max(2 * len(start.sources) / _FULL_START_SOURCES - 1, 0), 1)
    return replace(_FULL_START_GAIN, mean=share * _FULL_START_GAIN.mean)
