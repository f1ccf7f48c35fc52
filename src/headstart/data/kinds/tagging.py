"""One tag a token. A row's text is its tokens with single spaces between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Literal, Self

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.kinds import schemes
from headstart.data.kinds.base import (
    Calibration,
    ClassScore,
    HeadSettings,
    Kind,
    Prediction,
    Span,
    class_scores,
    commonest_first,
    rarest_classes,
    refuse_positive,
)
from headstart.data.kinds.calibration import logit_scale
from headstart.data.kinds.sentences import read_sentences, tokens_of
from headstart.data.scripts import with_own_spacing

#: A word's vector already knows of its neighbours, so what one tag says of the next counts less.
_TRANSITION_WEIGHT, _TRANSITION_PRIOR = 0.7, 10


@dataclass(frozen=True)
class Tagging(Kind):
    """With a `scheme`, `classes` are types of span; without, they are the tags themselves.

    A model of spans always works in IOB2, so that its head serves a task in any scheme. Its
    outputs are O, and then the B and the I of each class. `transitions` add to a tag's logit,
    with a row for each tag that may come before it and a last one for the start of a text.
    """

    classes: tuple[str, ...]
    scheme: schemes.Scheme | None
    name: Literal["tagging"] = "tagging"
    transitions: tuple[tuple[float, ...], ...] = field(default=(), compare=False)

    family: ClassVar[str] = "tagging"
    head = HeadSettings(balance=0.25, scale=8)
    by_word: ClassVar[bool] = True

    @staticmethod
    def read(cells: Cells) -> tuple[Examples, list[str]]:
        return read_sentences(cells)

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        refuse_positive(positive, origin, cls.name)
        if len(tags := set(chain.from_iterable(labels))) < 2:
            raise HeadstartError(
                f"Every token of {origin} has the tag '{min(tags)}'. "
                "Name the right column with --label."
            )
        return cls(tuple(sorted(cls.counts(labels))), schemes.scheme_of(labels))

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        return rarest_classes(_classes_by_row(labels))

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        return commonest_first(chain.from_iterable(_classes_by_row(labels)))

    @staticmethod
    def columns(rows: Examples) -> dict[str, list[Any]]:
        return {"tokens": list(map(tokens_of, rows.texts)), "tags": list(rows.labels)}

    @staticmethod
    def words(text: str) -> Array:
        lengths = np.array([len(token) for token in text.split(" ")])
        ends = np.cumsum(lengths + 1) - 1
        return np.column_stack([ends - lengths, ends])

    @property
    def metric(self) -> str:
        return "span F1" if self.scheme else "accuracy"

    @property
    def output_names(self) -> Sequence[str]:
        return self.tags

    def matrix(self, rows: Examples) -> Array:
        position = {tag: i for i, tag in enumerate(self.tags)}
        tags = [position.get(tag, -1) for label in rows.labels for tag in self._in_iob2(label)]
        return (np.array(tags)[:, None] == np.arange(self.outputs)).astype(np.float32)

    def decode(self, outputs: Array, rows: Examples) -> list[Label]:
        return [
            self._as_given(self._best_path(word_logits))
            for word_logits in self.by_row(outputs, rows)
        ]

    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        from scipy.special import softmax

        found = []
        for text, word_logits in zip(rows.texts, self.by_row(outputs, rows), strict=True):
            path, tokens = self._best_path(word_logits), tokens_of(text)
            tags, probabilities = (
                self._as_given(path),
                softmax(word_logits, axis=1)[np.arange(len(word_logits)), path],
            )
            spans = [
                Span(
                    name,
                    with_own_spacing(tokens[start:end]),
                    start,
                    end,
                    float(probabilities[start:end].min()),
                )
                for start, end, name in self._spans(tags)
            ]
            least = float(probabilities.min())
            found.append(Prediction(list(tags), tokens=tokens, spans=spans, confidence=least))
        return found

    def calibration(self, held_out: Array, rows: Examples) -> Calibration:
        """A transition is the log of how much likelier a tag is after another than anywhere."""
        gold, units = self.matrix(rows), self.units(rows)
        tags, counts = gold.argmax(axis=1), np.zeros((self.outputs + 1, self.outputs))
        before = np.roll(tags, 1)
        before[np.cumsum(units) - units] = -1
        np.add.at(counts, (before, tags), 1)
        usual = (counts.sum(axis=0) + 1) / (len(tags) + self.outputs)
        counts += _TRANSITION_PRIOR * usual
        lifts = _TRANSITION_WEIGHT * np.log(counts / counts.sum(axis=1, keepdims=True) / usual)
        kind = replace(self, transitions=tuple(map(tuple, lifts.round(3).tolist())))
        return Calibration(kind, logit_scale(held_out, gold))

    def doubts(self, outputs: Array, rows: Examples) -> Array:
        """That of the row's most doubtful word, whose B and I count as one."""
        names, probabilities = self.levels(self.probabilities(outputs))
        own = (probabilities @ np.equal.outer(names, names) * self.matrix(rows)).sum(axis=1)
        return np.array([1 - words.min() for words in self.by_row(own, rows)])

    def is_right(self, gold: Label, predicted: Label) -> bool:
        return self._spans(gold) == self._spans(predicted)

    def in_words(self, label: Label, text: str) -> str:
        tokens = tokens_of(text)
        spans = (f"{with_own_spacing(tokens[a:b])} ({name})" for a, b, name in self._spans(label))
        return ", ".join(spans) or "(none)"

    def levels(self, outputs: Array) -> tuple[Sequence[str], Array]:
        spans = [schemes.OUTSIDE, *(name for name in self.classes for _ in "BI")]
        return spans if self.scheme else self.classes, outputs

    def decisions(self, gold: Sequence[Label]) -> int:
        return max(len(gold), sum(len(self._spans(tags)) for tags in gold))

    def per_class(self, gold: Sequence[Label], predicted: Sequence[Label]) -> list[ClassScore]:
        return class_scores(self._located(gold), self._located(predicted))

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        """Micro-F1 over spans. Where every token is a span of its own, that is the accuracy."""
        true, guessed = set(self._located(gold)), set(self._located(predicted))
        return 2 * len(true & guessed) / max(len(true) + len(guessed), 1)

    def trivial_score(self, gold: Sequence[Label]) -> float:
        """Every token as a span of one class, which can only do better than all O."""
        tags = [tag for tag in self.tags if not self.scheme or tag.startswith("B")]
        return max(self.score(gold, [(tag,) * len(sentence) for sentence in gold]) for tag in tags)

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Tagging) and self.tags == other.tags

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        return sorted({name for _, name in self._located(labels)} - set(self.classes))

    @cached_property
    def tags(self) -> tuple[str, ...]:
        if not self.scheme:
            return self.classes
        return (schemes.OUTSIDE, *(schemes.tag(p, name) for name in self.classes for p in "BI"))

    def _spans(self, tags: Sequence[str]) -> list[tuple[int, int, str]]:
        return (
            schemes.spans_of(tags) if self.scheme else [(i, i + 1, t) for i, t in enumerate(tags)]
        )

    def _located(self, labels: Sequence[Label]) -> Iterator[tuple[tuple[int, int, int], str]]:
        for row, tags in enumerate(labels):
            yield from (((row, start, end), name) for start, end, name in self._spans(tags))

    def _in_iob2(self, tags: Sequence[str]) -> Sequence[str]:
        return schemes.converted(tags, "IOB2") if self.scheme else tags

    def _as_given(self, path: Array) -> tuple[str, ...]:
        tags = tuple(self.tags[index] for index in path)
        return schemes.converted(tags, self.scheme) if self.scheme else tags

    @cached_property
    def steps(self) -> Array:
        """The `transitions`, with an I forbidden after all but the B or the I of its class."""
        steps = np.array(self.transitions or np.zeros((self.outputs + 1, self.outputs)))
        for inside in range(2, self.outputs, 2) if self.scheme else ():
            steps[: inside - 1, inside] = steps[inside + 1 :, inside] = -np.inf
        return steps

    def _best_path(self, logits: Array) -> Array:
        """Find the likeliest tags by Viterbi's algorithm."""
        if not (self.scheme or self.transitions):
            return logits.argmax(axis=1)
        best, before = self.steps[-1] + logits[0], []
        for word_logits in logits[1:]:
            reached = best[:, None] + self.steps[:-1]
            before.append(reached.argmax(axis=0))
            best = reached.max(axis=0) + word_logits
        path = [int(best.argmax())]
        for choices in reversed(before):
            path.append(choices[path[-1]])
        return np.array(path[::-1])


def _classes_by_row(labels: Sequence[Label]) -> Sequence[Sequence[str]]:
    if schemes.scheme_of(labels) is None:
        return labels
    return [[name for *_, name in schemes.spans_of(tags)] for tags in labels]
