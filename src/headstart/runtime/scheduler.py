"""Getting jobs done: from the cache where possible, else on workers, which start when needed."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

from headstart.base.cost import Ledger
from headstart.display.costs import RunCost
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.training.trained import LOSSES, TrainedModel
from headstart.runtime.cluster import ray_workers
from headstart.runtime.executor import Executor
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS, SOURCE_TRAINING, AnyJob, ApplyJob, Trainable, TrainJob
from headstart.runtime.local import local_workers
from headstart.runtime.memory import returning_memory
from headstart.runtime.store import Entry, Store
from headstart.runtime.worker import LoadedEncoders

if TYPE_CHECKING:
    from headstart.models.encoding.encoder import Encoder

T = TypeVar("T")
R = TypeVar("R")
SOURCE_MODELS, TARGET_RUNS = "source models", "target runs"
_SECTIONS = {
    SOURCE_TRAINING: SOURCE_MODELS,
    OUTPUTS: TARGET_RUNS,
    "points": "tuned vectors",
    "fisher": "task embeddings",
    "semb": "embeddings",
}


def section_of(job: AnyJob) -> str:
    return _SECTIONS.get(job.stage if isinstance(job, TrainJob) else job.gives, "target models")


class Scheduler:
    """`train`, `apply` and `run` wait for a worker. `map` calls them side by side."""

    def __init__(self, hardware: Hardware, messages: Messages) -> None:
        self.hardware, self.ledger, self.store = hardware, Ledger(), Store()
        self.messages, self._encoders = messages, LoadedEncoders(hardware.device)
        self._workers = hardware.workers
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(returning_memory())
        self._open.callback(self._encoders.clear)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def executor(self) -> Executor:
        device, count = self.hardware.device, self._workers
        with self.ledger.stage("loading"):
            if address := self.hardware.ray:
                workers = self._open.enter_context(ray_workers(address, device, count))
            else:
                workers = local_workers(device, count, self.load, self.hardware.threads)
        return self._open.enter_context(contextlib.closing(Executor(workers)))

    def stay_in_this_process(self) -> None:
        """For work that is over before other processes could start. Call it before any job."""
        self._workers = self._workers or 1

    def load(self, spec: EncoderSpec) -> "Encoder":
        """In this process, which shares it with a worker that runs here."""
        with self.ledger.stage("loading"):
            return self._encoders.get(spec)

    def cost(self) -> RunCost:
        return RunCost.of(self.ledger, self.hardware.region)

    def untrained(self, models: Sequence[Trainable]) -> list[TrainJob]:
        """The longest first, so that workers finish together."""
        jobs = [job for job in models if isinstance(job, TrainJob)]
        missing = [job for job in jobs if not self.store.has(section_of(job), job.cache_identity)]
        return sorted(missing, key=lambda job: -sum(map(len, job.rows.documents())))

    def train(self, job: Trainable) -> TrainedModel:
        if isinstance(job, TrainedModel):
            return job
        entry = self._obtain(job, lambda: job)
        tensors = {name: array for name, array in entry.arrays.items() if name != LOSSES}
        trained = (tensors, entry.arrays[LOSSES], job.cache_identity, entry.costs)
        return TrainedModel(
            job.encoder, job.architecture, job.kind, *trained, job.passages, job.asking
        )

    def apply(self, job: ApplyJob, *, keep_model: bool = True) -> Entry:
        """A model that is not kept is trained in passing, and never leaves its worker."""
        model = self.train if keep_model else lambda same: same
        return self._obtain(job, lambda: replace(job, model=model(job.model)))

    def run(self, job: AnyJob) -> Entry:
        """Without caching it; only the model that its training starts from is."""
        training = job if isinstance(job, TrainJob) else job.model
        if isinstance(training, TrainJob) and training.start:
            training = replace(training, start=self.train(training.start))
            job = training if isinstance(job, TrainJob) else replace(job, model=training)
        entry = self.executor.run(job)
        self.ledger.book(entry.costs)
        return entry

    def map(self, what: str, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with self.ledger.stage("waiting for workers"):
            futures = [self.executor.submit(function, item) for item in items]
            list(self.completed(what, futures))
        return [future.result() for future in futures]

    def completed(self, what: str, futures: Sequence[Future[T]]) -> Iterator[T]:
        """Results as they come, under a progress bar. The first error is raised at once."""
        with self.messages.bar(what, len(futures)) as advance:
            for future in as_completed(futures):
                yield future.result()
                advance()

    def _obtain(self, job: AnyJob, prepared: Callable[[], AnyJob]) -> Entry:
        def run() -> Entry:
            entry = self.run(prepared())
            self.ledger.account(job.cache_identity, entry.costs, cached=False)
            return entry

        # A grid keeps only the score of a run whose outputs are large.
        entry, cached = self.store.obtain(
            section_of(job), job.cache_identity, run, lambda found: bool(found.arrays)
        )
        self.ledger.account(job.cache_identity, entry.costs, cached=cached)
        return entry
