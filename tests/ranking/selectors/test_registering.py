"""A user's own selector."""

import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
import toy

import headstart
from headstart.ranking.selectors.catalogue import selectors

CELL = """
@headstart.register
class Nearest(headstart.Selector):
    name = {name!r}

    def score(self, target, sources, seed):
        ours = target.vectors["semb"].mean(axis=0)
        return [{sign} * float(ours @ source.vectors["semb"].mean(axis=0)) for source in sources]
"""
POOL = {"topics": toy.topics(30), "films": toy.reviews(30, seed=3)}


@pytest.fixture
def run_cell():
    def run(name="mine", sign=1):
        exec(CELL.format(name=name, sign=sign), {"headstart": headstart, "__name__": "__main__"})

    with patch.dict(selectors()):
        yield run


def scores(ranking):
    return {entry.source: entry.score for entry in ranking}


def test_a_name_and_a_score_serve_rank_search_and_evaluate(run_cell, target, options, tmp_path):
    run_cell()
    ranked = scores(headstart.rank(target, POOL, method="mine", **options).ranking)
    assert list(ranked) == ["films", "topics"]
    found = headstart.search(target, POOL, method="mine", top=1, out=tmp_path / "run", **options)
    assert scores(found.ranking) == pytest.approx(ranked)
    assert {source for trial in found.trials for source in trial.sources} == {"films"}

    targets = {"reviews": toy.reviews(60, seed=5)}
    headstart.grid(POOL, targets, out=tmp_path / "grid", setting="4-shot", **options)
    evaluated = headstart.evaluate(tmp_path / "grid", method="mine", **options)
    mine = scores(pair for pair in evaluated.rankings if pair.method == "mine")
    assert mine["films"] > mine["topics"]
    assert np.isfinite(next(m.ndcg for m in evaluated.methods if m.name == "mine"))


def test_running_its_cell_again_replaces_it(run_cell, target, options):
    for sign, best in ((1, "films"), (-1, "topics")):
        run_cell(sign=sign)
        assert headstart.rank(target, POOL, method="mine", **options).ranking[0].source == best


@pytest.mark.parametrize("name", ["default", "semb", "logme"])
def test_a_built_in_name_is_refused(run_cell, name):
    before = selectors()[name]
    with pytest.raises(headstart.HeadstartError, match=f"already a method '{name}'"):
        run_cell(name)
    assert selectors()[name] is before


def test_a_built_in_name_is_refused_before_anything_has_been_ranked():
    script = "import headstart" + CELL.format(name="logme", sign=1)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "already a method 'logme'" in done.stderr
