"""Gathering what explains a search's choice, with no further training or encoding."""

from dataclasses import replace

from headstart.base.cost import Cost
from headstart.display.costs import Footprint
from headstart.profiles.profile import Need
from headstart.profiles.tuned import ModelProfiler
from headstart.runtime.jobs import SOURCE_TRAINING
from headstart.searching.decision import Decision
from headstart.searching.evidence.fits import source_fits
from headstart.searching.evidence.full_grid import full_grid_cost
from headstart.searching.evidence.neighbourhood import map_around
from headstart.searching.explanation import Evidence

_EXPLAINED = 3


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
