"""Rows as the encoder takes them, with their readouts: the positions that a head reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.models.encoding.tokens import Tokens

#: A question may take this share of a window, which is 64 tokens at the usual length.
_QUESTION_SHARE = 1 / 4


@dataclass(frozen=True)
class Windows:
    """Each row of `tokens` is a window: a whole example, or a stretch of a long one.

    Attributes:
        row: By window, the example that it comes from.
        counts: By window, how many readouts it has. The rest is by readout, window after window.
        position: The token of its window at which the readout lies.
        pieces: How many tokens from there on are its word's.
        unit: The example, or the word among those of all examples, that it stands for.
        best: Whether this is the unit's readout with the most context. Each unit has one such.
    """

    tokens: Tokens
    row: Array
    counts: Array
    position: Array
    pieces: Array
    unit: Array
    best: Array

    @classmethod
    def whole(
        cls, tokens: Tokens, row: Array | None = None, unit: Array | None = None
    ) -> "Windows":
        """Read each window as a whole. By default it is an example, and its own unit."""
        own, ones = np.arange(len(tokens.lengths)), np.ones(len(tokens.lengths), dtype=int)
        row, unit = (own if given is None else given for given in (row, unit))
        return cls(tokens, row, ones, ones - 1, ones, unit, ones > 0)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def window_of_readout(self) -> Array:
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def by_unit(self) -> Array:
        """Each unit's best readout, in the order of the units."""
        return np.flatnonzero(self.best)[np.argsort(self.unit[self.best])]

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    def readouts(self, windows: Array) -> Array:
        return _ranges(self._starts[windows], self.counts[windows])

    def of_rows(self, rows: Array) -> Array:
        starts = np.searchsorted(self.row, rows)
        return _ranges(starts, np.searchsorted(self.row, rows, side="right") - starts)

    def pieces_of(self, windows: Array, firsts: Array) -> tuple[Array, Array]:
        """List the tokens of each readout of these windows, whose own begin at `firsts`.

        Also give where each readout's tokens start in that list.
        """
        readouts = self.readouts(windows)
        starts, sizes = np.repeat(firsts, self.counts[windows]), self.pieces[readouts]
        return _ranges(starts + self.position[readouts], sizes), np.cumsum(sizes) - sizes

    def mean_by_window(self, vectors: Array, windows: Array | slice = slice(None)) -> Array:
        """Average the `vectors` of these windows' readouts."""
        counts = self.counts[windows]
        return np.add.reduceat(vectors, np.cumsum(counts) - counts) / counts[:, None].astype("f")

    def mean_by_row(self, by_window: Array, rows: int) -> Array:
        """Average each row's windows, by their lengths."""
        means, sizes = np.zeros((rows, by_window.shape[1]), np.float32), self.tokens.lengths
        shares = sizes / np.bincount(self.row, sizes)[self.row]
        for row, share, vector in zip(self.row, shares.tolist(), by_window, strict=True):
            means[row] += share * vector
        return means

    def take(self, windows: Array) -> "Windows":
        tokens, readouts = self.tokens, self.readouts(windows)
        kept = _ranges(tokens.starts[windows], tokens.lengths[windows])
        return Windows(
            Tokens(tokens.ids[kept], tokens.types[kept], tokens.lengths[windows]),
            *(self.row[windows], self.counts[windows]),
            *(part[readouts] for part in (self.position, self.pieces, self.unit, self.best)),
        )


@dataclass(frozen=True)
class Uncut:
    """One example's tokens. Those from `first` up to `last` are its last text, ending at `ends`."""

    ids: Array
    types: Array
    first: int
    last: int
    ends: Array
    #: The tokens of the text before it, if the example is a pair.
    question: Array

    @classmethod
    def of(cls, encoding: Any, sides: int, *, typed: bool) -> "Uncut":
        """From the `tokenizers` library's encoding of one text or of two."""
        side = np.array([-1 if s is None else s for s in encoding.sequence_ids])
        last_side = np.flatnonzero(side == sides - 1)
        first, last = (last_side[0], last_side[-1] + 1) if len(last_side) else (len(side) - 1,) * 2
        ends = np.array([end for _, end in encoding.offsets[first:last]], dtype=int)
        types = np.array(encoding.type_ids, dtype=np.int8) * typed
        question = np.flatnonzero(side[:first] == 0)
        return cls(np.array(encoding.ids, dtype=np.int32), types, first, last, ends, question)


def slide(examples: Iterable[tuple[Uncut, Array]], length: int) -> Windows:
    """Windows of at most `length` tokens over each example, given where its words start."""
    parts: list[tuple[Array, ...]] = []
    rows, units = [], 0
    for row, (uncut, word_starts) in enumerate(examples):
        before = np.setdiff1d(
            np.arange(uncut.first), uncut.question[_question_room(uncut, length) :]
        )
        after, size = np.arange(uncut.last, len(uncut.ids)), uncut.last - uncut.first
        windows = stretches(size, max(length - len(before) - len(after), 1))
        # A word that the tokenizer drops, such as a zero-width space, is read at the next piece.
        piece = np.minimum(np.searchsorted(uncut.ends, word_starts, side="right"), max(size - 1, 0))
        centres = np.array([(start + end - 1) / 2 for start, end in windows])
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, piece)
        for window, (start, end) in enumerate(windows):
            words = np.arange(*np.searchsorted(piece, [start, max(end, 1)]))
            if len(words):
                kept = np.concatenate([before, uncut.first + np.arange(start, end), after])
                position = np.minimum(len(before) + piece[words] - start, len(kept) - 1)
                pieces = np.diff(piece[words], append=end).clip(1)
                readouts = (position, pieces, units + words, nearest[words] == window)
                parts.append((uncut.ids[kept], uncut.types[kept], *readouts))
                rows.append(row)
        units += len(word_starts)
    ids, types, position, pieces, unit, best = (_joined([p[i] for p in parts]) for i in range(6))
    lengths, counts = (np.array([len(part[i]) for part in parts], dtype=int) for i in (0, 2))
    tokens = Tokens(ids, types, lengths)
    return Windows(tokens, np.array(rows, dtype=int), counts, position, pieces, unit, best > 0)


def _question_room(uncut: Uncut, length: int) -> int:
    """A long question is cut only as far as its context needs the room."""
    return max(int(length * _QUESTION_SHARE), length - len(uncut.ids) + len(uncut.question))


def stretches(size: int, room: int) -> list[tuple[int, int]]:
    """Cover `size` tokens with the fewest windows that share a third, for a word's context."""
    if size <= room:
        return [(0, size)]
    shared = room // 3
    count = -(-(size - shared) // (room - shared))
    length = -(-(size + (count - 1) * shared) // count)
    starts = np.linspace(0, size - length, count).round().astype(int).tolist()
    return [(start, start + length) for start in starts]


def _ranges(starts: Array, sizes: Array) -> Array:
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def _joined(arrays: Sequence[Array]) -> Array:
    return np.concatenate(arrays) if arrays else np.empty(0, dtype=int)
