"""What every task kind provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.overlap import Fingerprints


@dataclass(frozen=True)
class ClassScore:
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class Span:
    """From `start` up to `end`: tokens for a tagger, characters of the context for an answer.

    A tagger's span has the probability of its least sure tag.
    """

    label: str
    text: str
    start: int
    end: int
    probability: float


@dataclass(frozen=True)
class Prediction:
    """`label` is a class, a number, a list of classes or of tags, or the text of an answer.

    It is None for a row with no text, and an empty answer means that the context holds none.
    `confidence` is the label's probability or, if it has several parts, that of the least sure.
    """

    label: str | float | list[str] | None
    probabilities: dict[str, float] = field(default_factory=dict)
    tokens: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    confidence: float | None = None


class Kind(ABC):
    """A model gives one row of outputs for each unit: a whole example or, for some, each word."""

    #: Vu et al.'s class of tasks.
    family: ClassVar[str] = "classification"

    @staticmethod
    @abstractmethod
    def read(cells: Cells) -> tuple[Examples, list[str]]:
        """The rows that the cells spell, and notes on what was assumed."""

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
        """How many numbers a model gives for one unit."""

    @abstractmethod
    def matrix(self, rows: Examples) -> Array:
        """What a perfect model would give, one row a unit."""

    @abstractmethod
    def decode(self, outputs: Array, rows: Examples) -> list[Label]:
        """One label for each of `rows`."""

    @abstractmethod
    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        """The same as users get them."""

    @abstractmethod
    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float: ...

    @abstractmethod
    def trivial_score(self, gold: Sequence[Label]) -> float:
        """The best that one answer for everything can do: also the zero-shot baseline."""

    @abstractmethod
    def agrees_with(self, other: "Kind") -> bool:
        """Whether a head trained for `other` means the same here."""

    def shared_outputs(self, other: "Kind") -> tuple[list[int], list[int]]:
        """Our outputs that a head trained for `other` can start, and the indices of those in it."""
        every = list(range(self.outputs)) if self.agrees_with(other) else []
        return every, every

    def decisions(self, gold: Sequence[Label]) -> int:
        """How many things a score on these labels counts as right or wrong."""
        return len(gold)

    def answers_like(self, other: "Kind") -> bool:
        """Whether models of the two can stand in for one another with no more training."""
        return self.agrees_with(other)

    def with_positive(self, positive: str | None, origin: str) -> Self:
        refuse_positive(positive, origin, "different kind of")
        return self

    @classmethod
    def can_learn_from(cls, labels: Sequence[Label]) -> bool:
        try:
            return len(labels) > 1 and cls.fit(labels, "") is not None
        except HeadstartError:
            return False

    def refit(self, labels: Sequence[Label], origin: str) -> Self:
        """The same task, as only these of its labels show it."""
        return self.fit(labels, origin)

    @staticmethod
    def families_of_rows(rows: Examples) -> Array:
        """A number a row, shared by rows that must not be parted between training and scoring."""
        return Fingerprints.of(rows).whole

    @staticmethod
    def columns(rows: Examples) -> dict[str, list[Any]]:
        """The rows as a table that `read` takes back."""
        pairs = {} if rows.pairs is None else {"text_pair": list(rows.pairs)}
        return {"text": list(rows.texts), **pairs, "label": list(rows.labels)}

    @staticmethod
    def shown(label: Label) -> str | float | list[str] | None:
        return list(label) if isinstance(label, tuple) else label

    @property
    def scored_output(self) -> int | None:
        """The one class that the metric counts, if it counts only one."""
        return None

    def probabilities(self, outputs: Array) -> Array:
        """A distribution for each unit, over the classes or something like them."""
        from scipy.special import softmax

        return softmax(outputs, axis=1)

    def bins(self, matrix: Array) -> Array:
        """A class number for each unit, from what `matrix` gave."""
        return numbered(map(bytes, matrix))

    def combine(self, outputs: Sequence[Array]) -> Array:
        """Outputs whose predictions are the mean of several models' predictions."""
        from scipy.special import log_softmax, logsumexp

        return logsumexp(log_softmax(outputs, axis=2), axis=0) - np.log(len(outputs))

    def scores(self, gold: Sequence[Label], predicted: Sequence[Label]) -> dict[str, float]:
        """The metric, and any others that are usual beside it."""
        return {self.metric: self.score(gold, predicted)}

    def per_class(self, gold: Sequence[Label], predicted: Sequence[Label]) -> list[ClassScore]:
        return []

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        """The labels that a model of this task can never predict."""
        return []


class WordKind(Kind):
    """A kind whose units are the words of a row's last text."""

    @staticmethod
    @abstractmethod
    def words(text: str) -> Array:
        """The start and end of each word, in characters."""

    def by_row(self, outputs: Array, rows: Examples) -> list[Array]:
        sizes = [len(self.words(text)) for text in rows.last_texts]
        return np.split(outputs, np.cumsum(sizes)[:-1]) if sizes else []


def class_scores(
    gold: Iterable[tuple[Hashable, str]], predicted: Iterable[tuple[Hashable, str]]
) -> list[ClassScore]:
    """From the positions and classes of what is true and of what was predicted."""
    true, guessed = set(gold), set(predicted)
    rows, guesses, hits = (Counter(name for _, name in s) for s in (true, guessed, true & guessed))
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


def commonest_first(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items(), key=lambda item: (-item[1], item[0])))


def numbered(values: Iterable[Hashable]) -> Array:
    """Equal values get one number, in the order of their first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], dtype=int)


def rarest_classes(sets: Sequence[Iterable[str]]) -> Array:
    """Strata for rows with several classes each, so that a sample misses no class needlessly."""
    counts = Counter(name for set in sets for name in set)
    return numbered(min(set, key=lambda n: (counts[n], n), default="") for set in sets)


def refuse_positive(positive: str | None, origin: str, kind: str) -> None:
    if positive is not None:
        raise HeadstartError(f"--positive is for classification, and {origin} is a {kind} task.")
