"""Work as data: a job can be hashed, sent to a worker and priced."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal

from headstart.base.digests import cache_key
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Architecture, Asking, Passages, Recipe, Schedule
from headstart.models.training.trained import TrainedModel

SOURCE_TRAINING, TARGET_TRAINING, INFERENCE = "source training", "target training", "inference"
#: Draws a source's rows and starts its model, whatever the seed of a search. One cached model
#: thus serves every search, and all of them share an initialisation.
SOURCE_SEED = 0
OUTPUTS = "outputs"


@dataclass(frozen=True)
class Job:
    """Every compared field of a job is part of its key in the cache."""

    @cached_property
    def cache_identity(self) -> str:
        return cache_key([getattr(self, part.name) for part in fields(self) if part.compare])


@dataclass(frozen=True)
class TrainJob(Job):
    """Without rows, it gives the model as it starts.

    With `other_tasks`, it learns from those at the same time, and keeps no head.
    """

    stage: str
    encoder: EncoderSpec
    architecture: Architecture
    schedule: Schedule
    dropout: bool
    rows: Examples
    kind: Kind
    seed: int
    start: "Trainable | None" = None
    passages: Passages | None = None
    other_tasks: tuple[tuple[Examples, Kind], ...] = ()
    asking: Asking | None = None
    #: The `time.time` at which training gives up.
    deadline: float | None = field(default=None, compare=False)

    @property
    def tasks(self) -> list[tuple[Examples, Kind]]:
        return [(self.rows, self.kind), *self.other_tasks]


#: A model, or the job that trains it. Both have the same key.
Trainable = TrainJob | TrainedModel


@dataclass(frozen=True)
class ApplyJob(Job):
    """Gives a model's `outputs` for the rows, their `points`, or its `fisher` information.

    `kind` is that of the rows' labels, where it is not the model's own.
    `semb` gives the untuned encoder's sentence embeddings.
    """

    model: Trainable
    rows: Examples
    gives: Literal["outputs", "points", "fisher", "semb"] = "outputs"
    kind: Kind | None = None
    max_length: int | None = None
    stage: str = INFERENCE

    @property
    def encoder(self) -> EncoderSpec:
        return self.model.encoder


AnyJob = TrainJob | ApplyJob


def source_job(
    encoder: EncoderSpec, recipe: Recipe, rows: Examples, kind: Kind, seed: int = SOURCE_SEED
) -> TrainJob:
    settings = (recipe.architecture, recipe.source, recipe.dropout)
    return TrainJob(SOURCE_TRAINING, encoder, *settings, rows, kind, seed)


def target_job(
    encoder: EncoderSpec, recipe: Recipe, rows: Examples, kind: Kind, seed: int
) -> TrainJob:
    settings = (recipe.architecture, recipe.target, recipe.dropout)
    return TrainJob(TARGET_TRAINING, encoder, *settings, rows, kind, seed)
