"""What every task kind provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from operator import ne
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.kinds.entities import Entity, FoundEntity, SpanError
from headstart.data.kinds.voting import Voting, commonest
from headstart.data.overlap import Fingerprints

#: The one score that is on the labels' own scale, and is better when lower.
MEAN_ERROR = "mean error"
#: An estimate is of the score on this many new rows, or on as many as are labelled if that is more.
NEW_ROWS = 400


class Layout(Flag):
    """A way in which a file may hold labels, other than as one plain cell a row."""

    PLAIN = 0
    #: A line or a row for each token, with its tag.
    TOKENS = auto()
    #: Offsets into the text.
    SPANS = auto()
    #: JSON objects that are read whole, and not searched for a label inside.
    OBJECTS = auto()
    #: A column of 1s and 0s for each class.
    SWITCHES = auto()
    #: Several classes in one cell, with a mark between them.
    JOINED = auto()


@dataclass(frozen=True)
class ClassScore:
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class Span:
    """From `start` up to `end`: tokens for a tagger, characters of the context for an answer."""

    label: str
    text: str
    start: int
    end: int
    probability: float


@dataclass(frozen=True)
class Reason:
    """`weight` is how far an answer's log-odds fall, or a number moves back, without `word`."""

    word: str
    weight: float


@dataclass(frozen=True)
class Prediction:
    """`label` is a class, a number, a list of classes or of tags, or the text of an answer.

    It is None for a row with no text, and an empty answer means that the context holds none.
    `confidence` is the label's probability or, if it has several parts, that of the least sure.
    A number has an `interval` instead, which holds four in five of the true ones.
    `entities` are the `spans` in characters of `text`, each with its own confidence.
    `unfamiliar` says whether the text is unlike all that the model learnt from, if it can tell.
    `reasons` are the words that moved the answer most, if those were asked for.
    """

    label: str | float | list[str] | None
    probabilities: dict[str, float] = field(default_factory=dict)
    tokens: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    confidence: float | None = None
    interval: tuple[float, float] | None = None
    entities: list[FoundEntity] = field(default_factory=list)
    text: Annotated[str | None, Field(exclude=True)] = field(default=None, repr=False)
    unfamiliar: bool | None = None
    reasons: list[Reason] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class HeadSettings:
    """How a linear head learns a kind. They were chosen on the development targets."""

    penalty: float = 1.0
    #: A unit's weight is its class's size to the power of minus this.
    balance: float = 0.0
    #: Turns ridge scores into about the outputs that the kind decodes.
    scale: float = 1.0
    #: How sharply a long text's most decisive passage outweighs the others.
    focus: float = 0.0
    #: The fewest labelled rows on which tuning the encoder under the head measured better.
    tuned_from: int = 500


@dataclass(frozen=True)
class Calibration:
    """`kind` decodes a model's outputs once they are multiplied by `scale` and `offset` added."""

    kind: "Kind"
    scale: Array | float = 1.0
    offset: Array | float = 0.0

    def __call__(self, outputs: Array) -> Array:
        return outputs * self.scale + self.offset


class Kind(ABC):
    """A model gives one row of outputs for each unit: a whole example or, for some, each word.

    What calibration adds to a kind takes no part in its equality, as it changes no output.
    """

    #: A kind that has any declares this anew with `field()`, which leaves it no default.
    classes: tuple[str, ...] = ()
    #: Vu et al.'s class of tasks.
    family: ClassVar[str] = "classification"
    #: None where a linear head on frozen features measured worse than training every candidate.
    head: ClassVar[HeadSettings | None]
    by_word: ClassVar[bool] = False
    #: Whether a row has exactly one of the `named_classes`.
    exclusive: ClassVar[bool] = False
    has_confidence: ClassVar[bool] = True
    #: Whether calibration can move the score, by choosing the answers and not just their scale.
    calibration_decides: ClassVar[bool] = False
    layouts: ClassVar[Layout] = Layout.PLAIN
    voting: ClassVar[Voting] = Voting(agreed=commonest)
    #: What a saved model's README says of its outputs, where `about["kind"]` holds these fields.
    outputs_in_words: ClassVar[str]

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
    def output_names(self) -> Sequence[str]:
        """What each of the numbers that a model gives for one unit stands for."""

    @property
    def outputs(self) -> int:
        return len(self.output_names)

    def output_labels(self, column: str | None) -> list[str]:
        """Name the outputs for the users of an export, whose labels came from this column."""
        return list(self.output_names)

    @property
    def named_classes(self) -> tuple[str, ...]:
        """The classes of which every prediction gives a probability."""
        return ()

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
    def calibration(self, held_out: Array, rows: Examples) -> Calibration:
        """Fit all that makes answers of outputs, from those of a model that has not seen `rows`."""

    @abstractmethod
    def doubts(self, outputs: Array, rows: Examples) -> Array:
        """Say how strongly the outputs contradict each row's label."""

    @abstractmethod
    def support(self, outputs: Array, row: Examples) -> Array:
        """Weigh each of one row's outputs by how it speaks for the answer that they give."""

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

    def with_classes(self, names: Sequence[str], origin: str) -> Self:
        """Add classes that no row may have yet."""
        raise HeadstartError(f"--classes is for one class a row, which {origin} does not have.")

    @staticmethod
    def words(text: str) -> Array:
        """Find the start and end of each word, in characters, if it is `by_word`."""
        raise NotImplementedError

    def cutting_like(self, rows: Examples) -> Self:
        """Give the kind that cuts plain text into words as these rows are cut."""
        return self

    def as_learnt(self, rows: Examples) -> Examples:
        """Cut the rows that came as plain text in the way that this kind has learnt."""
        return rows

    def units(self, rows: Examples) -> Array:
        """Count each row's units."""
        return np.array([len(self.words(t)) if self.by_word else 1 for t in rows.last_texts], int)

    def by_row(self, outputs: Array, rows: Examples) -> list[Array]:
        return np.split(outputs, np.cumsum(self.units(rows))[:-1]) if rows else []

    def is_right(self, gold: Label, predicted: Label) -> bool:
        return self.score([gold], [predicted]) == 1

    def count_changed(self, before: Sequence[Label], after: Sequence[Label]) -> int:
        """Count the rows to which a copy of a model gives another answer."""
        return sum(map(ne, before, after))

    def in_words(self, label: Label, row: Examples) -> str:
        """Write a label of this one row for a person to read."""
        return str(label)

    def entities(self, label: Label, row: Examples) -> list[Entity]:
        """List what a label marks in this one row."""
        return []

    def span_errors(self, predicted: Label, row: Examples) -> list[SpanError]:
        return []

    def answers(self, outputs: Array) -> Array:
        """Turn outputs into what an export shows: probabilities, or values."""
        return self.probabilities(outputs)

    def expected_score(
        self, gold: Sequence[Label], predicted: Sequence[Label], *, all_named: bool
    ) -> float:
        """Say what these held-out labels promise for new rows, which may have other classes."""
        return self.score(gold, predicted)

    def rare_class_deviation(self, gold: Sequence[Label]) -> float:
        """Give the doubt of a score that resampling these labels cannot show."""
        return 0.0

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

    def levels(self, outputs: Array) -> tuple[Sequence[str], Array]:
        """Name what outputs or targets can say of a unit, with a column for each of the names."""
        return self.output_names, outputs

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

    def marks(self, labels: Sequence[Label]) -> Iterable[tuple[Hashable, str]]:
        """Give the position and the class of each thing that these labels name."""
        return ()

    def per_class(self, gold: Sequence[Label], predicted: Sequence[Label]) -> list[ClassScore]:
        true, guessed = set(self.marks(gold)), set(self.marks(predicted))
        rows, guesses = Counter(name for _, name in true), Counter(name for _, name in guessed)
        hits = Counter(name for _, name in true & guessed)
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

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        """The labels that a model of this task can never predict."""
        return []


def number_style(number: float, digits: int = 4) -> str:
    """Give the format that shows so many significant digits, but a price or a year in full."""
    return ".0f" if 10 ** (digits - 1) <= abs(number) < 1e15 else f".{digits}g"


def number_in_words(number: float, digits: int = 4) -> str:
    return format(number, number_style(number, digits))


def score_in_words(name: str, score: float) -> str:
    return number_in_words(score, digits=3) if name == MEAN_ERROR else f"{100 * score:.1f}"


def lacking(unknown: Sequence[str]) -> str:
    """Give the clause that follows a score on rows with classes that the model lacks."""
    return f", though it lacks {len(unknown):,} of their classes" if unknown else ""


def against_rivals(logits: Array, chosen: Sequence[int] | Array) -> Array:
    """Give the gradient of each unit's log-odds for its `chosen` output."""
    from scipy.special import softmax

    own = np.eye(logits.shape[1])[chosen]
    return own - softmax(np.where(own, -np.inf, logits), axis=1)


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
