"""Keeping the workers busy."""

import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from headstart.base.errors import HeadstartError
from headstart.models.training.trained import TrainingFailed
from headstart.runtime.jobs import AnyJob
from headstart.runtime.store import Entry
from headstart.runtime.worker import Worker, WorkerDied, WorkerUnavailable


class Executor:
    """`submit` starts plain functions in order, one a worker at a time; they call `run`.

    A job is thus built only when a worker is free for it, and memory holds only running jobs.
    """

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._workers, self._closed = workers, False
        self.size, self.machines = len(workers), sum(worker.share for worker in workers)
        self._retired: list[Worker] = []
        # Last in, first out: a worker's process starts only when the started ones are all busy.
        # None in the queue tells every waiting thread that all workers are retired.
        self._idle: queue.LifoQueue[Worker | None] = queue.LifoQueue()
        for worker in workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(workers))
        self.submit = self._threads.submit

    def run(self, job: AnyJob) -> Entry:
        """Run a job on a free worker. One death may be chance; a second is laid to the job."""
        try:
            return self._attempt(job)
        except WorkerDied:
            pass
        try:
            return self._attempt(job)
        except WorkerDied as death:
            raise TrainingFailed(
                f"its worker died twice ({death}), perhaps out of memory"
            ) from death

    def _attempt(self, job: AnyJob) -> Entry:
        while worker := self._idle.get():
            try:
                entry = worker.run(job)
            except WorkerUnavailable:
                self._retired.append(worker)
                worker = None
                continue
            except WorkerDied as death:
                if self._closed:
                    raise HeadstartError("The run was stopped.") from death
                raise
            finally:
                if worker or len(self._retired) == len(self._workers):
                    self._idle.put(worker)
            return replace(entry, costs={s: cost * worker.share for s, cost in entry.costs.items()})
        self._idle.put(None)
        raise HeadstartError("No worker can be started. Check the cluster, then run this again.")

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
