"""Why this answer: the words without which the model would be least sure of it.

Each word is left out in turn, which needs only a model's outputs. As that squares with the length,
a long text is first cut down to the stretches that speak most for the answer.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import FIELD_SEPARATOR, Examples, joined_fields
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Reason
from headstart.data.kinds.offsets import WORDS
from headstart.data.limits import READ_CHARACTERS

MOST_WORDS = 48
_REASONS, _STRETCHES = 5, 3
#: A word that weighs less than this share of the first is no reason.
_LEAST_SHARE = 0.1
#: A text without these reads oddly, which moves every answer and tells a reader nothing.
STOPS = frozenset(".,;:。，、")
#: For each column of a row, its words, each with the space that follows it.
Cells = list[list[str]]


@dataclass(frozen=True)
class Explainer:
    """Reads a row about twice more, and then at most `words` times that many words.

    Of a model that stops reading after so many tokens, `max_length` gives their number.
    """

    outputs: Callable[[Examples], Array]
    kind: Kind
    max_length: int | None = None
    words: int = MOST_WORDS

    def reasons(self, row: Examples, outputs: Array) -> list[Reason]:
        """Explain the answer that these `outputs` give for one row, the weightiest word first."""
        support, paired = self.kind.support(outputs, row), row.pairs is not None
        if not support.any():
            return []
        texts = [*row.texts[0].split(FIELD_SEPARATOR), *(row.pairs or ())]
        cells, room = list(map(self._words, texts)), max(self.words // len(texts), _STRETCHES)
        if self.kind.by_word:
            # The marked words are the answer itself, so the reasons lie around the first of them.
            start = max(int(support.any(axis=1).argmax()) - room // 2, 0)
            units = self.kind.words(texts[-1])[start : start + room]
            support = support[start : start + room]
            cells = [*(c[:room] for c in cells[:-1]), [f"{texts[-1][a:z]} " for a, z in units]]
            marked = [bool(word.any()) for word in support]
        else:
            cells = [self._telling(cells, n, room, support, paired) for n in range(len(cells))]
            marked = [False] * len(cells[-1])
        spelt = [word.strip() for cell in cells for word in cell]
        fixed = np.array([False] * (len(spelt) - len(marked)) + marked, dtype=bool)
        keys = np.array([word.casefold() for word in spelt], dtype=object)
        firsts = {keys[n]: spelt[n] for n in np.flatnonzero(~fixed)[::-1] if keys[n] not in STOPS}
        kept = [np.ones(len(keys), bool), *(fixed | (keys != key) for key in firsts)]
        found = self.outputs(_rows([_only(cells, own) for own in kept], paired))
        parts = [support[k[-len(support) :]] if self.kind.by_word else support for k in kept]
        scores = (np.vstack(parts) * found).sum(axis=1)
        whole, *others = np.add.reduceat(scores, np.cumsum([0, *map(len, parts[:-1])])).tolist()
        weights = sorted(zip((whole - s for s in others), firsts.values(), strict=True))[::-1]
        least = max(_LEAST_SHARE * weights[0][0], 0) if weights else 0
        return [Reason(word, weight) for weight, word in weights[:_REASONS] if weight > least]

    def _words(self, text: str) -> list[str]:
        text = text[:READ_CHARACTERS]
        starts = [word.start() for word in WORDS.finditer(text)]
        words = [text[a:z] for a, z in zip(starts, [*starts[1:], None], strict=False)]
        # A word has a little more than one token.
        return words[: self.max_length and self.max_length * 3 // 4]

    def _telling(
        self, cells: Cells, column: int, room: int, support: Array, paired: bool
    ) -> list[str]:
        """Cut a column down to `room` words. Each stretch is read beside the others' openings."""
        if len(words := cells[column]) <= room:
            return words
        size, openings = room // _STRETCHES, [cell[:room] for cell in cells]
        starts = range(0, len(words), size)
        # The last stretch is as long as the others, as a word or two alone score wildly.
        stretches = [words[min(start, len(words) - size) :][:size] for start in starts]
        alone = [[*openings[:column], own, *openings[column + 1 :]] for own in stretches]
        scores = self.outputs(_rows(alone, paired)) @ support[0]
        best = np.sort(np.argsort(-scores, kind="stable")[:_STRETCHES])
        return [word for n in best for word in (*stretches[n][:-1], stretches[n][-1] + " ")]


def _only(cells: Cells, kept: Array) -> Cells:
    flags = iter(kept)
    return [[word if next(flags) else " " for word in cell] for cell in cells]


def _rows(rows: Sequence[Cells], paired: bool) -> Examples:
    texts = [[re.sub(" +", " ", "".join(cell)).strip(" ") for cell in row] for row in rows]
    pairs = tuple(row.pop() for row in texts) if paired else None
    return Examples(tuple(map(joined_fields, texts)), pairs, (None,) * len(rows))
