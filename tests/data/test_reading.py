import csv
import gzip
import io
import json

import datasets
import pandas as pd
import polars as pl
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from headstart import Data, HeadstartError, inspect
from headstart.data.loading import load_task

ROWS = [
    {"text": 'The café was "superb", truly', "label": "pos"},
    {"text": "null", "label": "neg"},
    {"text": "two\nlines; one | row", "label": "pos"},
    {"text": "12", "label": "neg"},
]


def delimited(rows=ROWS, separator=",", ending="\n"):
    page = io.StringIO()
    writer = csv.DictWriter(page, list(rows[0]), delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return page.getvalue().replace("\n", ending)


def saved_by(write):
    page = io.BytesIO()
    write(page)
    return page.getvalue()


LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
FILES = {
    "plain.csv": delimited().encode(),
    "semicolons.csv": delimited(separator=";").encode(),
    "pipes.csv": delimited(separator="|").encode(),
    "tabs.tsv": delimited(separator="\t").encode(),
    "windows.csv": delimited(ending="\r\n").encode("utf-8-sig"),
    "old_mac.csv": delimited(ending="\r").encode(),
    "ansi.csv": delimited().encode("cp1252"),
    "unicode.txt": delimited(separator="\t").encode("utf-16"),
    "fenced.csv": f"```csv\n{delimited()}```\n".encode(),
    "summed.csv": (delimited() + "Total,4\n").encode(),
    "hinted.csv": ("sep=;\n" + delimited(separator=";")).encode(),
    "titled.csv": ("Reviews, all of them,\nExport\n\n" + delimited() + ",\n\n").encode(),
    "shouting.csv": delimited().replace("text,label", " TEXT , Label ").encode(),
    "indexed.csv": pd.DataFrame(ROWS).to_csv().encode(),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "lines.jsonl": LINES.encode(),
    "lines.json": LINES.encode(),
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "list.json": json.dumps(ROWS, indent=1).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}).encode(),
    "pandas.json": pd.DataFrame(ROWS).to_json().encode(),
    "table.parquet": saved_by(pl.DataFrame(ROWS).write_parquet),
    "sheet.xlsx": saved_by(pl.DataFrame(ROWS).write_excel),
}


def read(folder, name, content, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_task(Data(folder / name, **options))


def records(task):
    return [{"text": t, "label": y} for t, y in zip(task.rows.texts, task.rows.labels, strict=True)]


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_reads_the_same(tmp_path, name):
    assert records(read(tmp_path, name, FILES[name])) == ROWS


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame, datasets.Dataset.from_list])
def test_data_in_memory_reads_the_same(make):
    assert records(load_task(Data(make(ROWS)))) == ROWS


def test_class_numbers_of_a_dataset_become_names_and_its_splits_are_kept():
    coded = datasets.Dataset.from_list(ROWS).class_encode_column("label")
    task = load_task(Data(datasets.DatasetDict(train=coded.select([0, 1]), test=coded.select([2]))))
    assert task.training().labels == ("pos", "neg")
    assert task.held_out()[1].texts == (ROWS[2]["text"],)


text = st.text(
    st.characters(exclude_categories=["Cs", "Cc"], include_characters="\n\t"), min_size=1
)


@given(st.lists(text.map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, separator):
    rows = [{"text": text, "label": "ab"[i % 2]} for i, text in enumerate(texts)]
    assert records(read(tmp_path_factory.mktemp("x"), "a.csv", delimited(rows, separator))) == rows


def test_unescaped_quotes_in_tsv_merge_no_rows(tmp_path):
    task = read(tmp_path, "a.tsv", 'text\tlabel\n"Open only\ta\nplain\tb\nclosed"\ta\n')
    assert task.rows.texts == ('"Open only', "plain", 'closed"')


def test_a_quoted_text_with_a_comma_and_a_line_break_is_one_row(tmp_path):
    task = read(tmp_path, "a.csv", 'text,label\n"Fast, yet\nfrail",a\nplain,b\n')
    assert task.rows.texts == ("Fast, yet\nfrail", "plain")
    assert not any("stray quote" in note for note in task.notes)


@pytest.mark.parametrize(
    "content",
    [
        'text,label\nfine,a\n"Open,a\nplain,b\nnail of 5",b\nlast,b\n',
        'label;text\na;fine\na;"Open\nb;plain\nb;nail of 5"\nb;last\n',
    ],
)
def test_rows_between_two_stray_quotes_are_not_merged_silently(tmp_path, content):
    notes = read(tmp_path, "a.csv", content).notes
    assert any("inside 1 quoted text, first on line 3" in note for note in notes)


def test_a_single_column_keeps_its_commas(tmp_path):
    task = read(tmp_path, "a.csv", "text\nwell, no\nyes, sure\nso, so\nfine\n")
    assert (task.kind, task.rows.texts) == (
        "unlabelled",
        ("well, no", "yes, sure", "so, so", "fine"),
    )


@pytest.mark.parametrize(
    ("cells", "kind", "labels"),
    [
        (["1", "1.0", "5"], "classification", ("1", "1", "5")),
        (["Good", "good ", "Good", "bad"], "classification", ("Good", "Good", "Good", "bad")),
        (["ok", "ok.", "ｏｋ"], "classification", ("ok", "ok", "ok")),
        (["-1", "+1"], "classification", ("-1", "+1")),
        (["none", "some", ""], "classification", ("none", "some", None)),
        (["0", "1", "NA"], "classification", ("0", "1", None)),
        (["-1", "-1"], "unlabelled", (None, None)),
        (["0,5", "2", "n/a"], "regression", (0.5, 2.0, None)),
    ],
)
def test_labels(cells, kind, labels):
    task = load_task(Data([{"text": "words", "label": cell} for cell in cells]))
    assert (task.kind, task.rows.labels) == (kind, labels)


def test_columns_are_found_by_name_or_content_and_can_be_overridden():
    pairs = [{"id": 7, "Premise": "a", "Hypothesis": "b", "gold_label": "x", "note": "n"}]
    assert inspect(pairs).to_json()["columns"] == {
        "text": "Premise",
        "text_pair": "Hypothesis",
        "label": "gold_label",
        "split": None,
        "more_texts": [],
        "group": None,
    }
    odd = [{"n": i, "v1": r["label"], "v2": r["text"]} for i, r in enumerate(toy.reviews(9))]
    assert inspect(odd).labels == {"pos": 5, "neg": 4}
    assert inspect(Data(odd, label="n", kind="regression")).head[3].label == 3.0
    assert inspect(Data(odd, kind="unlabelled")).labels == {}


def test_a_split_column_is_respected():
    splits = ["train", "Train", "dev", "test"]
    task = load_task(Data([{**row, "split": s} for row, s in zip(ROWS, splits, strict=True)]))
    assert (len(task.training()), task.held_out()[1].texts) == (2, ("12",))
    only_test = load_task(Data([{**row, "split": "test"} for row in ROWS]))
    assert (len(only_test.training()), only_test.held_out()) == (4, None)


def test_a_folder_with_hidden_test_labels_is_scored_on_validation(tmp_path):
    toy.write(tmp_path / "train.csv", toy.reviews(6))
    toy.write(tmp_path / "dev.jsonl", toy.reviews(4, seed=1))
    toy.write(tmp_path / "test.csv", [{"text": "so dull", "label": -1}])
    task = load_task(Data(tmp_path))
    split, rows = task.held_out()
    assert (len(task.training()), split, len(rows), len(task.unlabelled())) == (
        6,
        "validation",
        4,
        1,
    )


def test_dropped_rows_are_counted(tmp_path):
    task = read(tmp_path, "a.csv", "text,label\nfine,a\n,b\nunsure,\n")
    assert task.notes == (
        "Dropped 1 row with no text.",
        "Kept 1 row with no label as unlabelled text.",
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.csv", "so good it is,pos\nso bad it is,neg\nfine,pos\n", "--no-header --text 1"),
        ("a.csv", "text,label\nfine,a\nwell, no,b\nok,a\n", "Line 3 .* 3 fields"),
        ("a.csv", 'text,label\n"open, still,a\nok,b\n', "line 2 .* unbalanced quote"),
        ("a.csv", "text,text\na,b\n", "two columns called 'text'"),
        ("a.csv", "text,rating,topic\na,1,b\n", "holds the label: rating, topic"),
        ("a.csv", "body,review,label\na,b,c\n", "holds the text: body, review"),
        ("a.csv", "text,label\na,0.5\nb,1.5\nc,high\n", "'high' in row 3"),
        ("a.csv", "text;label\na;1,234\nb;0.5\n", "decimals or thousands"),
        ("a.csv", "text,label,split\na,b,fold1\n", "split 'fold1'"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 .* not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": {"x": 1, "y": 2}}\n', "several keys: x, y"),
        ("a.json", "[1, 2]", "Record 1"),
        ("a.csv.gz", "not gzip", "Cannot read"),
        ("a.parquet", "not parquet", "not a readable Parquet"),
        ("a.xlsx", "not excel", "not a readable Excel"),
        ("a.pdf", "x", "Cannot tell the format"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(HeadstartError, match=message):
        read(tmp_path, name, content)


def test_the_options_that_a_message_names_make_the_file_read(tmp_path):
    content = "ужасно@neg\nотлично@pos\n".encode("cp1251")
    options = {"header": False, "text": "1", "label": "2", "separator": "@", "encoding": "cp1251"}
    assert records(read(tmp_path, "a.txt", content, **options))[1] == {
        "text": "отлично",
        "label": "pos",
    }
