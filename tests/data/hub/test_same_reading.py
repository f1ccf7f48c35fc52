"""A Hub dataset reads as `datasets` loads it, and as the same file reads from a disk."""

import io
import json

import datasets
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, List, Value
from hub import json_lines, parquet
from huggingface_hub import constants
from saved_models import make

import headstart
from headstart import Data, HeadstartError
from headstart.data.loading import load_task

SET = "hf://datasets/ada/set"
ROWS = [{"text": f"row number {n}", "label": "ab"[n % 2], "year": 2000 + n} for n in range(6)]
LINES = "".join(f"{row['text']},{row['label']}\n" for row in ROWS)
SPAN = {"start": Value("int64"), "end": Value("int64"), "label": ClassLabel(names=["PER", "LOC"])}


@pytest.fixture(params=["whole", "by_range"])
def either_way(request):
    if request.param == "by_range":
        request.getfixturevalue("by_range")


def read(source=SET, **options):
    return load_task(Data(source, **options))


def with_options(**options):
    return {"configs": [{"config_name": "default", "data_files": "train*", **options}]}


def saved(rows, features):
    dataset = datasets.Dataset.from_list(rows, datasets.Features(features))
    dataset.to_parquet(file := io.BytesIO())
    return dataset, file.getvalue()


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (
            lambda n: {"category": "web", "intent.responses": ["ab"[n]], "_server_id": str(n)},
            ("a", "b"),
        ),
        (lambda n: {"label": [1.0 - n, float(n)]}, ("0", "1")),
        (
            lambda n: {"topic": "web", "answer": "accept", "accept": ["ab"[n]], "_input_hash": n},
            ("a", "b"),
        ),
    ],
    ids=["Argilla", "one-hot", "Prodigy"],
)
def test_no_column_that_may_hold_the_labels_is_lost(cells, labels, hub, either_way, tmp_path):
    content = parquet([{"text": f"row number {n}", **cells(n % 2)} for n in range(8)])
    hub.add("ada/set", {"train.parquet": content})
    (tmp_path / "train.parquet").write_bytes(content)
    assert read().rows == read(tmp_path / "train.parquet").rows
    assert read().rows.labels[:2] == labels


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("train.parquet", parquet(ROWS), {"filters": [["year", ">", 2001]]}),
        ("train.parquet", parquet(ROWS), {"columns": ["text"]}),
        ("train.txt", "one line\nand more\n\nthe second\ntext", {"sample_by": "paragraph"}),
        ("train.txt", "one line\nand more\n\nthe same text", {"sample_by": "document"}),
        ("train.csv", LINES, {"column_names": ["text", "label"]}),
        ("train.tsv", LINES.replace(",", "\t"), {"names": ["text", "label"], "skiprows": 2}),
        ("train.csv", 'text|label\n"a b|a\nc d"|b\n', {"sep": "|", "quoting": 3}),
        ("train.json", json.dumps({"old": ROWS[:2], "rows": ROWS[2:]}), {"field": "rows"}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_cards_options_hold(name, content, options, hub, monkeypatch, capsys):
    hub.add("ada/set", {name: content}, card=with_options(**options))
    rows = read().rows
    assert capsys.readouterr() == ("", "")
    loaded = datasets.load_dataset("ada/set", split="train")
    expected = [(row["text"], row.get("label")) for row in loaded]
    assert list(zip(rows.texts, rows.labels, strict=True)) == expected
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert read().rows == rows


def test_each_config_has_its_own_options_and_a_split_may_be_filtered_away(hub):
    files = {"train.parquet": parquet(ROWS), "test.parquet": parquet(ROWS[:2])}
    configs = [{"config_name": "all"}, {"config_name": "new", "filters": [["year", ">", 2003]]}]
    hub.add("ada/set", files, card={"configs": configs})
    assert len(read(f"{SET}/all").rows) == 8
    assert read(f"{SET}/new").rows.texts == ("row number 4", "row number 5")


def test_options_that_fail_leave_the_file_readable_by_name(hub):
    hub.add("ada/set", {"train.json": json.dumps(ROWS)}, card=with_options(field="absent"))
    with pytest.raises(HeadstartError, match=r"as its card says.*Name one of its files"):
        read()
    assert len(read(f"{SET}/train.json").rows) == 6


@pytest.mark.parametrize("lists", [False, True], ids=["list of spans", "span of lists"])
def test_classes_inside_spans_have_their_names(lists, hub, either_way, tmp_path):
    spans = [{"start": 0, "end": 3, "label": 0}, {"start": 7, "end": 11, "label": 1}]
    feature = {key: List(inner) for key, inner in SPAN.items()} if lists else List(SPAN)
    cell = {key: [span[key] for span in spans] for key in SPAN} if lists else spans
    rows = [{"text": f"Ada in Rome {n}", "spans": cell} for n in range(3)]
    dataset, content = saved(rows, {"text": Value("string"), "spans": feature})
    (tmp_path / "train.parquet").write_bytes(content)
    hub.add("ada/set", {"train.parquet": content})
    card = {"dataset_info": {"features": dataset.features._to_yaml_list()}}
    hub.add("ada/lines", {"train.jsonl": json_lines(rows)}, card=card)
    for source in (SET, "hf://datasets/ada/lines", dataset, tmp_path / "train.parquet"):
        assert read(source, label="spans").rows.labels[0] == ("B-PER", "O", "B-LOC", "O")


@pytest.mark.parametrize("names", [["1", "2"], ["2", "1"]])
def test_a_cards_names_replace_those_in_the_file_once(names, hub, either_way):
    features = datasets.Features(text=Value("string"), label=ClassLabel(names=names))
    content = parquet([{"text": f"row {n}", "label": n} for n in (0, 1, -1)], ["1", "2"])
    card = {"dataset_info": {"features": features._to_yaml_list()}}
    hub.add("ada/set", {"train.parquet": content}, card=card)
    assert read().rows.labels == (*names, None)


def test_predict_scores_a_files_classes_by_name_and_passes_on_its_numbers(encoder, tmp_path):
    made, texts = make(tmp_path / "model", encoder), ["a great film", "dull", "so very poor"]
    names = ["good", "bad", "fine"]
    numbers = list(map(names.index, made.labels(texts)))
    rows = [{"text": text, "label": number} for text, number in zip(texts, numbers, strict=True)]
    (tmp_path / "in.parquet").write_bytes(parquet(rows, names))
    found = headstart.predict(made.folder, tmp_path / "in.parquet", out=tmp_path / "out.parquet")
    assert found.score == 1
    assert pq.read_table(tmp_path / "out.parquet")["label"].to_pylist() == numbers
