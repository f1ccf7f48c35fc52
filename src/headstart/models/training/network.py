"""A tuned encoder with a linear head."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from headstart.base.arrays import Array, Arrays
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.windows import Windows
from headstart.models.recipe import FROZEN, LAYERS, PAIRED_LAYERS, Architecture
from headstart.models.training.layer_pooling import LayerPooling
from headstart.models.training.objectives import objective_for
from headstart.models.training.points import Points, balanced_sample
from headstart.models.training.trained import TrainedModel
from headstart.models.tunings.base import Tuning
from headstart.models.tunings.bottleneck import Bottleneck
from headstart.models.tunings.full import Full
from headstart.models.tunings.lora import Lora
from headstart.models.tunings.lower_layers import fit_in_memory

_CENTRE = "head.centre"
_TUNINGS: dict[str, type[Tuning]] = {
    FROZEN: Tuning,
    "adapter": Bottleneck,
    "lora": Lora,
    "full": Full,
}


class Network:
    def __init__(self, encoder: Encoder, architecture: Architecture, kind: Kind) -> None:
        self.encoder, self.architecture, self.kind = encoder, architecture, kind
        # The tuning draws its random numbers first, so a seed starts every task's alike.
        self.tuning = _TUNINGS[architecture.tuning](encoder, architecture)
        self.objective = objective_for(kind)
        self.pooler, width = None, encoder.stack.width
        if architecture.pooling in (LAYERS, PAIRED_LAYERS):
            paired = architecture.pooling == PAIRED_LAYERS
            separator = encoder.tokenizer.sep_token_id if paired else None
            self.pooler = LayerPooling(encoder.stack.depth, width, separator).to(encoder.device)
        self.head = nn.Linear(self.pooler.out_features if self.pooler else width, kind.outputs)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        self.head.to(encoder.device)

    def tensors(self) -> Arrays:
        return {name: p.detach().cpu().numpy() for name, p in self._parameters().items()}

    def start_from(self, model: TrainedModel) -> bool:
        """Take the tuned parameters, and what of the head means the same for this task.

        Says whether any of the head did.
        """
        for name, parameter in self.tuning.parameters().items():
            parameter.data.copy_(torch.tensor(model.tensors[name]))
        if model.architecture.pooling != self.architecture.pooling:
            return False
        if self.pooler and _CENTRE in model.tensors:
            self.pooler.centre = torch.tensor(model.tensors[_CENTRE]).to(self.pooler.centre)
        ours, theirs = self.kind.shared_outputs(model.kind)
        for name, parameter in self.head.named_parameters(prefix="head") if ours else ():
            parameter.data[ours] = torch.tensor(model.tensors[name][theirs]).to(parameter)
        return bool(ours)

    def reader(self, windows: Windows, *, repeated: bool) -> Callable[[Batch], Tensor]:
        """A function from batches of `windows` to what the head reads at their readouts."""
        layers = self.tuning.layers(windows.tokens, repeated=repeated)

        def read(batch: Batch) -> Tensor:
            with self.encoder.autocast():
                states = layers(batch)
            if self.pooler:
                return self.pooler.vectors(self.pooler.packed_means(states, batch))
            return self.objective.vectors(states[-1], batch, windows, self.architecture.pooling)

        return read

    def vectors(self, windows: Windows, *, repeated: bool = False, threads: int = 1) -> Array:
        """One row a readout."""
        vectors = np.empty((len(windows.unit), self.head.in_features), dtype=np.float32)
        self._read_all(windows, vectors.__setitem__, repeated, threads)
        return vectors

    def outputs(self, rows: Examples, *, repeated: bool = False, threads: int = 1) -> Array:
        """One row a unit."""
        windows = self.objective.windows(self.encoder, rows)
        weight, bias = (p.detach().cpu().double().numpy() for p in self.head.parameters())
        outputs = np.empty((windows.best.sum(), self.kind.outputs))

        def fill(readouts: Array, vectors: Array) -> None:
            best = windows.best[readouts]
            outputs[windows.unit[readouts[best]]] = vectors[best] @ weight.T + bias

        self._read_all(windows, fill, repeated, threads)
        return outputs

    def points(self, rows: Examples, *, repeated: bool = False, threads: int = 1) -> Points:
        windows, targets = self.objective.training_windows(self.encoder, rows)
        readouts = np.arange(len(targets)) if self.objective.pools else balanced_sample(targets)
        needed = np.unique(windows.window_of_readout[readouts])
        vectors = self.vectors(windows.take(needed), repeated=repeated, threads=threads)
        chosen = np.searchsorted(windows.readouts(needed), readouts)
        return Points(
            vectors[chosen], targets[readouts], windows.row[windows.window_of_readout[readouts]]
        )

    def _read_all(
        self, windows: Windows, take: Callable[[Array, Array], None], repeated: bool, threads: int
    ) -> None:
        keep_lower_layers = repeated and fit_in_memory(windows.tokens, self.encoder.stack.width)
        read = self.reader(windows, repeated=keep_lower_layers)

        def work(_: object, batch: Batch) -> None:
            take(windows.readouts(batch.rows), read(batch).cpu().numpy())

        list(self.encoder.map_batches([windows.tokens], work, threads))

    def head_tensors(self) -> dict[str, Tensor]:
        """The live tensors of all that lies above the encoder."""
        return {**self.head.state_dict(), **(self.pooler.state_dict() if self.pooler else {})}

    def _parameters(self) -> dict[str, Tensor]:
        head = {f"head.{name}": tensor for name, tensor in self.head_tensors().items()}
        return {**self.tuning.parameters(), **head}
