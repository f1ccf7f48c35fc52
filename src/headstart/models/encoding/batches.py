"""Batches without padding: the tokens of all rows, end to end."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
import torch
from torch import Tensor

from headstart.models.encoding.tokens import Tokens

#: Added to an attention score, it hides a token. Half precision can hold it.
HIDDEN = -1e4


class Batch:
    """Some rows of `Tokens` on a device. `rows` gives their order, which is by length."""

    def __init__(self, tokens: Tokens, rows: Iterable[int], device: torch.device) -> None:
        chosen = np.fromiter(rows, dtype=np.int64)
        self.rows = chosen[np.argsort(-tokens.lengths[chosen], kind="stable")]
        self.lengths: list[int] = tokens.lengths[self.rows].tolist()
        positions = np.concatenate([np.arange(length) for length in self.lengths])
        #: Where each token of the batch lies in `tokens`.
        self.indices = np.repeat(tokens.starts[self.rows], self.lengths) + positions
        self.ids = torch.as_tensor(tokens.ids[self.indices], dtype=torch.long, device=device)
        self.types = torch.as_tensor(tokens.types[self.indices], dtype=torch.long, device=device)
        self.positions = torch.as_tensor(positions, device=device)
        mask = np.arange(self.lengths[0]) < np.array(self.lengths)[:, None]
        self.mask = torch.as_tensor(mask, device=device)
        self._slots = torch.as_tensor(np.flatnonzero(mask), device=device)
        #: (rows, length) for each run of equally long rows.
        self.runs = [(len(list(run)), length) for length, run in groupby(self.lengths)]

    @cached_property
    def bias(self) -> Tensor:
        """What is added to the attention scores, [rows, heads, seeing tokens, seen tokens]."""
        return torch.where(self.mask, 0.0, HIDDEN)[:, None, None]

    def of_padded(
        self, ids: Tensor, mask: Tensor, types: Tensor, positions: Tensor, bias: Tensor
    ) -> Self:
        """Give the same rows with other tokens, which have their own positions and `bias`."""
        other = copy(self)
        other.mask, other.bias, other.runs = mask, bias, []
        other._slots = mask.flatten().nonzero()[:, 0]
        other.ids, other.types, other.positions = map(other.unpad, (ids, types, positions))
        return other

    def pad(self, packed: Tensor, fill: float = 0) -> Tensor:
        """[tokens, ...] to [rows, longest, ...]."""
        padded = packed.new_full((self.mask.numel(), *packed.shape[1:]), fill)
        return padded.index_copy(0, self._slots, packed).unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._slots)

    def pool(self, states: Tensor, pooling: str) -> Tensor:
        """One float32 vector a row, by any of the `POOLINGS` of sentence-transformers."""
        states = states.float()
        if pooling == "cls":
            return states[self.positions == 0]
        if pooling == "max":
            return self.pad(states, -torch.inf).amax(dim=1)
        padded, lengths = self.pad(states), self.mask.sum(dim=1, keepdim=True)
        if pooling in ("weightedmean", "lasttoken"):
            places = self.mask.long().cumsum(dim=1) * self.mask
            weights = (places if pooling == "weightedmean" else places == lengths).float()
            return (padded * weights[..., None]).sum(dim=1) / weights.sum(dim=1, keepdim=True)
        return padded.sum(dim=1) / (lengths if pooling == "mean" else lengths.float().sqrt())
