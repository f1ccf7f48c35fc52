"""What format version 1 wrote, which every later release must open. Never write these again."""

import json
import shutil
from pathlib import Path

import pytest

import headstart
from headstart.base.record import RECORD
from headstart.ranking.selectors.gain_model import built_in_ranker, read_ranker

STORED = Path(__file__).parent / "stored" / "1"
EXPECTED = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))
OPTIONS = {"model": "encoder", "device": "cpu", "workers": 1, "quiet": True}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def scores(pool, **options):
    found = headstart.rank("films.csv", pool, precision="float32", **OPTIONS, **options)
    return {entry.source: entry.score for entry in found.ranking}


def test_a_run_opens_whole():
    written = json.loads(Path("run/run.json").read_text(encoding="utf-8"))
    assert RECORD.read(Path("run/run.json")).result == written["result"]
    headstart.report("run")
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert all(trial["name"] in page for trial in written["result"]["trials"])
    assert f"{100 * written['result']['test_score']:.1f}" in page


def test_a_model_predicts_as_it_did():
    found = headstart.predict("run", "films.csv", **OPTIONS).predictions
    assert [row.probabilities["pos"] for row in found] == pytest.approx(EXPECTED["pos"], abs=1e-4)


def test_a_library_ranks_and_its_adapters_load():
    assert scores("library", method="probe") == pytest.approx(EXPECTED["probe"], abs=1e-4)
    assert scores("library", method="logme") == pytest.approx(EXPECTED["logme"], abs=1e-3)
    found = headstart.search("films.csv", "library", out="again", **OPTIONS)
    assert {name for trial in found.trials for name in trial.sources} == set(EXPECTED["probe"])


def test_a_learner_and_a_ranker_rank_as_they_did():
    assert scores("pool", learner="learner.json") == pytest.approx(EXPECTED["learner"], abs=1e-4)
    assert scores("library", learner="ranker.json") == pytest.approx(EXPECTED["ranker"], abs=1e-4)


def test_a_search_that_lacks_later_predictors_still_refines_the_ranker():
    headstart.learn("run", learner="default", out="refined.json")
    before, after = built_in_ranker(), read_ranker(Path("refined.json"))
    assert after.settings["rows"].cheap.targets == before.settings["rows"].cheap.targets + 1


def test_a_grid_is_evaluated_as_it_was():
    found = headstart.evaluate("grid", **OPTIONS)
    ndcgs = {method.name: method.ndcg for method in found.methods}
    assert {name: ndcgs[name] for name in EXPECTED["ndcg"]} == pytest.approx(EXPECTED["ndcg"])


def test_a_grid_is_not_measured_again(jobs):
    before = Path("grid/scores.csv").read_text()
    found = headstart.grid("pool", out="grid", setting="4-shot", precision="float32", **OPTIONS)
    assert (found.cells, found.measured, jobs) == (9, 0, [])
    assert Path("grid/scores.csv").read_text() == before
