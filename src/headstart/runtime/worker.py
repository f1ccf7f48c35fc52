"""Workers, which run one job at a time with their encoders loaded."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from headstart.base.energy import meter
from headstart.base.errors import HeadstartError
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.training.trained import TrainingFailed
from headstart.runtime.jobs import AnyJob
from headstart.runtime.store import Entry

if TYPE_CHECKING:
    from headstart.models.encoding.encoder import Encoder

Load = Callable[[EncoderSpec], "Encoder"]
#: As many as a search compares: the small encoder, three published models and a larger encoder.
KEPT_ENCODERS = 5


class WorkerDied(Exception):
    """The worker's process ended mid-job. Its next `run` starts a new one."""


class WorkerUnavailable(Exception):
    """No process could be started for the worker, as when its machine has left the cluster."""


class Worker(Protocol):
    #: The part of its machine that this worker stands for in costs.
    share: float

    def run(self, job: AnyJob) -> Entry: ...

    def close(self) -> None:
        """Stop at once; called from another thread while `run` may be waiting."""


class LoadedEncoders:
    """The few that were used last on one device."""

    def __init__(self, device: str) -> None:
        self._device, self._lock = device, threading.Lock()
        self._loaded: dict[EncoderSpec, Encoder] = {}

    def get(self, spec: EncoderSpec) -> "Encoder":
        from headstart.models.encoding.encoder import Encoder

        with self._lock:
            loaded = self._loaded.pop(spec) if spec in self._loaded else Encoder(spec, self._device)
            self._loaded[spec] = loaded
            self._loaded = dict(list(self._loaded.items())[-KEPT_ENCODERS:])
            return loaded

    def clear(self) -> None:
        self._loaded = {}


class Runner:
    """Runs jobs in this process: as the only worker, or as the far end of any other."""

    share = 1.0

    def __init__(self, load: Load, threads: int = 1) -> None:
        self._load, self._threads, self._closed = load, threads, False
        meter()  # it gets ready while the encoder loads

    def run(self, job: AnyJob) -> Entry:
        try:
            encoder = self._load(job.encoder)  # first, so that importing counts as loading
            from headstart.runtime.running import run_job

            return run_job(encoder, job, self._stop_if_closed, self._threads)
        except (HeadstartError, TrainingFailed):
            raise
        except Exception as error:  # running out of memory takes a different form on each device
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            raise TrainingFailed(cause) from error

    def close(self) -> None:
        self._closed = True

    def _stop_if_closed(self) -> None:
        if self._closed:
            raise HeadstartError("The run was stopped.")
