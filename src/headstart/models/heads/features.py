"""What a head sees of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headstart.base.arrays import Array

#: Keeps an exponential within float32.
MOST_EXPONENT = 40.0


@dataclass(frozen=True)
class LongTexts:
    """The passages of those texts of one column that have several, in order.

    Their `vectors` are those whose mean, by `sizes`, fills the features from `first_column` on.
    """

    vectors: Array
    sizes: Array
    rows: Array
    first_column: int

    def lead(self, weight: Array, focus: float) -> tuple[Array, Array]:
        """Give these rows, and by how much their decisive passages outscore their mean."""
        scores = self.vectors @ weight[:, self.first_column :][:, : self.vectors.shape[1]].T
        rows, starts = np.unique(self.rows, return_index=True)

        def mean(sharpness: float) -> Array:
            pull = np.exp((sharpness * scores).clip(-MOST_EXPONENT, MOST_EXPONENT))
            pull *= self.sizes[:, None]
            return np.add.reduceat(pull * scores, starts) / np.add.reduceat(pull, starts)

        return rows, mean(focus) - mean(0)


@dataclass(frozen=True)
class Features:
    """One vector a unit. `shares` say how much of their variance each column is to have.

    `last_layer` marks the columns that hold the plain mean of a last layer, where a text lies
    closest to its class's name.
    """

    vectors: Array
    shares: Array
    last_layer: Array
    long_texts: tuple[LongTexts, ...] = ()

    @classmethod
    def stacked(cls, parts: Sequence["Features"]) -> "Features":
        """Join the features of consecutive rows."""
        firsts = np.cumsum([0, *(len(part.vectors) for part in parts)]).tolist()
        long_texts = tuple(
            replace(texts, rows=first + texts.rows)
            for part, first in zip(parts, firsts, strict=False)
            for texts in part.long_texts
        )
        vectors = np.vstack([part.vectors for part in parts])
        return replace(parts[0], vectors=vectors, long_texts=long_texts)

    @classmethod
    def side_by_side(cls, parts: Sequence["Features"]) -> "Features":
        """Join several backbones' features, each by the sum of its shares."""
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.shares) for part in parts)]).tolist()
        shares = np.concatenate([part.shares for part in parts])
        return cls(
            np.hstack([part.vectors for part in parts]),
            shares / shares.sum(),
            np.concatenate([part.last_layer for part in parts]),
            tuple(
                replace(texts, first_column=first + texts.first_column)
                for part, first in zip(parts, firsts, strict=False)
                for texts in part.long_texts
            ),
        )
