"""Keeping a set of workers busy."""

import queue
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import ParamSpec, TypeVar

from headstart.base.errors import HeadstartError
from headstart.execution.worker import Worker, WorkerDied
from headstart.training.jobs import Fit, Fitted, TrainingFailed

P = ParamSpec("P")
T = TypeVar("T")


class Executor:
    """`submit` starts plain functions in order, one a worker at a time; they call `run`.

    A job is thus built only when a worker is free for it, and memory holds only running jobs.
    """

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._workers, self._closed = workers, False
        # Last in, first out: a worker's process starts only when the started ones are all busy.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(workers))

    def __len__(self) -> int:
        return len(self._workers)

    @property
    def machines(self) -> float:
        return sum(worker.share for worker in self._workers)

    def submit(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(function, *args, **kwargs)

    def run(self, job: Fit) -> Fitted:
        """Run a job on a free worker. One death may be chance; a second is laid to the job."""
        worker = self._idle.get()
        try:
            for _ in range(2):
                try:
                    fitted = worker.run(job)
                except WorkerDied as death:
                    if self._closed:
                        raise HeadstartError("The run was stopped.") from death
                    cause = str(death)
                else:
                    costs = {stage: cost * worker.share for stage, cost in fitted.costs.items()}
                    return replace(fitted, costs=costs)
            raise TrainingFailed(f"its worker died twice ({cause}), perhaps out of memory")
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
