"""Estimating how long jobs will take, from one small trial on a real worker."""

from dataclasses import dataclass, replace

import numpy as np

from headstart.data.examples import Examples
from headstart.models.recipe import FROZEN
from headstart.models.training.trained import TrainedModel
from headstart.runtime.jobs import INFERENCE, AnyJob, ApplyJob, TrainJob
from headstart.runtime.scheduler import Scheduler

_TRIAL_TOKENS = 2000


@dataclass(frozen=True)
class Work:
    """Tokens trained on and tokens only read."""

    trained: float = 0.0
    read: float = 0.0

    def __add__(self, other: "Work") -> "Work":
        return Work(self.trained + other.trained, self.read + other.read)


def token_estimates(rows: Examples, max_length: float) -> np.ndarray:
    """Without a tokenizer. The trial is counted the same way, so a steady bias cancels."""
    return np.minimum([2 + len(text) / 4.2 for text in rows.documents()], max_length)


def total_tokens(rows: Examples) -> float:
    """Estimate those of the whole texts."""
    return float(token_estimates(rows, np.inf).sum())


def work_of(job: AnyJob | TrainedModel) -> Work:
    """A kind that reads words cuts nothing, but trains on about two windows of a row at most."""
    if isinstance(job, TrainedModel):
        return Work()
    max_length = job.encoder.max_length
    if isinstance(job, ApplyJob):
        limit = np.inf if job.model.kind.by_word else max_length
        return work_of(job.model) + Work(read=float(token_estimates(job.rows, limit).sum()))
    windows = 1 + job.kind.by_word
    limit = min(job.schedule.max_length or max_length, max_length) * windows
    once = float(sum(token_estimates(rows, limit).sum() for rows, _ in job.tasks))
    if job.architecture.tuning == FROZEN or not job.schedule.epochs:
        return Work(read=once)
    return Work(once * job.schedule.epochs_for(len(job.rows)))


@dataclass(frozen=True)
class Pace:
    """Seconds a token, with every worker busy."""

    training: float
    reading: float

    def seconds(self, work: Work) -> float:
        return work.trained * self.training + work.read * self.reading


def measure_pace(scheduler: Scheduler, like: TrainJob) -> Pace:
    """Time a short run on the first rows of a job."""
    tokens = np.cumsum(token_estimates(like.rows, like.encoder.max_length))
    enough = max(int(np.searchsorted(tokens, _TRIAL_TOKENS / 2)), 2)
    rows = like.rows.take(range(min(len(like.rows), enough)))
    short = replace(like, schedule=replace(like.schedule, epochs=2), rows=rows)
    short = replace(short, start=None, other_tasks=())
    trial, executor = ApplyJob(short, rows), scheduler.executor
    with scheduler.ledger.stage("estimating"):
        # The first run of a process pays for imports and allocation.
        executor.run(ApplyJob(replace(short, rows=rows.take([0])), rows.take([0])))
        costs = executor.run(trial).costs
    work = work_of(trial)
    return Pace(
        costs[like.stage].seconds / work.trained / executor.machines,
        costs[INFERENCE].seconds / work.read / executor.machines,
    )
