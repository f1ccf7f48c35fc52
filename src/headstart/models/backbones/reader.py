"""A published reader of answers, which marks an answer's end on the last piece of a word."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from headstart.models.encoding.batches import Batch
from headstart.models.encoding.windows import Windows
from headstart.models.training.network import Network


class ReaderNetwork(Network):
    """A word's vector has the state of its first piece, and then that of its last."""

    @property
    def width(self) -> int:
        return 2 * super().width

    def token_vectors(self, states: Sequence[Tensor]) -> Tensor:
        return torch.cat([super().token_vectors(states)] * 2, dim=-1)

    def _read(self, states: Sequence[Tensor], batch: Batch, windows: Windows) -> Tensor:
        lasts = replace(windows, position=windows.position + windows.pieces - 1)
        first, last = super()._read(states, batch, windows), super()._read(states, batch, lasts)
        return torch.cat([first, last], dim=1)
