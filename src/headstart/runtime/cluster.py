"""Workers on a Ray cluster. Jobs carry their rows and the encoder is sent, so no disk is shared."""

import contextlib
import logging
import socket
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from headstart.base.errors import HeadstartError
from headstart.base.storage import write_atomically
from headstart.models.encoding.checkpoint import Checkpoint
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.training.trained import TrainingFailed
from headstart.runtime.jobs import AnyJob
from headstart.runtime.local import ONE_THREAD
from headstart.runtime.store import Entry
from headstart.runtime.worker import LoadedEncoders, Runner, Worker, WorkerDied, WorkerUnavailable

_SECONDS_TO_START = 120


class _Actor:
    def __init__(self, device: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="headstart-")
        self._encoders, self._runner = LoadedEncoders(device), Runner(self._load)

    def _load(self, spec: EncoderSpec) -> Any:
        folder = Path(self._folder.name) / spec.checkpoint.revision
        return self._encoders.get(replace(spec, checkpoint=replace(spec.checkpoint, folder=folder)))

    def receive(self, revision: str, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(Path(self._folder.name) / revision / name, content)

    def ready(self) -> None:
        """Returns once the cluster has found the actor a place."""

    def run(self, job: AnyJob) -> Entry | Exception:
        try:
            return self._runner.run(job)
        except (HeadstartError, TrainingFailed) as error:
            return error  # raised, Ray would put a whole traceback into its message

    def tidy(self) -> None:
        self._folder.cleanup()


class RayWorker:
    def __init__(
        self, device: str, files: Callable[[Checkpoint], Any], gpus: int, share: float
    ) -> None:
        import ray

        self.share = share
        self._actor: Any = None
        self._closed, self._device, self._files = False, device, files
        self._sent: set[Checkpoint] = set()
        options = {"num_cpus": 1, "num_gpus": gpus, "runtime_env": {"env_vars": ONE_THREAD}}
        self._class: Any = ray.remote(_Actor).options(**options)

    def run(self, job: AnyJob) -> Entry:
        import ray

        if self._closed:
            raise WorkerDied("the run was stopped")
        try:
            if self._actor is None:
                self._actor, self._sent = self._class.remote(self._device), set()
                ray.get(self._actor.ready.remote(), timeout=_SECONDS_TO_START)
            if (checkpoint := job.encoder.checkpoint) not in self._sent:
                ray.get(self._actor.receive.remote(checkpoint.revision, self._files(checkpoint)))
                self._sent.add(checkpoint)
            answer = ray.get(self._actor.run.remote(job))
        except ray.exceptions.GetTimeoutError as error:
            self._discard()
            raise WorkerUnavailable from error
        except ray.exceptions.RayError as error:
            self._discard()
            raise WorkerDied(str(error).strip().splitlines()[-1][:300]) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        import ray

        self._closed = True
        if (actor := self._actor) is not None:
            ray.wait([actor.tidy.remote()], timeout=1)
        self._discard()

    def _discard(self) -> None:
        import ray

        actor, self._actor = self._actor, None
        if actor is not None:
            ray.kill(actor)


@contextlib.contextmanager
def ray_workers(address: str, device: str, count: int | None) -> Iterator[list[Worker]]:
    """One a GPU or, where the cluster has none, one a core."""
    with _connected(address) as ray:
        resources = ray.cluster_resources()
        gpus = int(device != "cpu" and resources.get("GPU", 0) >= 1)
        slots = int(resources.get("GPU" if gpus else "CPU", 0))
        count = min(count or slots, slots)
        if not count:
            raise HeadstartError(f"The Ray cluster at {address} has no cores. Add a worker node.")
        hosts = {node["NodeManagerHostname"] for node in ray.nodes() if node["Alive"]}

        @cache
        def files(checkpoint: Checkpoint) -> Any:
            named = {p.relative_to(checkpoint.folder).as_posix(): p for p in checkpoint.files()}
            return ray.put({name: path.read_bytes() for name, path in named.items()})

        share = min(len(hosts), count) / count
        yield [RayWorker(device, files, gpus, share) for _ in range(count)]


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    import ray

    if ray.is_initialized():  # the caller's own connection is theirs to close
        yield ray
        return
    try:
        if address != "auto":
            # Ray itself retries a dead address for many minutes.
            parts = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((parts.hostname, parts.port or 6379), timeout=10).close()
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise HeadstartError(
            f"Cannot join a Ray cluster at '{address}': {error}. "
            "Give --ray the HOST:PORT that `ray start --head` printed."
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()
