import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

from headstart.models.training.calibration import logit_scale
from headstart.models.training.ridge import PriorMean, fit_ridge, predictions_from_subsets

LABELS = np.repeat([0, 1, 2], [20, 7, 3])


def vectors_for(labels, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(len(labels), 12)) + 2 * np.eye(12)[labels]) / 4


def by_scikit_learn(vectors, labels, weights):
    """The intercept is a constant column, which gives it a variance of ten."""

    def widened(rows):
        return np.column_stack([rows, np.full(len(rows), 10**0.5)])

    model = Ridge(1, fit_intercept=False).fit(widened(vectors), np.eye(3)[labels] - 1 / 3, weights)
    return lambda rows: model.predict(widened(rows))


def test_the_head_is_balanced_ridge_regression():
    vectors, new = vectors_for(LABELS), vectors_for(LABELS, seed=1)
    fit = fit_ridge(vectors, LABELS, 3)
    expected = by_scikit_learn(vectors, LABELS, 10 / np.bincount(LABELS)[LABELS])(new)
    np.testing.assert_allclose(new @ fit.weight.T + fit.bias, expected, atol=1e-9)


def test_each_left_out_score_is_that_of_a_balanced_fit_without_the_row():
    vectors = vectors_for(LABELS)
    for row, found in enumerate(fit_ridge(vectors, LABELS, 3).left_out):
        others, labels = np.delete(vectors, row, axis=0), np.delete(LABELS, row)
        model = by_scikit_learn(others, labels, 10 / np.bincount(labels)[labels])
        np.testing.assert_allclose(found, model(vectors[[row]])[0], atol=1e-9)


def test_a_prior_counts_as_far_as_the_labels_bear_it_out():
    noise, truth = vectors_for(LABELS * 0), np.eye(3)[LABELS] - 1 / 3
    right, wrong = (
        fit_ridge(noise, LABELS, 3, [PriorMean(scores, 0.5, 0.3)]) for scores in (truth, -truth)
    )
    assert right.strengths[0] > 0.8 and wrong.strengths[0] == 0
    assert (right.left_out.argmax(axis=1) == LABELS).all()


def test_subsets_predict_only_rows_that_they_have_not_seen():
    """With labels that are noise, a row that was fitted would still come out right."""
    labels, vectors = np.arange(64) % 2, np.random.default_rng(0).normal(size=(64, 500))
    found = predictions_from_subsets(vectors, labels, 2, [])
    assert found.shape == (3, 16, 64)
    assert (found == labels).mean(axis=(1, 2)) == pytest.approx([0.5] * 3, abs=0.12)


@pytest.mark.parametrize("scale", [0.3, 3.0])
def test_calibration_finds_the_scale_that_drew_the_labels(scale):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 3))
    labels = rng.multinomial(1, softmax(scale * logits, axis=1)).argmax(axis=1)
    assert logit_scale(logits, labels) == pytest.approx(scale, rel=0.12)


def test_stand_ins_are_in_every_subset_and_are_not_predicted():
    """No row has the last class, which only its stand-in can bring to the rows that lie on it."""
    labels, vectors = np.arange(24) % 2, np.eye(27)
    vectors[:12] = 3 * vectors[-1]
    found = predictions_from_subsets(vectors, np.r_[labels, 0, 1, 2], 3, [], stand_ins=3)
    assert found.shape == (2, 16, 24)
    assert (found[:, :, :12] == 2).any()
    assert not (predictions_from_subsets(vectors[:24], labels, 3, []) == 2).any()
