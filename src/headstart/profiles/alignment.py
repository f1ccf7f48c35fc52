"""Which word each word piece belongs to. Words are those of `terms`, whatever the tokenizer."""

from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.encoding.tokens import Tokens
from headstart.profiles.terms import WORD


@dataclass(frozen=True)
class AlignedTokens(Tokens):
    """`entry` gives each token's entry of `Words`, or -1; `share` is 1 over its word's pieces."""

    entry: Array
    share: Array
    vocabulary: list[str]
    rows: Array
    words: Array
    counts: Array


def align(examples: Examples, tokens: Tokens, spans: Array) -> AlignedTokens:
    """`spans` holds each token's side of the pair (-1 if special), start and end in its text."""
    numbers: dict[str, int] = {}
    occurrence = np.full(len(tokens.ids), -1)
    found_rows: list[int] = []
    found_words: list[int] = []
    for row, (first, length) in enumerate(zip(tokens.starts, tokens.lengths, strict=True)):
        for side, texts in enumerate(examples.sides):
            of_side = first + np.flatnonzero(spans[first : first + length, 0] == side)
            matches = list(WORD.finditer(texts[row], endpos=spans[of_side, 2].max(initial=0)))
            if not matches:
                continue
            starts, ends = np.array([match.span() for match in matches]).T
            # By its last character, since some tokenizers count the space before a piece.
            last = spans[of_side, 2] - 1
            word = np.searchsorted(starts, last, side="right") - 1
            inside = (word >= 0) & (last < ends[word])
            used, index = np.unique(word[inside], return_inverse=True)
            occurrence[of_side[inside]] = len(found_words) + index
            found_words += [
                numbers.setdefault(matches[i][0].casefold(), len(numbers)) for i in used
            ]
            found_rows += [row] * len(used)
    size = max(len(numbers), 1)
    codes = np.array(found_rows, dtype=np.int64) * size + np.array(found_words, dtype=np.int64)
    entries, entry_of, counts = np.unique(codes, return_inverse=True, return_counts=True)
    in_word = occurrence >= 0
    entry, share = np.full(len(occurrence), -1), np.zeros(len(occurrence), dtype=np.float32)
    entry[in_word] = entry_of[occurrence[in_word]]
    share[in_word] = 1 / np.bincount(occurrence[in_word])[occurrence[in_word]]
    described = (list(numbers), entries // size, entries % size, counts)
    return AlignedTokens(tokens.ids, tokens.types, tokens.lengths, entry, share, *described)
