"""The interval and the scores, on labels alone."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest, spearmanr, ttest_rel
from seqeval.metrics import f1_score as span_f1
from sklearn.metrics import f1_score

from headstart.comparing.interval import difference
from headstart.comparing.tallies import Answered, tallies_of
from headstart.data.kinds import Answering, Classification, MultiLabel, Regression, Tagging

QA = Answering(abstains=False, longest=3)


def compared(kind, gold, first, second, groups=None):
    tallies = tallies_of(Answered(kind, gold, first), Answered(kind, gold, second))
    return difference(tallies, np.arange(len(gold)) if groups is None else groups)


def of_rights(first, second, groups=None):
    """Compare two models by their accuracy, which is what token F1 is for one-word answers."""
    answers = ([(("yes" if right else "no", 0),) for right in own] for own in (first, second))
    return compared(QA, [(("yes", 0),)] * len(first), *answers, groups)


def as_sets(marks):
    return [tuple(np.compress(row, ["a", "b", "c"]).tolist()) for row in marks]


RNG = np.random.default_rng(0)
CLASSES, NUMBERS = RNG.choice(["a", "b", "c"], (3, 40)).tolist(), RNG.integers(9, size=(3, 40))
MARKS, TAGS = RNG.random((3, 40, 3)) < 0.3, RNG.choice(["O", "B-a", "I-a", "B-b"], (3, 20, 5))


@pytest.mark.parametrize(
    ("kind", "labels", "theirs", "score"),
    [
        (Classification(("a", "b", "c")), CLASSES, CLASSES, {"average": "macro"}),
        (
            Classification(("a", "b", "c"), "b"),
            CLASSES,
            CLASSES,
            {"average": "macro", "labels": ["b"]},
        ),
        (MultiLabel(("a", "b", "c"), True), list(map(as_sets, MARKS)), MARKS, {"average": "macro"}),
        (Regression(0, 1), NUMBERS.tolist(), NUMBERS, lambda *two: spearmanr(*two).statistic),
        (Tagging(("a", "b"), "IOB2"), TAGS.tolist(), TAGS.tolist(), span_f1),
    ],
)
def test_the_difference_is_that_of_other_libraries(kind, labels, theirs, score):
    gold, *guesses = theirs
    first, second = (
        score(gold, own) if callable(score) else f1_score(gold, own, **score) for own in guesses
    )
    found = compared(kind, *labels)
    assert found.score == pytest.approx(second - first)
    assert found.low < found.score < found.high
    same = compared(kind, labels[0], labels[1], labels[1])
    assert (same.score, same.low, same.high) == (0, 0, 0)


def test_it_leaves_out_zero_when_mcnemars_exact_test_does():
    for fixed, broken in product((0, 3, 8, 20), (0, 2, 20)):
        first, second = [0] * fixed + [1] * (broken + 60), [1] * fixed + [0] * broken + [1] * 60
        found = of_rights(first, second)
        chance = binomtest(fixed, fixed + broken).pvalue if fixed + broken else 1
        assert (found.low > 0 or found.high < 0) == (chance < 0.05), (fixed, broken)


def test_with_many_rows_it_is_the_paired_t_interval():
    first, second = np.random.default_rng(0).random((2, 800)) < [[0.2], [0.8]]
    found, theirs = of_rights(first, second), ttest_rel(second * 1, first * 1).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(theirs), abs=0.005)


def test_copies_of_a_row_count_once_and_a_few_rows_rule_nothing_out():
    first, second = np.random.default_rng(0).random((2, 50)) < 0.6
    copied = of_rights(first.repeat(9), second.repeat(9), np.arange(50).repeat(9))
    assert copied == of_rights(first, second)
    few = of_rights([0] * 4, [1] * 4)
    assert (few.score, few.low, few.high) == (1, -1, 1)
