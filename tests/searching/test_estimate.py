"""The estimate's interval, against simulated models whose scores on new rows are known."""

from dataclasses import replace

import numpy as np
import pytest
import toy
from sklearn.metrics import f1_score

import headstart
from headstart.data.examples import Examples
from headstart.data.kinds import Classification, Regression
from headstart.data.kinds.answering import Answering
from headstart.searching import diagnosing
from headstart.searching.diagnosis.estimate import cross_calibrated, estimate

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


READER = Answering(abstains=True, longest=4)


def guessed(count, generator):
    """Half the questions have one word in four as their answer. The logits know nothing of it."""
    words = generator.integers(8, size=count)
    labels = tuple(((f"w{n}", 3 * n),) if n < 4 else () for n in words)
    rows = Examples(("Which?",) * count, ("w0 w1 w2 w3",) * count, labels)
    return rows, generator.normal(0, 2, (4 * count, 2))


def self_calibrated(outputs, rows):
    calibration = READER.calibration(outputs, rows)
    return calibration.kind.decode(calibration(outputs), rows)


def test_no_row_is_decoded_by_a_calibration_that_saw_its_label():
    (rows, outputs), groups = guessed(40, np.random.default_rng(0)), np.arange(40) // 20
    silent, answered = (
        replace(rows, labels=(label,) * 20 + rows.labels[20:])
        for label in ((), (("w0 w1 w2 w3", 0),))
    )
    assert self_calibrated(outputs, silent)[:20] != self_calibrated(outputs, answered)[:20]
    first, second = (cross_calibrated(READER, outputs, own, groups) for own in (silent, answered))
    assert first[:20] == second[:20]
    assert first[20:].count(()) > 15 and second[20:].count(()) < 5


def test_a_lone_group_is_decoded_without_a_calibration():
    rows, outputs = guessed(5, np.random.default_rng(0))
    assert cross_calibrated(READER, outputs, rows, np.zeros(5)) == READER.decode(outputs, rows)


@pytest.mark.parametrize("make", [toy.label_sets, toy.sentences, toy.questions])
def test_a_search_estimates_from_those_labels(make, options, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnosing, "cross_calibrated", lambda kind, outputs, rows, _: rows.labels)
    found = headstart.search(make(20), "none", out=tmp_path / "run", **options)
    assert found.estimate.score > 0.9 > max(found.held_out_scores.values())


def test_a_negative_correlation_on_few_rows_leaves_the_interval_wide():
    gold = [float(n) for n in range(10)]
    found = estimate(
        Regression.fit(gold, "rows"), gold, [5, 9, 7, 8, 3, 6, 1, 4, 0, 2], np.arange(10)
    )
    assert (found.score, found.low) == (0, 0) and found.high > 0.2
