"""Workers on a Ray cluster. Jobs carry their rows and the encoder is sent, so no disk is shared."""

import contextlib
import logging
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from headstart.base.errors import HeadstartError, require_extra
from headstart.encoding.spec import EncoderSpec
from headstart.execution.local import ONE_THREAD
from headstart.execution.worker import Runner, Worker, WorkerDied, WorkerUnavailable
from headstart.training.jobs import Fit, Fitted, TrainingFailed

_SECONDS_TO_START = 120


class _Actor:
    def __init__(self, spec: EncoderSpec, files: dict[str, bytes]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="headstart-")
        folder = Path(self._folder.name)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        self._runner = Runner(replace(spec, checkpoint=replace(spec.checkpoint, folder=folder)))

    def ready(self) -> None:
        """Returns once the cluster has found the actor a place."""

    def run(self, job: Fit) -> Fitted | Exception:
        try:
            return self._runner.run(job)
        except (HeadstartError, TrainingFailed) as error:
            return error  # raised, Ray would put a whole traceback into its message

    def tidy(self) -> None:
        self._folder.cleanup()


class RayWorker:
    def __init__(self, spec: EncoderSpec, files: Any, gpus: int, share: float) -> None:
        import ray

        self.share = share
        self._actor: Any = None
        self._closed, self._arguments = False, (spec, files)
        options = {"num_cpus": 1, "num_gpus": gpus, "runtime_env": {"env_vars": ONE_THREAD}}
        self._class: Any = ray.remote(_Actor).options(**options)

    def run(self, job: Fit) -> Fitted:
        import ray

        if self._closed:
            raise WorkerDied("the run was stopped")
        try:
            if self._actor is None:
                self._actor = self._class.remote(*self._arguments)
                ray.get(self._actor.ready.remote(), timeout=_SECONDS_TO_START)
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
def ray_workers(address: str, spec: EncoderSpec, count: int | None) -> Iterator[list[Worker]]:
    """One a GPU or, where the cluster has none, one a core."""
    with _connected(address) as ray:
        resources = ray.cluster_resources()
        gpus = int(spec.device != "cpu" and resources.get("GPU", 0) >= 1)
        slots = int(resources.get("GPU" if gpus else "CPU", 0))
        count = min(count or slots, slots)
        if not count:
            raise HeadstartError(f"The Ray cluster at {address} has no cores. Add a worker node.")
        hosts = {node["NodeManagerHostname"] for node in ray.nodes() if node["Alive"]}
        folder = spec.checkpoint.folder
        files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in spec.checkpoint.files()}
        stored = ray.put(files)
        del files
        share = min(len(hosts), count) / count
        yield [RayWorker(spec, stored, gpus, share) for _ in range(count)]


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    require_extra("ray", "ray")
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
