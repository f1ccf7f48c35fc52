"""Workers on this machine."""

import os
import signal
import threading
import time
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import psutil

from headstart.base.cost import Stopwatch
from headstart.base.errors import HeadstartError
from headstart.models.training.trained import TrainingFailed
from headstart.runtime.jobs import AnyJob
from headstart.runtime.store import Entry
from headstart.runtime.worker import Load, LoadedEncoders, Runner, Worker, WorkerDied

_MEMORY_A_WORKER = 1.5 * 2**30
ONE_THREAD = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "TOKENIZERS_PARALLELISM": "false",
}


def core_count() -> int:
    """Physical cores that this process may use, minding a container's limits."""
    from loky import cpu_count

    return int(cpu_count(only_physical_cores=True))


def local_workers(requested: str, count: int | None, load: Load, threads: int) -> list[Worker]:
    """One a GPU, or one a core as far as memory allows."""
    import torch

    from headstart.models.encoding.devices import choose_device

    device = choose_device(requested)
    devices = [str(device)]
    if device.type == "cuda" and device.index is None:
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if count is None:
        room = max(1, int(psutil.virtual_memory().available / _MEMORY_A_WORKER))
        count = min(core_count(), room) if device.type == "cpu" else len(devices)
    if count == 1:
        return [Runner(load, threads)]
    return [ProcessWorker(devices[slot % len(devices)], 1 / count) for slot in range(count)]


class ProcessWorker:
    """A process of its own, so that a crash is laid to the one job that it was running."""

    def __init__(self, device: str, share: float) -> None:
        self.share, self._device = share, device
        self._process: Any = None
        self._closed, self._starting = False, threading.Lock()

    def run(self, job: AnyJob) -> Entry:
        with self._starting:
            if self._closed:
                raise WorkerDied("the run was stopped")
            if self._process is None:
                self._start()
        watch = Stopwatch()
        try:
            self._connection.send(job)
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            process, self._process = self._process, None
            process.join()
            raise WorkerDied(f"exit code {process.exitcode}") from error
        if isinstance(answer, Exception):
            raise answer
        # One meter serves the whole machine: starting another in each worker would cost seconds.
        meanwhile = watch.lap()
        costs = {s: meanwhile * (c.seconds / meanwhile.seconds) for s, c in answer.costs.items()}
        return replace(answer, costs=costs)

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if (process := self._process) is not None:
                process.terminate()
                process.join()

    def _start(self) -> None:
        # Unlike multiprocessing, loky does not import the caller's script again, so users need
        # no `if __name__ == "__main__"`.
        from loky.backend import get_context

        context = get_context("loky")
        self._connection, far_end = context.Pipe()
        arguments = (far_end, self._device, os.getpid())
        settings = {**ONE_THREAD, "HEADSTART_ENERGY": "off"}
        self._process = context.Process(target=_serve, args=arguments, env=settings, daemon=True)
        self._process.start()
        far_end.close()


def _serve(connection: Connection, device: str, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and then stops us
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    runner = Runner(LoadedEncoders(device).get)
    try:
        while True:
            job = connection.recv()
            try:
                connection.send(runner.run(job))
            except (HeadstartError, TrainingFailed) as error:
                connection.send(error)
    except (EOFError, OSError):
        return


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent and psutil.pid_exists(parent):
        time.sleep(0.5)
    os._exit(1)
