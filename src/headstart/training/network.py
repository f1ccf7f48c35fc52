"""A tuned encoder with a linear head."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from headstart.base.arrays import Array
from headstart.encoding.batches import Batch, Tokens
from headstart.encoding.encoder import Encoder
from headstart.tasks.kinds import Kind
from headstart.training.jobs import Weights
from headstart.training.recipe import FROZEN, Architecture
from headstart.training.tunings.base import Tuning
from headstart.training.tunings.bottleneck import Bottleneck
from headstart.training.tunings.full import Full
from headstart.training.tunings.lora import Lora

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
        self.head = nn.Linear(encoder.backbone.width, kind.outputs)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        self.head.to(encoder.device)

    def weights(self) -> Weights:
        tensors = {name: p.detach().cpu().numpy() for name, p in self._parameters().items()}
        return Weights(tensors, self.kind)

    def start_from(self, weights: Weights) -> None:
        """Take the tuned parameters, and the head too where it means the same for this task."""
        carry_head = self.kind.agrees_with(weights.kind)
        parameters = self._parameters() if carry_head else self.tuning.parameters()
        for name, parameter in parameters.items():
            parameter.data.copy_(torch.tensor(weights.tensors[name]))

    def pooler(self, tokens: Tokens, *, repeated: bool) -> Callable[[Batch], Tensor]:
        """A function from batches of `tokens` to one vector a row."""
        last_layer = self.tuning.last_layer(tokens, repeated=repeated)

        def pool(batch: Batch) -> Tensor:
            with self.encoder.autocast():
                states = last_layer(batch)
            return batch.pool(states, self.architecture.pooling)

        return pool

    def vectors(self, tokens: Tokens, *, repeated: bool = False, threads: int = 1) -> Array:
        pool = self.pooler(tokens, repeated=repeated)
        vectors = np.empty((len(tokens.lengths), self.head.in_features), dtype=np.float32)

        def fill(_: Tokens, batch: Batch) -> None:
            vectors[batch.rows] = pool(batch).cpu().numpy()

        list(self.encoder.map_batches([tokens], fill, threads))
        return vectors

    def outputs(self, tokens: Tokens, *, repeated: bool = False, threads: int = 1) -> Array:
        weight, bias = (p.detach().cpu().double().numpy() for p in self.head.parameters())
        return self.vectors(tokens, repeated=repeated, threads=threads) @ weight.T + bias

    def _parameters(self) -> dict[str, nn.Parameter]:
        return {**self.tuning.parameters(), **dict(self.head.named_parameters(prefix="head"))}
