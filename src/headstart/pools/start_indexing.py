"""Training a library's shared starts: one on all its sources, and one that is safe to sell."""

from collections.abc import Mapping, Sequence

from headstart.base.digests import digest
from headstart.base.errors import listing
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.training.trained import TrainingFailed
from headstart.pools.library import Library, StoredStart
from headstart.pools.licences import allows_commercial_use
from headstart.pools.shared_start import SharedStart
from headstart.pools.source_samples import SourceSamples
from headstart.runtime.jobs import TrainJob
from headstart.runtime.scheduler import Scheduler

Tasks = Mapping[str, tuple[Examples, Kind]]


def add_starts(
    scheduler: Scheduler,
    messages: Messages,
    encoder: EncoderSpec,
    library: Library,
    sources: Sequence[SourceSamples],
) -> None:
    """A library holds no text, so only a run that is given every source can train them anew."""
    tasks = {
        source.name: (source.to_train, source.kind.refit(source.to_train.labels, source.name))
        for source in sources
        if source.kind.exclusive
    }
    made = library.catalogue
    if made.start and not set(made.start.sources) <= set(tasks):
        if new := [name for name in tasks if name not in made.start.sources]:
            messages.warn(
                f"The shared start has not learnt from {listing(new)}. To train it anew, give "
                "--pool all the library's datasets."
            )
        return

    def stored(chosen: Tasks) -> StoredStart | None:
        start = SharedStart.of(chosen, encoder)
        if start is None or not isinstance(job := start.model, TrainJob):
            return None
        data = digest([rows.digest for rows, _ in job.tasks])
        if held := next((held for held in made.starts if held.data == data), None):
            return held
        try:
            content = library.store_model(scheduler.train(job))
        except TrainingFailed as failure:
            messages.warn(f"The shared start of {start.name} was not trained: {failure}.")
            return None
        rows = sum(len(rows) for rows, _ in job.tasks)
        return StoredStart(content, job.architecture, list(start.sources), rows, data)

    allowed = {entry.name for entry in made.sources if allows_commercial_use(entry.credit.licence)}
    commercial = {name: task for name, task in tasks.items() if name in allowed}
    groups = [tasks, commercial if len(commercial) < len(tasks) else {}]
    start, commercial_start = scheduler.map("Training the shared start", stored, groups)
    library.set_starts(start or made.start, commercial_start)
