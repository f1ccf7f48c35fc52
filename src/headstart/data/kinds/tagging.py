"""One tag a token. A row's text is its tokens with single spaces between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Literal, Self

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells, joined
from headstart.data.examples import Examples, Label
from headstart.data.kinds import schemes
from headstart.data.kinds.base import (
    Calibration,
    HeadSettings,
    Kind,
    Layout,
    Prediction,
    Span,
    against_rivals,
    commonest_first,
    rarest_classes,
    refuse_positive,
)
from headstart.data.kinds.calibration import confidence_curve, logit_scale
from headstart.data.kinds.entities import Entity, FoundEntity, SpanError, span_errors
from headstart.data.kinds.offsets import PIECES, WORDS, SpanTags, bounds_of, tagged
from headstart.data.kinds.sentences import read_sentences, tokens_of
from headstart.data.kinds.spans import CharSpan
from headstart.data.kinds.voting import Voting, marked_by_most

#: A word's vector already knows of its neighbours, so what one tag says of the next counts less.
_TRANSITION_WEIGHT, _TRANSITION_PRIOR = 0.7, 10
#: So many rows show how texts are cut, and how often a span is right.
_SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class Tagging(Kind):
    """With a `scheme`, `classes` are types of span; without, they are the tags themselves.

    A model of spans always works in IOB2, so that its head serves a task in any scheme. Its
    outputs are O, and then the B and the I of each class. `transitions` add to a tag's logit,
    with a row for each tag that may come before it and a last one for the start of a text.
    `curve` calibrates a span's confidence. If `fine`, plain text is cut into `PIECES` of words.
    """

    classes: tuple[str, ...] = field()
    scheme: schemes.Scheme | None
    name: Literal["tagging"] = "tagging"
    transitions: tuple[tuple[float, ...], ...] = field(default=(), compare=False)
    curve: tuple[float, float] = field(default=(1.0, 0.0), compare=False)
    fine: bool = field(default=False, compare=False)

    family: ClassVar[str] = "tagging"
    head = HeadSettings(balance=0.25, scale=8)
    by_word: ClassVar[bool] = True
    calibration_decides = True
    layouts = Layout.TOKENS | Layout.SPANS | Layout.OBJECTS
    voting = Voting(agreed=marked_by_most, choice=CharSpan, several="span", silence_counts=True)
    outputs_in_words = (
        'The outputs are logits for each token, in the order of `about["kind"]["classes"]`.\n'
        'With a `"scheme"`, they are O and then the B and the I of each class.\n'
        'Headstart takes the likeliest path through these and the `"transitions"`.'
    )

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

    def cutting_like(self, rows: Examples) -> Self:
        texts = rows.texts[:: 1 + len(rows) // _SAMPLED_ROWS]
        return replace(
            self, fine=all(len(PIECES.findall(t)) <= len(WORDS.findall(t)) for t in texts)
        )

    def as_learnt(self, rows: Examples) -> Examples:
        if not rows.originals:
            return rows
        texts, labels = list(rows.texts), list(rows.labels)
        for row, (text, label) in enumerate(zip(rows.originals, rows.labels, strict=True)):
            if text and (label is None or (isinstance(label, SpanTags) and not self.fine)):
                texts[row] = joined((PIECES if self.fine else WORDS).findall(text))
                labels[row] = label and tagged(text, label.spans, WORDS)
        return replace(rows, texts=tuple(texts), labels=tuple(labels))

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
            self._as_given(best_path(word_logits, self.steps))
            for word_logits in self.by_row(outputs, rows)
        ]

    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        from scipy.special import softmax

        found = []
        for number, logits in enumerate(self.by_row(outputs, rows)):
            path, row = best_path(logits, self.steps), rows.take([number])
            tags, chances = self._as_given(path), softmax(logits, axis=1)[range(len(path)), path]
            spans, entities = [], []
            for (a, z, name), entity in zip(
                self._spans(tags), self.entities(tags, row), strict=True
            ):
                sure = span_confidence(chances[a:z].min(), self.curve)
                spans.append(Span(name, entity.text, a, z, sure))
                entities.append(FoundEntity(**vars(entity), confidence=sure))
            tokens, least = tokens_of(row.texts[0]), float(chances.min())
            found.append(
                Prediction(list(tags), {}, tokens, spans, least, None, entities, _text(row))
            )
        return found

    def entities(self, label: Label, row: Examples) -> list[Entity]:
        text, spans = _text(row), getattr(label, "spans", None)
        if spans is None:
            bounds = bounds_of(tokens_of(row.texts[0]), text)
            spans = [(bounds[a][0], bounds[z - 1][1], name) for a, z, name in self._spans(label)]
        return [Entity(start, end, name, text[start:end]) for start, end, name, *_ in spans]

    def span_errors(self, predicted: Label, row: Examples) -> list[SpanError]:
        return span_errors(self.entities(row.labels[0], row), self.entities(predicted, row))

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
        steps = tuple(map(tuple, lifts.round(3).tolist()))
        kind, scale = replace(self, transitions=steps, curve=(1, 0)), logit_scale(held_out, gold)
        sampled = np.arange(len(rows)) % (1 + len(rows) // _SAMPLED_ROWS) == 0
        rows, outputs = rows.where(sampled), scale * held_out[sampled.repeat(units)]
        true = map(set, map(self._spans, rows.labels))
        judged = [
            (span.probability, (span.start, span.end, span.label) in spans)
            for found, spans in zip(kind.predictions(outputs, rows), true, strict=True)
            for span in found.spans
        ]
        curve = confidence_curve(*np.reshape(judged, (-1, 2)).T)
        return Calibration(replace(kind, curve=curve), scale)

    def doubts(self, outputs: Array, rows: Examples) -> Array:
        """That of the row's most doubtful word, whose B and I count as one."""
        names, probabilities = self.levels(self.probabilities(outputs))
        own = (probabilities @ np.equal.outer(names, names) * self.matrix(rows)).sum(axis=1)
        return np.array([1 - words.min() for words in self.by_row(own, rows)])

    def support(self, outputs: Array, row: Examples) -> Array:
        """Only spans are explained; where every word has a tag, none is left to be a reason."""
        path = np.array(best_path(outputs, self.steps))
        return against_rivals(outputs, path) * (path[:, None] > 0) * bool(self.scheme)

    def is_right(self, gold: Label, predicted: Label) -> bool:
        return set(self.marks([gold])) == set(self.marks([predicted]))

    def in_words(self, label: Label, row: Examples) -> str:
        return ", ".join(f"{e.text} ({e.label})" for e in self.entities(label, row)) or "(none)"

    def levels(self, outputs: Array) -> tuple[Sequence[str], Array]:
        spans = [schemes.OUTSIDE, *(name for name in self.classes for _ in "BI")]
        return spans if self.scheme else self.classes, outputs

    def decisions(self, gold: Sequence[Label]) -> int:
        return max(len(gold), sum(len(self._spans(tags)) for tags in gold))

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        """Micro-F1 over spans. Where every token is a span of its own, that is the accuracy."""
        true, guessed = set(self.marks(gold)), set(self.marks(predicted))
        return 2 * len(true & guessed) / max(len(true) + len(guessed), 1)

    def trivial_score(self, gold: Sequence[Label]) -> float:
        """Every token as a span of one class, which can only do better than all O."""
        tags = [tag for tag in self.tags if not self.scheme or tag.startswith("B")]
        return max(self.score(gold, [(tag,) * len(sentence) for sentence in gold]) for tag in tags)

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Tagging) and self.tags == other.tags

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        return sorted({name for _, name in self.marks(labels)} - set(self.classes))

    @cached_property
    def tags(self) -> tuple[str, ...]:
        if not self.scheme:
            return self.classes
        return (schemes.OUTSIDE, *(schemes.tag(p, name) for name in self.classes for p in "BI"))

    def _spans(self, tags: Sequence[str]) -> list[tuple[int, int, str]]:
        return (
            schemes.spans_of(tags) if self.scheme else [(i, i + 1, t) for i, t in enumerate(tags)]
        )

    def marks(self, labels: Sequence[Label]) -> Iterator[tuple[tuple[int, int, int], str]]:
        for row, tags in enumerate(labels):
            yield from (((row, start, end), name) for start, end, name in self._spans(tags))
            # No prediction lies at a negative place.
            yield from (((row, ~s.start, ~s.end), s.label) for s in getattr(tags, "missed", ()))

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


def best_path(logits: Array, steps: Array) -> Array:
    """Find the likeliest tags by Viterbi's algorithm. The last of the `steps` start a text."""
    if not steps.any():
        return logits.argmax(axis=1)
    best, before = steps[-1] + logits[0], []
    for word_logits in logits[1:]:
        reached = best[:, None] + steps[:-1]
        before.append(reached.argmax(axis=0))
        best = reached.max(axis=0) + word_logits
    path = [int(best.argmax())]
    for choices in reversed(before):
        path.append(choices[path[-1]])
    return np.array(path[::-1])


def span_confidence(least: float, curve: tuple[float, float]) -> float:
    """Turn the probability of a span's least sure tag into the chance that the span is right."""
    least = min(max(float(least), 1e-6), 1 - 1e-6)
    return float(1 / (1 + np.exp(-curve[0] * np.log(least / (1 - least)) - curve[1])))


def _text(row: Examples) -> str:
    return (row.originals and row.originals[0]) or " ".join(tokens_of(row.texts[0]))


def _classes_by_row(labels: Sequence[Label]) -> Sequence[Sequence[str]]:
    if schemes.scheme_of(labels) is None:
        return labels
    return [[name for *_, name in schemes.spans_of(tags)] for tags in labels]
