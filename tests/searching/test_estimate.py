"""The estimate's interval, against simulated models whose scores on new rows are known."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from headstart.data.kinds import Classification
from headstart.searching.diagnosis.estimate import estimate

KIND = Classification(tuple("abcdef"))
EVEN, RARE = np.full(6, 1 / 6), np.array([0.6, 0.32, 0.02, 0.02, 0.02, 0.02])


def answered(count, shares, generator):
    """A common class is found four times in five and a rare one half as often; else it is `a`."""
    gold = generator.choice(6, count, p=shares)
    right = generator.random(count) < np.where(shares > 0.1, 0.8, 0.4)[gold]
    return [[KIND.classes[n] for n in labels] for labels in (gold, gold * right)]


@pytest.mark.parametrize(("rows", "shares"), [(100, RARE), (400, EVEN)])
def test_about_four_in_five_scores_on_new_rows_lie_in_the_interval(rows, shares):
    generator, covered = np.random.default_rng(0), []
    for _ in range(60):
        found = estimate(KIND, *answered(rows, shares, generator), np.arange(rows))
        score = f1_score(*answered(400, shares, generator), average="macro")
        covered.append(found.low <= score <= found.high)
    assert 0.7 <= np.mean(covered) <= 0.92


def test_a_class_of_few_rows_adds_doubt_only_if_it_is_scored():
    gold = ["a"] * 98 + ["b"] * 2
    assert Classification(("a", "b")).rare_class_deviation(gold) == pytest.approx(0.1251, abs=1e-4)
    assert Classification(("a", "b"), "a").rare_class_deviation(gold) == pytest.approx(0.01)
