"""From a problem to a model: rank, shortlist, score, choose and fit."""

from dataclasses import dataclass

from headstart.models.training.trained import TrainingFailed
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.gain_model import Normal
from headstart.runtime.jobs import target_job
from headstart.runtime.scheduler import Scheduler
from headstart.searching.budget import Clock
from headstart.searching.candidates import Candidate, ensemble_of, on_another_encoder
from headstart.searching.fitting.fitter import Fitted, Fitter
from headstart.searching.fitting.linear import LinearHeads
from headstart.searching.fitting.trained import TrainedFolds
from headstart.searching.problem import Problem
from headstart.searching.published import published_candidates
from headstart.searching.ranked_pool import RankedPool, rank_pool
from headstart.searching.settings import SearchSettings
from headstart.searching.shortlist import shortlist
from headstart.searching.trials import Trials, failed

_MOST_IN_AN_ENSEMBLE = 3
#: On development targets that it had not learnt from, a shared start gained nothing on average.
_SHARED_START_GAIN = Normal(0.0, 0.02)


@dataclass(frozen=True)
class Decision:
    """`failures` holds the sources that could not be trained or had.

    `baseline_model` is fitted only where there are test rows to score it on.
    """

    pool: RankedPool
    failures: dict[str, str]
    trials: Trials
    winner: Candidate
    model: Fitted
    baseline: str | None
    baseline_model: Fitted | None


def decide(
    problem: Problem, settings: SearchSettings, scheduler: Scheduler, clock: Clock
) -> Decision:
    rows, raw = problem.train, problem.source_jobs()
    if problem.linear and not scheduler.untrained(raw):
        scheduler.stay_in_this_process()
    if clock.budget is not None and (rows or raw):
        like = target_job(problem.encoders[0].spec, problem.recipe, rows, problem.kind, 0)
        clock.calibrate(scheduler, like if rows else raw[0])
    way = LinearHeads if problem.linear else TrainedFolds
    fitter = way(problem, settings, scheduler, clock)
    ranker = settings.selector if isinstance(settings.selector, Default) else Default()
    ranker, trials = ranker.for_head(linear=problem.linear), Trials(fitter)
    pool = rank_pool(fitter)
    candidates, failures = _candidates(fitter, pool, ranker)
    trials.run(candidates, every_round=settings.ensemble)
    small = [name for name in trials.ranked() if not trials.candidates[name].is_published]
    if settings.ensemble and rows and len(best := small[:_MOST_IN_AN_ENSEMBLE]) > 1:
        members = [candidate for candidate in candidates if candidate.name in best]
        bonus = ranker.models(problem.profile).bonus.prior(len(rows))
        trials.run([ensemble_of(members, bonus)], every_round=True)
    winner, baseline = trials.ranked()[0], trials.baseline() if rows else None
    finalists = dict.fromkeys([winner, baseline] if baseline and problem.test else [winner])
    try:
        finals = fitter.finish([trials.candidates[name] for name in finalists])
    except TrainingFailed as failure:
        raise failed(failure) from failure
    plain = finals[-1] if baseline in finalists else None
    return Decision(pool, failures, trials, trials.candidates[winner], finals[0], baseline, plain)


def _candidates(
    fitter: Fitter, pool: RankedPool, ranker: Default
) -> tuple[list[Candidate], dict[str, str]]:
    """List the candidates, and the sources that failed. Of equals the earlier and cheaper wins."""
    problem, encoders = fitter.problem, [encoder.spec for encoder in fitter.problem.encoders]
    gains = ranker.models(problem.profile)
    plain, *others = (fitter.plain(encoder, gains) for encoder in encoders)
    single, failures = shortlist(fitter, pool, plain[0], ranker) if pool.ranking else ([], {})
    published, unusable = published_candidates(fitter, plain[0])
    failures |= unusable
    gain = _SHARED_START_GAIN.prior(len(problem.train))
    candidates = [
        *(plain if problem.train or problem.linear else ()),
        *(on_another_encoder(more[0], encoders) for more in others),
        *(plain[0].starting_from(s.name, s.model, s.sources, gain) for s in problem.starts),
        *single,
        *published,
    ]
    if not candidates:
        raise failed(next(iter(failures.values())))
    return candidates, failures
