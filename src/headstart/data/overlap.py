"""Finding texts that two tasks share, whatever their case, spacing and punctuation.

Signs, symbols, emoji and the marks inside a number tell texts apart.
"""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples

# One side of a pair counts alone only from this length, or every "Yes." would match.
_SHORTEST_SIDE = 20
#: A context is more than this many times as long as its question.
_CONTEXT = 4
_BATCH = 5000
#: Keeps these hashes apart from those of letters and digits alone, which older files hold.
HASH_NAME = "with signs"
_TELLING = "|".join(
    [
        r"(?:(?-u:\B)-\p{Sc}?)?(?:(?-u:\B)\.)?\d+(?:[.,:/-]\d+)*",  # -2.5, but not covid-19
        r"[:;]'?-?[()]|(?-u:\B):-?[/\\]|!=",
        r"[\p{L}\p{N}\p{M}\p{S}%‰#&@*--\d`\x{FE0F}\x{FFFD}]+",
    ]
)


@dataclass(frozen=True)
class Fingerprints:
    """Hashes of each row: column 0 for the whole, the others for a pair's sides.

    Libraries and runs store them, so they must never change. Older ones hold the hashes of letters
    and digits alone, and `of_letters` has the same rows in that form, to be found there too.
    """

    hashes: Array
    of_letters: Array = field(default_factory=lambda: np.empty((0, 1), "<u8"))

    @classmethod
    def of(cls, examples: Examples) -> "Fingerprints":
        return cls(_of_rows(examples, signs=True), _of_rows(examples, signs=False))

    @classmethod
    def union(cls, parts: Iterable["Fingerprints"]) -> "Fingerprints":
        forms = zip(*((p.hashes.ravel(), p.of_letters.ravel()) for p in parts), strict=True)
        return cls(*(np.concatenate(form)[:, None] for form in forms))

    @classmethod
    def from_text(cls, text: str) -> "Fingerprints":
        return cls(np.frombuffer(base64.b64decode(text), "<u8")[:, None])

    def as_text(self) -> str:
        """Of the whole rows only, and in no order that would tell of their file."""
        return base64.b64encode(np.unique(self.whole).astype("<u8").tobytes()).decode()

    @property
    def whole(self) -> Array:
        return self.hashes[:, 0]

    def shared_with(self, other: "Fingerprints") -> Array:
        """For each row, whether any of its texts is among the other's."""
        known = np.sort(np.append(other.hashes, other.of_letters))
        if not len(known):
            return np.zeros(len(self.hashes), dtype=bool)
        nearest = np.minimum(np.searchsorted(known, self.hashes), len(known) - 1)
        return np.asarray((known[nearest] == self.hashes).any(axis=1))


def copies_of(originals: Examples, rows: Examples) -> Array:
    """For each of `rows`, whether it repeats one of `originals` as a whole."""
    return np.isin(Fingerprints.of(rows).whole, Fingerprints.of(originals).whole)


def _of_rows(examples: Examples, *, signs: bool) -> Array:
    whole, _ = _hash(examples.documents(), signs)
    if examples.pairs is None:
        return whole[:, None]
    sides = [_hash(side, signs) for side in (examples.texts, examples.pairs)]
    (first, first_length), (second, second_length) = sides
    # A question that is put to several long texts is a template, which other tasks may use.
    asked, texts = np.unique(np.unique([first, second], axis=1)[0], return_counts=True)
    template = np.isin(first, asked[texts > 1]) & (second_length > _CONTEXT * first_length)
    first = np.where((first_length >= _SHORTEST_SIDE) & ~template, first, whole)
    second = np.where(second_length >= _SHORTEST_SIDE, second, whole)
    return np.column_stack([whole, first, second])


def _hash(texts: Sequence[str], signs: bool) -> tuple[Array, Array]:
    """In batches, since folding makes several copies of the texts."""
    parts = [_hash_batch(texts[n : n + _BATCH], signs) for n in range(0, len(texts) or 1, _BATCH)]
    hashes, lengths = map(np.concatenate, zip(*parts, strict=True))
    return hashes, lengths


def _hash_batch(texts: Sequence[str], signs: bool) -> tuple[Array, Array]:
    import polars as pl

    original = pl.Series(texts, dtype=pl.String)
    folded = original.str.normalize("NFKC").str.to_lowercase()
    if signs:
        folded = folded.str.replace_all(r"[\p{Pd}\x{2212}]", "-")
        folded = folded.str.replace_all(r"(\d) ?([.,:/-]) ?(\d)", "$1$2$3")  # as tokenised
        # The minus of a grade or a blood group becomes the symbol that it stands for.
        folded = folded.str.replace_all(r"((?-u:\b)(?:[a-fo]|ab))-($|[\s.,;)])", "${1}\u2212$2")
        kept = folded.str.extract_all(_TELLING).list.join("")
    else:
        kept = folded.str.replace_all(r"[^\p{L}\p{N}\p{M}]+", "")
    # A text of punctuation alone would otherwise equal every other such text.
    key, name = kept.zip_with(kept != "", original), HASH_NAME.encode() * signs
    digests = (hashlib.blake2b(text.encode(), digest_size=8, person=name).digest() for text in key)
    return np.frombuffer(b"".join(digests), "<u8"), key.str.len_chars().to_numpy()
