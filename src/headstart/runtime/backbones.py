"""A backbone as data, and reading rows through one in this process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from headstart.base.arrays import Array
from headstart.base.digests import cache_key, digest
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.encoding.windows import Windows
from headstart.models.heads.features import Features
from headstart.models.heads.ridge import Head
from headstart.models.recipe import FROZEN, Architecture, Asking, Passages
from headstart.models.training.trained import TrainedModel
from headstart.runtime.jobs import Trainable
from headstart.runtime.scheduler import Scheduler
from headstart.runtime.vector_cache import cached_vectors

if TYPE_CHECKING:
    from headstart.models.backbones.networks import LayerNetwork

ENCODING_ROWS = "encoding rows"
_CENTRED_ROWS = 200


@dataclass(frozen=True)
class Backbone:
    """An encoder, the adapters of `start` on it, and how it reads a row.

    A published model has `asking`.
    """

    encoder: EncoderSpec
    architecture: Architecture
    start: Trainable | None = None
    passages: Passages | None = None
    asking: Asking | None = None

    @property
    def is_tuned(self) -> bool:
        return self.architecture.tuning != FROZEN

    def starting_from(self, start: Trainable) -> "Backbone":
        architecture = replace(start.architecture, pooling=self.architecture.pooling)
        return Backbone(start.encoder, architecture, start, self.passages)


class LoadedBackbone:
    """Gives a task's features, measured from the middle of `rows`, and takes the head for them."""

    def __init__(
        self, scheduler: Scheduler, backbone: Backbone, kind: Kind, rows: Examples
    ) -> None:
        self.backbone, self._scheduler = backbone, scheduler
        encoder = scheduler.load(backbone.encoder)
        from headstart.models.backbones.building import network_for

        reading = (backbone.passages, backbone.asking)
        network = network_for(encoder, backbone.architecture, kind, *reading)
        self._network = cast("LayerNetwork", network)
        self.columns = network.head.in_features
        self._start = backbone.start and scheduler.train(backbone.start)
        if self._start:
            network.start_from(self._start)
        self._key = cache_key(replace(backbone, passages=None), kind.by_word)
        self._rows_read, self._seconds = 0, 0.0
        if backbone.passages:
            sample = rows.take(range(0, len(rows), 1 + len(rows) // _CENTRED_ROWS))
            self._network.centre_on(self.features(sample))

    @property
    def seconds_a_row(self) -> float:
        """Of the rows so far, as measured when each was first read."""
        return self._seconds / max(self._rows_read, 1)

    def features(self, rows: Examples) -> Features:
        return Features.stacked([self._network.features(*part) for part in self._read(rows)])

    def outputs(self, rows: Examples) -> Array:
        return np.concatenate([self._network.outputs_of(*part) for part in self._read(rows)])

    def embeddings(self, rows: Examples) -> Array:
        """Give one vector a row, as `Network.read` does."""
        parts = zip(self._read(rows), rows.in_parts(), strict=True)
        return np.vstack([w.mean_by_row(w.mean_by_window(v), len(part)) for (w, v), part in parts])

    def source_weight(self, last_layer: Array) -> Array:
        """Give the weights of its source's head, for the outputs that mean the same here."""
        if self.backbone.asking:
            return self.own_head().weight
        kind, start = self._network.kind, self._start
        weight = np.zeros((kind.outputs, len(last_layer)), np.float32)
        if start and start.architecture.pooling == Architecture().pooling:
            ours, theirs = kind.shared_outputs(start.kind)
            if (known := start.tensors["head.weight"][theirs]).shape[1] == last_layer.sum():
                weight[np.ix_(np.array(ours, int), last_layer)] = known
        return weight

    def own_head(self) -> Head:
        from headstart.models.backbones.published import own_head_of

        return own_head_of(self._network, self.backbone.asking or Asking())

    def with_head(self, head: Head, focus: Array) -> TrainedModel:
        """Take this head, and give the whole as a model."""
        network, backbone = self._network, self.backbone
        network.set_head(head, focus)
        tensors = {name: array.copy() for name, array in network.tensors().items()}
        identity = digest(cache_key(backbone), head.weight.tobytes().hex(), focus.tolist())
        made = (backbone.encoder, backbone.architecture, network.kind, tensors, np.empty(0))
        return TrainedModel(*made, identity, passages=backbone.passages, asking=backbone.asking)

    def _read(self, rows: Examples) -> Iterator[tuple[Windows, Array]]:
        scheduler, network = self._scheduler, self._network
        compute = partial(network.vectors, threads=scheduler.hardware.threads)
        with scheduler.messages.bar("Encoding rows", len(rows), logged=False) as advance:
            for part in rows.in_parts():
                with scheduler.ledger.stage(ENCODING_ROWS):
                    windows = network.windows(part)
                    vectors, seconds = cached_vectors(scheduler.store, self._key, windows, compute)
                self._rows_read += len(part)
                self._seconds += seconds
                yield windows, vectors
                advance(len(part))
