"""Published models that read a row as they have learnt to: with their own head, a pair as one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.examples import BETWEEN_FIELDS, Examples
from headstart.data.kinds import Kind
from headstart.models.backbones.hypotheses import Hypotheses
from headstart.models.backbones.networks import LayerNetwork
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder, loading
from headstart.models.encoding.stacks import PackedStack
from headstart.models.encoding.windows import Windows
from headstart.models.heads.features import Features
from headstart.models.heads.ridge import Head
from headstart.models.recipe import Architecture, Asking
from headstart.models.training.network import Network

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
        self.added_tokens = max((group.tokens for group in self._groups), default=0)
        own, self._readings = encoder.spec.checkpoint.own_head(), max(len(asked), 1)
        self._own_head = _row_head(encoder) if own.scores_rows else None
        self._scores = self._readings * len(own.labels) if own.scores_rows else 0
        super().__init__(encoder, architecture, kind)

    @property
    def width(self) -> int:
        return sum(self._blocks())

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


class ReaderNetwork(Network):
    """A reader of answers, which marks an answer's end on the last piece of a word.

    A word's vector has the state of its first piece, and then that of its last.
    """

    @property
    def width(self) -> int:
        return 2 * super().width

    def token_vectors(self, states: Sequence[Tensor]) -> Tensor:
        return torch.cat([super().token_vectors(states)] * 2, dim=-1)

    def _read(self, states: Sequence[Tensor], batch: Batch, windows: Windows) -> Tensor:
        lasts = replace(windows, position=windows.position + windows.pieces - 1)
        first, last = super()._read(states, batch, windows), super()._read(states, batch, lasts)
        return torch.cat([first, last], dim=1)


def own_head_of(network: Network, asking: Asking) -> Head:
    """Give the head that passes on a published model's own answers, and else gives zero."""
    kind, own = network.kind, network.encoder.spec.checkpoint.own_head()
    weight: Array = np.zeros((kind.outputs, 0))
    bias: Array = np.zeros(kind.outputs)
    matching = own.matching(kind.output_names)
    if asking.hypotheses:
        asked = np.eye(kind.outputs)[:, list(map(bool, asking.hypotheses))]
        weight = np.kron(asked, own.entailing())
    elif own.scores_rows and not kind.by_word:
        weight = matching
    elif own.scores_words and kind.by_word and (linear := _word_head(network.encoder)):
        weight, bias = matching @ linear[0], matching @ linear[1]
        if isinstance(network, ReaderNetwork):
            weight = np.hstack([weight * [[1], [0]], weight * [[0], [1]]])
            bias = np.zeros(2)  # that of no answer, from which a word's logits are measured
    before = network.head.in_features - weight.shape[1]
    return Head(np.pad(weight, ((0, 0), (before, 0))).astype(np.float32), bias.astype(np.float32))


class _GivenStates(nn.Module):
    """Stands in for the encoder under a head of any family, and hands it states that are ready."""

    def __init__(self, pooler: nn.Module | None) -> None:
        super().__init__()
        self.pooler = pooler

    def forward(self, *_: object, inputs_embeds: Tensor, **others: object) -> Any:
        return BaseModelOutputWithPoolingAndCrossAttentions(
            inputs_embeds, self.pooler(inputs_embeds) if self.pooler else None
        )


def _row_head(encoder: Encoder) -> nn.Module:
    """Give the head that scores a row. It takes the last layer's states as `inputs_embeds`."""
    model, name = encoder.stack.model, encoder.spec.checkpoint.name
    with loading(name):
        with torch.device("meta"):
            head = AutoModelForSequenceClassification.from_config(model.config)
        setattr(head, head.base_model_prefix, _GivenStates(getattr(model, "pooler", None)))
        head.load_state_dict(_head_tensors(encoder), strict=False, assign=True)
    if missing := [key for key, weight in head.named_parameters() if weight.is_meta]:
        raise HeadstartError(f"The weights of '{name}' lack {missing[0]}. Save the model again.")
    return head.requires_grad_(False).eval().to(encoder.device)


def _word_head(encoder: Encoder) -> tuple[Array, Array] | None:
    """Give the weight and bias of the head that scores each token, if it is one linear layer."""
    found = [own.numpy() for _, own in sorted(_head_tensors(encoder).items(), reverse=True)]
    return (found[0], found[1]) if [own.ndim for own in found] == [2, 1] else None


def _head_tensors(encoder: Encoder) -> dict[str, Tensor]:
    below = f"{encoder.stack.model.base_model_prefix}."
    found: dict[str, Tensor] = {}
    for file in encoder.spec.checkpoint.weight_files():
        if file.suffix == ".safetensors":
            with safe_open(file, "pt") as tensors:
                keys = tensors.keys()
                found |= {k: tensors.get_tensor(k) for k in keys if not k.startswith(below)}
        else:
            found |= torch.load(file, "cpu", weights_only=True)
    return {key: own.float() for key, own in found.items() if not key.startswith(below)}
