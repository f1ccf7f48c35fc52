import json
import shutil
import zipfile

import pandas as pd
import pytest

from headstart import Data, HeadstartError, inspect
from headstart.data import limits
from headstart.data.loading import load_task

TEXT = "Ada flew to New York."
SPANS = [[0, 3, "PER"], [12, 20, "LOC"]]
OBJECTS = [{"id": 1, "label": name, "start_offset": a, "end_offset": z} for a, z, name in SPANS]
TAGS = ("B-PER", "O", "O", "B-LOC", "I-LOC", "O")


def saved(path, labels):
    """With the calls to pandas that doccano makes."""
    texts = [f'text {n}, "quoted"' if n % 2 else f"text {n}" for n in range(len(labels))]
    frame = pd.DataFrame({"id": range(len(labels)), "text": texts, "label": labels})
    frame["Comments"] = [["look again"]] + [[]] * (len(labels) - 1)
    if path.suffix == ".csv":
        frame.map(lambda c: "#".join(c) if isinstance(c, list) else c).to_csv(path, index=False)
    elif path.suffix == ".txt":
        marked = [
            frame[column].map(lambda names, mark=mark: " ".join(mark + name for name in names))
            for column, mark in (("label", "__label__"), ("Comments", "__comment__"))
        ]
        (marked[0] + " " + frame["text"] + " " + marked[1]).to_csv(path, index=False, header=False)
    else:
        frame.to_json(path, orient="records", lines=path.suffix == ".jsonl")
    return path


@pytest.mark.parametrize("name", ["all.csv", "all.json", "all.jsonl", "all.txt"])
@pytest.mark.parametrize(
    ("labels", "read"),
    [
        ([[], [], ["C#"], ["Go"], []], (None, None, "C#", "Go", None)),
        ([["C#", "Go"], ["a,b"], []], (("C#", "Go"), ("a,b",), None)),
    ],
)
def test_classes_in_each_format(name, labels, read, tmp_path):
    rows = load_task(Data(saved(tmp_path / name, labels))).rows
    assert (rows.texts[:2], rows.labels) == (("text 0", 'text 1, "quoted"'), read)


def test_an_empty_row_is_unfinished_until_the_user_says_otherwise(tmp_path):
    path = saved(tmp_path / "all.jsonl", [["a", "b"], []])
    assert "pass --finished" in inspect(path, quiet=True).warnings[0]
    assert load_task(Data(path, finished=True)).rows.labels == (("a", "b"), ())


@pytest.mark.parametrize(
    "layout",
    [
        {"id": 1, "text": TEXT, "label": SPANS, "Comments": []},
        {"id": 1, "data": TEXT, "label": SPANS},
        {"text": TEXT, "labels": SPANS},
        {"id": 1, "text": TEXT, "entities": OBJECTS, "relations": [], "Comments": []},
        {"id": 1, "text": TEXT, "annotations": OBJECTS, "meta": {}, "annotation_approver": None},
    ],
)
def test_spans_in_each_layout(layout, tmp_path):
    blank = {
        key: [] if isinstance(cell, list) else 2 if key == "id" else cell
        for key, cell in layout.items()
    }
    assert load_task(Data([blank, layout])).rows.labels == (None, TAGS)
    assert load_task(Data([blank, layout], finished=True)).rows.labels == (("O",) * 6, TAGS)
    (tmp_path / "one.jsonl").write_text(json.dumps(layout))
    assert load_task(Data(tmp_path / "one.jsonl")).rows.labels == (TAGS,)


def test_an_intent_shows_that_a_row_without_slots_is_finished():
    given = [(["fly"], SPANS), (["greet"], []), ([], [])]
    rows = [{"text": TEXT, "cats": cats, "entities": spans} for cats, spans in given]
    assert load_task(Data(rows, label="entities")).rows.labels == (TAGS, ("O",) * 6, None)
    assert load_task(Data(rows, label="cats")).rows.labels == ("fly", "greet", None)


def test_an_old_export_holds_every_users_classes():
    rows = [
        {"id": n, "text": f"text {n}", "annotation_approver": None}
        | {"annotations": [{"label": label, "user": user} for user, label in enumerate(labels)]}
        for n, labels in enumerate([(7, 7, 8), (8,), ()])
    ]
    assert load_task(Data(rows)).rows.labels == ("7", "8", None)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("zipped", [False, True])
def test_the_files_of_a_projects_members_are_merged(suffix, zipped, tmp_path):
    (folder := tmp_path / "project").mkdir()
    for member, labels in {"admin": "----", "ann": "aab-", "bo": "ab--", "cy": "b---"}.items():
        saved(folder / f"{member}.{suffix}", [[name] * (name != "-") for name in labels])
    (folder / f"idle.{suffix}").write_text("\n")
    task = load_task(Data(shutil.make_archive(folder, "zip", folder) if zipped else folder))
    assert (task.name, task.rows.labels, task.disagreements) == (
        "project",
        ("a", None, "b", None),
        2,
    )


@pytest.mark.parametrize("members", [("admin", "test"), ("train", "bo"), ("dev", "test")])
def test_a_members_name_is_no_split(members, tmp_path):
    for member, labels in zip(members, ([["a"], []], [[], ["b"]]), strict=True):
        saved(tmp_path / f"{member}.jsonl", labels)
    task = load_task(Data(tmp_path))
    assert (task.rows.labels, task.splits) == (("a", "b"), ["train"] * 2)


def test_exports_that_were_named_for_splits_stay_splits(tmp_path):
    for count, name in enumerate(("test", "train", "all", "extra"), start=1):
        saved(tmp_path / f"{name}.jsonl", [["a"]] * count)
    assert load_task(Data(tmp_path)).splits == ["test", "train", "train"]


@pytest.mark.parametrize(
    ("text", "start"), [("🎉今日は山田さん", 5), ("🎉\r\n\r\n今日は山田さん", 7)]
)
def test_offsets_count_utf16_units_and_crlf_as_one(text, start):
    row = {"id": 1, "text": text, "label": [[start, start + 2, "PER"]], "Comments": []}
    assert load_task(Data([row])).rows.labels == (("O",) * 4 + ("B-PER", "I-PER", "O", "O"),)


def test_an_archive_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    (path := tmp_path / "a.zip").write_text("not an archive")
    with pytest.raises(HeadstartError, match=r"Cannot unpack .*a\.zip"):
        load_task(Data(path))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("all.jsonl", '{"text": "cut sh')
    with pytest.raises(HeadstartError, match=r"a\.zip.all\.jsonl is not valid JSON"):
        load_task(Data(path))
    monkeypatch.setattr(limits, "WHOLE_BYTES", 10)
    with pytest.raises(HeadstartError, match="unpacks to over"):
        load_task(Data(path))
