import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

from headstart.data.kinds import Classification
from headstart.models.heads import ridge as solver
from headstart.models.heads.features import Features, LongTexts
from headstart.models.heads.learner import Learner

LABELS = np.repeat([0, 1, 2], [20, 7, 3])
TARGETS = np.eye(3, dtype=np.float32)[LABELS]


def vectors_for(labels, seed=0, width=12):
    noise = np.random.default_rng(seed).normal(size=(len(labels), width))
    return ((noise + 2 * np.eye(width)[labels]) / 4).astype(np.float32)


def learner(vectors, targets=TARGETS, long_texts=(), **known):
    width = vectors.shape[1]
    shares, last = np.full(width, 1 / width, np.float32), np.ones(width, bool)
    return Learner(
        Features(vectors, shares, last, long_texts), targets, Classification.head, **known
    )


@pytest.mark.parametrize("width", [12, 80], ids=["more rows", "more columns"])
def test_ridge_agrees_with_scikit_learn(width, monkeypatch):
    monkeypatch.setattr(solver, "_CHUNK", 7)
    rng, vectors = np.random.default_rng(0), vectors_for(LABELS, width=width).astype(float)
    weights, factors = rng.random(30) * (np.arange(30) % 4 > 0), rng.random(width) + 0.5
    theirs = Ridge(2).fit(vectors * factors, TARGETS, weights).predict(vectors * factors)
    np.testing.assert_allclose(
        solver.ridge(vectors, factors, TARGETS, weights, 2)(vectors), theirs, atol=1e-6
    )


def test_each_held_out_score_is_that_of_a_balanced_fit_without_its_fold():
    vectors, folds = vectors_for(LABELS), np.arange(30) % 3
    found, scaled = learner(vectors).held_out(folds), vectors / vectors.std(axis=0) / 12**0.5
    for fold in range(3):
        seen, labels = folds != fold, LABELS[folds != fold]
        model = Ridge(1).fit(scaled[seen], TARGETS[seen], 20 / 3 / np.bincount(labels)[labels])
        np.testing.assert_allclose(found[~seen], model.predict(scaled[~seen]), atol=2e-3)


@pytest.mark.parametrize("share", [1, 0.5])
def test_labels_that_are_noise_are_not_predicted(share):
    """A row that a head had seen would come out right."""
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    own = learner(rng.normal(size=(200, 500)).astype(np.float32), np.eye(2)[labels])
    found = own.held_out(np.arange(200) // 2 % 10, rng.random((10, 200)) < share)
    assert (found.argmax(axis=1) == labels).mean() == pytest.approx(0.5, abs=0.1)
    assert (own.scores(own.fit()).argmax(axis=1) == labels).all()


def test_a_sources_head_counts_as_far_as_the_labels_bear_it_out():
    vectors, new = vectors_for(LABELS, width=400), vectors_for(np.arange(300) % 3, 1, 400)

    def accuracy(**known):
        return (learner(vectors, **known).fit()(new).argmax(axis=1) == np.arange(300) % 3).mean()

    right = np.eye(3, 400, dtype=np.float32)
    assert accuracy(source_weight=right) > accuracy() + 0.15
    assert accuracy(source_weight=-right) == pytest.approx(accuracy(), abs=0.02)


def test_a_class_without_rows_is_answered_by_its_name():
    names, targets = 3 * np.eye(4, 12, dtype=np.float32), np.eye(4, dtype=np.float32)[LABELS]
    new = vectors_for(np.full(50, 3), seed=1) + names[3] / 3
    assert (learner(vectors_for(LABELS), targets, names=names).fit()(new).argmax(axis=1) == 3).all()
    assert not (learner(vectors_for(LABELS), targets).fit()(new).argmax(axis=1) == 3).any()


@pytest.mark.parametrize(("long_rows", "focus"), [(1, 10), (15, 10), (16, 2)])
def test_focus_is_a_softmax_over_passages_which_is_softer_after_long_rows(long_rows, focus):
    vectors, rows = vectors_for(LABELS), np.arange(long_rows).repeat(4)
    passages, sizes = vectors_for(rows % 3, seed=1), np.tile([3.0, 9, 5, 2], long_rows)
    vectors[0] = np.average(passages[:4], axis=0, weights=sizes[:4])
    own = learner(vectors, long_texts=(LongTexts(passages, sizes, rows, 0),))
    head = own.fit()
    weights = softmax(focus * head(passages[:4]) + np.log(sizes[:4])[:, None], axis=0)
    found = own.scores(head)
    np.testing.assert_allclose(found[0], (weights * head(passages[:4])).sum(axis=0), atol=1e-5)
    np.testing.assert_allclose(found[long_rows:], head(vectors)[long_rows:], atol=1e-5)
