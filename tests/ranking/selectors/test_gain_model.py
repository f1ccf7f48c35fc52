from dataclasses import replace

import numpy as np
import pytest
import toy

import headstart
from headstart.ranking.selectors.gain import Gain
from headstart.ranking.selectors.gain_model import (
    RANKER,
    GainModel,
    Observation,
    Ranker,
    read_ranker,
)
from headstart.ranking.selectors.predictors import record_of


def world(targets, seed, noise=0.0):
    """Gains of 0.02 a unit of `a`, with a shift of 0.04 a target and a scatter of 0.02."""
    rng = np.random.default_rng(seed)
    return [
        Observation("rows", f"{seed} {t}", str(s), 100, {"a": a, "b": b}, gain, noise)
        for t in range(targets)
        for shift in [rng.normal(0, 0.04)]
        for s, (a, b) in enumerate(rng.normal(size=(12, 2)))
        for gain in [-0.01 + 0.02 * a + shift + rng.normal(0, 0.02)]
    ]


UNFITTED = GainModel.unfitted({"a": 0, "b": 0}, 0.03)


def test_a_fit_recovers_the_world_and_its_intervals_cover_new_targets():
    model = UNFITTED.refined(world(120, 0))
    assert model.weights == pytest.approx({"constant": -0.01, "a": 0.02, "b": 0}, abs=0.006)
    assert (model.scatter, model.shift) == pytest.approx((0.02, 0.04), rel=0.15)
    new = world(150, 1)
    priors = [model.prior(pair.predictors, 100) for pair in new]
    gains = [Gain.of(prior.mean, prior.variance) for prior in priors]
    inside = [gain.low < pair.gain < gain.high for gain, pair in zip(gains, new, strict=True)]
    assert np.mean(inside) == pytest.approx(0.8, abs=0.05)


def test_refining_in_steps_is_like_fitting_at_once_and_noisy_results_count_less():
    first, second = world(40, 0), world(40, 1)
    at_once, in_steps = UNFITTED.refined(first + second), UNFITTED.refined(first).refined(second)
    assert in_steps.weights == pytest.approx(at_once.weights, abs=1e-3)
    assert UNFITTED.refined(world(40, 0, noise=1.0)).weights["a"] < 0.001


def test_a_record_is_what_one_source_gains_beyond_its_forecasts():
    named = [
        replace(pair, predictors=pair.predictors | record_of("bad"), gain=pair.gain - 0.1)
        if pair.source == "0"
        else pair
        for pair in world(60, 0)
    ]
    model = UNFITTED.refined(named)
    bad, new, unnamed = (
        model.prior({"a": 0, "b": 0} | record_of(name), 100).mean for name in ("bad", "new", None)
    )
    assert bad - unnamed == pytest.approx(-0.1, abs=0.015)
    assert new == unnamed


def test_gains_are_expected_to_fade_as_a_target_grows():
    model = UNFITTED.refined(world(10, 0))
    small, large = (model.prior({"a": 3, "b": 0}, rows).mean for rows in (100, 10_000))
    assert large == pytest.approx(small / 10)


def test_a_ranker_file_with_other_weights_is_refused(tmp_path):
    RANKER.write(tmp_path / "r.json", Ranker({}))
    with pytest.raises(headstart.HeadstartError, match="no usable weights"):
        read_ranker(tmp_path / "r.json")


@pytest.mark.parametrize("adapters", [False, True])
def test_each_row_has_a_gain_an_interval_a_chance_and_a_reason(options, jobs, adapters):
    pool = {
        "food": toy.reviews(300, toy.FOODS),
        "topics": toy.topics(300),
        "ner": toy.sentences(60),
    }
    best, *_, worst = headstart.rank(toy.reviews(30), pool, adapters=adapters, **options).ranking
    assert (best.source, bool(jobs)) == ("food", adapters)
    assert best.gain.low < best.score == best.gain.expected < best.gain.high
    assert best.gain.chance > worst.gain.chance
    assert "label" in best.reason
