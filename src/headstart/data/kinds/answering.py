"""Extractive question answering. A row's text is the question, and its pair the context."""

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from statistics import fmean
from typing import Any, ClassVar, Literal, Self

import numpy as np
import regex

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples, Label
from headstart.data.kinds.answers import ABSENT, read_questions
from headstart.data.kinds.base import (
    Calibration,
    Kind,
    Layout,
    Prediction,
    Span,
    commonest_first,
    numbered,
    refuse_positive,
)
from headstart.data.kinds.calibration import best_scale
from headstart.data.kinds.entities import Entity, FoundEntity
from headstart.data.overlap import Fingerprints
from headstart.data.scripts import SPACED_WORD, UNSPACED

WORD = regex.compile(rf"(?V1){SPACED_WORD}|\S")
USUAL_LONGEST = 30
#: A character of a script without spaces, or the punctuation of those scripts and of Arabic.
_UNSPACED = regex.compile(rf"({UNSPACED}\p{{M}}*)|[、。〈-】！（），：；？،؛؟]")
#: What calibration may add to an answer's logit: for each word, and against no answer.
_STRETCHES, _EAGERNESS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45]), np.linspace(-12, 12, 25)
#: In questions answered right, what the largest of either must gain.
_PRICE_OF_A_CHANGE, _MOST_CALIBRATED = 2.0, 300
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


@dataclass(frozen=True)
class Answering(Kind):
    """Each word has a logit for starting the answer and one for ending it; no answer has 0.

    A model abstains only if it was trained on questions without an answer. `longest` bounds its
    answers, in words and punctuation marks, and `stretch` is the logit that each of those adds.
    """

    abstains: bool
    longest: int
    stretch: float = 0.0
    name: Literal["qa"] = "qa"

    family: ClassVar[str] = "qa"
    head = None
    by_word: ClassVar[bool] = True
    calibration_decides = True
    layouts = Layout.OBJECTS
    outputs_in_words = (
        "The outputs are each word's logits for starting and for ending the answer, whose sum\n"
        'scores a span, with `about["kind"]["stretch"]` for each word after its first. If\n'
        '`about["kind"]["abstains"]`, no answer scores 0.'
    )

    @staticmethod
    def read(cells: Cells) -> tuple[Examples, list[str]]:
        return read_questions(cells)

    @classmethod
    def fit(cls, labels: Sequence[Label], origin: str, positive: str | None = None) -> Self:
        refuse_positive(positive, origin, cls.name)
        lengths = [len(WORD.findall(answers[0][0])) for answers in labels if answers]
        if not lengths:
            raise HeadstartError(f"No question of {origin} has an answer to learn from.")
        return cls(not all(labels), max(USUAL_LONGEST, int(np.quantile(lengths, 0.95))))

    @staticmethod
    def strata(labels: Sequence[Label]) -> Array:
        return numbered(map(bool, labels))

    @staticmethod
    def counts(labels: Sequence[Label]) -> dict[str, int]:
        return commonest_first("answerable" if answers else "unanswerable" for answers in labels)

    @staticmethod
    def families_of_rows(rows: Examples) -> Array:
        """Questions on one context often share their answers."""
        return Fingerprints.of(Examples(rows.last_texts, None, rows.labels)).whole

    @staticmethod
    def columns(rows: Examples) -> dict[str, list[Any]]:
        answers = [
            None if label is None else [{"text": t, "answer_start": start} for t, start in label]
            for label in rows.labels
        ]
        return {"question": list(rows.texts), "context": list(rows.last_texts), "answers": answers}

    @staticmethod
    def shown(label: Label) -> list[str] | None:
        return None if label is None else list(dict.fromkeys(text for text, _ in label))

    @staticmethod
    def words(text: str) -> Array:
        return _words(text)

    @property
    def metric(self) -> str:
        return "token F1"

    @property
    def output_names(self) -> Sequence[str]:
        return ("start", "end")

    def matrix(self, rows: Examples) -> Array:
        parts = []
        for context, answers in zip(rows.last_texts, rows.labels, strict=True):
            words = _words(context)
            parts.append(np.zeros((len(words), 2), dtype=np.float32))
            for text, start in answers[:1]:
                parts[-1][np.searchsorted(words[:, 1], start, side="right"), 0] = 1
                parts[-1][np.searchsorted(words[:, 0], start + len(text)) - 1, 1] = 1
        return np.concatenate(parts)

    def decode(self, outputs: Array, rows: Examples) -> list[Label]:
        return [
            tuple((span.text, span.start) for span in found.spans)
            for found in self.predictions(outputs, rows)
        ]

    def predictions(self, outputs: Array, rows: Examples) -> list[Prediction]:
        return list(map(self._answer, self.by_row(outputs, rows), rows.last_texts))

    def levels(self, outputs: Array) -> tuple[Sequence[str], Array]:
        return (), outputs

    def answers(self, outputs: Array) -> Array:
        return outputs

    def calibration(self, held_out: Array, rows: Examples) -> Calibration:
        """Fit how long answers tend to be and how readily one is given, then how sure they are."""
        from scipy.special import logsumexp

        stretch, eagerness = self._best_leaning(held_out, rows)
        held_out = held_out + eagerness / 2
        null = [[0.0, 0.0]] if self.abstains else np.empty((0, 2))
        questions = [np.vstack([words, null]) for words in self.by_row(held_out, rows)]
        gold = float((held_out * self.matrix(rows)).sum())

        def log_likelihood(scale: float) -> float:
            return scale * gold - sum(logsumexp(scale * q, axis=0).sum() for q in questions)

        scale = best_scale(log_likelihood)
        return Calibration(replace(self, stretch=scale * stretch), scale, scale * eagerness / 2)

    def doubts(self, outputs: Array, rows: Examples) -> Array:
        return np.array([found.confidence for found in self.predictions(outputs, rows)])

    def support(self, outputs: Array, row: Examples) -> Array:
        return self.matrix(replace(row, labels=tuple(self.decode(outputs, row))))

    def is_right(self, gold: Label, predicted: Label) -> bool:
        """Whether the two share at least half their words, as answers seldom end alike."""
        return self.score([gold], [predicted]) >= 0.5

    def in_words(self, label: Label, row: Examples) -> str:
        return label[0][0] if label else "(no answer)"

    def entities(self, label: Label, row: Examples) -> list[Entity]:
        return [Entity(at, at + len(text), "answer", text) for text, at in label if at != ABSENT]

    def probabilities(self, outputs: Array) -> Array:
        """Over starting an answer, ending it, and neither."""
        return super().probabilities(np.pad(outputs, ((0, 0), (0, 1))))

    def combine(self, outputs: Sequence[Array]) -> Array:
        return np.mean(outputs, axis=0)

    def score(self, gold: Sequence[Label], predicted: Sequence[Label]) -> float:
        return _mean_of_best(_token_f1, gold, predicted)

    def scores(self, gold: Sequence[Label], predicted: Sequence[Label]) -> dict[str, float]:
        exact = _mean_of_best(lambda true, guess: float(true == guess), gold, predicted)
        return {self.metric: self.score(gold, predicted), "exact match": exact}

    def trivial_score(self, gold: Sequence[Label]) -> float:
        return self.score(gold, [()] * len(gold))

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Answering)

    def answers_like(self, other: Kind) -> bool:
        return isinstance(other, Answering) and other.abstains == self.abstains

    def unseen(self, labels: Sequence[Label]) -> list[Label]:
        return [] if self.abstains or all(labels) else ["unanswerable"]

    def _best_leaning(self, held_out: Array, rows: Examples) -> tuple[float, float]:
        """Give the stretch and the eagerness under which these rows score best."""
        merits = -_PRICE_OF_A_CHANGE * (
            _STRETCHES[:, None] / _STRETCHES[-1] + np.abs(_EAGERNESS) / _EAGERNESS[-1]
        )
        each = zip(self.by_row(held_out, rows), rows.last_texts, rows.labels, strict=True)
        for logits, context, gold in islice(each, _MOST_CALIBRATED):
            for merit, stretch in zip(merits, _STRETCHES if len(logits) else (), strict=False):
                first, last, _, _ = best_answer(logits, self.longest, False, stretch)
                text = context[_words(context)[first, 0] : _words(context)[last, 1]]
                lead = logits[first, 0] + logits[last, 1] + stretch * (last - first) + _EAGERNESS
                answered, silent = (self.score([gold], [own]) for own in ([(text, 0)], ()))
                merit += np.where(self.abstains & (lead <= 0), silent, answered)
        row, column = np.unravel_index(merits.argmax(), merits.shape)
        return float(_STRETCHES[row]), float(_EAGERNESS[column])

    def _answer(self, logits: Array, context: str) -> Prediction:
        if not len(logits):
            return Prediction("", {"answer": 0.0, "no answer": 1.0}, confidence=1.0)
        first, last, chance, none = best_answer(logits, self.longest, self.abstains, self.stretch)
        found = Prediction("", {"answer": chance, "no answer": none}, confidence=none, text=context)
        if none >= chance:
            return found
        start, end = int(_words(context)[first, 0]), int(_words(context)[last, 1])
        entity = FoundEntity(start, end, "answer", text := context[start:end], chance)
        spans = [Span(entity.label, text, start, end, chance)]
        return replace(found, label=text, spans=spans, confidence=chance, entities=[entity])


def best_answer(
    logits: Array, longest: int, abstains: bool, stretch: float
) -> tuple[int, int, float, float]:
    """Give the likeliest answer's first and last word, its probability, and that of no answer."""
    ends = np.pad(logits[:, 1], (0, longest - 1), constant_values=-np.inf)
    spans = logits[:, :1] + np.lib.stride_tricks.sliding_window_view(ends, longest)
    spans = spans + stretch * np.arange(longest)
    first, more = divmod(int(spans.argmax()), longest)
    logits = np.append(spans, 0.0 if abstains else -np.inf)
    chances = np.exp(logits - logits.max(), dtype=float)
    chance, none = (chances[[spans.argmax(), -1]] / chances.sum()).tolist()
    return first, first + more, chance, none


@lru_cache(maxsize=256)
def _words(context: str) -> Array:
    return np.array([found.span() for found in WORD.finditer(context)], dtype=int).reshape(-1, 2)


def _normalised(answer: str) -> list[str]:
    """As SQuAD compares answers: without case, punctuation and English articles.

    Scripts without spaces count by the character, or a near miss would score nothing.
    """
    plain = _UNSPACED.sub(r" \1 ", answer.lower().translate(_WITHOUT_PUNCTUATION))
    return re.sub(r"\b(a|an|the)\b", " ", plain).split()


def _token_f1(true: list[str], guess: list[str]) -> float:
    if not (true and guess):
        return float(true == guess)
    return 2 * (Counter(true) & Counter(guess)).total() / (len(true) + len(guess))


def _mean_of_best(
    compare: Callable[[list[str], list[str]], float],
    gold: Sequence[Label],
    predicted: Sequence[Label],
) -> float:
    def best(answers: Label, guess: Label) -> float:
        right = [words for text, _ in answers if (words := _normalised(text))] or [[]]
        return max(compare(words, _normalised(guess[0][0] if guess else "")) for words in right)

    return fmean(best(*pair) for pair in zip(gold, predicted, strict=True))
