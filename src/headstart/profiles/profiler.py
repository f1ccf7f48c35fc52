"""Giving profiles what their selectors need, from the cache where possible."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from headstart.base.arrays import Arrays
from headstart.base.cost import Stopwatch
from headstart.base.digests import cache_key
from headstart.data.examples import Examples
from headstart.data.task import Task
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.recipe import FROZEN, Architecture, Recipe
from headstart.models.training.points import MOST_POINTS
from headstart.profiles.profile import Need, Profile
from headstart.profiles.tagging import DEFAULT_PIPELINE, Tagger
from headstart.runtime.jobs import ApplyJob, source_job
from headstart.runtime.scheduler import Scheduler
from headstart.runtime.store import Entry

T = TypeVar("T")
DEFAULT_SAMPLE = 256
_ENCODING, _ENCODING_WORDS, _TAGGING = "encoding", "encoding words", "tagging"
_STAGES = {
    **dict.fromkeys((Need.EMBEDDINGS, Need.WORDS, Need.POINTS), _ENCODING),
    Need.SPACY: _TAGGING,
}
_PLAIN, _WITH_WORDS = "embeddings", "word vectors"


def target_profile(task: Task, train: Examples, unlabelled: Examples, seed: int) -> Profile:
    labelled = task.sample(train, MOST_POINTS, seed)
    chosen = np.random.default_rng(seed).permutation(len(unlabelled))[:MOST_POINTS]
    kind = task.describe(train) if train else None
    return Profile(task.name, labelled + unlabelled.take(np.sort(chosen)), kind, len(train))


def stages_for(needs: frozenset[Need]) -> set[str]:
    """The entries of `Profile.costs` that a selector with these needs is charged."""
    stages = {_STAGES[need] for need in needs if need in _STAGES}
    return stages | ({_ENCODING_WORDS} if Need.POINTS in needs else set())


def uses_encoder(needs: frozenset[Need]) -> bool:
    return _ENCODING in stages_for(needs) or Need.SOURCE_MODELS in needs


class Profiler:
    """Its encoder and its tagger are found when they are first needed."""

    def __init__(
        self, scheduler: Scheduler, encoder: EncoderSettings, pipeline: str = DEFAULT_PIPELINE
    ) -> None:
        self.scheduler, self.encoder, self._pipeline = scheduler, encoder, pipeline

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(self._pipeline)

    def check(self, needs: frozenset[Need]) -> str | None:
        """Find what these needs call for before any long work; names the encoder, if used."""
        if Need.SPACY in needs:
            _ = self._tagger
        if not uses_encoder(needs):
            return None
        self.scheduler.hardware.require_device()
        return self.encoder.spec.checkpoint.name

    def complete(self, profiles: Sequence[Profile], needs: frozenset[Need]) -> list[Profile]:
        self.check(needs)
        done, datasets = list(profiles), [profile.examples for profile in profiles]
        if _ENCODING in stages_for(needs):
            entries = self._embeddings(datasets, words=Need.WORDS in needs)
            done = [
                replace(profile.with_embeddings(entry.arrays), costs=profile.costs | entry.costs)
                for profile, entry in zip(done, entries, strict=True)
            ]
        if Need.POINTS in needs:
            by_word = [index for index, p in enumerate(done) if p.kind and p.kind.by_word]
            for index, entry in zip(by_word, self._points([done[i] for i in by_word]), strict=True):
                costs = done[index].costs | entry.costs
                done[index] = replace(done[index].with_points(entry.arrays), costs=costs)
        if Need.SPACY in needs:
            done = [
                replace(profile, tags=entry.facts, costs=profile.costs | entry.costs)
                for profile, entry in zip(done, self._tags(datasets), strict=True)
            ]
        return done

    def on_a_worker(self, task: Profile) -> Profile:
        """With its `semb` and its points, where `complete` would encode on this machine."""
        assert task.kind is not None
        rows, untuned = task.examples, Recipe(Architecture(FROZEN))
        model = source_job(self.encoder.spec, untuned, rows.take([]), task.kind)

        def run(job: ApplyJob) -> Arrays:
            job = replace(job, model=replace(model, stage=_ENCODING), stage=_ENCODING)
            return self.scheduler.apply(job, keep_model=False).arrays

        task = task.with_embeddings(run(ApplyJob(model, rows, "semb")))
        if model.kind.by_word:
            return task.with_points(run(ApplyJob(model, rows.labelled(), "points")))
        return task

    def is_encoded(self, rows: Examples) -> bool:
        key = cache_key(self.encoder.spec, rows.text_digest)
        return any(self.scheduler.store.has(section, key) for section in (_PLAIN, _WITH_WORDS))

    def _embeddings(self, datasets: Sequence[Examples], *, words: bool) -> list[Entry]:
        def start(missing: list[Examples]) -> Iterator[Entry]:
            encoder = self.scheduler.load(self.encoder.spec)
            from headstart.profiles.embedding import embed

            embedded = embed(encoder, missing, self.scheduler.hardware.threads, words=words)
            return (Entry(arrays, {}) for arrays in embedded)

        # A pass that kept the words has all that a plain pass has.
        sections = [_WITH_WORDS] if words else [_PLAIN, _WITH_WORDS]
        keys = [cache_key(self.encoder.spec, rows.text_digest) for rows in datasets]
        return self._cached(_ENCODING, sections, keys, datasets, start)

    def _points(self, tasks: Sequence[Profile]) -> list[Entry]:
        def start(missing: list[Profile]) -> Iterator[Entry]:
            encoder, untuned = self.scheduler.load(self.encoder.spec), Architecture(FROZEN)
            from headstart.models.training.network import Network

            threads = self.scheduler.hardware.threads
            networks = ((Network(encoder, untuned, t.kind), t.examples) for t in missing if t.kind)
            found = (network.points(rows.labelled(), threads=threads) for network, rows in networks)
            return (Entry(vars(points), {}) for points in found)

        keys = [cache_key(self.encoder.spec, task.kind, task.examples) for task in tasks]
        return self._cached(_ENCODING_WORDS, ["labelled words"], keys, tasks, start)

    def _tags(self, datasets: Sequence[Examples]) -> list[Entry]:
        def start(missing: list[Examples]) -> Iterator[Entry]:
            with self.scheduler.ledger.stage("loading"):
                _ = self._tagger.language
            return (Entry({}, {}, self._tagger.count(rows.documents())) for rows in missing)

        keys = [cache_key(self._tagger.identity, rows.text_digest) for rows in datasets]
        return self._cached(_TAGGING, ["tags"], keys, datasets, start)

    def _cached(
        self,
        stage: str,
        sections: list[str],
        keys: list[str],
        datasets: Sequence[T],
        start: Callable[[list[T]], Iterator[Entry]],
    ) -> list[Entry]:
        """An entry a dataset, from any of `sections` or else computed into the first.

        `start` loads its model at once and computes lazily, so that loading is no entry's cost.
        """
        found, store, ledger = {}, self.scheduler.store, self.scheduler.ledger
        with ledger.stage(stage):
            for key in keys:
                if entry := next(filter(None, (store.get(s, key) for s in sections)), None):
                    found[key] = entry
                    ledger.account(key, entry.costs, cached=True)
            missing = {k: rows for k, rows in zip(keys, datasets, strict=True) if k not in found}
            if missing:
                entries, watch = start(list(missing.values())), Stopwatch()
                what = f"{stage.capitalize()}, by task"
                with self.scheduler.messages.bar(what, len(missing)) as advance:
                    for key, entry in zip(missing, entries, strict=True):
                        found[key] = replace(entry, costs={stage: watch.lap()})
                        store.put(sections[0], key, found[key])
                        ledger.account(key, found[key].costs, cached=False)
                        advance()
        return [found[key] for key in keys]
