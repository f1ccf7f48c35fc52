"""The data half of each task kind: its labels, its predictions and its metric.

An instance describes one task's labels, and is saved with a model. The model half, which needs
torch, is in `training.objectives`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, unknown
from headstart.tasks.examples import Label
from headstart.tasks.labels import class_key, parse_classes, parse_numbers


@dataclass(frozen=True)
class ClassScore:
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


class Kind(ABC):
    @staticmethod
    @abstractmethod
    def parse(cells: Sequence[str], origin: str) -> tuple[list[Label], list[str]]:
        """The labels that the cells spell, and notes on what was assumed."""

    @classmethod
    @abstractmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        """Describe these labels, or refuse labels from which nothing can be learnt."""

    @staticmethod
    @abstractmethod
    def strata(labels: Sequence[Label]) -> Array:
        """A group number a row, such that a fair sample takes from every group."""

    @staticmethod
    @abstractmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        """How the labels are spread, for showing."""

    @property
    @abstractmethod
    def metric(self) -> str: ...

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many numbers a model gives for one row."""

    @abstractmethod
    def matrix(self, labels: Sequence[Label]) -> Array:
        """The outputs that a perfect model would give, one row a label."""

    @abstractmethod
    def decode(self, outputs: Array) -> list[Label]: ...

    @abstractmethod
    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float: ...

    @abstractmethod
    def agrees_with(self, other: "Kind") -> bool:
        """Whether a head trained for `other` means the same here."""

    def best_constant_score(self, gold: Sequence[Label]) -> float:
        """The best that one answer for every row can do: the zero-shot baseline."""
        return max(
            self.score(gold, [label] * len(gold)) for label in self.decode(np.eye(self.outputs))
        )

    def probabilities(self, outputs: Array) -> list[dict[str, float]]:
        return [{} for _ in outputs]

    def per_class(self, gold: Sequence[Label], predicted: Sequence[Label]) -> list[ClassScore]:
        return []

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        """The labels that a model of this task can never predict."""
        return []


@dataclass(frozen=True)
class Classification(Kind):
    classes: tuple[str, ...]
    positive: str | None = None
    name: Literal["classification"] = "classification"

    parse = staticmethod(parse_classes)

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        # Sorting by key lines up the heads of tasks that spell the same classes differently.
        by_key = {class_key(label): label for label in set(labels)}
        if len(by_key) < 2:
            raise HeadstartError(
                f"{origin} has only one class, '{labels[0]}'. Add rows of another class, "
                "or name the right column with --label."
            )
        if positive is not None and class_key(str(positive)) not in by_key:
            raise unknown("positive class", str(positive), by_key.values(), origin)
        classes = tuple(by_key[key] for key in sorted(by_key))
        return cls(classes, None if positive is None else by_key[class_key(str(positive))])

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        seen: dict[Label, int] = {}
        return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=int)

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        return dict(sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])))

    @property
    def metric(self) -> str:
        return "macro-F1" if self.positive is None else "F1"

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def matrix(self, labels: Sequence[Label]) -> Array:
        position = {label: i for i, label in enumerate(self.classes)}
        matrix = np.zeros((len(labels), self.outputs), dtype=np.float32)
        matrix[np.arange(len(labels)), [position[label] for label in self._respell(labels)]] = 1
        return matrix

    def decode(self, outputs: Array) -> list[Label]:
        return [self.classes[i] for i in outputs.argmax(axis=1)]

    def probabilities(self, outputs: Array) -> list[dict[str, float]]:
        from scipy.special import softmax

        rows = softmax(outputs.astype(float), axis=1).tolist()
        return [dict(zip(self.classes, row, strict=True)) for row in rows]

    def per_class(self, gold: Sequence[Label], predicted: Sequence[Label]) -> list[ClassScore]:
        gold = self._respell(gold)
        rows, guesses = Counter(gold), Counter(predicted)
        hits = Counter(g for g, p in zip(gold, predicted, strict=True) if g == p)
        return [
            ClassScore(
                label,
                precision=hits[label] / max(guesses[label], 1),
                recall=hits[label] / max(rows[label], 1),
                f1=2 * hits[label] / (rows[label] + guesses[label]),
                rows=rows[label],
            )
            for label in sorted(rows | guesses)
        ]

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        f1 = {entry.label: entry.f1 for entry in self.per_class(gold, predicted)}
        if self.positive is not None:
            return f1.get(self.positive, 0.0)
        return sum(f1.values()) / len(f1)

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Classification) and (
            list(map(class_key, self.classes)) == list(map(class_key, other.classes))
        )

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        return sorted(set(self._respell(labels)) - set(self.classes))

    def _respell(self, labels: Sequence[Label]) -> list[Label]:
        """Labels from another file, spelt as this task spells them."""
        spelling = {class_key(label): label for label in self.classes}
        return [spelling.get(class_key(label), label) for label in labels]


@dataclass(frozen=True)
class Regression(Kind):
    """A model predicts standard scores, so one learning rate suits labels on any scale."""

    mean: float
    deviation: float
    name: Literal["regression"] = "regression"

    parse = staticmethod(parse_numbers)

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        if positive is not None:
            raise HeadstartError(f"--positive names a class, and {origin} is a regression task.")
        if len(set(labels)) < 2:
            raise HeadstartError(
                f"Every label of {origin} is {labels[0]}. Name the right column with --label."
            )
        return cls(float(np.mean(labels)), float(np.std(labels)))

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        return np.searchsorted(np.quantile(labels, [0.2, 0.4, 0.6, 0.8]), labels)

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        counts, edges = np.histogram(labels, bins=5)
        return {f"{edges[i]:g} to {edges[i + 1]:g}": int(count) for i, count in enumerate(counts)}

    @property
    def metric(self) -> str:
        return "Spearman"

    @property
    def outputs(self) -> int:
        return 1

    def matrix(self, labels: Sequence[Label]) -> Array:
        return ((np.array(labels) - self.mean) / self.deviation).astype(np.float32)[:, None]

    def decode(self, outputs: Array) -> list[Label]:
        return (outputs[:, 0].astype(float) * self.deviation + self.mean).tolist()

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        from scipy.stats import spearmanr

        if len(set(gold)) < 2 or len(set(predicted)) < 2:
            return 0.0
        return float(spearmanr(gold, predicted).statistic)

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Regression)


KINDS: dict[str, type[Kind]] = {"classification": Classification, "regression": Regression}
StoredKind = Annotated[Classification | Regression, Field(discriminator="name")]
