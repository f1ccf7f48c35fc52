"""What format version 3 wrote, with the encoder of version 1. Never write it again."""

import json
import shutil
from pathlib import Path

import pytest

import headstart

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "3" / "expected.json").read_text(encoding="utf-8"))
RUNS = ["classes", "numbers", "labels", "tags"]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_opens_whole(run, tmp_path):
    folder = shutil.copytree(STORED / "3" / run, tmp_path / run)
    written = json.loads((folder / "run.json").read_text(encoding="utf-8"))["result"]
    page = Path(headstart.report(folder).file).read_text(encoding="utf-8")
    assert f"{100 * written['estimate']['score']:.1f}" in page
    assert all(suspect["text"] in page for suspect in written["suspects"][:3])


@pytest.mark.parametrize("run", [*RUNS, "export"])
def test_a_model_predicts_as_it_did(run):
    encoder = None if run == "export" else STORED / "1" / "encoder"
    found = headstart.predict(STORED / "3" / run, EXPECTED["texts"], model=encoder, quiet=True)
    expected = EXPECTED["classes" if run == "export" else run]
    for ours, theirs in zip(found.to_json()["predictions"], expected, strict=True):
        assert all(ours[key] == pytest.approx(value, abs=1e-3) for key, value in theirs.items())


@pytest.mark.parametrize("export", ["joined", "joined_export"])
def test_a_model_that_asks_a_published_one_predicts_as_it_did(export):
    # Its answers were stored from a processor without bfloat16.
    options = {"precision": "float32", "quiet": True}
    found = headstart.predict(STORED / "3" / export, EXPECTED["texts"], **options)
    for ours, theirs in zip(found.to_json()["predictions"], EXPECTED["joined"], strict=True):
        assert all(ours[key] == pytest.approx(value, abs=1e-3) for key, value in theirs.items())
