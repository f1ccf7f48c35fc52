"""A sample keeps labelled rows first, and every class."""

import json
from collections import Counter

import polars as pl
import pytest
import toy
from hub import json_lines, parquet

from headstart import Data
from headstart.data.formats import reservoir
from headstart.data.hub.portion import Portion
from headstart.data.loading import load_task

ROWS, MOST = 1500, 60
SCARCE = {n: ("good", "bad")[n % 2] for n in range(700, ROWS, 41)}
RARE = {n: "ab"[n % 2] for n in range(ROWS)} | {777: "rare", ROWS - 1: "last"}


def records(labels, column="label", blank=None):
    return [
        {"id": n, "text": f"the text of row {n}", "site": "web", column: labels.get(n, blank)}
        for n in range(ROWS)
    ]


def kept(task):
    rows = task.rows.labelled()
    return {int(t.split()[-1]): label for t, label in zip(rows.texts, rows.labels, strict=True)}


def saved(rows, form, folder, hub):
    frame, path = pl.DataFrame(rows, infer_schema_length=None), folder / f"rows.{form}"
    filled = [{key: cell for key, cell in row.items() if cell is not None} for row in rows]
    if form == "memory":
        return iter(rows)
    if form == "shards":
        for n in range(3):
            toy.write(path / f"train-{n}.csv", rows[500 * n : 500 * (n + 1)])
    elif form.startswith("hub"):
        body = parquet(rows, row_group_size=50) if form == "hub.parquet" else json_lines(filled)
        hub.add("ada/set", {form.replace("hub", "train"): body})
        return "hf://datasets/ada/set"
    elif form == "jsonl":
        path.write_text("\n".join(map(json.dumps, filled)))
    else:
        getattr(frame, f"write_{form.replace('xlsx', 'excel')}")(path)
    return path


@pytest.mark.parametrize("column", ["label", "Verdict"])
@pytest.mark.parametrize(
    "form",
    ["csv", "jsonl", "json", "parquet", "xlsx", "memory", "shards", "hub.jsonl", "hub.parquet"],
)
def test_labels_and_classes_are_kept_in_every_format(form, column, tmp_path, hub, by_range):
    scarce = load_task(Data(saved(records(SCARCE, column), form, tmp_path, hub), max_rows=MOST))
    assert (kept(scarce), len(scarce.rows), scarce.rows_unread) == (SCARCE, MOST, ROWS - MOST)
    rare = load_task(Data(saved(records(RARE, column), form, tmp_path, hub), max_rows=MOST))
    assert (set(rare.rows.labels), len(rare.rows)) == ({"a", "b", "rare", "last"}, MOST)
    assert kept(rare).items() <= RARE.items()


def test_the_default_limit_keeps_labels_by_position_and_in_fasttext(tmp_path, monkeypatch):
    monkeypatch.setattr(reservoir, "MOST_ROWS", MOST)
    (tmp_path / "a.tsv").write_text("".join(f"row {n}\t{SCARCE.get(n, '')}\n" for n in range(ROWS)))
    data = Data(tmp_path / "a.tsv", header=False, separator="tab", text="1", label="2")
    assert kept(load_task(data, Portion(rows=10))) == SCARCE
    (tmp_path / "a.txt").write_text("".join(f"__label__{c} row {n}\n" for n, c in RARE.items()))
    task = load_task(Data(tmp_path / "a.txt"), Portion(rows=10))
    assert (set(task.rows.labels), len(task.rows)) == ({"a", "b", "rare", "last"}, MOST)


@pytest.mark.parametrize("blank", ["NA", []])
def test_a_word_for_no_label_does_not_crowd_labels_out(blank):
    labels = {n: str(n % 2) for n in SCARCE}
    assert kept(load_task(Data(records(labels, blank=blank), max_rows=MOST))) == labels


def test_plentiful_labels_fill_the_sample_from_the_whole_file():
    labels = {n: "ab"[2 * n // ROWS] for n in range(0, ROWS, 3)}
    counts = Counter(load_task(Data(records(labels), max_rows=200)).rows.labels)
    assert counts == pytest.approx({"a": 100, "b": 100}, abs=20)


@pytest.mark.parametrize(
    ("usual", "rare", "name"),
    [
        (["a", "b"], ["a", "z"], "z"),
        ([1, 0, 0], [0, 0, 1], "2"),
        ({"choices": ["a"]}, {"choices": ["z"]}, "z"),
        ([[0, 3, "A"]], [[0, 3, "Z"]], "B-Z"),
    ],
)
def test_a_rare_class_inside_a_cell_is_kept(usual, rare, name):
    kind = "multilabel" if usual == ["a", "b"] else None
    task = load_task(Data(records({900: rare}, blank=usual), kind=kind, max_rows=MOST))
    assert name in kept(task)[900]


def test_the_answered_rows_of_an_export_are_kept(tmp_path):
    def answer(name):
        value = {"choices": [name]}
        return {"result": [{"from_name": "mood", "type": "choices", "value": value}]}

    tasks = [
        {
            "id": n,
            "data": {"text": f"row {n}"},
            "annotations": [answer(SCARCE.get(n))][: n in SCARCE],
        }
        for n in range(ROWS)
    ]
    (tmp_path / "a.json").write_text(json.dumps(tasks))
    assert kept(load_task(Data(tmp_path / "a.json", max_rows=MOST))) == SCARCE
