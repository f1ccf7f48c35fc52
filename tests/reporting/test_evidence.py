from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import toy
from scipy.spatial.distance import pdist

from headstart.base.cost import Cost, Ledger
from headstart.data.examples import Examples
from headstart.data.kinds.classification import Classification
from headstart.models.presets import PRESETS
from headstart.profiles.profile import Applied, Profile, TunedModel
from headstart.runtime.jobs import SOURCE_TRAINING, TARGET_TRAINING, source_job
from headstart.searching.evidence.fits import source_fits
from headstart.searching.evidence.gathering import full_grid_cost
from headstart.searching.evidence.neighbourhood import flattened, map_around
from headstart.searching.explanation import LabelMatch, SharedTerm


def profile(name, texts, labels, degrees):
    angles = np.radians(degrees)
    vectors = {"semb": np.column_stack([np.cos(angles), np.sin(angles)])}
    kind = Classification(tuple(sorted(set(labels))))
    return Profile(name, Examples(tuple(texts), None, tuple(labels)), kind, len(texts), vectors)


TARGET = profile(
    "mine", ["the soup day", "the soup", "the day", "the cake"], "aaab", [0, 20, 40, 90]
)
NEAR = profile("near", ["the soup day", "the soup day too", "the cake"], "xyz", [5, 30, 150])
FAR = profile("far", ["the day", "a day", "day"], "xyy", [180, 190, 200])


def test_shared_terms_are_common_in_both_and_rare_in_the_pool():
    (fit,) = source_fits(TARGET, [NEAR], [NEAR, FAR])
    assert fit.terms == [SharedTerm("soup", 2 / 4, 2 / 3), SharedTerm("day", 2 / 4, 2 / 3)]


def test_labels_are_matched_in_the_models_own_classes():
    # Its model never saw the rare class x.
    outputs = np.array([[2, 0], [2, 0], [0, 2], [0, 2]])
    applied = Applied(TARGET.points(), outputs, Classification(("y", "z")))
    source = replace(NEAR, model=TunedModel(np.zeros(1), None, None, applied))
    (fit,) = source_fits(TARGET, [source], [NEAR])
    assert fit.labels == [
        LabelMatch("a", 3, {"y": 2 / 3, "z": 1 / 3}),
        LabelMatch("b", 1, {"z": 1}),
    ]


def test_nearest_examples_cover_the_labels():
    target = profile("mine", ["one", "two", "three"], "aab", [0, 20, 120])
    (fit,) = source_fits(target, [NEAR], [NEAR])
    found = [(pair.target_text, pair.source_label, pair.similarity) for pair in fit.neighbours]
    expected = [("one", "x", 5), ("three", "z", 30), ("two", "y", 10)]
    assert found == [(a, b, pytest.approx(np.cos(np.radians(c)))) for a, b, c in expected]


def test_the_map_keeps_distances_as_well_as_scikit_learn():
    from sklearn.manifold import smacof
    from sklearn.metrics import euclidean_distances

    vectors = np.random.default_rng(0).normal(size=(12, 8))
    theirs, _ = smacof(euclidean_distances(vectors), n_init=4, random_state=0)

    def agreement(places):
        found, wanted = pdist(places), pdist(vectors)
        return found @ wanted / np.linalg.norm(found) / np.linalg.norm(wanted)

    assert agreement(flattened(vectors)) > agreement(theirs) - 0.005


def test_the_map_holds_tasks_that_coincide_or_share_the_targets_name():
    layout = map_around(TARGET, [TARGET, replace(TARGET, name="copy")])
    assert [point.task for point in layout.points] == ["mine", "copy", "mine (target)"]
    assert np.isfinite([(point.x, point.y) for point in layout.points]).all()


def test_the_full_grid_is_scaled_from_the_searchs_own_jobs(encoder):
    rows = toy.examples(toy.reviews(10))
    job = source_job(
        encoder.spec, PRESETS["default"].recipe, rows, Classification(("neg", "pos")), 0
    )
    ledger = Ledger()
    spent = {"loading": 5, "encoding": 100, SOURCE_TRAINING: 10, TARGET_TRAINING: 2 * 2 + 1}
    ledger.book({stage: Cost(seconds) for stage, seconds in spent.items()})
    runs = {"tried": [2, 2], "plain": [1]}
    trials = SimpleNamespace(
        fitter=SimpleNamespace(rounds=range(3)),
        candidates={"tried": SimpleNamespace(backbones=[SimpleNamespace(start=job)])},
        scored={name: [SimpleNamespace(cost=Cost(s)) for s in own] for name, own in runs.items()},
        baseline=lambda: "plain",
    )
    cost = full_grid_cost(ledger, trials, 4, [job] * 4, {"tried": Cost(10)})
    loading, sources, their_folds, the_baselines = 5, 4 * 10, 4 * 3 * 2, 1 + 2 * 2
    assert cost.seconds == pytest.approx(loading + sources + their_folds + the_baselines)
