"""A classifier's errors on rows that it did not learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.data.labels import respelt

_MOST_SUSPECTS, _MOST_MISTAKES = 100, 10
_THRESHOLDS = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
#: An accuracy on fewer answers than this says too little.
_FEWEST_ANSWERS = 10


@dataclass(frozen=True)
class Mistake:
    """`confidence` is the model's probability for its `prediction`."""

    text: str
    text_pair: str | None
    label: str
    prediction: str
    confidence: float


@dataclass(frozen=True)
class Suspect(Mistake):
    """`row` counts the target's data rows from 0."""

    row: int


@dataclass(frozen=True)
class Confusion:
    label: str
    prediction: str
    rows: int


@dataclass(frozen=True)
class Coverage:
    """With `--min-confidence`: the share of rows answered, and the share of those right."""

    min_confidence: float
    answered: float
    accuracy: float


class HeldOut:
    """Some labelled rows, with the probabilities of a model that had not seen them."""

    def __init__(self, kind: Classification, rows: Examples, probabilities: Array) -> None:
        self._kind, self._rows, self._probabilities = kind, rows, probabilities
        self._labels = respelt(rows.labels, kind.classes)
        self._predicted = [kind.classes[index] for index in probabilities.argmax(axis=1)]
        self._confidence = probabilities.max(axis=1)
        self._right = np.array(self._labels, object) == np.array(self._predicted, object)

    def confusions(self) -> list[Confusion]:
        """Every cell of the confusion matrix that is not empty, the fullest first."""
        cells = Counter(zip(self._labels, self._predicted, strict=True))
        return [Confusion(*cell, rows) for cell, rows in cells.most_common()]

    def coverage(self) -> list[Coverage]:
        found: dict[int, Coverage] = {}
        for least in _THRESHOLDS:
            answered = self._confidence >= least
            if (count := int(answered.sum())) >= _FEWEST_ANSWERS:
                shares = float(answered.mean()), float(self._right[answered].mean())
                found.setdefault(count, Coverage(least, *shares))
        return list(found.values())

    def worst_mistakes(self) -> list[Mistake]:
        return list(map(self._mistake, self._wrong_rows(-self._confidence)[:_MOST_MISTAKES]))

    def suspects(self, positions: Sequence[int], *, balanced: bool) -> list[Suspect]:
        """Least probable label first. A `balanced` model has ignored how common each class is."""
        gold = self._kind.matrix(self._rows)
        weighed = self._probabilities * (gold.sum(axis=0) + 1 if balanced else 1)
        own = (weighed * gold).sum(axis=1) / weighed.sum(axis=1)
        rows = self._wrong_rows(own)[:_MOST_SUSPECTS]
        return [Suspect(**vars(self._mistake(row)), row=positions[row]) for row in rows]

    def _wrong_rows(self, order: Array) -> list[int]:
        return [row for row in np.argsort(order, kind="stable").tolist() if not self._right[row]]

    def _mistake(self, row: int) -> Mistake:
        texts = self._rows.shown(row), self._rows.pairs[row] if self._rows.pairs else None
        answer = self._predicted[row], float(self._confidence[row])
        return Mistake(*texts, self._labels[row], *answer)
