"""Tokenised rows, which need no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import FIELD_SEPARATOR, Examples, fields_of
from headstart.data.limits import READ_CHARACTERS

# A generous bound on a token's length: text past it would be cut anyway, so it is not tokenised.
_CHARACTERS_A_TOKEN = 40


@dataclass(frozen=True)
class Tokens:
    """Tokenised rows. `ids` and `types` run end to end; `lengths` cuts them into rows."""

    ids: Array
    types: Array
    lengths: Array

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    def by_budget(self, budget: int, added: int = 0) -> list[Array]:
        """Group rows of like length, longest first, into at most `budget` tokens once padded.

        Each row counts `added` tokens more, which its reader will put to it.
        """
        order = np.argsort(-self.lengths, kind="stable")
        groups, start = [], 0
        while start < len(order):
            size = max(1, budget // (int(self.lengths[order[start]]) + added))
            groups.append(order[start : start + size])
            start += size
        return groups


def clipped(texts: Sequence[str], limit: int) -> list[str]:
    """As much of each text as `limit` tokens can need."""
    return [text[: limit * _CHARACTERS_A_TOKEN] for text in texts]


def whole_texts(rows: Examples, fields: int) -> list[list[str]]:
    """Give each column's texts, as far as a model that reads them whole does."""
    return [
        [text[:READ_CHARACTERS].replace(FIELD_SEPARATOR, " ") for text in column]
        for column in fields_of(rows, fields)
    ]
