import pytest

from headstart import Data, HeadstartError
from headstart.data.loading import load_task

ADA = {"start": 0, "end": 3, "token_start": 0, "token_end": 0, "label": "PER"}


def read(*tasks, kind=None):
    """Each is the number of a text, an answer, and the task's other keys."""
    lines = [
        {"text": f"Ada ran {n}", "_input_hash": n, "_task_hash": line, "meta": {"score": line / 9}}
        | {"answer": answer, **more}
        for line, (n, answer, more) in enumerate(tasks)
    ]
    return load_task(Data(lines, kind=kind))


def test_one_proposed_class_makes_two():
    answers = [(0, "accept"), (1, "reject"), (2, "ignore"), (3, "accept"), (3, "reject")]
    answers += [(4, "reject"), (4, "accept"), (4, "reject"), (0, "ignore")]
    task = read(*((n, answer, {"label": "RUN", "spans": [ADA]}) for n, answer in answers))
    assert task.rows.labels == ("RUN", "not RUN", None, None, "not RUN")
    assert task.disagreements == 2


def test_a_no_to_one_of_several_classes_is_no_label():
    a, b = {"label": "A"}, {"label": "B"}
    tasks = [(0, "reject", a), (0, "accept", b), (1, "reject", a), (2, "accept", a)]
    assert read(*tasks).rows.labels == ("B", None, "A")
    more = [(2, "accept", b), (3, "reject", a), (3, "reject", b)]
    assert read(*tasks, *more).rows.labels == (("B",), None, ("A", "B"), ())


@pytest.mark.parametrize("ids", [("A", "B"), (0, 1)])
@pytest.mark.parametrize(
    ("style", "labels"),
    [("single", ("A", "B", None, None, None)), ("multiple", (("A",), ("B",), None, None, ()))],
)
def test_choices(ids, style, labels):
    options = [{"id": key, "text": name} for key, name in zip(ids, "AB", strict=True)]
    shown = {"options": options, "config": {"choice_style": style}, "_view_id": "choice"}
    given = [
        ("accept", ids[:1]),
        ("accept", ids[1:]),
        ("reject", ids),
        ("ignore", ids),
        ("accept", []),
    ]
    tasks = [
        (n, answer, {**shown, "accept": list(chosen)}) for n, (answer, chosen) in enumerate(given)
    ]
    assert read(*tasks).rows.labels == labels


def test_spans_count_only_where_the_whole_text_was_accepted():
    marked = {"spans": [ADA], "tokens": [{"text": "Ada"}], "_view_id": "ner_manual"}
    task = read(
        (0, "accept", marked),
        (1, "accept", {"_view_id": "ner_manual"}),
        (2, "reject", marked),
        (3, "accept", {**marked, "_view_id": "ner"}),
    )
    assert task.rows.labels == (("B-PER", "O", "O"), ("O", "O", "O"), None, None)
    assert "Ignored 1 answer about a single span" in task.notes[0]


def test_a_review_outranks_the_votes():
    review = {"_view_id": "review", "versions": [{"accept": ["A"]}]}
    chosen = [(0, "accept", {"accept": ["A"]})] * 2 + [(0, "accept", {"accept": ["B"], **review})]
    assert read(*chosen).rows.labels == ("B",)
    asked = [(0, "accept", {"label": "A"})] * 2 + [(0, "reject", {"label": "A", **review})]
    assert read(*asked).rows.labels == ("not A",)


def test_a_table_whose_answers_are_accept_and_reject_is_no_export():
    rows = [{"text": "a good paper", "answer": "accept"}, {"text": "a bad one", "answer": "reject"}]
    assert load_task(Data(rows)).rows.labels == ("accept", "reject")


def test_another_spelling_changes_no_answer():
    given = [("accept", "RUN"), ("Reject", "RUN"), ("reject", "run."), ("later", "RUN")]
    tasks = [(n, answer, {"label": name}) for n, (answer, name) in enumerate(given)]
    assert read(*tasks).rows.labels == ("RUN", "not RUN", "not RUN", None)


@pytest.mark.parametrize("sessions", [(None, None), ("monday", "tuesday")])
def test_passes_for_other_classes_add_up(sessions):
    spans = ([ADA], [{"start": 4, "end": 7, "label": "ACT"}])
    passes = [
        (0, "accept", {"spans": given, "_view_id": "ner_manual", "_session_id": session})
        for given, session in zip(spans, sessions, strict=True)
    ]
    asked = [
        (n, "accept", {"options": [{"id": name}], "accept": [name], "_view_id": "choice"})
        for n, name in [(0, "A"), (0, "B"), (1, "A")]
    ]
    assert read(*passes).rows.labels == (("B-PER", "B-ACT", "O"),)
    assert read(*asked).rows.labels == (("A", "B"), ("A",))
    assert read(*passes, *asked, kind="tagging").rows.labels == (("B-PER", "B-ACT", "O"), None)


def test_annotators_who_mark_the_same_class_still_vote():
    given = [(0, "ann", [ADA]), (0, "bo", []), (1, "bo", [ADA])]
    task = read(*((n, "accept", {"spans": spans, "_annotator_id": who}) for n, who, spans in given))
    assert (task.rows.labels, task.disagreements) == ((None, ("B-PER", "O", "O")), 1)


def test_a_yes_to_a_models_span_leaves_the_other_words_unknown():
    task = read((0, "accept", {"spans": [{**ADA, "score": 0.5}]}))
    assert (task.kind, "single span" in task.notes[0]) == ("unlabelled", True)


def test_answers_without_their_texts_are_refused():
    with pytest.raises(HeadstartError, match="no texts"):
        load_task(Data([{"label": "RUN", "answer": answer} for answer in ("accept", "reject")]))
