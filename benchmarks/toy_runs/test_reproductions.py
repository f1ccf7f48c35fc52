import importlib
import shutil
from collections import defaultdict
from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest
import toy
from safetensors.numpy import load_file

import headstart
from headstart.models.presets import PRESETS
from headstart.models.recipe import Schedule
from headstart.ranking.selectors.catalogue import find_selector
from headstart.research.built_in import stored


def test_reproduce_thesis(bench):
    bench.use_tiny_encoders()
    small = importlib.import_module("benchmarks.papers.reproduce_thesis").Collection(
        "label", 3, 24, 56, ("zero-shot",), test_rows=30, unlabelled_rows=10
    )
    data = bench.data("topics/trec_is")
    bench.run("papers.reproduce_thesis", "trec_is", "--data", data, COLLECTIONS={"trec_is": small})
    stored = bench.folder / "papers" / "thesis" / "trec_is"
    assert len(toy.read_csv(stored / "scores.csv")) == 9
    assert "topics:wasserstein-1" in toy.read_csv(stored / "features.csv")[0]


def test_the_thesis_at_its_preset_starts_with_a_pilot_and_resumes(bench, capsys, monkeypatch):
    thesis = PRESETS["thesis"]
    bench.use_tiny_encoders(thesis.model)
    # At the preset's rate a tiny encoder learns nothing, and only rounding tells its sources apart.
    # The targets keep that rate, so the pilot still fails.
    recipe = replace(thesis.recipe, source=Schedule(20, 8, 1e-2, 1e-2))
    monkeypatch.setitem(PRESETS, "thesis", replace(thesis, recipe=recipe))
    sizes = {"train_rows": 10, "unlabelled_rows": 10}
    bench.shrink("papers.reproduce_thesis", PRESET_ROWS=sizes, PRESET_SEEDS=2, PRESET_TEST_ROWS=30)
    command = ("trec_is", "--preset", "thesis", "--tasks", 3, "--source-rows", 24)
    command += ("--data", bench.data("topics/trec_is"))
    with pytest.raises(SystemExit, match="does not beat a trivial answer"):
        bench.run("papers.reproduce_thesis", *command)
    bench.run("papers.reproduce_thesis", *command, "--anyway", "--part", "training", "--seeds", 1)
    for part in ("training", "encoding", "rest"):
        bench.run("papers.reproduce_thesis", *command, "--anyway", "--part", part)
    assert "36 cells, 18 to measure" in capsys.readouterr().err
    stored = bench.folder / "papers" / "thesis" / "trec_is-bert-3x24x2"
    assert "top 3" in (stored / "costs.md").read_text(encoding="utf-8")
    assert len(toy.read_csv(stored / "scores.csv")) == 2 * 2 * 9
    assert {"dce:distance", "semb:cosine"} < set(toy.read_csv(stored / "features.csv")[0])
    assert "noise ceiling" in (stored / "tables.md").read_text(encoding="utf-8")


def test_reproduce_vu(bench):
    bench.use_tiny_encoders()
    sources = ("mixed/sst2", "tagging/wnut17", "qa/covid_qa")
    targets = ("mixed/trec", "tagging/ud_pud", "qa/sleepqa")
    sizes = {"source_rows": 24, "target_rows": 20, "test_rows": 20}
    data = bench.data(*sources, *targets)
    bench.run("papers.reproduce_vu", "--data", data, SOURCES=sources, TARGETS=targets, SIZES=sizes)
    assert len(toy.read_csv(bench.folder / "papers" / "vu" / "scores.csv")) == 12


def test_the_library_grid_resumes_from_its_scores_and_is_restored(bench):
    bench.use_tiny_encoders()
    shutil.rmtree(bench.folder / "ranking" / "scores" / "library", ignore_errors=True)
    data = bench.data("mixed/sst2", "mixed/imdb", "mixed/trec", "mixed/atis")
    draws = ["--targets", "trec", "atis", "--rows", "20", "--test-rows", "20", "--seeds", "0"]
    bench.shrink("ranking.pools", SOURCE_ROWS=24)
    bench.shrink("ranking.library_grid", DRAWS=draws, source_names=lambda: ["sst2", "imdb"])
    bench.run("ranking.library_grid", "--data", data)
    path = bench.folder / "ranking" / "scores" / "library" / "scores.csv"
    whole = toy.read_csv(path)
    assert [row["target"] for row in whole] == ["atis"] * 3 + ["trec"] * 3

    toy.write(path, whole[:3])
    bench.run("ranking.library_grid", "--data", data, "--work", "elsewhere")
    assert toy.read_csv(path) == whole
    assert [folder.name for folder in Path("elsewhere/grids").iterdir()] == ["trec"]
    bench.run("ranking.restore_grids", "--data", data, "--out", "rows", "--grid", "library")
    assert len(headstart.evaluate("rows/library", method="tfidf").rankings) == 4


def test_a_measured_grid_is_restored_shipped_and_evaluated(bench, monkeypatch):
    bench.use_tiny_encoders()
    small = importlib.import_module("benchmarks.papers.reproduce_thesis").Collection(
        "label", 3, 24, 56, ("few-shot",), test_rows=30, unlabelled_rows=10
    )
    data, name = bench.data("topics/trec_is"), "thesis-trec_is"
    collections = {"trec_is": small, "huffpost": small}
    bench.run("papers.reproduce_thesis", "trec_is", "--data", data, COLLECTIONS=collections)
    bench.run("ranking.restore_grids", "--data", data, "--out", "rows", "--grid", name)
    assert not headstart.evaluate(f"rows/{name}", method="tfidf").savings
    monkeypatch.setattr(stored, "FOLDER", Path("shipped"))
    bench.run("ranking.ship_grid", f"rows/{name}", "--licence", "CC BY 4.0", GRIDS={})
    bench.run(
        "ranking.ship_grid", f"rows/{name}", "--name", "gpl", "--credit", "A", "--licence", "GPL"
    )
    mean_only = {
        folder.name: any(key.endswith(".mean") for key in load_file(folder / stored.ARRAYS_FILE))
        for folder in Path("shipped").iterdir()
    }
    assert mean_only == {name: False, "gpl": True}
    further = ("--name", "further", "--credit", "Nobody", "--features", "light", "--method", "knn")
    bench.run("ranking.ship_grid", "runs/thesis/trec_is/grid", *further, "--method", "default")
    assert "default" in stored.stored_grids()["further"].rankings("few-shot")

    methods = [copy(find_selector(method)) for method in ("semb", "knn")]
    for method in methods:
        method.name += " again"
    for method, options in zip(methods, ({}, {"rows": "rows"}), strict=True):
        found = headstart.evaluate("built-in", method=method, **options)
        scores = defaultdict(list)
        for pair in found.rankings:
            scores[pair.method, pair.target.partition("/")[0]].append(pair.score)
        expected = scores[method.name.removesuffix(" again"), "further"]
        assert len(expected) == 6
        assert scores[method.name, name] == pytest.approx(expected, abs=1e-3)
        assert not any("very ones" in warning for warning in found.warnings)
