"""One class a row, and what it shares with several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, unknown
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.kinds.base import (
    NEW_ROWS,
    Calibration,
    HeadSettings,
    Kind,
    Layout,
    Prediction,
    against_rivals,
    commonest_first,
    numbered,
)
from headstart.data.kinds.calibration import logit_scale
from headstart.data.kinds.label_sets import without_one_hot_lists
from headstart.data.labels import class_key, classes_of, parse_classes, respelt
from headstart.data.limits import check_classes


@dataclass(frozen=True)
class RowClasses(Kind):
    """A kind with an output for each class that a whole row may have, however that is spelt."""

    classes: tuple[str, ...] = field()

    @property
    def output_names(self) -> Sequence[str]:
        return self.classes

    @property
    def named_classes(self) -> tuple[str, ...]:
        return self.classes

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, type(self)) and self._keys() == other._keys()

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        return sorted({name for _, name in self.marks(labels)} - set(self.classes))

    def _keys(self) -> list[str]:
        return list(map(class_key, self.classes))


@dataclass(frozen=True)
class Classification(RowClasses):
    positive: str | None = None
    name: Literal["classification"] = "classification"

    head = HeadSettings(balance=1, scale=7, focus=10, tuned_from=0)
    exclusive: ClassVar[bool] = True
    layouts = Layout.SWITCHES
    outputs_in_words = 'The outputs are logits, in the order of `about["kind"]["classes"]`.'

    @staticmethod
    def read(cells: Cells) -> tuple[Examples, list[str]]:
        cells, one_hot = without_one_hot_lists(cells)
        labels, notes = parse_classes(cells.single_labels())
        check_classes(len(set(labels) - {None}), cells.origin)
        return cells.examples(labels), one_hot + notes

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        classes = classes_of(labels)
        if len(classes) < 2:
            raise HeadstartError(
                f"{origin} has only one class, '{labels[0]}'. Add rows of another class, "
                "or name the right column with --label."
            )
        if positive is None:
            return cls(classes)
        if class_key(str(positive)) not in map(class_key, classes):
            raise unknown("positive class", str(positive), classes, origin)
        return cls(classes, respelt([str(positive)], classes)[0])

    def refit(self, labels: Sequence[Label], origin: str) -> Self:
        return self.fit(labels, origin, self.positive if self.positive in labels else None)

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        return numbered(labels)

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        return commonest_first(labels)

    @property
    def metric(self) -> str:
        return "macro-F1" if self.positive is None else "F1"

    @property
    def scored_output(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    def matrix(self, rows: Examples) -> Array:
        position = {label: i for i, label in enumerate(self.classes)}
        matrix = np.zeros((len(rows), self.outputs), dtype=np.float32)
        matrix[np.arange(len(rows)), [position[c] for c in respelt(rows.labels, self.classes)]] = 1
        return matrix

    def decode(self, outputs: Array, rows: Examples) -> list[Label]:
        return [self.classes[i] for i in outputs.argmax(axis=1)]

    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        probabilities = self.probabilities(outputs.astype(float)).tolist()
        return [
            Prediction(label, dict(zip(self.classes, row, strict=True)), confidence=max(row))
            for label, row in zip(self.decode(outputs, rows), probabilities, strict=True)
        ]

    def calibration(self, held_out: Array, rows: Examples) -> Calibration:
        return Calibration(self, logit_scale(held_out, self.matrix(rows)))

    def doubts(self, outputs: Array, rows: Examples) -> Array:
        """A balanced head has ignored how common each class is, so that is put back."""
        known = ~np.isin(rows.labels, self.unseen(rows.labels))
        gold = np.zeros_like(outputs)
        gold[known] = self.matrix(rows.where(known))
        weighed = self.probabilities(outputs) * (gold.sum(axis=0) + 1)
        return 1 - (weighed * gold).sum(axis=1) / weighed.sum(axis=1)

    def support(self, outputs: Array, row: Examples) -> Array:
        return against_rivals(outputs, outputs.argmax(axis=1))

    def with_classes(self, names: Sequence[str], origin: str) -> Self:
        """The labels' own spelling stays."""
        return self.fit([*self.classes, *respelt(names, self.classes)], origin, self.positive)

    def is_right(self, gold: Label, predicted: Label) -> bool:
        return bool(class_key(gold) == class_key(predicted))

    def in_words(self, label: Label, row: Examples) -> str:
        return respelt([label], self.classes)[0]

    def expected_score(
        self, gold: Sequence[Label], predicted: Sequence[Label], *, all_named: bool
    ) -> float:
        """Classes that the rows have missed score nothing; Chao et al. (2014) count those."""
        if self.positive is not None:
            return self.score(gold, predicted)
        seen = [entry for entry in self.per_class(gold, predicted) if entry.rows]
        once, twice = (sum(entry.rows == rows for entry in seen) for rows in (1, 2))
        missed = 0.0 if all_named else once * (once - 1) / (2 * twice + 2)
        if missed:
            missed *= 1 - (1 - once / (len(gold) * missed + once)) ** NEW_ROWS
        return sum(entry.f1 for entry in seen) / (len(seen) + missed)

    def rare_class_deviation(self, gold: Sequence[Label]) -> float:
        """A class whose few rows are all right, or all wrong, is so in every resample.

        Each scored class is left room for one row more that goes the other way.
        """
        counts = self.counts(respelt(gold, self.classes))
        rows = np.array([counts.get(self.positive, 0)] if self.positive else [*counts.values()])
        return float(np.linalg.norm(1 / (rows + 2))) / len(rows)

    def marks(self, labels: Sequence[Label]) -> Iterator[tuple[int, str]]:
        return enumerate(respelt(labels, self.classes))

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        f1 = {entry.label: entry.f1 for entry in self.per_class(gold, predicted)}
        if self.positive is not None:
            return f1.get(self.positive, 0.0)
        return sum(f1.values()) / len(f1)

    def trivial_score(self, gold: Sequence[Label]) -> float:
        return max(self.score(gold, [label] * len(gold)) for label in self.classes)

    def with_positive(self, positive: str | None, origin: str) -> Self:
        return self if positive is None else self.fit(self.classes, origin, positive)

    def shared_outputs(self, other: Kind) -> tuple[list[int], list[int]]:
        """Also where one task has all the other's classes, as a few rows often lack a rare one."""
        if not isinstance(other, Classification):
            return [], []
        ours, theirs = self._keys(), other._keys()
        shared = [key for key in ours if key in theirs]
        # Numbers recur by chance among unrelated tasks.
        named = not all(key.lstrip("-").isdecimal() for key in shared)
        if ours != theirs and not (named and shared in (ours, theirs)):
            return [], []
        return list(map(ours.index, shared)), list(map(theirs.index, shared))
