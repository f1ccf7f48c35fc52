import json

import pandas as pd
import pytest

from headstart import Data, HeadstartError, inspect
from headstart.data.loading import load_table, load_task, task_from_table

TEXT = "Ada flew to New York."
ADA = {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}
YORK = {"start": 12, "end": 20, "text": "New York", "labels": ["LOC"]}
TAGS = ("B-PER", "O", "O", "B-LOC", "I-LOC", "O")


def work(*values, name="topic", **more):
    values = [
        {"choices": value.split("+")} if isinstance(value, str) else value for value in values
    ]
    results = [{"from_name": name, "type": next(iter(v)), "value": v} for v in values]
    return {"result": results, "was_cancelled": False, **more}


def tasks(*annotations, text="text number {}"):
    return [
        {
            "id": n,
            "data": {"body": text.format(n)},
            "annotations": given,
            "predictions": [work("z")],
        }
        for n, given in enumerate(annotations)
    ]


def minimal(exported):
    """As Label Studio's converter flattens tasks."""
    rows = []
    for task in exported:
        for done in [a for a in task["annotations"] if not a["was_cancelled"]] or [None]:
            values = [result["value"] for result in done["result"]] if done else []
            if values and "choices" in values[0]:
                values = values[0] if len(values[0]["choices"]) > 1 else values[0]["choices"][0]
            bookkeeping = {
                "annotator": done and 1,
                "annotation_id": done and len(rows),
                "lead_time": None,
            }
            rows.append(
                {
                    **task["data"],
                    "id": task["id"],
                    **({"topic": values} if values else {}),
                    **bookkeeping,
                }
            )
    return rows


@pytest.fixture(params=["json", "min.json", "csv", "tsv"])
def saved(request, tmp_path):
    def save(exported):
        path = tmp_path / f"project.{request.param}"
        rows = exported if request.param == "json" else minimal(exported)
        if path.suffix == ".json":
            path.write_text(json.dumps(rows, indent=2))
        else:
            frame = pd.DataFrame(rows).map(
                lambda c: json.dumps(c) if isinstance(c, list | dict) else c
            )
            frame.sort_index(axis=1).to_csv(
                path, index=False, sep={"csv": ",", "tsv": "\t"}[request.param]
            )
        return path

    return save


def test_only_submitted_choices_are_labels(saved):
    skipped = work("b", was_cancelled=True)
    path = saved(tasks([], [work("a, b")], [work("a")], [skipped], [work()], [skipped, work("b")]))
    task = load_task(Data(path))
    assert (task.kind, task.rows.labels) == ("classification", (None, "a, b", "a", None, None, "b"))
    assert task.rows.texts[1] == "text number 1"
    assert len(task.notes) == 1


def test_several_choices_and_rows_with_none(saved):
    path = saved(tasks([work("a")], [work("b+a")], [work()], []))
    assert load_task(Data(path)).rows.labels == (("a",), ("a", "b"), None, None)
    assert load_task(Data(path, finished=True)).rows.labels == (("a",), ("a", "b"), (), None)


def test_spans(saved):
    path = saved(tasks([work(YORK, ADA)], [work()], [], text=TEXT))
    assert load_task(Data(path)).rows.labels == (TAGS, ("O",) * 6, None)


def test_the_majority_decides_and_a_tie_does_not(saved):
    votes = ["aab", "ab", "bb", "abc", "aabc"]
    found = inspect(saved(tasks(*([work(v) for v in row] for row in votes))), quiet=True)
    assert [row.label for row in found.head] == ["a", None, "b", None, "a"]
    assert (found.rows, found.labelled_rows, found.disagreements) == (5, 3, 4)
    assert "disagree on 4 rows. The majority decides, and 2 ties stayed" in found.warnings[0]
    assert "Recognised Label Studio's JSON" in str(found)


def test_each_class_or_span_needs_over_half_of_the_votes(saved):
    votes = [("a+b", "a", "a+b"), ("a+b", "a"), ("a", "b", "c"), ("a+c", "a+b", "a")]
    path = saved(tasks(*([work(v) for v in row] for row in votes)))
    assert load_task(Data(path)).rows.labels == (("a", "b"), None, None, ("a",))
    path = saved(tasks([work(ADA, YORK), work(ADA), work(YORK)], [work(ADA), work()], text=TEXT))
    assert load_task(Data(path)).rows.labels == (TAGS, None)


def test_taxonomies_ratings_and_numbers(saved):
    def labels(*rows):
        return load_task(Data(saved(tasks(*([work(v) for v in row] for row in rows))))).rows.labels

    assert labels([{"taxonomy": [["a", "b"]]}], [{"taxonomy": [["c"]]}]) == ("a > b", "c")
    assert labels([{"rating": 4}], [{"rating": 1}]) == ("4", "1")
    assert labels([{"number": 0.5}, {"number": 1}], [{"number": 0}]) == (0.75, 0)


def test_a_review_outranks_the_votes():
    rejected = work("a", reviews=[{"accepted": True}, {"accepted": False}])
    given = tasks([work("a"), work("a"), work("b", ground_truth=True)], [rejected], [work("a")])
    assert load_task(Data(given)).rows.labels == ("b", None, "a")


def test_of_several_questions_one_is_named():
    given = tasks([work("a")], [work("b")], text=TEXT)
    given[0]["annotations"][0]["result"] += work(ADA, YORK, name="names")["result"]
    given[1]["annotations"][0]["result"] += work({"text": ["odd"]}, name="notes")["result"]
    with pytest.raises(HeadstartError, match=r"topic \(classification\), names \(tagging\). Name"):
        load_task(Data(given))
    assert load_task(Data(given, label="topic")).rows.labels == ("a", "b")
    assert load_task(Data(given, kind="tagging")).rows.labels[0] == TAGS


@pytest.mark.parametrize("name", ["topic", "label", "guess"])
def test_what_was_imported_is_not_the_label(name):
    given = tasks([work("a")], [], [work("b")], [])
    for task in given:
        task["data"][name] = "xy"[task["id"] % 2]
    assert load_task(Data(given)).rows.labels == ("a", None, "b", None)
    assert load_task(Data([*given[1::2], {**given[0], "annotations": []}])).kind == "unlabelled"
    if name != "topic":
        assert load_task(Data(minimal(given))).rows.labels == ("a", None, "b", None)
        assert load_task(Data(minimal(given[::2]))).rows.labels == ("a", "b")


def test_the_same_id_in_two_splits_or_projects_is_two_texts(tmp_path):
    for split in ("train", "test"):
        rows = minimal(tasks([work("a")])) + minimal(tasks([work("b")], text="another text"))
        (tmp_path / f"{split}.json").write_text(json.dumps(rows))
    task = load_task(Data(tmp_path))
    assert (task.rows.labels, task.splits) == (("a", "b") * 2, ["test"] * 2 + ["train"] * 2)


def test_a_table_that_was_edited_by_hand_reads_the_same():
    rows = minimal(tasks([work("a"), work("A."), work("b")], [work("b")], []))
    rows[0]["remarks"] = "look again"
    edited = pd.DataFrame(rows).rename(columns=lambda name: name.replace("_", " ").title())
    assert load_task(Data(edited)).rows.labels == ("a", "b", None)


@pytest.mark.parametrize(("given", "labels"), [("abb", ("a", "b", "b")), ("---", (None,) * 3)])
def test_the_guesses_that_suggest_added_do_not_come_back_as_labels(given, labels, saved):
    exported = tasks(*([work(name)] * (name != "-") for name in given))
    for task in exported:
        task["data"] |= {"prediction": "xy"[task["id"] % 2], "confidence": 0.5 + task["id"] / 9}
    assert load_task(Data(saved(exported))).rows.labels == labels


def test_answers_are_known_to_a_model_whose_label_had_another_name():
    table, data = load_table(Data(tasks([work("a")], []), kind="classification"))
    assert task_from_table(table, data, to_answer=True).rows.labels == ("a", None)


@pytest.mark.parametrize("to_name", ["title", "text"])
def test_spans_mark_the_field_that_their_tag_shows(to_name, saved):
    given = tasks([work(ADA, YORK)])
    given[0]["data"] = {"title": TEXT, "text": "Dear team, this is a longer text."}
    for result in given[0]["annotations"][0]["result"]:
        result["to_name"] = to_name
    task = load_task(Data(saved(given)))
    assert (task.columns.text, task.rows.labels) == ("title", (TAGS,))
    with pytest.raises(HeadstartError, match="Pass --text title"):
        load_task(Data(saved(given), text="text"))


def test_a_control_on_two_fields_is_two_questions():
    given = tasks([work(ADA, YORK)])
    given[0]["data"] = {"title": TEXT, "text": TEXT}
    for result, field in zip(given[0]["annotations"][0]["result"], ("title", "text"), strict=True):
        result["to_name"] = field
    task = load_task(Data(given, label="topic.title"))
    assert (task.columns.text, task.rows.labels) == ("title", (("B-PER",) + ("O",) * 5,))


def test_crlf_inside_a_text_counts_as_two(saved):
    path = saved(tasks([work({**ADA, "start": 4, "end": 7})], text="Hi\r\nAda"))
    assert load_task(Data(path)).rows.labels == (("O", "B-PER"),)


def test_spans_in_html_are_refused(saved):
    span = {**ADA, "start": "/p[1]/text()[1]", "end": "/p[1]/text()[1]", "startOffset": 0}
    path = saved(tasks([work(span)], text="<p>Ada</p>"))
    with pytest.raises(HeadstartError, match="spans in HTML"):
        load_task(Data(path))
    assert load_task(Data(path, kind="unlabelled")).rows.texts == ("<p>Ada</p>",)


def test_an_imported_column_of_a_table_is_not_taken_for_the_answer():
    rows = minimal(tasks([work("a", name="choice")], [work("b", name="choice")]))
    frame = pd.DataFrame(rows).rename(columns={"topic": "choice"})
    with pytest.raises(HeadstartError, match=r"choice .* category .* --label choice"):
        load_task(Data(frame.assign(category=["x", "y"]).sort_index(axis=1)))
    renamed = frame.assign(_data_choice=["x", "y"]).sort_index(axis=1)
    assert load_task(Data(renamed)).rows.labels == ("a", "b")


@pytest.mark.parametrize("label", [None, "topic"])
def test_an_answer_replaces_an_imported_key_only_where_there_is_one(label):
    given = tasks([work("a")], [work("b")], [])
    for task in given:
        task["data"]["topic"] = "old"
    assert load_task(Data(minimal(given), label=label)).rows.labels == ("a", "b", None)
