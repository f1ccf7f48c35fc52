"""Putting hypotheses after a text, for a model that says whether the one entails the other.

Several hypotheses share one copy of the text, which saves most of the work. Each has a first token
of its own, stands where it would if it were alone, and sees only itself and the text. It is all
tensor arithmetic, so that an exported graph takes plain texts.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from headstart.models.encoding.batches import HIDDEN, Batch
from headstart.models.encoding.encoder import Encoder


class Hypotheses:
    """Each may have half as many tokens as a text."""

    def __init__(self, encoder: Encoder, sentences: Sequence[str]) -> None:
        alone, self.count = len(encoder.tokenizer("a")["input_ids"]), len(sentences)
        cut = {"truncation": "only_second", "max_length": alone + encoder.max_length // 2}
        framed = [encoder.tokenizer("a", sentence, **cut) for sentence in sentences]
        typed = encoder.stack.has_token_types
        # A token's id, type, place after the text, and owner. The text's owner is 0.
        tails = [
            (token, row["token_type_ids"][alone + place] if typed else 0, place, owner)
            for owner, row in enumerate(framed, start=1)
            for place, token in enumerate(row["input_ids"][alone:])
        ]
        self._tails = torch.tensor(tails, device=encoder.device).T
        #: How many they add to a row, their first tokens among them.
        self.tokens = len(tails) + self.count - 1
        self._firsts = torch.arange(1, self.count + 1, device=encoder.device)

    def after(self, texts: Batch) -> tuple[Batch, Tensor]:
        """Give the batch in which the first tokens open each row, and a mask of the texts' own."""
        ids, count = texts.pad(texts.ids), self.count
        lengths, longest = texts.mask.long().sum(dim=1, keepdim=True), ids.shape[1]
        zeros = torch.zeros_like(ids)
        firsts, rest, each = zeros[:, :1].expand(-1, count), zeros[:, 1:], zeros[:, :1]
        tail_ids, tail_types, tail_places, tail_owners = (each + part for part in self._tails)
        columns = [
            (firsts + ids[:, :1], ids[:, 1:], tail_ids),
            (firsts, rest, tail_types),
            (firsts, (rest + 1).cumsum(1), lengths + tail_places),
            (firsts + self._firsts, rest, tail_owners),
        ]
        whole = torch.stack([torch.cat(parts, dim=1) for parts in columns])
        # The padding moves from between the text and the hypotheses to the end.
        place, text_end = torch.ones_like(whole[0]).cumsum(1) - 1, lengths + count - 1
        mask = place < text_end + self._tails.shape[1]
        at = torch.where(place < text_end, place, place + longest - lengths) * mask.long()
        ids, types, positions, owners = whole.gather(2, at.expand_as(whole)).unbind(0)
        seeing, seen = owners[:, :, None], owners[:, None]
        # The text attends to all the hypotheses together as much as it would to one.
        others = torch.where(seeing == 0, -math.log(count), HIDDEN)
        bias = torch.where((seen == 0) | (seen == seeing), 0.0, others)
        bias = bias.masked_fill(~mask[:, None], HIDDEN)[:, None]
        return texts.of_padded(ids, mask, types, positions, bias), mask & (owners == 0)
