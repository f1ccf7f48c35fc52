"""A set of classes a row, held as a sorted tuple."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Literal, Self

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.kinds.base import (
    Calibration,
    HeadSettings,
    Layout,
    Prediction,
    commonest_first,
    rarest_classes,
    refuse_positive,
)
from headstart.data.kinds.calibration import log_odds_and_thresholds
from headstart.data.kinds.classification import RowClasses
from headstart.data.kinds.label_sets import parse_sets
from headstart.data.kinds.voting import Voting, chosen_by_most
from headstart.data.labels import classes_of, respelt
from headstart.data.limits import check_classes


@dataclass(frozen=True)
class MultiLabel(RowClasses):
    """A prediction holds each class whose probability is above its threshold, by default a half.

    Unless it `may_be_empty`, it holds at least the likeliest.
    """

    may_be_empty: bool
    name: Literal["multilabel"] = "multilabel"
    thresholds: tuple[float, ...] = field(default=(), compare=False)

    metric = "macro-F1"
    head = HeadSettings(penalty=2, focus=10)
    calibration_decides = True
    layouts = Layout.SWITCHES | Layout.JOINED
    voting = Voting(agreed=chosen_by_most, several="class")
    outputs_in_words = (
        'The outputs are logits, in the order of `about["kind"]["classes"]`; a text has the\n'
        'classes whose probability is above their `"thresholds"`.'
    )

    @staticmethod
    def read(cells: Cells) -> tuple[Examples, list[str]]:
        labels, notes = parse_sets(cells.labels, cells.origin)
        check_classes(len(set(chain.from_iterable(filter(None, labels)))), cells.origin)
        return cells.examples(labels), notes

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        refuse_positive(positive, origin, cls.name)
        if len(set(labels)) < 2:
            raise HeadstartError(
                f"Every row of {origin} has the same classes. Name the right column with --label."
            )
        return cls(classes_of(chain.from_iterable(labels)), not all(labels))

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        return rarest_classes(labels)

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        return commonest_first(chain.from_iterable(labels))

    def matrix(self, rows: Examples) -> Array:
        position = {label: i for i, label in enumerate(self.classes)}
        matrix = np.zeros((len(rows), self.outputs), dtype=np.float32)
        for row, name in self.marks(rows.labels):
            if name in position:
                matrix[row, position[name]] = 1
        return matrix

    def decode(self, outputs: Array, rows: Examples) -> list[Label]:
        chosen = self.answers(outputs) > (self.thresholds or 0.5)
        if not self.may_be_empty:
            chosen[np.arange(len(outputs)), outputs.argmax(axis=1)] = True
        return [tuple(sorted(compress(self.classes, mask))) for mask in chosen]

    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        probabilities, found = self.answers(outputs).tolist(), []
        for label, row in zip(self.decode(outputs, rows), probabilities, strict=True):
            by_class = dict(zip(self.classes, row, strict=True))
            least = min(p if name in label else 1 - p for name, p in by_class.items())
            found.append(Prediction(list(label), by_class, confidence=least))
        return found

    def answers(self, outputs: Array) -> Array:
        from scipy.special import expit

        return expit(outputs.astype(float))

    def calibration(self, held_out: Array, rows: Examples) -> Calibration:
        scale, offset, thresholds = log_odds_and_thresholds(held_out, self.matrix(rows))
        kind = replace(self, may_be_empty=True, thresholds=tuple(thresholds.round(4).tolist()))
        return Calibration(kind, scale, offset)

    def doubts(self, outputs: Array, rows: Examples) -> Array:
        """Only a class that the model expects and the label lacks, or few would stand out."""
        return (self.answers(outputs) * (1 - self.matrix(rows))).max(axis=1)

    def support(self, outputs: Array, row: Examples) -> Array:
        """An answer of no class is explained by what speaks against the likeliest."""
        named = np.isin([self.classes], self.decode(outputs, row)[0])
        return 1.0 * named if named.any() else -1.0 * (outputs == outputs.max())

    def in_words(self, label: Label, row: Examples) -> str:
        return ", ".join(label) or "(none)"

    def combine(self, outputs: Sequence[Array]) -> Array:
        from scipy.special import log_expit, logsumexp

        yes, no = (logsumexp(log_expit(sign * np.array(outputs)), axis=0) for sign in (1, -1))
        return yes - no

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        found = self.per_class(gold, predicted)
        return sum(entry.f1 for entry in found) / len(found) if found else 1.0

    def scores(self, gold: Sequence[Label], predicted: Sequence[Label]) -> dict[str, float]:
        true, guessed = (set(self.marks(labels)) for labels in (gold, predicted))
        micro = 2 * len(true & guessed) / (len(true) + len(guessed)) if true or guessed else 1.0
        return {self.metric: self.score(gold, predicted), "micro-F1": micro}

    def trivial_score(self, gold: Sequence[Label]) -> float:
        """Naming a class that occurs can only raise its F1 from zero, so all of them are named."""
        present = tuple(set(self.classes) & {name for _, name in self.marks(gold)})
        return self.score(gold, [present] * len(gold))

    def marks(self, labels: Sequence[Label]) -> list[tuple[int, str]]:
        rows = [row for row, label in enumerate(labels) for _ in label]
        return list(zip(rows, respelt(chain.from_iterable(labels), self.classes), strict=True))
