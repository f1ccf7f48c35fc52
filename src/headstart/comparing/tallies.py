"""Each metric as a function of sums over rows, so that a thousand swaps are one product."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Label
from headstart.data.kinds import Kind

Marks = set[tuple[Hashable, str]]
#: A number is right within this many standard deviations of the test labels.
_NEAR = 0.5


@dataclass(frozen=True)
class Answered:
    """A model's labels for the test rows. `names` turns its classes into the second model's, and
    `gold_names` does so for those of the rows.
    """

    kind: Kind
    gold: Sequence[Label]
    predicted: Sequence[Label]
    names: Mapping[str, str] = field(default_factory=dict)
    gold_names: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tallies:
    """`first` and `second` have a row for each test row, and `score` takes their sums.

    `right` and `faults` have a line for each model. Where there are `classes`, the columns count
    each one's hits, then its true marks, and then its predicted ones.
    """

    first: Any
    second: Any
    score: Callable[[Array], Array]
    right: Array
    faults: Array
    classes: Sequence[str] = ()
    #: The highest score less the lowest.
    span: float = 1

    @property
    def totals(self) -> list[Array]:
        return [side.sum(axis=0) for side in (self.first, self.second)]

    def of_classes(self, names: Collection[str], *, whole_rows: bool) -> tuple["Tallies", Array]:
        """Count only these classes and, with `whole_rows`, only their rows. Give the rows too."""
        kept, count = np.array([name in names for name in self.classes]), len(self.classes)
        own = self.second[:, count : 2 * count] @ kept > 0
        rows = np.flatnonzero(own | (not whole_rows))
        first, second = (s[rows].multiply(np.tile(kept, 3)) for s in (self.first, self.second))
        return replace(self, first=first.tocsr(), second=second.tocsr()), rows


def tallies_of(first: Answered, second: Answered) -> Tallies:
    """Tally both models for the metric of the second."""
    return _TALLIES[second.kind.metric]([first, second])


def class_f1(sums: Array) -> Array:
    hits, true, guessed = np.split(sums, 3, axis=-1)
    return 2 * hits / np.maximum(true + guessed, 1)


def _macro_f1(sums: Array) -> Array:
    _, true, guessed = np.split(sums, 3, axis=-1)
    present = (true + guessed > 0).sum(axis=-1)
    return np.where(present, class_f1(sums).sum(axis=-1) / np.maximum(present, 1), 1)


def _micro_f1(sums: Array) -> Array:
    return class_f1(sums.reshape(*sums.shape[:-1], 3, -1).sum(axis=-1))[..., 0]


def _correlation(sums: Array) -> Array:
    gold, guess, product, gold_square, guess_square = np.moveaxis(sums, -1, 0)
    spreads = (gold_square - gold**2) * (guess_square - guess**2)
    return (product - gold * guess) / np.sqrt(np.where(spreads > 1e-12, spreads, np.inf))


def _marks(kind: Kind, labels: Sequence[Label], names: Mapping[str, str]) -> list[Marks]:
    return [{(at, names.get(n, n)) for at, n in kind.marks([label])} for label in labels]


def _of_classes(score: Callable[[Array], Array], sides: list[Answered]) -> Tallies:
    from scipy.sparse import csr_array

    # Two taggers may cut the rows differently, so each has its own marks of the truth.
    readers = [side.kind if side.kind.by_word else sides[1].kind for side in sides]
    true = [_marks(kind, s.gold, s.gold_names) for kind, s in zip(readers, sides, strict=True)]
    guessed = [_marks(side.kind, side.predicted, side.names) for side in sides]
    named = {name for rows in (*true, *guessed) for marks in rows for _, name in marks}
    classes = sorted(named.union(sides[0].names.values(), sides[1].kind.classes))
    column, tables, faults = {name: n for n, name in enumerate(classes)}, [], []
    for rows in (list(zip(*side, strict=True)) for side in zip(true, guessed, strict=True)):
        cells = [
            (row, part * len(classes) + column[name])
            for row, (gold, guess) in enumerate(rows)
            for part, marks in enumerate((gold & guess, gold, guess))
            for _, name in marks
        ]
        places, shape = np.array(cells, int).reshape(-1, 2).T, (len(rows), 3 * len(classes))
        tables.append(csr_array((np.ones(len(cells)), tuple(places)), shape=shape))
        faults.append([len(gold ^ guess) for gold, guess in rows])
    return Tallies(tables[0], tables[1], score, np.equal(faults, 0), np.array(faults), classes)


def _of_positive_class(sides: list[Answered]) -> Tallies:
    kind, tallies = sides[1].kind, _of_classes(_macro_f1, sides)
    column = tallies.classes.index(kind.named_classes[kind.scored_output or 0])
    return replace(tallies, score=lambda sums: class_f1(sums)[..., column])


def _of_numbers(sides: list[Answered]) -> Tallies:
    from scipy.stats import rankdata

    def ranks(values: Sequence[float]) -> Array:
        return rankdata(values) / len(values)

    gold = ranks(sides[1].gold)
    first, second = (
        np.column_stack([gold, guess, gold * guess, gold**2, guess**2]) / len(gold)
        for guess in (ranks(side.predicted) for side in sides)
    )
    errors = np.abs([np.subtract(side.predicted, side.gold) for side in sides])
    right = errors <= _NEAR * np.std(sides[1].gold)
    return Tallies(first, second, _correlation, right, errors, span=2)


def _of_answers(sides: list[Answered]) -> Tallies:
    rows = [(s.kind, list(zip(s.gold, s.predicted, strict=True))) for s in sides]
    scores = np.array([[kind.score([g], [p]) for g, p in own] for kind, own in rows])
    right = np.array([[kind.is_right(g, p) for g, p in own] for kind, own in rows])
    first, second = scores[..., None] / scores.shape[1]
    return Tallies(first, second, lambda sums: sums[..., 0], right, 1 - scores)


_TALLIES: dict[str, Callable[[list[Answered]], Tallies]] = {
    "macro-F1": partial(_of_classes, _macro_f1),
    "F1": _of_positive_class,
    "span F1": partial(_of_classes, _micro_f1),
    "accuracy": partial(_of_classes, _micro_f1),
    "Spearman": _of_numbers,
    "token F1": _of_answers,
}
