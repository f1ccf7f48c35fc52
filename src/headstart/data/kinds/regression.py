"""One number a row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.kinds.base import (
    MEAN_ERROR,
    Calibration,
    HeadSettings,
    Kind,
    Prediction,
    number_in_words,
    refuse_positive,
)
from headstart.data.kinds.voting import Voting, mean_score
from headstart.data.labels import parse_numbers
from headstart.data.sampling import fifths

#: The middle of each fifth of the standard normal distribution.
_FIFTHS = np.array([-1.28, -0.52, 0, 0.52, 1.28])
_COVERED, _SLOPES = 0.8, (0.5, 2.0)


@dataclass(frozen=True)
class Regression(Kind):
    """A model predicts standard scores, so one learning rate suits labels on any scale.

    Its answers stay within `bounds`, and four in five are no further than `margin` from the truth.
    """

    mean: float
    deviation: float
    name: Literal["regression"] = "regression"
    bounds: tuple[float, float] | None = field(default=None, compare=False)
    margin: float | None = field(default=None, compare=False)

    metric = "Spearman"
    output_names = ("value",)
    head = HeadSettings()
    has_confidence: ClassVar[bool] = False
    voting = Voting(agreed=mean_score, rule="Took the mean")
    outputs_in_words = (
        'Multiply the one output by `about["kind"]["deviation"]` and add its `"mean"`.'
    )

    @staticmethod
    def read(cells: Cells) -> tuple[Examples, list[str]]:
        return cells.examples(parse_numbers(cells.single_labels(), cells.origin)), []

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        refuse_positive(positive, origin, cls.name)
        if len(set(labels)) < 2:
            raise HeadstartError(
                f"Every label of {origin} is {labels[0]}. Name the right column with --label."
            )
        return cls(float(np.mean(labels)), float(np.std(labels)), bounds=(min(labels), max(labels)))

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        return fifths(labels)

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        counts, edges = np.histogram(labels, bins=5)
        ends = [number_in_words(edge, digits=6) for edge in edges]
        return {f"{ends[i]} to {ends[i + 1]}": int(count) for i, count in enumerate(counts)}

    def output_labels(self, column: str | None) -> list[str]:
        return [column] if column else list(self.output_names)

    def matrix(self, rows: Examples) -> Array:
        return ((np.array(rows.labels) - self.mean) / self.deviation).astype(np.float32)[:, None]

    def decode(self, outputs: Array, rows: Examples) -> list[Label]:
        return self.answers(outputs)[:, 0].tolist()

    def answers(self, outputs: Array) -> Array:
        return self._bounded(outputs.astype(float) * self.deviation + self.mean)

    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        values = self.answers(outputs)
        if self.margin is None:
            return list(map(Prediction, values[:, 0].tolist()))
        ends = self._bounded(values + self.margin * np.array([0, -1, 1])).tolist()
        return [Prediction(value, interval=(low, high)) for value, low, high in ends]

    def calibration(self, held_out: Array, rows: Examples) -> Calibration:
        """The margin is that of split conformal prediction (Lei et al. 2018)."""
        gold, guessed = self.matrix(rows)[:, 0], held_out[:, 0]
        # One imagined row on the diagonal keeps the slope near one where the rows say little.
        slope = float(np.clip((gold @ guessed + 1) / (guessed @ guessed + 1), *_SLOPES))
        share = min(_COVERED * (1 + 1 / len(rows)), 1)
        margin = float(np.quantile(self.doubts(slope * held_out, rows), share))
        return Calibration(replace(self, margin=margin), slope)

    def doubts(self, outputs: Array, rows: Examples) -> Array:
        return np.abs(self.answers(outputs)[:, 0] - rows.labels)

    def support(self, outputs: Array, row: Examples) -> Array:
        """A word speaks for a number if it moves that away from the labels' mean."""
        return np.sign(outputs) * self.deviation

    def is_right(self, gold: Label, predicted: Label) -> bool:
        return bool(abs(gold - predicted) <= (self.margin or 0))

    def count_changed(self, before: Sequence[Label], after: Sequence[Label]) -> int:
        """Every number shifts a little, so only the size of the shift is worth telling."""
        return 0

    def in_words(self, label: Label, row: Examples) -> str:
        return number_in_words(label)

    def probabilities(self, outputs: Array) -> Array:
        return super().probabilities(-2 * (outputs - _FIFTHS) ** 2)

    def levels(self, outputs: Array) -> tuple[Sequence[str], Array]:
        """Half a deviation either side of the mean parts a bell curve nearly into thirds."""
        return ("low", "middling", "high"), np.eye(3)[np.digitize(outputs[:, 0], (-0.5, 0.5))]

    def bins(self, matrix: Array) -> Array:
        return self.strata(matrix[:, 0].tolist())

    def combine(self, outputs: Sequence[Array]) -> Array:
        return np.mean(outputs, axis=0)

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        from scipy.stats import spearmanr

        if len(set(gold)) < 2 or len(set(predicted)) < 2:
            return 0.0
        return float(spearmanr(gold, predicted).statistic)

    def scores(self, gold: Sequence[Label], predicted: Sequence[Label]) -> dict[str, float]:
        error = float(np.abs(np.subtract(gold, predicted)).mean())
        return {self.metric: self.score(gold, predicted), MEAN_ERROR: error}

    def trivial_score(self, gold: Sequence[Label]) -> float:
        return 0.0

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Regression)

    def answers_like(self, other: Kind) -> bool:
        if not isinstance(other, Regression):
            return False
        narrow, wide = sorted((self.deviation, other.deviation))
        return wide < 2 * narrow and abs(self.mean - other.mean) < wide

    def _bounded(self, values: Array) -> Array:
        return values.clip(*self.bounds) if self.bounds else values
