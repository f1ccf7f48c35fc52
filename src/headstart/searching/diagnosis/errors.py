"""A model's errors on rows that it did not learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.data.kinds.base import ClassScore, Reason
from headstart.data.kinds.entities import SpanError
from headstart.searching.diagnosis.reasons import EXPLAINED
from headstart.serving.explaining import Explainer

_MOST_SUSPECTS, _MOST_MISTAKES = 100, 10
_THRESHOLDS = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
#: An accuracy on fewer answers than this says too little.
_FEWEST_ANSWERS = 10


@dataclass(frozen=True)
class Mistake:
    """`confidence` is the model's probability for its `prediction`; a number has none."""

    text: str
    text_pair: str | None
    label: str
    prediction: str
    confidence: float | None
    spans: list[SpanError] = field(default_factory=list, kw_only=True)
    reasons: list[Reason] = field(default_factory=list, kw_only=True)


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


class Judged:
    """Some labelled rows, with the outputs of a model that had not seen them."""

    def __init__(self, kind: Kind, rows: Examples, outputs: Array) -> None:
        self._kind, self._rows, self.predicted = kind, rows, kind.decode(outputs, rows)
        self._confidence = [found.confidence for found in kind.predictions(outputs, rows)]
        self._right = np.array(list(map(kind.is_right, rows.labels, self.predicted)))
        self._outputs, self._doubts = outputs, kind.doubts(outputs, rows)

    def per_class(self) -> list[ClassScore]:
        return self._kind.per_class(self._rows.labels, self.predicted)

    def confusions(self) -> list[Confusion]:
        """List the cells of the confusion matrix that are not empty, the fullest first."""
        cells = Counter(map(self._in_words, range(len(self._rows))) if self._kind.exclusive else ())
        return [Confusion(*cell, rows) for cell, rows in cells.most_common()]

    def coverage(self) -> list[Coverage]:
        found: dict[int, Coverage] = {}
        for least in _THRESHOLDS if self._kind.has_confidence else ():
            answered = np.array(self._confidence) >= least
            if (count := int(answered.sum())) >= _FEWEST_ANSWERS:
                shares = float(answered.mean()), float(self._right[answered].mean())
                found.setdefault(count, Coverage(least, *shares))
        return list(found.values())

    def worst_mistakes(self, explainer: Explainer) -> list[Mistake]:
        """List the most confident errors or, for numbers, the largest, and explain the first."""
        severity = np.array(self._confidence) if self._kind.has_confidence else self._doubts
        rows = self._wrong_rows(severity)[:_MOST_MISTAKES]
        found, outputs = (
            list(map(self._mistake, rows)),
            self._kind.by_row(self._outputs, self._rows),
        )
        for n, row in enumerate(rows[:EXPLAINED]):
            # A tagger's mistakes are shown span by span, which says more.
            if not found[n].spans:
                reasons = explainer.reasons(self._rows.take([row]), outputs[row])
                found[n] = replace(found[n], reasons=reasons)
        return found

    def suspects(self, positions: Sequence[int]) -> list[Suspect]:
        """List the labels that the model contradicts, the most doubtful first."""
        rows = self._wrong_rows(self._doubts)[:_MOST_SUSPECTS]
        return [Suspect(**vars(self._mistake(row)), row=positions[row]) for row in rows]

    def _wrong_rows(self, severity: Array) -> list[int]:
        return [
            row for row in np.argsort(-severity, kind="stable").tolist() if not self._right[row]
        ]

    def _in_words(self, row: int) -> tuple[str, str]:
        written, one = self._kind.in_words, self._rows.take([row])
        return written(one.labels[0], one), written(self.predicted[row], one)

    def _mistake(self, row: int) -> Mistake:
        texts = self._rows.shown(row), self._rows.pairs[row] if self._rows.pairs else None
        spans = self._kind.span_errors(self.predicted[row], self._rows.take([row]))
        return Mistake(*texts, *self._in_words(row), self._confidence[row], spans=spans)
