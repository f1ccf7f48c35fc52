from dataclasses import replace

import numpy as np
import pytest

from headstart.base.cost import Cost
from headstart.research.grids.folder import Cell, CellId
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.savings import pair_costs, savings
from headstart.research.grids.scores import TargetScores

SCORES = np.array([0.5, 0.6, 0.1, 0.2, 0.3, 0.9, 0.4])
TARGET = TargetScores("t", list("abcdefg"), SCORES, None, SCORES[None])
COSTS = {"t": dict.fromkeys("abcdefg", Cost(10, 1))}


def test_savings_are_net_of_selection_by_hand():
    found = savings(
        MethodRanking("m", {"t": -np.arange(7.0)[None]}, {"t": Cost(15, 2)}), [TARGET], COSTS, 100
    )
    table = [
        [s.sources_tried, s.points_lost, s.seconds_saved, s.co2e_grams_saved] for s in found.stops
    ]
    np.testing.assert_allclose(table, [[6, 0, -5, -100], [3, 30, 25, 200], [5, 30, 5, 0]])
    assert [(step.seconds, step.best_score) for step in found.curve[:3]] == [
        (25, 0.5),
        (35, 0.6),
        (45, 0.6),
    ]


def test_a_constant_ranking_gets_no_credit_from_the_order_of_the_pool():
    found = savings(
        MethodRanking("m", {"t": np.zeros((1, 7))}, {"t": Cost()}), [TARGET], COSTS, 100
    )
    assert found.stops[0].sources_tried == pytest.approx(4, abs=0.7)


def test_a_seed_that_failed_does_not_make_its_pair_look_cheaper():
    planned = Cell(CellId("few-shot", "t", "a", 0), "", "", "", ())
    scored = replace(planned, score=0.5, costs={"x": Cost(4)}, source_costs={"y": Cost(6)})
    failed = replace(planned, place=replace(planned.place, seed=1), failure="no room")
    assert pair_costs([scored, failed])["t"]["a"].seconds == 10
