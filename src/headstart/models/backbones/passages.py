"""Cutting texts into passages that fit an encoder.

It is all tensor arithmetic, so that an exported graph cuts a text exactly as training did.
"""

import torch
from torch import Tensor

from headstart.models.encoding.encoder import Encoder
from headstart.models.recipe import Passages

_SENTENCE_ENDS = ".!?。！？؟।"
#: A sentence is cut in the middle only if it has more tokens than this, and than two passages.
_LONG_SENTENCE = 64


class Cutter:
    """Takes texts as tokens without special ones, each text closed by the id `end`."""

    def __init__(self, encoder: Encoder, passages: Passages) -> None:
        tokenizer = encoder.tokenizer
        self.end: int = len(tokenizer)
        self._opening = torch.tensor([*encoder.opening, *encoder.prompt_ids], dtype=torch.long)
        self._closing = torch.tensor(encoder.closing, dtype=torch.long)
        self._filler: int = tokenizer.unk_token_id or 0
        self._padding: int = encoder.stack.model.config.pad_token_id or 0
        self._room = max(encoder.max_length - len(self._opening) - len(self._closing), 2)
        self._whole, self._size = min(passages.whole, self._room), min(passages.size, self._room)
        self._longest = min(max(2 * passages.size, _LONG_SENTENCE), self._room)
        marks = (before + mark for mark in _SENTENCE_ENDS for before in ("", "a"))
        ends = {ids[-1] for ids in encoder.plain_ids(list(marks)) if ids} - {self._filler}
        self._ends_sentence = torch.zeros(self.end + 1, dtype=torch.long)
        self._ends_sentence[list(ends)] = 1

    def __call__(self, ids: Tensor, texts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Give the passages' padded ids and mask, and the text of each.

        `ids` run end to end, and `texts` has the number of each one's text.
        """
        opens = texts != _before(texts)
        place, length = _within(opens)
        long = length - 1 > self._whole
        # A passage starts with the first sentence in each stretch of `size` tokens.
        after_a_sentence = self._ends_sentence[_before(ids).clamp(min=0)] > 0
        at = (opens | (long & after_a_sentence & (ids != self.end))).nonzero()[:, 0]
        stretch = at - place[at] % self._size
        first = (stretch != _before(stretch)).long()
        place, length = _within(torch.zeros_like(ids).scatter(0, at, first) > 0)
        pieces = torch.where(long, _rounded_up(length, self._longest), torch.ones_like(length))
        starts = (place % _rounded_up(length, pieces) == 0).nonzero()[:, 0]
        ends = _after(starts, ids)
        sizes = ends - starts - (ids[ends - 1] == self.end).long()
        return *self._framed(ids.masked_fill(ids == self.end, self._filler), starts, sizes), texts[
            starts
        ]

    def _framed(self, ids: Tensor, starts: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        """Put the encoder's special tokens and its prompt around each passage."""
        opening, closing = len(self._opening), len(self._closing)
        table, sizes = torch.cat([self._opening, self._closing, ids]), sizes[:, None]
        # Where a tokenizer has no special token, an empty text still needs one position.
        ends = (opening + sizes + closing).clamp(min=1)
        place = torch.arange(ends.max())[None]  # type: ignore[call-overload]
        at = torch.where(place < opening + sizes, starts[:, None] + closing + place, place - sizes)
        mask = place < ends
        framed = table[torch.where(place < opening, place, at) * mask.long()]
        return framed.masked_fill(~mask, self._padding), mask


def _before(values: Tensor) -> Tensor:
    return torch.cat([values.new_full((1,), -1), values[:-1]])


def _after(starts: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([starts[1:], torch.ones_like(tokens, dtype=torch.long).sum(0, keepdim=True)])


def _within(opens: Tensor) -> tuple[Tensor, Tensor]:
    """Give each token its place in its run, and that run's length. `opens` marks their starts."""
    starts, run = opens.nonzero()[:, 0], opens.long().cumsum(0) - 1
    position = torch.ones_like(run).cumsum(0) - 1
    return position - starts[run], (_after(starts, run) - starts)[run]


def _rounded_up(count: Tensor, size: Tensor | int) -> Tensor:
    return torch.div(count + size - 1, size, rounding_mode="trunc")
