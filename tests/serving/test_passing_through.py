"""The cells that `predict` and `suggest` copy from their input to `out`."""

import csv
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import toy
import xlsxwriter
from saved_models import KINDS, make

import headstart
from headstart.data.dataset import Data
from headstart.data.loading import load_table, load_task
from headstart.serving.loading import Saved

SUFFIXES = [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"]
HARMLESS = ["+44 20 7946 0958", "-5%", "-1,234.50", "-$3.00", "-1e5", "-", "+", "007", "'tis"]
FORMULAS = ["=1+1", "@united great", "- awful plot", "+A1", "-2+3", " =A1", "-cmd|' /C a'!A0"]
ODD = ["'=once", "''-5", " lead", "a\r\nb", "  two\nlines  ", 'say, "so"', "a\tb", "_x000D_", "NA"]
#: By column, a value and how Excel shows it.
TYPED = {
    "zip": (501, "00000"),
    "share": (0.125, "0.0%"),
    "tiny": (1.234567891234e-10, "General"),
    "huge": (1e20, "General"),
    "day": (date(2024, 3, 1), "dd/mm/yyyy"),
    "moment": (datetime(2024, 3, 1, 9, 30, 1), "yyyy-mm-dd hh:mm:ss"),
    "clock": (time(9, 30), "hh:mm"),
    "taken": (timedelta(hours=36), "[h]:mm"),
    "done": (True, "General"),
    "code": ("007", "General"),
}
NANOSECONDS = 1_700_000_000_123_456_789


@pytest.fixture(scope="module")
def made(tmp_path_factory, encoder):
    return make(tmp_path_factory.mktemp("passing") / "model", encoder)


@pytest.fixture(params=["predict", "suggest"])
def through(request, made, tmp_path, monkeypatch):
    class Constant:
        familiar = None

        def read(self, rows):
            return np.zeros((len(rows), 3)), None

    def run(data, name):
        getattr(headstart, request.param)(made.folder, data, out=tmp_path / name, quiet=True)
        return tmp_path / name

    monkeypatch.setattr(Saved, "engine", lambda *_: Constant())
    return run


def rows_of(path):
    """In the order of their texts, as other programs read them."""
    if path.suffix == ".xlsx":
        names, *body = openpyxl.load_workbook(path, data_only=True).active.values
        rows = [dict(zip(names, row, strict=True)) for row in body]
    elif path.suffix == ".parquet":
        rows = pq.read_table(path).to_pylist()
    elif path.suffix == ".jsonl":
        rows = list(map(json.loads, path.read_bytes().splitlines()))
    else:
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))
    return sorted(rows, key=lambda row: row["text"])


def noted(notes):
    return [{"text": f"film {n:02}", "=note": note} for n, note in enumerate(notes)]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_texts_survive_every_pair_of_formats(suffix, through):
    rows = noted(HARMLESS + FORMULAS + ODD)
    first = through(rows, f"first{suffix}")
    for other in SUFFIXES:
        last = through(through(first, f"second{other}"), f"last{other}.jsonl")
        assert [row["=note"] for row in rows_of(last)] == [row["=note"] for row in rows], other


def test_only_a_formula_is_guarded_and_only_once(through, tmp_path):
    first = through(noted(HARMLESS + FORMULAS), "first.csv")
    for path in (first, through(first, "second.csv")):
        assert [row["'=note"] for row in rows_of(path)] == HARMLESS + [f"'{f}" for f in FORMULAS]
    (tmp_path / "own.csv").write_text("text,phone\ngreat,'+44 20\n")
    assert rows_of(through(tmp_path / "own.csv", "third.csv"))[0]["phone"] == "'+44 20"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_guarded_class_is_the_class_itself(suffix, tmp_path):
    frame = pl.DataFrame(toy.reviews(8)).with_columns(label=pl.Series(["+", "-", "'+", "'-"] * 2))
    (frame.write_csv if suffix == ".csv" else frame.write_excel)(path := tmp_path / f"a{suffix}")
    assert load_task(Data(path)).rows.labels == ("+", "-") * 4


@pytest.mark.parametrize("corner", [(0, 0), (2, 3)])
def test_a_workbooks_cells_keep_their_types(corner, through, tmp_path):
    top, left = corner
    with xlsxwriter.Workbook(path := tmp_path / "typed.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(top, left, ["text", *TYPED, "error"])
        sheet.write_column(top + 1, left, ["awful", "great"])
        for column, (value, shown) in enumerate(TYPED.values(), start=left + 1):
            sheet.write(top + 1, column, value, book.add_format({"num_format": shown}))
        sheet.write_formula(top + 1, left + len(TYPED) + 1, "=1/0", value="#DIV/0!")
    values = {name: value for name, (value, _) in TYPED.items()}
    filled, empty = ({n: row[n] for n in TYPED} for row in rows_of(through(path, "a.parquet")))
    assert (repr(filled), set(empty.values())) == (repr(values), {None})
    spelt = {"day": "2024-03-01", "clock": "09:30:00", "tiny": 1.234567891234e-10, "zip": 501}
    assert spelt.items() <= rows_of(through(path, "a.jsonl"))[0].items()
    assert {(n, str(v)) for n, v in spelt.items()} <= rows_of(through(path, "a.csv"))[0].items()
    sheet = openpyxl.load_workbook(through(path, "a.xlsx"), data_only=True).active
    _, *cells, error = next(row for row in sheet if row[0].value == "awful")[: len(TYPED) + 2]
    expected = TYPED | {"day": (datetime(2024, 3, 1), "dd/mm/yyyy")}
    assert [(cell.value, cell.number_format) for cell in cells] == list(expected.values())
    assert (error.value, error.data_type) == ("#DIV/0!", "e")


def test_parquets_cells_keep_their_types(through, tmp_path):
    given = pa.table(
        {
            "text": ["great"],
            "at": pa.array([NANOSECONDS], pa.timestamp("ns", "+01:00")),
            "clock": pa.array([34_200_000_000_001], pa.time64("ns")),
            "clocks": pa.array([[{"a": 1}]], pa.list_(pa.struct({"a": pa.time64("ns")}))),
            "taken": pa.array([1], pa.duration("ns")),
            "whole": pa.array([datetime(2024, 3, 1, 9, 30)], pa.timestamp("ns")),
            "zoned": [datetime(2024, 3, 1, tzinfo=UTC)],
            "price": [Decimal("1.10")],
            "fine": [Decimal("0.12345678901234567890")],
            "sum": [0.1 + 0.2],
            "id": pa.array([2**64 - 1], pa.uint64()),
            "small": pa.array([7], pa.int8()),
            "map": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32())),
            "kind": pa.array(["a"]).dictionary_encode(),
            "bytes": [b"\xff"],
        }
    )
    (tmp_path / "data").mkdir()
    pq.write_table(given, path := tmp_path / "data" / "test.parquet")
    for name, data in {"file": path, "folder": path.parent}.items():
        found = pq.read_table(through(data, f"{name}.parquet"))
        assert found.select(given.column_names) == pq.read_table(path)
    for suffix in (".csv", ".jsonl", ".xlsx"):
        (row,) = rows_of(through(path, f"a{suffix}"))
        assert pd.Timestamp(row["at"]).value == NANOSECONDS
        assert (row["clock"], pd.Timedelta(row["taken"]).value) == ("09:30:00.000000001", 1)
        assert (float(row["sum"]), int(row["id"]), row["bytes"]) == (0.1 + 0.2, 2**64 - 1, "/w==")
        assert "00:00:00.000000001" in str(row["clocks"])
    assert (row["whole"], row["price"]) == (datetime(2024, 3, 1, 9, 30), 1.1)
    assert (row["zoned"], row["fine"]) == ("2024-03-01 00:00:00+00:00", "0.12345678901234567890")
    assert '"fine": 0.12345678901234567890,' in (tmp_path / "a.jsonl").read_text()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_frame_keeps_its_nanoseconds(library, through):
    frame = library({"text": ["great"], "at": np.array([NANOSECONDS], "datetime64[ns]")})
    assert rows_of(through(frame, "a.parquet"))[0]["at"].value == NANOSECONDS


def test_keys_that_differ_in_a_symbol_stay_apart(through, tmp_path):
    keys = ["+1", "-1", "_id", "id", "price $", "price €"]
    rows = [{"text": f"film {n}", key: n} for n, key in enumerate(keys)]
    found = rows_of(through(toy.write(tmp_path / "keys.jsonl", rows), "a.jsonl"))
    assert [[key for key in keys if row[key] is not None] for row in found] == [[k] for k in keys]
    assert load_table(Data([{"Text": "a"}, {"text ": "b"}]))[0].columns == {"Text": ["a", "b"]}


@pytest.mark.parametrize(
    "gold",
    [
        {"id": 1, "label": [[6, 10, "B"], [0, 5, "A"]], "meta": {"from": "mail"}, "Comments": []},
        {"spans": [{"start": 0, "end": 5, "label": "A", "score": 0.5}], "_": {"seen": True}},
        {"entities": [{"id": 9, "start_offset": 0, "end_offset": 5, "label": "A"}]},
    ],
)
def test_gold_spans_stay_as_they_were_given(gold, encoder, tmp_path):
    tagger = make(tmp_path / "model", encoder, KINDS["tagging"])
    path = toy.write(tmp_path / "gold.jsonl", [given := {"text": "great film", **gold}])
    headstart.predict(tagger.folder, path, out=tmp_path / "a.jsonl", quiet=True)
    (row,) = rows_of(tmp_path / "a.jsonl")
    assert {name: row[name] for name in given} == given


def test_suggestions_from_a_tools_export_read_back_once_labelled(made, tmp_path):
    marks = [{"annotation_id": n, "annotator": n, "label": n and "good"} for n in ("1", "", "")]
    rows = [{"id": n, "text": f"film {n}", **own} for n, own in enumerate(marks)]
    out = tmp_path / "next.csv"
    headstart.suggest(made.folder, toy.write(tmp_path / "a.csv", rows), out=out, quiet=True)
    done = [row | {"label": "bad"} for row in toy.read_csv(out)]
    assert load_task(Data(toy.write(out, done))).rows.labels == ("bad", "bad")
