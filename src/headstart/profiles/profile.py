"""One task as a selector sees it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import compress

import numpy as np

from headstart.base.arrays import Array, Arrays, unit
from headstart.base.cost import Costs
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.training.points import Points
from headstart.profiles.tagging import Tags
from headstart.profiles.terms import TermTotals, count_terms
from headstart.profiles.words import Words

WORDS_PREFIX = "words."


class Need(StrEnum):
    """What a selector must be given beyond the texts.

    Example:
        >>> needs = frozenset({headstart.Need.EMBEDDINGS, headstart.Need.TARGET_LABELS})
    """

    EMBEDDINGS = "embeddings"
    WORDS = "word vectors"
    SPACY = "spaCy"
    TARGET_LABELS = "target labels"
    POINTS = "labelled vectors"
    SOURCE_MODELS = "source adapters"
    TARGET_MODEL = "a target adapter"
    FISHER = "Fisher information"
    APPLIED = "the target through each adapter"
    SHIFT = "each source through its adapter"


@dataclass(frozen=True)
class Applied:
    """The target as a source's model sees it: its points, if it has labels, and the outputs.

    `kind` is that of the outputs, and may lack rare classes of the source. `untuned` holds the
    points' vectors without the adapter, where the model pools otherwise than `semb`.
    """

    points: Points | None
    outputs: Array
    kind: Kind
    untuned: Array | None = None


@dataclass(frozen=True)
class TunedModel:
    """A model trained on one task.

    Attributes:
        losses: The training loss at each step.
        change: Gives what training added to the tuned weights, the head aside, as one vector.
        fisher: With `Need.FISHER`, gives the task embedding, one vector a component.
        applied: With `Need.APPLIED`.
        shift: With `Need.SHIFT`, the vectors of the task's own points before and after training.
    """

    losses: Array
    change: Callable[[], Array]
    fisher: Callable[[], Arrays]
    applied: Applied | None = None
    shift: tuple[Array, Array] | None = None


@dataclass(frozen=True)
class Signature:
    """What stands in for the rows of a library's source: its use of the target's terms, and the
    weights of its probe above their bias. `built_in_name` is set in the built-in library alone."""

    terms: TermTotals
    probe: Array
    built_in_name: str | None = None


@dataclass(frozen=True)
class Profile:
    """A sample of a task's rows, and what has been computed from them.

    Attributes:
        name: The task's name.
        examples: The sampled rows. A target's may include rows whose label is None.
        kind: The task's labels and metric; None for an unlabelled target.
        size: How many training rows the whole task has.
        vectors: One vector a row. With `Need.EMBEDDINGS`: `semb` (the model's own pooling, at
            unit length) and `textemb`. With `Need.WORDS`, also `static` and `contextual`.
        tags: With `Need.SPACY`, each row's tag counts under `upos`, `xpos`, `dep` and `ner`.
        model: With `Need.SOURCE_MODELS` for a source, and `Need.TARGET_MODEL` for the target.
        costs: What computing all this first cost, by stage.
        signature: For a library's source, which has no `examples`. It counts as one document:
            `semb` holds its mean vector, and `term_counts` its totals.

    Example:
        >>> def centre(task: headstart.Profile):
        ...     return task.vectors["semb"].mean(axis=0)
    """

    name: str
    examples: Examples
    kind: Kind | None
    size: int
    vectors: Arrays = field(default_factory=dict)
    tags: Tags = field(default_factory=dict)
    costs: Costs = field(default_factory=dict)
    model: TunedModel | None = None
    signature: Signature | None = None
    _words: Words | None = None
    _points: Points | None = None

    @property
    def sampled(self) -> int:
        return self.signature.terms.documents if self.signature else len(self.examples)

    @cached_property
    def term_counts(self) -> list[Counter[str]]:
        if self.signature:
            return [self.signature.terms.occurrences]
        return count_terms(self.examples.documents())

    @cached_property
    def term_totals(self) -> TermTotals:
        return self.signature.terms if self.signature else TermTotals.of(self.term_counts)

    def word_vectors(self) -> Words:
        assert self._words is not None, "declare Need.WORDS"
        return self._words

    def tuned(self) -> TunedModel:
        assert self.model is not None, "declare Need.SOURCE_MODELS or Need.TARGET_MODEL"
        return self.model

    def points(self) -> Points:
        """With `Need.POINTS`: the untuned encoder's vectors at unit length, and their labels."""
        assert self.kind is not None, "declare Need.TARGET_LABELS"
        if self._points is not None:
            return self._points
        assert not self.kind.by_word, "declare Need.POINTS"
        rows = self._labelled_rows()
        return Points(self.vectors["semb"][rows], self.kind.matrix(self.examples.labelled()), rows)

    def with_points(self, arrays: Arrays) -> "Profile":
        """With what `Network.points` gave for the labelled rows."""
        rows = self._labelled_rows()[arrays["rows"]]
        return replace(self, _points=Points(unit(arrays["vectors"]), arrays["labels"], rows))

    def _labelled_rows(self) -> Array:
        return np.flatnonzero([label is not None for label in self.examples.labels])

    def with_embeddings(self, arrays: Arrays) -> "Profile":
        """With what the encoder pass gave."""
        vectors = {
            name: array for name, array in arrays.items() if not name.startswith(WORDS_PREFIX)
        }
        words = {n.removeprefix(WORDS_PREFIX): a for n, a in arrays.items() if n not in vectors}
        return replace(self, vectors=vectors, _words=Words.from_arrays(words) if words else None)

    def where(self, keep: Array) -> "Profile":
        """The same task with only the rows that the mask keeps."""
        if keep.all():
            return self
        return replace(
            self,
            examples=self.examples.where(keep),
            vectors={name: rows[keep] for name, rows in self.vectors.items()},
            tags={layer: list(compress(rows, keep)) for layer, rows in self.tags.items()},
            _words=self._words and self._words.where(keep),
            _points=self._points and self._points.where(keep),
        )
