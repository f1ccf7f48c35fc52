from dataclasses import replace

import numpy as np
import pytest

from headstart.ranking.selectors.predictors import cheap_predictors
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
