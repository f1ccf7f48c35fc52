import json

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from headstart import Data, HeadstartError
from headstart.data.kinds import MultiLabel
from headstart.data.loading import load_task

SETS = (("joy",), ("fear", "joy"), ("fear",), ("joy",))


def task_of(labels, **options):
    rows = [{"text": f"the text of row {i}", "label": classes} for i, classes in enumerate(labels)]
    return load_task(Data(rows, **options))


@pytest.mark.parametrize("spell", [list, str, ",".join, "; ".join, "|".join])
def test_every_spelling_gives_the_same_sets(spell):
    task = task_of([spell(list(classes)[::-1]) for classes in SETS])
    assert (task.kind, task.rows.labels) == ("multilabel", SETS)


def test_a_column_for_each_class(tmp_path):
    rows = [{"text": "so", "joy": int("joy" in s), "fear": "fear" in s} for s in (*SETS, ())]
    path = toy.write(tmp_path / "a.csv", rows)
    assert load_task(Data(path, label="joy,fear")).rows.labels == (*SETS, ())
    assert task_of([[1, 0, 1], [0, 1, 0]]).rows.labels == (("0", "2"), ("1",))


def test_an_empty_list_is_no_class_and_an_empty_cell_no_label():
    assert task_of([["Joy ", "joy"], [], None, ["joy"]]).rows.labels == (
        ("joy",),
        (),
        None,
        ("joy",),
    )


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (["Arts, culture", "Sport", "Food; drink"], "classification"),
        ([["joy"], ["fear"]], "classification"),
        (["1", "2", "5", "2,5", "1", "2"], "regression"),
        (["1", "2", "3", "1,2,3"], "multilabel"),
    ],
)
def test_marks_within_one_label_are_told_from_sets(labels, kind):
    assert task_of(labels).kind == kind


def test_numbers_that_may_be_two_classes_are_not_guessed():
    with pytest.raises(HeadstartError, match="--kind multilabel"):
        task_of(["8", "20", "3", "8,20"])
    assert task_of(["8", "20", "8,20"], kind="multilabel").rows.labels[2] == ("20", "8")


@given(st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.sets(st.sampled_from("abc")))))
def test_the_scores_are_scikit_learns(pairs):
    gold, predicted = zip(*pairs, ({"a", "b"}, {"a"}), strict=True)
    binary = MultiLabelBinarizer().fit(gold + predicted).transform
    expected = {
        f"{average}-F1": f1_score(binary(gold), binary(predicted), average=average)
        for average in ("macro", "micro")
    }
    assert MultiLabel(tuple("abc"), True).scores(gold, predicted) == pytest.approx(expected)


def test_a_set_is_empty_only_if_training_had_such_rows():
    logits = np.array([[-2.0, -1], [1, 3]])
    assert MultiLabel(("a", "b"), True).decode(logits, None) == [(), ("a", "b")]
    assert MultiLabel(("a", "b"), False).decode(logits, None) == [("b",), ("a", "b")]


@pytest.mark.parametrize(("no", "blank_row"), [("0", None), ("", ())])
def test_a_blank_row_is_unlabelled_where_others_write_their_noes(no, blank_row):
    marks = [("1", "1"), (no, "1"), ("", "")]
    rows = [{"text": f"row {i}", "joy": joy, "fear": fear} for i, (joy, fear) in enumerate(marks)]
    assert load_task(Data(rows, label="joy,fear")).rows.labels[1:] == (("fear",), blank_row)


def test_lists_of_booleans_mark_classes_and_fractions_are_refused():
    assert task_of([[True, False], [True, True]]).rows.labels == (("0",), ("0", "1"))
    with pytest.raises(HeadstartError, match="fractions"):
        task_of([[0.25, 0.75], [0.5, 0.5]])


def test_splitting_labels_at_commas_is_said():
    assert "--kind classification" in task_of(["Yes", "No", "Yes, partly", "No, partly"]).notes[0]


def test_lists_of_one_class_are_classes_and_empty_ones_unlabelled():
    task = task_of([["joy"], [], "['fear']"])
    assert (task.kind, task.rows.labels) == ("classification", ("joy", None, "fear"))
    assert "pass --kind multilabel" in task.notes[0]
    assert task_of([["joy"], []], kind="multilabel").rows.labels == (("joy",), ())


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (
            ["bed, food", "food, pool, view", "pool, spa", "bed, spa, view", "bed, view"],
            "multilabel",
        ),
        (["home|bath|other", "home|other", "toys|cars", "toys|cars|parts"], "classification"),
        (["Paris, France", "Nice, France", "Paris, Texas", "Austin, Texas"], "classification"),
    ],
)
def test_parts_that_never_stand_alone_are_classes_if_they_combine_freely(labels, kind):
    assert task_of(labels).kind == kind


def test_a_hash_joins_classes_only_where_they_also_stand_alone():
    assert task_of(["a, b", "c", "c#a, b"]).rows.labels[2] == ("a, b", "c")
    for labels in (("C", "C#", "F", "F#"), ("FOOD#PRICE", "FOOD#STYLE", "DRINK#PRICE")):
        assert task_of(labels).rows.labels == labels


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"cost": [1, 1, 0], "quality": [0, 1, 0]}, (("cost",), ("cost", "quality"), ())),
        (
            {"cost": ["x", "", "x"], "size": ["", "x", "x"]},
            (("cost",), ("size",), ("cost", "size")),
        ),
        ({"cost": [True, False, None], "size": [False, True, None]}, ("cost", "size", None)),
        ({"target": [1, 0, 1], "verified": [1, 1, 0]}, ("1", "0", "1")),
        ({"topic": list("aba"), "new": [1, 0, 1], "paid": [1, 1, 0]}, ("a", "b", "a")),
    ],
)
def test_columns_of_ones_and_zeros_are_found(columns, labels):
    assert (
        load_task(Data({"id": [0, 1, 2], "text": ["x y", "y z", "z"], **columns})).rows.labels
        == labels
    )


def test_columns_of_ones_and_zeros_beside_a_likely_label_are_ambiguous():
    table = {"text": list("abc"), "queue": list("aba"), "cost": [1, 1, 0], "quality": [0, 1, 0]}
    with pytest.raises(HeadstartError, match=r"--label queue or.*--label cost,quality"):
        load_task(Data(table))


@pytest.mark.parametrize(
    "codes",
    [("1.1", "1.10", "2.3"), ("1.10", "2.0", "2.3"), ("1.1", "1.2", "1.2.1"), ("038.9", "401.1")],
)
def test_codes_are_classes_as_the_file_spells_them(codes):
    task = task_of(codes * 3)
    assert (task.kind, task.rows.labels) == ("classification", codes * 3)


@pytest.mark.parametrize("scores", [("1.10", "2.30"), ("1.5", "2.50", "3"), ("0.1", "0.10", "0.7")])
def test_few_scores_stay_scores_with_a_warning(scores):
    task = task_of(scores * 3)
    assert task.kind == "regression"
    assert "pass --kind classification" in task.notes[0]


def test_a_stray_cell_does_not_turn_one_class_into_the_label():
    table = {"text": ["a"] * 11, "cost": [1, 0] * 5 + ["n/a"], "quality": [1] * 9 + [0, "-"]}
    assert load_task(Data(table)).rows.labels[-3:] == (("cost", "quality"), (), None)
    table["quality"][-1] = "#VALUE!"
    with pytest.raises(HeadstartError, match=r"Row 11 .* in column 'quality'"):
        load_task(Data(table))


ONE_HOT = [[1, 0, 0], [0, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("kind", [None, "classification"])
@pytest.mark.parametrize("spell", [list, str, np.array, lambda row: str(np.array(row, float))])
def test_one_hot_lists_are_single_classes(spell, kind):
    task = task_of([*map(spell, ONE_HOT), None], kind=kind)
    assert (task.kind, task.rows.labels) == ("classification", ("0", "2", "1", None))
    assert task_of(ONE_HOT, kind="multilabel").rows.labels == (("0",), ("2",), ("1",))


@pytest.mark.parametrize(
    "lists",
    [
        [[0, 1], [1, 0], [2, 1]],
        [["good", "good"], ["bad", "good"]],
        [["good", "film"], ["bad", "food"], ["good", "food"]] * 4,
    ],
)
def test_lists_with_fixed_places_stop_with_two_readings_that_work(lists):
    for kind in (None, "classification"):
        with pytest.raises(HeadstartError, match=r"--label 'label\[0\]'") as stop:
            task_of(lists, kind=kind)
        assert "--kind multilabel" in str(stop.value)
    assert task_of(lists, label="label[1]").rows.labels == tuple(str(row[1]) for row in lists)
    assert task_of(lists, kind="multilabel").kind == "multilabel"


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "spell",
    [
        lambda names: {"choices": names},
        lambda names: [{"value": {"choices": names}}],
        lambda names: [{"label": name} for name in names],
        lambda names: {name: name in names for name in ("joy", "fear")},
        lambda names: dict.fromkeys(names, 1.0),
    ],
)
def test_objects_are_read_as_the_labels_that_they_hold(spell, as_text):
    def read(sets):
        cells = [spell(list(names)) for names in sets]
        return task_of(map(json.dumps, cells) if as_text else cells).rows.labels

    assert read(SETS) == SETS
    assert read([["joy"], ["fear"]]) == ("joy", "fear")


def test_an_object_of_several_answers_stops_with_their_names():
    cells = [{"mood": "joy", "stars": 5}, {"mood": "fear", "stars": 1}]
    with pytest.raises(HeadstartError, match=r"mood, stars.*--label label.mood"):
        task_of(cells)
    assert task_of(cells, label="label.stars").rows.labels == ("5", "1")


def test_the_objects_of_a_paired_task_are_not_answers():
    rows = [{"premise": "a b", "hypothesis": "c d", "label": {"choices": [n]}} for n in "xy"]
    assert load_task(Data(rows)).rows.labels == ("x", "y")


def test_a_named_column_that_no_row_has_is_spoken_of():
    rows = [{"text": f"row {n}", "joy": n % 2, "fear": 1, "spam": 0} for n in range(4)]
    notes = load_task(Data(rows, label="joy,fear,spam")).notes
    assert notes == ("Found no row with these classes: spam.",)


@pytest.mark.parametrize(("distinct", "told"), [(40, True), (12, False)])
def test_whole_numbers_that_hardly_recur_get_a_hint(distinct, told):
    task = load_task(Data([{"text": f"row {n}", "label": 7 * (n % distinct)} for n in range(48)]))
    assert any("--kind regression" in note for note in task.notes) == told
