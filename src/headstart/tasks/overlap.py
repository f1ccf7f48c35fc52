"""Finding texts that two tasks share, whatever their case, spacing and punctuation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.tasks.examples import Examples

# One side of a pair counts alone only from this length, or every "Yes." would match.
_SHORTEST_SIDE = 20


@dataclass(frozen=True)
class Fingerprints:
    """Hashes of each row: column 0 for the whole, the others for a pair's sides.

    They may change with the version of Polars, so only the cache holds them.
    """

    hashes: Array

    @classmethod
    def of(cls, examples: Examples) -> "Fingerprints":
        whole, _ = _hash(examples.documents())
        if examples.pairs is None:
            return cls(whole[:, None])
        sides = [_hash(side) for side in (examples.texts, examples.pairs)]
        long = [np.where(length >= _SHORTEST_SIDE, side, whole) for side, length in sides]
        return cls(np.column_stack([whole, *long]))

    @classmethod
    def union(cls, parts: Iterable["Fingerprints"]) -> "Fingerprints":
        return cls(np.concatenate([part.hashes.ravel() for part in parts])[:, None])

    @property
    def whole(self) -> Array:
        return self.hashes[:, 0]

    def shared_with(self, other: "Fingerprints") -> Array:
        """For each row, whether any of its texts is among the other's."""
        known = np.sort(other.hashes, axis=None)
        if not len(known):
            return np.zeros(len(self.hashes), dtype=bool)
        nearest = np.minimum(np.searchsorted(known, self.hashes), len(known) - 1)
        return np.asarray((known[nearest] == self.hashes).any(axis=1))


def copies_of(originals: Examples, rows: Examples) -> Array:
    """For each of `rows`, whether it repeats one of `originals` as a whole."""
    return np.isin(Fingerprints.of(rows).whole, Fingerprints.of(originals).whole)


def _hash(texts: Sequence[str]) -> tuple[Array, Array]:
    import polars as pl

    original = pl.Series(texts, dtype=pl.String)
    folded = original.str.normalize("NFKC").str.to_lowercase()
    letters = folded.str.replace_all(r"[^\p{L}\p{N}\p{M}]+", "")
    # A text of emoji or punctuation alone would otherwise equal every other such text.
    key = letters.zip_with(letters != "", original)
    return key.hash().to_numpy(), key.str.len_chars().to_numpy()
