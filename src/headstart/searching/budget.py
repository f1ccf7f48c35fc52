"""Keeping a search to its time budget."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from headstart.base.errors import HeadstartError
from headstart.display.costs import duration
from headstart.display.progress import Messages
from headstart.runtime.jobs import TrainJob
from headstart.runtime.pace import Pace, Work, measure_pace
from headstart.runtime.scheduler import Scheduler

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_SECONDS_A_JOB, _SECONDS_TO_SAVE = 0.1, 1.0
# Starting worker processes takes about a fifth of this.
_SHORT_BUDGET = 60


def parse_budget(budget: str | float) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|)", str(budget).strip().lower())
    if not found or not float(found[1]):
        raise HeadstartError(f"Cannot read the budget '{budget}'. Write it as 90s, 5m or 1.5h.")
    return float(found[1]) * _UNITS[found[2]]


def workers_for(budget: float | None, workers: int | None) -> int | None:
    return 1 if workers is None and budget is not None and budget < _SHORT_BUDGET else workers


class Clock:
    """Runs from when it is made. Without a `budget` nothing is measured, and everything fits."""

    def __init__(self, budget: float | None) -> None:
        self.budget, self._start, self._pace, self._workers = budget, time.time(), Pace(0, 0), 1

    @property
    def elapsed(self) -> float:
        return time.time() - self._start

    @property
    def left(self) -> float:
        return math.inf if self.budget is None else self.budget - self.elapsed - _SECONDS_TO_SAVE

    def cost(self, *steps: Sequence[Work]) -> float:
        """Foresee the seconds for steps in turn, with the jobs of each side by side."""
        seconds = 0.0
        for jobs in steps:
            loads = [0.0] * self._workers
            for job in jobs:
                loads[loads.index(min(loads))] += self._workers * self._pace.seconds(job)
            seconds += max(loads) + _SECONDS_A_JOB * len(jobs)
        return seconds

    def fits(self, *steps: Sequence[Work], share: float = 1.0) -> bool:
        """Say whether these steps take no more than a `share` of the time that is left."""
        return self.cost(*steps) <= share * self.left

    def calibrate(self, scheduler: Scheduler, like: TrainJob) -> None:
        """Start all that is slow to start, so that later steps take only as long as their work."""
        executor, idle = scheduler.executor, replace(like, rows=like.rows.take([]), start=None)
        starting = [executor.submit(executor.run, idle) for _ in range(executor.size)]
        scheduler.load(like.encoder)
        with scheduler.ledger.stage("loading"):
            list(scheduler.completed("Starting workers", starting))
        self._pace, self._workers = measure_pace(scheduler, like), executor.size

    def deadline(self, *later: Sequence[Work]) -> float | None:
        """Say when a job must give up, for the later steps still to fit."""
        return self.budget and time.time() + self.left + self.budget / 20 - self.cost(*later)

    def warn_if_over(self, messages: Messages) -> None:
        if self.budget is not None and self.elapsed > 1.1 * self.budget:
            messages.warn(f"Took {duration(self.elapsed)}, which is over the budget.")
