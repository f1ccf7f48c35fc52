"""The executor seam: something that runs one job at a time with its encoder kept loaded."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from headstart.base.energy import meter
from headstart.base.errors import HeadstartError
from headstart.encoding.spec import EncoderSpec
from headstart.training.jobs import Fit, Fitted, TrainingFailed

if TYPE_CHECKING:
    from headstart.encoding.encoder import Encoder


class WorkerDied(Exception):
    """The worker's process ended mid-job. Its next `run` starts a new one."""


class WorkerUnavailable(Exception):
    """No process could be started for the worker, as when its machine has left the cluster."""


class Worker(Protocol):
    #: The part of its machine that this worker stands for in costs.
    share: float

    def run(self, job: Fit) -> Fitted: ...

    def close(self) -> None:
        """Stop at once; called from another thread while `run` may be waiting."""


class Runner:
    """The far end of every worker."""

    def __init__(self, spec: EncoderSpec, check_in: Callable[[], None] = lambda: None) -> None:
        self._spec, self._check_in = spec, check_in
        meter()  # it gets ready while the encoder loads

    @cached_property
    def encoder(self) -> "Encoder":
        from headstart.encoding.encoder import Encoder

        return Encoder(self._spec)

    def run(self, job: Fit) -> Fitted:
        from headstart.training.loop import run_fit

        try:
            return run_fit(self.encoder, job, self._check_in)
        except (HeadstartError, TrainingFailed):
            raise
        except Exception as error:  # running out of memory takes a different form on each device
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            raise TrainingFailed(cause) from error
