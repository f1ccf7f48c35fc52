import shutil

import pytest
import toy

from headstart.ranking.selectors.gain_model import read_ranker

SOURCES, TARGETS = ("imdb", "snips", "cola"), {"trec": 12, "sst2": 12}
WORK = ("--work", "runs/few_shot")


@pytest.fixture(scope="module")
def pools(shared_bench):
    """Three grids of two targets and three sources each, and the ranker's rows from them."""
    shared_bench.use_tiny_encoders("distilbert/distilbert-base-uncased")
    mixed = (f"mixed/{name}" for name in (*SOURCES, *TARGETS))
    data = shared_bench.data(*mixed, "topics/huffpost", "topics/crisislex_t26")
    sizes = {"SOURCE_ROWS": 24, "TEST_ROWS": 30, "FEW_ROWS": 12, "SEEDS": 1}
    sizes |= {"SECTIONS": 4, "SOURCE_EVENTS": 3, "TARGET_EVENTS": 2}
    shared_bench.run(
        "ranking.pools", "--data", data, MIXED_SOURCES=SOURCES, MIXED_TARGETS=TARGETS, **sizes
    )
    grids = [f"--grid={name}" for name in ("mixed", "huffpost", "crisis")]
    shared_bench.run("ranking.fit_default_ranker", "--runs", "runs", *grids, "--out", "ranker.json")
    return shared_bench


def stored(bench, name):
    return toy.read_csv(bench.folder / "ranking" / "scores" / name)


def test_few_shot_pools(pools):
    counts = [len(stored(pools, f"{name}/scores.csv")) for name in ("mixed", "huffpost", "crisis")]
    assert counts == [8, 8, 16]


def test_fit_default_ranker(pools):
    rows = [row for row in stored(pools, "predictors.csv") if row["grid"] == "mixed"]
    assert {row["source"] for row in rows} == set(SOURCES)
    assert read_ranker(pools.folder.parent / "ranker.json").settings


def test_a_refit_without_training_keeps_what_adapters_gave(pools, capsys):
    before = stored(pools, "predictors.csv")
    shutil.copytree("runs/few_shot/crisis/grid", "rows/crisis")
    pools.run(
        "ranking.fit_default_ranker", "--rows", "rows", "--grid=crisis", "--out", "ranker.json"
    )
    assert stored(pools, "predictors.csv") == before
    assert "| crisis | few-shot |" in capsys.readouterr().out


def test_ranker_grids(pools):
    sizes = {"tasks": 3, "source_rows": 24, "train_rows": 12, "test_rows": 30}
    data = pools.data("topics/newsgroups20")
    pools.run("ranking.ranker_grids", "newsgroups", "--data", data, NEWSGROUPS=sizes)
    assert sum(row["grid"] == "newsgroups" for row in stored(pools, "predictors.csv")) == 6


def test_linear_grids(pools):
    pools.run("ranking.linear_grids", "crisis-e5", "--data", pools.data(), DEALS=1)
    rows = [row for row in stored(pools, "predictors.csv") if row["grid"] == "crisis-e5"]
    assert len(rows) == 6 and all(row["redealt"] and row["evidence"] for row in rows)


def test_few_shot_ranking(pools, peer_python):
    pools.run(
        "ranking.selectors", *WORK, "--peer-python", peer_python, POOLS=["mixed"], PEER_STEPS=2
    )
    rows = [row for row in stored(pools, "mixed/rankings.csv") if row["method"].startswith("hf-")]
    assert {row["source"] for row in rows} == set(SOURCES)


def test_few_shot_distilbert(pools):
    pools.run("ranking.distilbert", "--data", pools.data())
    assert len(stored(pools, "huffpost-distilbert/scores.csv")) == 8
