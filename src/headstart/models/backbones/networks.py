"""Networks whose head reads four upper layers, of each word or of each passage.

The last layer of an embedding model has thrown away much that a new task may need.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.backbones.passages import Cutter
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.tokens import Tokens, whole_texts
from headstart.models.encoding.windows import Windows
from headstart.models.heads.features import MOST_EXPONENT, Features, LongTexts
from headstart.models.heads.ridge import Head
from headstart.models.recipe import Architecture, Passages, upper_layers
from headstart.models.training.network import Network, PaddedRead

#: A word's last layer knows more of its sentence than of itself.
_LAST_SHARE_OF_A_WORD = 0.5
#: Of a pair's cosines, where each text, their difference and their product have one.
_COSINE_SHARE = 0.3


class LayerNetwork(Network):
    """Reads a word as the mean of its pieces."""

    @property
    def layers(self) -> list[int]:
        """Counted back from the last, as the frozen layers below the adapters may be left out."""
        return [
            layer - self.encoder.stack.depth for layer in upper_layers(self.encoder.stack.depth)
        ]

    @property
    def width(self) -> int:
        return len(self.layers) * self.encoder.stack.width

    def features(self, windows: Windows, vectors: Array) -> Features:
        """Gather the `vectors` of the readouts into one for each unit."""
        last = np.arange(self.width) >= self.width - self.encoder.stack.width
        shares = np.where(last, _LAST_SHARE_OF_A_WORD, 1).astype(np.float32)
        return Features(vectors[windows.by_unit], shares / shares.sum(), last)

    def centre_on(self, features: Features) -> None:
        """Measure from the middle of these rows from now on, if anything is so measured."""

    def token_vectors(self, states: Sequence[Tensor]) -> Tensor:
        return torch.cat([states[layer].float() for layer in self.layers], dim=-1)

    def _read(self, states: Sequence[Tensor], batch: Batch, windows: Windows) -> Tensor:
        tokens = self.token_vectors(states)
        pieces = windows.pieces_of(batch.rows, np.cumsum(batch.lengths) - batch.lengths)
        places, starts = (torch.as_tensor(a, device=tokens.device) for a in pieces)
        return functional.embedding_bag(places, tokens, starts)

    def _needs_lower_layers(self) -> bool:
        return self.architecture.first_layer > upper_layers(self.encoder.stack.depth)[0]


class PassageNetwork(LayerNetwork):
    """Reads each text of a row by itself and whole, as one passage or as several.

    The head sees each text's mean, and how a pair's two compare. With `focus`, a long text's score
    for each output is drawn towards that of the passage which speaks most for it.
    """

    def __init__(
        self, encoder: Encoder, architecture: Architecture, kind: Kind, passages: Passages
    ) -> None:
        self.passages, self.cut = passages, Cutter(encoder, passages)
        super().__init__(encoder, architecture, kind)
        self.centre = torch.zeros(passages.fields, self.width, device=encoder.device)
        self.focus = torch.zeros(kind.outputs, device=encoder.device)

    def windows(self, rows: Examples, max_length: int | None = None) -> Windows:
        """One a passage. Its unit is its text, counted row after row."""
        by_row = zip(*whole_texts(rows, self.passages.fields), strict=True)
        texts = [[*ids, self.cut.end] for ids in self.encoder.plain_ids([*chain(*by_row)])]
        numbers = np.repeat(np.arange(len(texts)), list(map(len, texts)))
        cut = self.cut(torch.tensor([*chain(*texts)]), torch.from_numpy(numbers))
        ids, mask, text = (tensor.numpy() for tensor in cut)
        tokens = Tokens(ids[mask].astype(np.int32), np.zeros(mask.sum(), np.int8), mask.sum(axis=1))
        return Windows.whole(tokens, text // self.passages.fields, text)

    def features(self, windows: Windows, vectors: Array) -> Features:
        with torch.no_grad():
            passages, sizes, text = self._tensors(windows, vectors)
            joined = self._joined(self._means(passages, sizes, text, windows.row[-1] + 1))
        fields, blocks = self.passages.fields, self._blocks()
        shares = np.concatenate([np.full(size, share / size, np.float32) for size, share in blocks])
        column = np.arange(len(shares))
        last = column % self.width >= self.width - self.encoder.stack.width
        last &= column < fields * self.width
        several, centred = np.bincount(windows.unit)[windows.unit] > 1, passages.cpu().numpy()
        long_texts = tuple(
            LongTexts(centred[own], windows.tokens.lengths[own], windows.row[own], n * self.width)
            for n in range(fields)
            if (own := several & (windows.unit % fields == n)).any()
        )
        return Features(joined.cpu().numpy(), shares / shares.sum(), last, long_texts)

    def centre_on(self, features: Features) -> None:
        middle = features.vectors[:, : self.centre.numel()].mean(axis=0)
        self.centre += torch.from_numpy(middle).to(self.centre).view_as(self.centre)

    def set_head(self, head: Head, focus: Array) -> None:
        super().set_head(head, focus)
        self.focus.copy_(torch.from_numpy(focus))

    def outputs_of(self, windows: Windows, vectors: Array) -> Array:
        with torch.no_grad():
            logits = self.logits(*self._tensors(windows, vectors), windows.row[-1] + 1)
        return logits.cpu().double().numpy()

    def batch_logits(self, windows: Windows, batch: Batch, vectors: Tensor) -> tuple[Array, Tensor]:
        own, fields = windows.take(batch.rows), self.passages.fields
        rows, renumbered = np.unique(own.row, return_inverse=True)
        own = replace(own, unit=renumbered * fields + own.unit % fields)
        return rows, self.logits(*self._tensors(own, vectors), len(rows))

    def logits(self, passages: Tensor, sizes: Tensor, text: Tensor, rows: int) -> Tensor:
        """Score `rows` rows from their passages' vectors, less the centre, and sizes."""
        fields = self.passages.fields
        logits = self.head(self._joined(self._means(passages, sizes, text, rows)))
        if not self.focus.any():
            return logits
        weights = self.head.weight[:, : fields * self.width].reshape(-1, self.width)
        # Every column's weights are applied, and then each passage keeps those of its own.
        own = (text % fields)[:, None, None] == torch.arange(fields, device=text.device)
        scores = ((passages @ weights.T).reshape(-1, len(self.focus), fields) * own).sum(dim=2)
        pull = sizes * (self.focus * scores).clamp(-MOST_EXPONENT, MOST_EXPONENT).exp()
        lead = self._means(scores, pull, text, rows) - self._means(scores, sizes, text, rows)
        return logits + lead.sum(dim=1)

    def padded_logits(self, ids: Tensor, mask: Tensor, read: PaddedRead) -> tuple[Tensor, Tensor]:
        """Score and embed a padded batch of whole rows, as the tokenizer of an export gives it."""
        fields, ends = self.passages.fields, (ids == self.cut.end).long()
        texts = (ends.cumsum(1) - ends).clamp(max=fields - 1)
        texts = texts + fields * torch.arange(ids.shape[0])[:, None]
        passages, kept, text = self.cut(ids[mask > 0], texts[mask > 0])
        tokens, sizes = read(passages, kept), kept.sum(dim=1, keepdim=True).float()
        vectors, rows = (tokens * kept[..., None]).sum(dim=1) / sizes, ids.shape[0]
        embeddings = self._means(vectors, sizes, text - text % fields, rows)[:, 0]
        return self.logits(vectors - self.centre[text % fields], sizes, text, rows), embeddings

    def head_tensors(self) -> dict[str, Tensor]:
        return {**self.head.state_dict(), "centre": self.centre, "focus": self.focus}

    def _columns(self) -> int:
        return sum(size for size, _ in self._blocks())

    def _blocks(self) -> list[tuple[int, float]]:
        """List the size and the share of each part of `_joined`."""
        compared = [(self.width, 1.0), (self.width, 1.0), (len(self.layers), _COSINE_SHARE)]
        texts = [(self.width, 1.0)] * self.passages.fields
        return texts + compared if self.passages.paired else texts

    def _read(self, states: Sequence[Tensor], batch: Batch, windows: Windows) -> Tensor:
        return batch.pool(self.token_vectors(states), "mean")

    def _tensors(self, windows: Windows, vectors: Array | Tensor) -> tuple[Tensor, Tensor, Tensor]:
        arrays = (vectors, windows.tokens.lengths[:, None], windows.unit)
        passages, sizes, text = (torch.as_tensor(a, device=self.centre.device) for a in arrays)
        return passages - self.centre[text % self.passages.fields], sizes.float(), text

    def _means(self, values: Tensor, weights: Tensor, text: Tensor, rows: int) -> Tensor:
        """Average over each text's passages, into [rows, fields, columns]."""
        fields, columns = self.passages.fields, values.shape[1]

        def summed(terms: Tensor) -> Tensor:
            nothing = terms.new_zeros((rows * fields, terms.shape[1]))
            return nothing.scatter_add(0, text[:, None].expand_as(terms), terms)

        means = summed(values * weights) / summed(weights).clamp(min=1e-30)
        return means.reshape(-1, fields, columns)

    def _joined(self, means: Tensor) -> Tensor:
        if not self.passages.paired:
            return means.flatten(1)
        by_layer = means.reshape(-1, 2, len(self.layers), self.encoder.stack.width)
        first, second = functional.normalize(by_layer, dim=-1).unbind(dim=1)
        difference = means[:, 0] - means[:, 1] + self.centre[0] - self.centre[1]
        product = first * second
        return torch.cat(
            [means.flatten(1), difference.abs(), product.flatten(1), product.sum(2)], 1
        )
