import numpy as np
import pytest

from headstart.models.heads.teaching import pseudo_labels, pseudo_weights


def scores_of(labels, rng, lean=0.0):
    """As a head gives them that leans towards the second class."""
    second = 0.4 * (labels - 0.5) + lean + rng.normal(0, 0.1, len(labels))
    return np.column_stack([-second, second])


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_the_unlabelled_rows_keep_their_own_class_shares_though_the_head_leans(share):
    rng = np.random.default_rng(0)
    labels, hidden = np.arange(200) % 2, (np.arange(2000) < share * 2000).astype(int)
    scores = scores_of(hidden, rng, lean=0.2)
    guessed = pseudo_labels(scores, scores_of(labels, rng, lean=0.2), np.eye(2)[labels])
    assert (scores.argmax(axis=1) == hidden).mean() < 0.8
    assert (guessed.argmax(axis=1) == hidden).mean() > 0.95


def test_without_labels_the_classes_come_out_equally_common():
    scores = scores_of(np.arange(400) % 2, np.random.default_rng(0), lean=0.2)
    guessed = pseudo_labels(scores, np.zeros((0, 2)), np.zeros((0, 2)))
    assert guessed.mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize(("rows", "total"), [(200, 40), (4000, 100)])
def test_every_class_weighs_the_same_and_many_rows_cannot_drown_the_labels(rows, total):
    rare = np.arange(rows) < rows / 4
    weights = pseudo_weights(np.column_stack([rare, ~rare]).astype(float))
    assert [weights[rare].sum(), weights[~rare].sum()] == pytest.approx([total / 2] * 2, rel=0.02)
