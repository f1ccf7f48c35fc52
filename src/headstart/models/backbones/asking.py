"""A published model that reads a row as it has learnt to: with its own head, and a pair as one."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from headstart.base.arrays import Array
from headstart.data.examples import BETWEEN_FIELDS, Examples
from headstart.data.kinds import Kind
from headstart.models.backbones.hypotheses import Hypotheses
from headstart.models.backbones.networks import LayerNetwork
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.own_weights import row_head
from headstart.models.encoding.stacks import PackedStack
from headstart.models.encoding.windows import Windows
from headstart.models.heads.features import Features
from headstart.models.recipe import Architecture, Asking

#: The variance of the mean of the row's tokens, of the first tokens and of the scores, where the
#: small encoder's features have one.
_SHARES = (0.5, 0.5, 0.1)
#: So many hypotheses share one copy of the text.
_TOGETHER = 24


class AskingNetwork(LayerNetwork):
    """A row's vector has its tokens' mean, and each hypothesis's first token and own scores.

    Without hypotheses, the row has one first token.
    """

    def __init__(
        self, encoder: Encoder, architecture: Architecture, kind: Kind, asking: Asking
    ) -> None:
        self._swapped, asked = asking.swapped, list(filter(None, asking.hypotheses))
        # A model that is run by its own forward pass takes one hypothesis at a time.
        step = _TOGETHER if isinstance(encoder.stack, PackedStack) else 1
        self._groups = [
            Hypotheses(encoder, asked[n : n + step]) for n in range(0, len(asked), step)
        ]
        own, self._readings = encoder.spec.checkpoint.own_head(), max(len(asked), 1)
        self._own_head = row_head(encoder) if own.scores_rows else None
        self._scores = self._readings * len(own.labels) if own.scores_rows else 0
        super().__init__(encoder, architecture, kind)

    @property
    def width(self) -> int:
        return sum(self._blocks())

    @property
    def added_tokens(self) -> int:
        return max((group.tokens for group in self._groups), default=0)

    def windows(self, rows: Examples, max_length: int | None = None) -> Windows:
        rows = replace(rows, texts=tuple(re.sub(BETWEEN_FIELDS, " ", text) for text in rows.texts))
        if self._swapped:
            rows = replace(rows, texts=rows.last_texts, pairs=rows.texts)
        return super().windows(rows, max_length)

    def features(self, windows: Windows, vectors: Array) -> Features:
        sizes = np.array(self._blocks())
        shares = np.repeat(np.array(_SHARES) / sizes.clip(1), sizes).astype(np.float32)
        return Features(vectors, shares, np.zeros(len(shares), dtype=bool))

    def reader(self, windows: Windows, *, repeated: bool) -> Callable[[Batch], Tensor]:
        def read(texts: Batch) -> Tensor:
            parts = [self._asked(*group.after(texts), group.count) for group in self._groups]
            means, firsts, scores = zip(*parts or [self._asked(texts, texts.mask, 1)], strict=True)
            return torch.cat([torch.stack(means).mean(dim=0), *firsts, *scores], dim=1)

        return read

    def _blocks(self) -> tuple[int, int, int]:
        return super().width, self._readings * super().width, self._scores

    def _asked(self, batch: Batch, text: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """`text` masks the row's own tokens, which follow `count` first ones."""
        with self.encoder.autocast():
            states = self.encoder.stack.states(batch)
            tokens = batch.pad(self.token_vectors(states))
            last, mask = tokens[..., -self.encoder.stack.width :], batch.mask
            if count > 1:
                last, mask = last[:, :count].flatten(0, 1)[:, None], mask[:, :count].reshape(-1, 1)
            scores = tokens[:, 0, :0]
            if self._own_head:
                logits = self._own_head(inputs_embeds=last, attention_mask=mask.long()).logits
                scores = logits.float().reshape(tokens.shape[0], -1)
        weights = text[..., None].float()
        mean = (tokens * weights).sum(dim=1) / weights.sum(dim=1)
        return mean, tokens[:, :count].flatten(1), scores
