import datetime
import io
import json
import shutil
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import toy
from saved_models import KINDS, TEXTS, make
from sklearn.metrics import f1_score

import headstart
from headstart import HeadstartError
from headstart.data import parts
from headstart.serving.loading import Saved

WITH_BLANKS = [TEXTS[0], "", TEXTS[1], " ", *TEXTS[2:]]
READERS = {
    ".csv": pl.read_csv,
    ".tsv": lambda path: pl.read_csv(path, separator="\t"),
    ".jsonl": pl.read_ndjson,
    ".parquet": pl.read_parquet,
    ".xlsx": lambda path: pl.read_excel(path, drop_empty_rows=False),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory, encoder):
    return make(tmp_path_factory.mktemp("single") / "model", encoder)


@pytest.fixture(scope="module")
def expected(made):
    first, second, *others = made.labels(TEXTS)
    return [first, None, second, None, *others]


@pytest.fixture
def predict(made, monkeypatch):
    """In parts of five rows, so that every file here has seams."""
    monkeypatch.setattr(parts, "PART_ROWS", 5)
    return lambda data, **options: headstart.predict(made.folder, data, quiet=True, **options)


def labels(result):
    return [prediction.label for prediction in result.predictions]


SAVED_AS = {
    "lines.txt": lambda path: path.write_text("\n".join(WITH_BLANKS) + "\n"),
    "named.txt": lambda path: path.write_text("\r\n".join(["", "text", *WITH_BLANKS])),
    "one.csv": lambda path: path.write_text("\n".join(["text", *WITH_BLANKS]) + "\n"),
    "quoted.csv": lambda path: toy.write(path, [{"text": text} for text in WITH_BLANKS]),
    "titled.csv": lambda path: path.write_text(
        "Tickets\n\nid;text\n" + "".join(f"{text.strip()[:1]};{text}\n\n" for text in WITH_BLANKS)
    ),
    "nulls.jsonl": lambda path: toy.write(path, [{"text": t} if t else None for t in WITH_BLANKS]),
    "rows.json": lambda path: path.write_text(json.dumps([{"text": t} for t in WITH_BLANKS])),
    "rows.parquet": lambda path: pl.DataFrame({"text": WITH_BLANKS}).write_parquet(path),
    "rows.xlsx": lambda path: pl.DataFrame({"text": WITH_BLANKS}).write_excel(path),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_blank_rows_keep_their_place_in_any_file(name, predict, expected, tmp_path):
    SAVED_AS[name](tmp_path / name)
    found = predict(tmp_path / name)
    assert labels(found) == expected
    assert [w for w in found.warnings if "no text" in w] == [
        "Gave no label to 2 rows with no text."
    ]


@pytest.mark.parametrize("name", SAVED_AS)
def test_blank_rows_keep_their_place_in_a_folder_or_a_zip(name, predict, expected, tmp_path):
    test = "test" + Path(name).suffix
    for path in (f"lone/{name}", f"splits/{test}", f"nested/test/{name}"):
        (tmp_path / path).parent.mkdir(parents=True)
        SAVED_AS[name](tmp_path / path)
        folder = tmp_path / Path(path).parts[0]
        assert labels(predict(folder)) == expected
        assert labels(predict(shutil.make_archive(folder, "zip", folder))) == expected


@pytest.mark.parametrize("name", ["lines.txt", "one.csv", "nulls.jsonl", "rows.parquet"])
def test_blank_rows_keep_their_place_on_the_hub(name, predict, expected, hub, tmp_path):
    SAVED_AS[name](tmp_path / name)
    hub.add("ada/new", {"test" + Path(name).suffix: (tmp_path / name).read_bytes()})
    assert labels(predict("hf://datasets/ada/new")) == expected


def test_a_blank_row_leaves_the_splits_of_a_file_on_the_hub(predict, hub, tmp_path):
    hub.add("ada/new", {"all.csv": b"text,split\nso fine,train\n,\nso dull,test\n"})
    predict("hf://datasets/ada/new", out=tmp_path / "a.csv")
    assert [row["split"] for row in toy.read_csv(tmp_path / "a.csv")] == ["train", "", "test"]


def test_blank_rows_keep_their_place_in_memory(predict, expected):
    texts = [TEXTS[0], None, TEXTS[1], np.nan, *TEXTS[2:]]
    for given in (texts, pd.Series(texts), pd.DataFrame({"text": texts})):
        assert labels(predict(given)) == expected
    assert labels(predict([None] * 7 + TEXTS[:1])) == [None] * 7 + expected[:1]


def test_a_text_is_never_taken_for_a_header_or_a_total(predict, tmp_path):
    (tmp_path / "odd.csv").write_text("text\nso fine\ntext\nthe cake\nTotal\n")
    assert predict(tmp_path / "odd.csv").rows == 4


@pytest.mark.parametrize("suffix", READERS)
def test_out_holds_every_row_and_column_with_its_answer(suffix, predict, made, expected, tmp_path):
    rows = [{"id": n, "text": text, "note": f"ü, {n}\n"} for n, text in enumerate(WITH_BLANKS)]
    rows[-1]["late"] = "only here"
    out = tmp_path / f"answers{suffix}"
    found = predict(toy.write(tmp_path / "new.jsonl", rows), out=out, probabilities=True)
    assert (found.rows, found.predictions) == (14, [])
    table, classes = READERS[suffix](out), [f"probability_{c}" for c in made.kind.classes]
    assert table.columns == ["id", "text", "note", "late", "prediction", "confidence", *classes]
    assert table["id"].to_list() == list(range(14))
    assert table["note"].to_list() == [row["note"] for row in rows]
    assert table["late"].to_list() == [None] * 13 + ["only here"]
    assert table["prediction"].to_list() == expected
    chances = np.array([list(row.probabilities.values()) for row in made.expected(TEXTS)])
    np.testing.assert_allclose(table[classes].drop_nulls(), chances, atol=1e-5)
    np.testing.assert_allclose(table["confidence"].drop_nulls(), chances.max(axis=1), atol=1e-5)


def test_parquet_keeps_its_types_and_takes_mixed_cells_as_text(predict, tmp_path):
    days = [datetime.date(2024, 1, day + 1) for day in range(12)]
    given = pa.table({"text": TEXTS, "day": days, "n": pa.array([None] * 11 + [7], pa.int8())})
    pq.write_table(given, tmp_path / "new.parquet")
    predict(tmp_path / "new.parquet", out=tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet").select(given.column_names) == given
    mixed = [
        {"text": t, "n": n if n < 9 else "x", "f": n or 0.5, "o": {}} for n, t in enumerate(TEXTS)
    ]
    predict(mixed, out=tmp_path / "b.parquet")
    found = pl.read_parquet(tmp_path / "b.parquet")
    assert found["n", "f", "o"].rows()[8:10] == [("8", 8.0, "{}"), ("x", 9.0, "{}")]


def test_text_stays_text_in_a_spreadsheet(predict, tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-5", "007", "<r><t>a</t></r>", "http://example.org"]
    for name in ("a.csv", "a.xlsx"):
        predict({"text": texts, "=name": texts}, out=tmp_path / name)
    written = [row["'=name"] for row in toy.read_csv(tmp_path / "a.csv")]
    assert written == ["'=1+1", "'@SUM(A1)", *texts[2:]]
    assert pl.read_excel(tmp_path / "a.xlsx")["=name"].to_list() == texts
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


def test_a_file_is_labelled_again(predict, made, tmp_path):
    path = toy.write(tmp_path / "a.csv", [{"text": t, "prediction": "old"} for t in TEXTS])
    assert "earlier_prediction" in predict(path, out=tmp_path / "b.csv").warnings[0]
    found = pl.read_csv(tmp_path / "b.csv")["earlier_prediction", "prediction"]
    assert found.rows() == [("old", label) for label in made.labels(TEXTS)]


@pytest.mark.parametrize("suffix", READERS)
def test_an_interrupted_run_leaves_the_old_file(suffix, predict, tmp_path, monkeypatch):
    class Interrupted:
        familiar = None

        def read(self, rows):
            if len(rows) < 5:
                raise KeyboardInterrupt
            return np.zeros((5, 3)), None

    monkeypatch.setattr(Saved, "engine", lambda *_: Interrupted())
    (out := tmp_path / f"answers{suffix}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        predict(TEXTS, out=out, overwrite=True)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "old")]


def test_what_cannot_work_is_refused_before_the_model_loads(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(Saved, "engine", None)
    (tmp_path / "late.csv").write_text("id,text\n" + "1,fine\n" * 20 + "2,so,fine\n")
    for data, options, said in [
        (tmp_path / "late.csv", {}, "Line 22"),
        (TEXTS, {"out": tmp_path / "a.docx"}, r"\.parquet"),
        (["a " * 20_000], {"out": tmp_path / "a.xlsx"}, "32,767"),
        (TEXTS, {"probabilities": True}, "--out"),
        (TEXTS, {"min_confidence": 80}, "from 0 to 1"),
    ]:
        with pytest.raises(HeadstartError, match=said):
            predict(data, **options)


def test_standard_input(cli, made, expected, monkeypatch):
    for piped in (WITH_BLANKS, ["id,text", *(f"1,{text}" for text in WITH_BLANKS)]):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(piped).encode())))
        code, found, _ = cli("predict", made.folder, "-", "--json")
        assert (code, [row["label"] for row in found["predictions"]]) == (0, expected)


def test_unsure_rows_get_no_label_and_the_others_are_scored(predict, made):
    guesses, gold = np.array(made.labels(TEXTS)), np.array(["bad", "fine", "good"] * 4)
    chances = np.array([max(row.probabilities.values()) for row in made.expected(TEXTS)])
    bar = float(np.median(chances))
    sure = chances >= bar
    found = predict({"text": TEXTS, "label": gold.tolist()}, min_confidence=bar)
    assert labels(found) == np.where(sure, guesses, None).tolist()
    assert labels(found) == headstart.load(made.folder).predict(TEXTS, min_confidence=bar)
    assert found.abstained == 6
    assert found.score == pytest.approx(f1_score(gold, guesses, average="macro"))
    assert found.answered_score == pytest.approx(
        f1_score(gold[sure], guesses[sure], average="macro")
    )
    assert "6 of 12 rows" in str(found)


@pytest.mark.parametrize("kind", list(KINDS)[1:])
def test_every_kind_is_written(kind, encoder, tmp_path):
    made = make(tmp_path / "model", encoder, KINDS[kind])
    sides = [TEXTS[::-1], TEXTS] if kind == "qa" else [TEXTS]
    given = [None, *(zip(*sides, strict=True) if kind == "qa" else TEXTS)]
    headstart.predict(made.folder, given, out=tmp_path / "a.parquet", quiet=True)
    table = pl.read_parquet(tmp_path / "a.parquet")
    blank, *found = table["prediction"].to_list()
    assert blank is None
    if kind == "regression":
        assert found == pytest.approx(made.labels(*sides), abs=1e-4)
    else:
        assert found == made.labels(*sides)
        assert table["confidence"][1:].is_between(0, 1, closed="right").all()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_memory_does_not_grow_with_the_rows(name, made, tmp_path, monkeypatch):
    class Constant:
        familiar = None

        def read(self, rows):
            return np.zeros((len(rows), 3)), None

    monkeypatch.setattr(Saved, "engine", lambda *_: Constant())
    monkeypatch.setattr(parts, "PART_ROWS", 100)
    monkeypatch.setattr("headstart.data.formats.content._BLOCK", 1000)
    monkeypatch.setattr("headstart.data.formats.content._HEAD_CHARACTERS", 1000)

    def peak(count):
        path = toy.write(tmp_path / name, toy.rows(count, {"": toy.GOOD}))
        tracemalloc.start()
        data = headstart.Data(path, encoding="utf-8")
        headstart.predict(made.folder, data, out=tmp_path / "b.csv", overwrite=True, quiet=True)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    _, few, many = map(peak, (10, 400, 4000))
    assert many < 1.5 * few


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_labelling_tools_export_gets_one_answer_a_text(suffix, predict, tmp_path):
    span = {"start": 0, "end": 1, "labels": ["X"]}
    rows = [
        {
            "text": TEXTS[n],
            "id": n,
            "topic": "a",
            "names": [span],
            "annotator": 1,
            "annotation_id": 1,
        }
        for n in (0, 0, 1, 0)
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    predict(tmp_path / "a.json", out=(out := tmp_path / f"out.{suffix}"))
    written = getattr(pd, f"read_{suffix}")(out)
    assert written["text"].tolist() == list(TEXTS[:2])
    assert (written["topic"].tolist(), len(written["prediction"].dropna())) == (["a", "a"], 2)
