"""Gathering what explains a search's choice, with no further training or encoding."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from headstart.base.cost import Cost, Ledger, total
from headstart.display.costs import Footprint
from headstart.profiles.profile import Need
from headstart.profiles.tuned import ModelProfiler
from headstart.runtime.jobs import SOURCE_TRAINING, Trainable, TrainJob
from headstart.runtime.pace import work_of
from headstart.searching.decision import Decision
from headstart.searching.evidence.fits import source_fits
from headstart.searching.evidence.neighbourhood import map_around
from headstart.searching.explanation import Evidence
from headstart.searching.trials import Trials

_EXPLAINED = 3
#: The stages that only serve to choose among sources without trying them.
_SELECTING = ("encoding", "encoding words", "tagging", "ranking", "describing tasks", "estimating")


def evidence_for(decision: Decision) -> Evidence:
    """The model is trained by now, so a fault here costs only a part of the report."""
    fitter, evidence = decision.trials.fitter, Evidence()
    try:
        with fitter.scheduler.ledger.stage("explaining"):
            evidence = _explained(decision) if fitter.problem.sources else evidence
    except Exception as error:
        fitter.messages.warn(f"The report cannot say why the sources fit ({error!r}).")
    return replace(evidence, standings=decision.trials.standings, seconds=fitter.clock.elapsed)


def _explained(decision: Decision) -> Evidence:
    trials, target, needs = decision.trials, decision.pool.target, frozenset({Need.APPLIED})
    profiles = decision.pool.profiles
    problem, scheduler = trials.fitter.problem, trials.fitter.scheduler
    # The shortlist has applied these models to the target, so this only reads the cache.
    tried = {
        name: ModelProfiler(scheduler, profiles[name], start).complete(needs, target)
        for name, candidate in trials.candidates.items()
        if candidate.sources == (name,) and (start := candidate.backbones[-1].start)
    }
    chosen = [name for name in decision.winner.sources if name in tried]
    order = dict.fromkeys(chosen + [entry.source for entry in decision.pool.ranking])
    ranked = [tried.get(name, profiles[name]) for name in order]
    trained = {name: source.costs.get(SOURCE_TRAINING, Cost()) for name, source in tried.items()}
    raw = problem.source_jobs()
    cost = full_grid_cost(scheduler.ledger, trials, len(problem.sources), raw, trained)
    return Evidence(
        fits=source_fits(target, ranked[:_EXPLAINED], list(profiles.values())),
        task_map=map_around(target, ranked),
        full_grid=Footprint.of(cost, scheduler.hardware.region) if cost else None,
    )


def full_grid_cost(
    ledger: Ledger,
    trials: Trials,
    pool_size: int,
    raw: Sequence[TrainJob],
    trained: Mapping[str, Cost],
) -> Cost | None:
    """Estimate the search's cost had every source, and the baseline, run every fold.

    That is from a cold cache, at its own pace, and None where it trained nothing to go by.
    `raw` holds the jobs of the sources that no library has trained, and `trained` what the
    models of the tried sources first cost.
    """

    def tokens(models: Sequence[Trainable | None]) -> float:
        return sum(work_of(model).trained for model in models if model)

    folds, runs = len(trials.fitter.rounds), [run.cost for n in trained for run in trials.scored[n]]
    done, needed = tokens([trials.candidates[n].backbones[-1].start for n in trained]), tokens(raw)
    if not trained or (needed and not done) or (folds and not runs):
        return None
    sources = total(trained.values()) * (needed / done) if done else Cost()
    # The median, since a worker's first job also pays for warming up.
    typical = sorted(runs, key=lambda cost: cost.seconds)[(len(runs) - 1) // 2] if runs else Cost()
    others = total(
        cost
        for costs in (ledger.spent, ledger.reused)
        for stage, cost in costs.items()
        if stage not in (*_SELECTING, SOURCE_TRAINING)
    )
    unrun = (
        folds * (pool_size + 1) - len(runs) - len(trials.scored.get(trials.baseline() or "", ()))
    )
    return others + sources + typical * unrun
