"""Making candidates of the best-ranked datasets, as many as the time allows."""

from collections.abc import Sequence
from dataclasses import replace

from headstart.base.errors import counted
from headstart.data.sampling import stratified_sample
from headstart.display.costs import duration
from headstart.models.training.trained import TrainingFailed
from headstart.profiles.profile import Profile
from headstart.profiles.tuned import ModelProfiler
from headstart.ranking.selectors.default import Default, WithAdapters
from headstart.ranking.selectors.predictors import adapter_predictors
from headstart.runtime.jobs import Trainable, TrainJob
from headstart.runtime.pace import Work, work_of
from headstart.searching.candidates import Candidate
from headstart.searching.fitting.fitter import Fitter
from headstart.searching.ranked_pool import RankedPool

#: With fewer rows than this a source teaches too little to be worth its time.
_FEWEST_SOURCE_ROWS = 200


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
