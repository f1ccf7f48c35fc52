import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import toy
from sklearn.preprocessing import normalize

import headstart
from headstart import HeadstartError
from headstart.data.kinds import Classification, MultiLabel
from headstart.data.kinds.base import Prediction
from headstart.data.loading import load_task
from headstart.labelling.selection import best_batch, doubts, spellings

LABELLED = toy.reviews(20)
NEW = [row["text"] for row in toy.reviews(12, seed=3, clues=1)]
OPTIONS = {"workers": 1, "quiet": True}


def searched(rows, tiny, out):
    return headstart.search(rows, "none", effort="low", out=out, model=tiny, **OPTIONS)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suggest")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(folder / "cache"))
        searched(LABELLED, tiny, folder / "run")
    return folder / "run"


@pytest.fixture
def texts(tmp_path):
    """Only rows 5 to 16 are new: before them are a blank, labelled texts and a copy of one."""
    rows = [("", ""), (LABELLED[0]["text"].upper(), ""), ("so dull", "neg"), ("So dull!", "")]
    rows += [("very fine", "pos"), *((text, "") for text in NEW), (NEW[0], "")]
    records = [{"note": f"=A{n}", "text": t, "label": label} for n, (t, label) in enumerate(rows)]
    return toy.write(tmp_path / "texts.csv", records)


def test_wholly_empty_rows_count_in_a_suggestions_row(run, tmp_path):
    lines = ["", NEW[0], "", "", NEW[1]]
    (tmp_path / "new").mkdir()
    (path := tmp_path / "new" / "texts.csv").write_text("\n".join(["text", *lines]))
    for given in (path, path.parent):
        found = headstart.suggest(run, given, **OPTIONS).suggestions
        assert {s.row: s.text for s in found} == {1: NEW[0], 4: NEW[1]}


def test_only_new_texts_are_suggested_once_with_their_rows_and_columns(cli, run, texts, tmp_path):
    out = tmp_path / "next.csv"
    code, found, _ = cli("suggest", run, texts, "--rows", 50, "--out", out, "--json")
    picked = found["suggestions"]
    assert (code, sorted(s["row"] for s in picked)) == (0, list(range(5, 17)))
    assert [s["text"] for s in picked] == [NEW[s["row"] - 5] for s in picked]
    assert "only 12 texts" in found["warnings"][-1]
    written = toy.read_csv(out)
    assert [(row["note"], row["label"]) for row in written] == [
        (f"'=A{s['row']}", "") for s in picked
    ]
    predicted = headstart.predict(run, [s["text"] for s in picked], **OPTIONS).predictions
    assert [row["prediction"] for row in written] == [found.label for found in predicted]
    assert picked[0]["confidence"] == min(s["confidence"] for s in picked)
    code, _, error = cli("suggest", run, texts, "--out", out)
    assert (code, "--overwrite" in error, toy.read_csv(out)) == (2, True, written)


def test_the_searchs_test_rows_are_not_suggested(tiny, tmp_path):
    test = [{"text": text, "label": "pos"} for text in NEW[:8]]
    headstart.search(LABELLED, "none", test=test, effort="low", out=tmp_path, model=tiny, **OPTIONS)
    found = headstart.suggest(tmp_path, NEW, **OPTIONS).suggestions
    assert {one.text for one in found} == set(NEW[8:])


def test_picked_rows_that_were_marked_unlabelled_count_once_they_are_labelled(run, tmp_path):
    rows = [{"text": text, "label": "", "split": "unlabelled"} for text in NEW]
    headstart.suggest(run, toy.write(tmp_path / "new.csv", rows), rows=3, out=tmp_path / "next.csv")
    picked = [{**row, "label": "pos"} for row in toy.read_csv(tmp_path / "next.csv")]
    stale = [{**row, "split": "unlabelled"} for row in picked[:2]]
    task = load_task(headstart.Data(picked + stale, text="text", label="label"))
    assert len(task.training()) == 3 and any("labels of 2 rows" in note for note in task.notes)


def test_classes_that_had_a_column_each_get_one_each_to_fill_in(tiny, tmp_path):
    rows = [
        {"text": row["text"], "joy": n % 2, "fear": n % 3 // 2} for n, row in enumerate(LABELLED)
    ]
    searched(headstart.Data(rows, label="joy,fear"), tiny, tmp_path / "run")
    headstart.suggest(tmp_path / "run", NEW, rows=2, out=tmp_path / "next.csv", **OPTIONS)
    row = toy.read_csv(tmp_path / "next.csv")[0]
    assert (row["joy"], row["fear"]) == ("", "") and "joy,fear" not in row


def test_the_guesses_never_come_back_as_labels(run, tmp_path):
    for name in ("next.csv", "next.xlsx", "next.json"):
        headstart.suggest(run, NEW, rows=4, out=tmp_path / name, **OPTIONS)
        read = headstart.inspect(tmp_path / name)
        assert (read.rows, read.labels) == (4, {})


def test_label_studio_gets_tasks_whose_export_is_read_back(run, tmp_path):
    found = headstart.suggest(run, NEW, rows=4, out=tmp_path / "tasks.json", **OPTIONS).suggestions
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    assert [task["data"]["text"] for task in tasks] == [s.text for s in found]
    control = {"from_name": "label", "to_name": "text", "type": "choices"}
    guessed = {**control, "value": {"choices": [found[0].prediction]}}
    assert tasks[0]["predictions"][0]["result"] == [guessed]
    for task, label in zip(tasks, "xxxy", strict=True):
        task["annotations"] = [{"result": [{**control, "value": {"choices": [label]}}]}]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    assert headstart.inspect(tmp_path / "export.json").labels == {"x": 3, "y": 1}


@pytest.mark.parametrize(
    ("control", "values"),
    [("taxonomy", [[["mood", "pos"]], [["mood", "neg"]]]), ("rating", [1, 2, 3, 4, 5])],
)
def test_guesses_go_under_the_projects_own_control(control, values, tiny, tmp_path):
    names = {"from_name": "verdict", "to_name": "shown", "type": control}
    results = [{**names, "value": {control: value}} for value in values * 6]
    project = [
        {"data": {"body": row["text"]}, "annotations": [{"result": [result]}]}
        for row, result in zip(toy.reviews(len(results)), results, strict=True)
    ]
    searched(project, tiny, tmp_path / "run")
    headstart.suggest(tmp_path / "run", ["so dull"], out=tmp_path / "tasks.json", **OPTIONS)
    (task,) = json.loads((tmp_path / "tasks.json").read_text())
    assert task["data"]["body"] == "so dull"
    assert task["predictions"][0]["result"][0] in results


def test_what_cannot_be_done_is_said(run, tmp_path):
    with pytest.raises(HeadstartError, match="has a label already"):
        headstart.suggest(run, [row["text"] for row in LABELLED], **OPTIONS)
    with pytest.raises(HeadstartError, match="--rows"):
        headstart.suggest(run, NEW, rows=0)
    alone = shutil.copytree(Path(run) / "model", tmp_path / "model")
    assert "may be suggested again" in headstart.suggest(alone, NEW, rows=2, **OPTIONS).warnings[0]


@pytest.mark.parametrize(
    "made",
    [
        toy.sentences,
        toy.questions,
        toy.label_sets,
        lambda count, seed: [
            {"text": row["text"], "score": n / 7}
            for n, row in enumerate(toy.reviews(count, seed=seed))
        ],
    ],
    ids=["tagging", "questions", "label sets", "regression"],
)
def test_every_kind_has_suggestions(made, tiny, tmp_path):
    searched(made(8, 0), tiny, tmp_path / "run")
    answers = {"tags", "answers", "labels", "score"}
    new = [{name: cell for name, cell in row.items() if name not in answers} for row in made(9, 1)]
    found = headstart.suggest(tmp_path / "run", new, rows=3, out=tmp_path / "next.jsonl", **OPTIONS)
    written = map(json.loads, (tmp_path / "next.jsonl").read_text().splitlines())
    assert len({s.row for s in found.suggestions}) == 3
    assert not re.search(r"\d{8}", str(found).partition("Wrote")[0])
    assert all(
        new[s.row].items() <= row.items() for s, row in zip(found.suggestions, written, strict=True)
    )


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (Classification(("a", "b", "c")), [0.15 * 0.044, 0.02, 0.26]),
        (MultiLabel(("a", "b", "c"), may_be_empty=True), [0.0265, 0.01, 0.13]),
    ],
)
def test_doubt_and_rare_classes_make_a_row_valuable(kind, expected):
    rows = [[0.9, 0.05, 0.05], [0.5, 0.5, 0], [0.5, 0, 0.5]]
    guesses = [Prediction("a", probabilities=dict(zip("abc", row, strict=True))) for row in rows]
    assert doubts(guesses, kind, {"a": 49, "b": 49, "c": 1}) == pytest.approx(expected)


def test_each_pick_most_lowers_a_ridge_heads_variance_on_all_rows():
    rng = np.random.default_rng(0)
    given, values = rng.normal(size=(40, 6)), rng.uniform(0.5, 1, 40)
    rows = normalize(given - given.mean(axis=0))

    def variance(labelled):
        known = rows[labelled]
        return np.trace(rows @ np.linalg.inv(np.eye(6) + known.T @ known) @ rows.T)

    expected = []
    for _ in range(5):
        gains = values * [variance(expected) - variance([*expected, n]) for n in range(40)]
        gains[expected] = 0
        expected.append(int(gains.argmax()))
    assert best_batch(values, given, None, np.zeros(40, bool), 5) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["late parcel", "late parcels", "charged twice", "charged twice!"],
        ["包裹还没到", "包裹还没到呢", "扣了两次钱", "扣了两次钱呢"],
    ],
)
def test_a_near_copy_gives_way_to_another_text(texts):
    values = np.array([1.0, 0.9, 0.7, 0.6, *[0] * len(NEW)])
    picked = best_batch(values, spellings(texts + NEW), None, np.zeros(len(values), bool), 2)
    assert sorted(row // 2 for row in picked) == [0, 1]


@pytest.mark.parametrize(("strange", "expected"), [(0, 0), (20, 1), (180, 4)])
def test_unfamiliar_rows_get_their_share_however_sure_the_model_is(strange, expected):
    flags, rows = np.arange(200) < strange, np.random.default_rng(0).normal(size=(200, 8))
    picked = best_batch(np.where(flags, 1e-6, 1), rows, None, flags, 10)
    assert (len(set(picked)), flags[picked].sum()) == (10, expected)


def test_a_text_that_differs_by_a_sign_is_still_to_label(run):
    known = LABELLED[0]["text"]
    found = headstart.suggest(run, [f"{known}!", f"{known} 👎"], **OPTIONS).suggestions
    assert [suggestion.row for suggestion in found] == [1]
