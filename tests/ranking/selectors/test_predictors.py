from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.models.training.points import Points
from headstart.profiles.profile import Applied, Profile, TunedModel
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.gain_model import built_in_ranker
from headstart.ranking.selectors.predictors import adapter_predictors, cheap_predictors
from headstart.research.built_in.stored import stored_grids


@pytest.fixture(scope="module")
def tasks():
    grid = stored_grids()["crisis"]
    return grid.with_sources("few-shot", grid.targets("few-shot"))[0]


def column(name, target, sources):
    return np.array([known[name] for known in cheap_predictors(target, sources, 0)])


def test_spread_and_alignment_follow_from_the_gram_matrices(tasks):
    points = tasks.target.points()
    centring = np.eye(len(points.labels)) - 1 / len(points.labels)
    outputs = [points.vectors @ source.signature.probe[:-1] for source in tasks.sources]
    labels, *grams = (centring @ each @ each.T @ centring for each in (points.labels, *outputs))
    expected = {
        "spread": np.log([np.trace(gram) for gram in grams]),
        "alignment": np.array([(gram * labels).sum() / np.linalg.norm(gram) for gram in grams]),
    }
    for name, values in expected.items():
        found = column(name, tasks.target, tasks.sources)
        assert found == pytest.approx((values - values.mean()) / values.std(), abs=1e-4)


def test_a_constant_probe_comes_last_and_leaves_the_others_apart(tasks):
    first, *others = tasks.sources
    flat = replace(first, signature=replace(first.signature, probe=0 * first.signature.probe))
    for name in ("spread", "alignment"):
        constant, *rest = column(name, tasks.target, [flat, *others])
        assert constant < min(rest) < max(rest) - 0.5
        assert column(name, tasks.target, [flat]).tolist() == [0]


def test_a_bad_record_lowers_a_source_and_is_given_as_the_reason(tasks):
    first = tasks.sources[0]
    twin = replace(first, signature=replace(first.signature, built_in_name="wnli"))
    predictors = cheap_predictors(tasks.target, [first, twin], 0)
    plain, known = Default().forecasts(tasks.target, predictors)
    assert known.score < plain.score - 0.05
    assert known.reason == "it missed its forecast on other targets"


@pytest.mark.parametrize(
    ("own", "agreement", "setting"),
    [(False, 0.2, "linear head"), (False, 1, "linear head, same labels"), (True, 1, "rows")],
)
def test_a_linear_head_has_fits_of_its_own(tasks, own, agreement, setting):
    known = cheap_predictors(tasks.target, tasks.sources, 0)[0] | {"agreement": agreement}
    ranker = Default(built_in_ranker() if own else None)
    for linear, name in ((True, setting), (False, "rows")):
        weights = built_in_ranker().settings[name].cheap.weights
        expected = weights["constant"] + sum(weights.get(n, 0) * v for n, v in known.items())
        (found,) = ranker.for_head(linear=linear).forecasts(tasks.target, [known])
        assert found.score == pytest.approx(expected)


def test_sources_with_the_same_labels_are_expected_to_gain_under_a_linear_head(tasks):
    """On the benchmark's rows, six in seven of these do."""
    known = cheap_predictors(tasks.target, tasks.sources, 0)
    found = Default().for_head(linear=True).forecasts(tasks.target, known)
    assert np.mean([one.score > 0 for one in found]) > 0.75


def test_neighbours_is_what_an_adapter_adds_to_the_accuracy_of_five_neighbours():
    rng, classes = np.random.default_rng(0), np.arange(40) % 2
    before = rng.normal(size=(40, 6))
    after, kind = before + 0.7 * classes[:, None] * np.eye(6)[0], Classification(("a", "b"))
    rows = Examples(tuple(map(str, range(40))), None, tuple("ab" * 20))
    untuned, tuned = (Points(x, np.eye(2)[classes], np.arange(40)) for x in (before, after))
    target, applied = (
        Profile("t", rows, kind, 40, _points=untuned),
        Applied(tuned, after[:, :2], kind),
    )
    source = replace(target, model=TunedModel(np.empty(0), None, None, applied, None))
    neighbours = KNeighborsClassifier(5, metric="cosine")
    old, new = (cross_val_score(neighbours, x, classes, cv=LeaveOneOut()) for x in (before, after))
    assert new.mean() != old.mean()
    found = adapter_predictors(target, source)["neighbours"]
    assert found == pytest.approx(20 * (new.mean() - old.mean()))
