import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import toy
from saved_models import TEXTS, make

import headstart
from headstart import Classifier, Data, HeadstartError
from headstart.data.columns import Columns
from headstart.data.dataset import as_data
from headstart.data.examples import Examples, fields_of
from headstart.data.loading import load_task

NAMES = ["subject", "body", "floor"]
ROWS = [
    {"id": n, "subject": f"note {n}", "body": text, "floor": n % 3, "label": ["bad", "good"][n % 2]}
    for n, text in enumerate(TEXTS)
]
JOINED = [" \x1f ".join(str(row[name]) for name in NAMES) for row in ROWS]
SHOWN = [text.replace("\x1f", "|") for text in JOINED]


@pytest.fixture
def made(encoder, tmp_path):
    columns = Columns("subject", label="label", more_texts=("body", "floor"))
    return make(tmp_path / "model", encoder, columns=columns)


@pytest.mark.parametrize("texts", [["subject,body,floor"], NAMES, ["2, 3", "Floor"]])
def test_inspect_shows_the_columns_and_what_is_left_out(cli, tmp_path, texts):
    options = [part for text in texts for part in ("--text", text)]
    _, seen, _ = cli("inspect", toy.write(tmp_path / "a.csv", ROWS), *options, "--json")
    assert ([row["text"] for row in seen["head"]], seen["left_out"]) == (SHOWN[:5], ["id"])


def test_a_toml_file_and_an_address_name_several(tmp_path):
    toy.write(tmp_path / "train.csv", ROWS)
    (tmp_path / "task.toml").write_text(f"text = {json.dumps(NAMES)}")
    assert list(load_task(Data(tmp_path)).rows.texts) == JOINED
    assert as_data("hf://datasets/a/b?text=x,y&text=z").text == "x,y,z"


def test_cells_may_be_empty_or_hold_the_separator_and_names_a_comma():
    table = {"a,b": ["x\x1fy", None, ""], "a": [None, True, None], "b": ["", 2.5, " "]}
    rows = load_task(Data(table, text=["a,b", "a", "b"])).rows
    assert fields_of(rows, 3) == [("x y", ""), ("", "True"), ("", "2.5")]
    assert load_task(Data(table, text="a,b")).columns.texts == ("a,b",)
    assert fields_of(Examples(("a",), ("b",), (None,)), 2) == [("a",), ("b",)]


@pytest.mark.parametrize("options", [{"text_pair": "id"}, {"kind": "tagging"}, {"kind": "qa"}])
def test_what_cannot_have_several_is_refused(options):
    with pytest.raises(HeadstartError, match="Several text columns"):
        load_task(Data(ROWS, text=NAMES, **options))


def test_a_model_takes_every_form_of_row(made):
    model, frame = headstart.load(made.folder), pd.DataFrame(ROWS)
    tuples = list(frame[NAMES].itertuples(index=False))
    expected = [list(found.probabilities.values()) for found in made.expected(JOINED)]
    for given in (ROWS, frame.iloc[:, ::-1], pl.DataFrame(ROWS), tuples, frame[NAMES].to_numpy()):
        np.testing.assert_allclose(model.predict_proba(given), expected, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(tuples[0]), expected[0], atol=1e-5)
    for given in (ROWS, tuples):
        found = headstart.predict(made.folder, given, quiet=True).predictions
        assert [one.label for one in found] == made.labels(JOINED)
    picked = headstart.suggest(made.folder, tuples, rows=2, quiet=True).to_json()
    assert {row["text"] for row in picked["suggestions"]} < set(SHOWN)


def test_a_missing_column_is_named(made):
    renamed, model = pd.DataFrame(ROWS).rename(columns={"body": "b"}), headstart.load(made.folder)
    with pytest.raises(HeadstartError, match="no column 'body'"):
        model.predict(renamed)
    with pytest.raises(HeadstartError, match="no column 'body'"):
        headstart.predict(made.folder, renamed)
    with pytest.raises(HeadstartError, match="3 text columns"):
        headstart.predict(made.folder, Data(renamed, text="b"))
    with pytest.raises(HeadstartError, match="rows of 3 columns"):
        model.predict(TEXTS)


@pytest.mark.parametrize("names", [NAMES, NAMES[:2]])
def test_a_classifier_matches_a_frames_columns_by_name(names, encoder, tmp_path, monkeypatch):
    def search(data, **options):
        task = load_task(data)
        assert (task.columns.fields, bool(task.rows.pairs)) == (len(names), len(names) == 2)
        made = make(tmp_path / "model", encoder, task.describe(task.rows), columns=task.columns)
        return SimpleNamespace(model_folder=made.folder, class_rows={})

    monkeypatch.setattr("headstart.searching.classifier.search", search)
    frame = pd.DataFrame(ROWS)
    fitted = Classifier().fit(frame[names], frame["label"])
    expected = fitted.predict_proba(frame[names].to_numpy())
    for given in (frame[names[::-1]], frame):
        np.testing.assert_allclose(fitted.predict_proba(given), expected, atol=1e-6)
    with pytest.raises(HeadstartError, match="no column 'body'"):
        fitted.predict(frame.drop(columns="body"))


def test_from_search_to_export_no_group_is_stored(cli, tiny, tmp_path):
    rows = [{**row, "shop": f"secret{n // 2}"} for n, row in enumerate(ROWS)]
    target, run = toy.write(tmp_path / "a.csv", rows), tmp_path / "run"
    test = toy.write(tmp_path / "b.csv", [{**row, "floor": 7} for row in ROWS])
    options = ["--text", ",".join(NAMES), "--group", "shop", "--pool", "none", "--effort", "low"]
    options += ["--model", tiny, "--workers", 1, "--test", test, "--unlabelled", test]
    code, found, _ = cli("search", target, *options, "--out", run, "--json")
    assert (code, found["target"]["columns"]["group"]) == (0, "shop")
    assert "u001f" not in json.dumps(found)
    assert not any(b"secret" in path.read_bytes() for path in run.rglob("*") if path.is_file())
    assert cli("export", run, "--test", test, "--out", tmp_path / "onnx")[0] == 0
    assert headstart.load(tmp_path / "onnx").predict(ROWS) == headstart.load(run).predict(ROWS)
