"""Reading a target and its pool, and keeping the target's texts out of the sources."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, counted
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.data.overlap import Fingerprints
from headstart.data.sampling import stratified_sample
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Recipe
from headstart.pools.descriptions import Credit
from headstart.pools.source_samples import Sampling, SourceSamples, sample_source
from headstart.profiles.profile import Profile
from headstart.runtime.jobs import SOURCE_SEED, Trainable, TrainJob, source_job
from headstart.runtime.store import Store

T = TypeVar("T", Task, SourceSamples)
_SAME_TASK = 0.9


@dataclass(frozen=True)
class Source(ABC):
    """`shared` counts its rows whose text is in the target."""

    name: str
    kind: Kind
    paired: bool
    size: int
    shared: int
    credit: Credit | None

    @property
    def has_model(self) -> bool:
        return True

    @property
    @abstractmethod
    def digest(self) -> str:
        """Of what its model learns from."""

    @abstractmethod
    def trained_kind(self) -> Kind:
        """Its model may have seen fewer classes than the whole source has."""

    @abstractmethod
    def model(self, encoder: EncoderSpec, recipe: Recipe) -> Trainable: ...

    def ranked_on(self, rows: int) -> "Source":
        """With at most this many rows to encode."""
        return self


@dataclass(frozen=True)
class RawSource(Source):
    """Its sample to rank on is `drawn` without regard to the target, and then masked by `keep`.

    Drawing first lets one cached encoding serve every target. `to_train` is masked already.
    """

    drawn: Examples
    keep: Array
    to_train: Examples

    @property
    def digest(self) -> str:
        return self.to_train.digest

    def trained_kind(self) -> Kind:
        return self.kind.refit(self.to_train.labels, self.name)

    def model(self, encoder: EncoderSpec, recipe: Recipe) -> TrainJob:
        return source_job(encoder, recipe, self.to_train, self.trained_kind())

    def drawn_profile(self) -> Profile:
        return Profile(self.name, self.drawn, self.kind, self.size)

    def ranked_on(self, rows: int) -> "Source":
        kept = self.drawn.where(self.keep)
        drawn = kept.take(stratified_sample(self.kind.strata(kept.labels), rows, SOURCE_SEED))
        return replace(self, drawn=drawn, keep=np.ones(len(drawn), dtype=bool))


def is_the_target(identity: str | None, shared: Array, target_identity: str | None) -> bool:
    """By where a source lies, or because nearly all its rows (the mask `shared`) are shared."""
    return (identity is not None and identity == target_identity) or bool(
        shared.mean() > _SAME_TASK
    )


def read_each(
    pool: Sequence[Data], what: str, read: Callable[[Data], T], messages: Messages
) -> Iterator[T]:
    """One at a time, so that memory holds only one whole task. Unusable ones are skipped."""
    with messages.bar(f"Reading {what}s", len(pool)) as advance:
        for data in pool:
            try:
                found = read(data)
            except HeadstartError as error:
                if len(pool) == 1:
                    raise HeadstartError(_for_a_pool(str(error))) from error
                messages.warn(f"Skipped the {what} {data.name}: {_for_a_pool(str(error))}")
            else:
                messages.warn_about(found.name, map(_for_a_pool, found.notes))
                yield found
            advance()


def _for_a_pool(message: str) -> str:
    """The flags that a reader's message names would apply to the target."""
    if re.search(r" --[a-z]", message) and "end the address in" not in message:
        return f"{message} (In a pool, such options go in its TOML file or a task.toml.)"
    return message


def read_sources(
    pool: Sequence[Data],
    target: Task,
    target_texts: Fingerprints,
    sampling: Sampling,
    messages: Messages,
) -> list[RawSource]:
    sources, read = [], partial(sample_source, store=Store(), sampling=sampling)
    for found in read_each(pool, "source", read, messages):
        name, in_target = found.name, found.texts.shared_with(target_texts)
        if is_the_target(found.identity, in_target, target.identity):
            messages.warn(f"Left out {name}: it is the target itself, or a copy of its texts.")
            continue
        kind, drawn = found.kind, found.to_rank
        keep = ~Fingerprints.of(drawn).shared_with(target_texts)
        to_train = found.to_train.where(~Fingerprints.of(found.to_train).shared_with(target_texts))
        if not all(kind.can_learn_from(rows.labels) for rows in (drawn.where(keep), to_train)):
            messages.warn(f"Left out {name}: without the target's texts, too little remains.")
            continue
        if shared := int(in_target.sum()):
            messages.warn(f"{name}: Removed {counted(shared, 'row')} whose text is in the target.")
        stated = Credit().restated(found.description)
        credit = None if stated == Credit() else stated
        about = (name, kind, drawn.pairs is not None, found.size - shared, shared, credit)
        sources.append(RawSource(*about, drawn, keep, to_train))
    return sources
