"""Filling a library with its sources' signatures and adapters, and with its shared starts."""

from dataclasses import dataclass, replace

import numpy as np

from headstart.base.arrays import unit
from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, listing
from headstart.data.examples import Examples
from headstart.data.kinds import StoredKind
from headstart.data.language import other_languages
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import PRESETS
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.pools.descriptions import Credit
from headstart.pools.library import Library, Listing, StoredAdapter, StoredStart
from headstart.pools.licences import allows_commercial_use
from headstart.pools.shared_start import SharedStart
from headstart.pools.signatures import SIGNATURE_NEEDS, signature_arrays
from headstart.pools.source_samples import SourceSamples
from headstart.profiles.profile import Profile
from headstart.profiles.profiler import Profiler
from headstart.runtime.jobs import ApplyJob, Trainable, TrainJob, source_job
from headstart.runtime.scheduler import Scheduler

PRESET = PRESETS["default"]
_SPREAD_ROWS = 64
#: WNLI's adapter keeps about 0.03 of the variance, and the built-in ones for classes 0.8 or more.
_LEAST_SPREAD = 0.2


@dataclass(frozen=True)
class Builder:
    scheduler: Scheduler
    encoder: EncoderSettings
    library: Library

    def add_sources(
        self, sources: list[SourceSamples], *, adapters: bool, overwrite: bool
    ) -> list[str]:
        """Give the names of those that it added. Those already there are only described anew."""
        held = {entry.name: entry for entry in self.library.catalogue.sources}
        known = [source for source in sources if source.name in held]
        changed = [s.name for s in known if held[s.name].data != _data_digest(s)]
        if changed and not overwrite:
            raise HeadstartError(
                f"{self.library.folder} holds {listing(changed)} from other rows or sample sizes. "
                "Pass --overwrite to replace that, or rename the new source."
            )
        same = [_described(held[s.name], s) for s in known if s.name not in changed]
        if restated := [entry for entry in same if entry != held[entry.name]]:
            self.library.add(*restated)
        done = {entry.name for entry in same if entry.adapter or not adapters}
        missing = [source for source in sources if source.name not in done]
        added = self._add(missing, adapters=adapters)
        return [source.name for source in missing if source.name in added]

    def add_starts(self, sources: list[SourceSamples]) -> None:
        """Train one shared start on all the sources, and one that is safe to sell.

        A library holds no text, so only a run that is given every source can train them anew.
        """
        tasks = {source.name: _task(source) for source in sources if source.kind.exclusive}
        made = self.library.catalogue
        if made.start and not set(made.start.sources) <= set(tasks):
            if new := [name for name in tasks if name not in made.start.sources]:
                self.scheduler.messages.warn(
                    f"The shared start has not learnt from {listing(new)}. To train it anew, give "
                    "--pool all the library's datasets."
                )
            return
        allowed = {s.name for s in made.sources if allows_commercial_use(s.credit.licence)}
        commercial = {name: task for name, task in tasks.items() if name in allowed}
        groups = [tasks, commercial if len(commercial) < len(tasks) else {}]
        start, sellable = self.scheduler.map("Training the shared start", self._start, groups)
        self.library.save(replace(made, start=start or made.start, commercial_start=sellable))

    def _add(self, sources: list[SourceSamples], *, adapters: bool) -> list[str | None]:
        """Give each one's name, or None where it could not be added."""
        profiler = Profiler(self.scheduler, self.encoder)
        on_ray = bool(self.scheduler.hardware.ray)

        def add(pair: tuple[SourceSamples, Profile]) -> str | None:
            source, profile = pair
            try:
                profile = profiler.on_a_worker(profile) if on_ray else profile
            except TrainingFailed as failure:
                self.scheduler.messages.warn(
                    f"Skipped the source {source.name}, as encoding failed: {failure}."
                )
                return None
            entry = Listing(
                name=source.name,
                credit=Credit(),
                kind=source.kind,
                paired=profile.examples.pairs is not None,
                rows=profile.size,
                sampled=profile.sampled,
                data=_data_digest(source),
                adapter=self._adapter(source) if adapters else None,
                signature=self.library.store(signature_arrays(profile, source.texts)),
            )
            self.library.add(_described(entry, source))
            return source.name

        # The longest first, so that workers finish together.
        sources = sorted(sources, key=lambda s: -sum(map(len, s.to_train.documents())))
        drawn = [Profile(s.name, s.to_rank, s.kind, s.size) for s in sources]
        profiles = drawn if on_ray else profiler.complete(drawn, SIGNATURE_NEEDS)
        return self.scheduler.map("Indexing", add, zip(sources, profiles, strict=True))

    def _adapter(self, source: SourceSamples) -> StoredAdapter | None:
        recipe = replace(PRESET.recipe, architecture=self.library.catalogue.architecture)
        rows, kind = _task(source)
        job = source_job(self.encoder.spec, recipe, rows, kind)
        try:
            model = self.scheduler.train(job)
            self._require_spread(job, model)
        except TrainingFailed as failure:
            self.scheduler.messages.warn(
                f"{source.name} has no adapter, as training failed: {failure}."
            )
            return None
        return StoredAdapter(self.library.store_model(model), kind, len(rows))

    def _require_spread(self, job: TrainJob, model: TrainedModel) -> None:
        """Raise `TrainingFailed` if the job's `model` has collapsed the vectors of its own rows.

        Where near-identical rows have opposite labels, training finds nothing better than a
        constant answer, which an adapter reaches by giving every text the same vector. That ruins
        it as a start.
        """
        rows = job.rows.take(np.random.default_rng(0).permutation(len(job.rows))[:_SPREAD_ROWS])

        def variance(through: Trainable) -> float:
            points = self.scheduler.apply(ApplyJob(through, rows, "points"), keep_model=False)
            return float(unit(points.arrays["vectors"]).var(axis=0).sum())

        before, after = variance(replace(job, rows=rows.take([]))), variance(model)
        if after < _LEAST_SPREAD * before:
            raise TrainingFailed(
                f"it left the texts' vectors only {after / before:.0%} of their variance, as "
                "happens when near-identical rows have opposite labels"
            )

    def _start(self, tasks: dict[str, tuple[Examples, StoredKind]]) -> StoredStart | None:
        start = SharedStart.of(tasks, self.encoder.spec)
        if start is None or not isinstance(job := start.model, TrainJob):
            return None
        data = digest([rows.digest for rows, _ in job.tasks])
        if held := next((s for s in self.library.catalogue.starts if s.data == data), None):
            return held
        try:
            content = self.library.store_model(self.scheduler.train(job))
        except TrainingFailed as failure:
            self.scheduler.messages.warn(
                f"The shared start of {start.name} was not trained: {failure}."
            )
            return None
        rows = sum(len(rows) for rows, _ in job.tasks)
        return StoredStart(content, job.architecture, list(start.sources), rows, data)


def _task(source: SourceSamples) -> tuple[Examples, StoredKind]:
    """Give the rows to train on, and their kind, which may have fewer classes than the source."""
    return source.to_train, source.kind.refit(source.to_train.labels, source.name)


def _described(entry: Listing, source: SourceSamples) -> Listing:
    """What is stated now takes the place of what was stated before."""
    stated = source.description
    language = stated.language or entry.language
    return replace(
        entry,
        credit=entry.credit.restated(stated),
        area=stated.area or entry.area,
        language=language or next(iter(other_languages(source.to_rank)), "en"),
    )


def _data_digest(source: SourceSamples) -> str:
    return digest(source.kind, [source.to_rank.digest, source.to_train.digest], source.size)
