import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.text import squad as squad_metrics

from headstart import Data, HeadstartError
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import Answering
from headstart.data.loading import load_task

CONTEXT = "  At the start, art was in Oslo. Art moved to Rome."
LABELS = ((("Oslo", 27),), (("Rome", 46), ("to Rome", 43)), ())
QUESTIONS = ("Where first?", "Where next?", "Why?")


def answers(label):
    return [{"text": text, "answer_start": start} for text, start in label]


def hub_rows():
    return [
        {
            "id": str(number),
            "title": "Art",
            "context": CONTEXT,
            "question": question,
            "answers": {"text": [a[0] for a in answers], "answer_start": [a[1] for a in answers]},
        }
        for number, (question, answers) in enumerate(zip(QUESTIONS, LABELS, strict=True))
    ]


def squad(qas):
    return {
        "version": "2",
        "data": [{"title": "Art", "paragraphs": [{"context": CONTEXT, "qas": qas}]}],
    }


def read(tmp_path, *documents):
    (tmp_path / "a.json").write_text("\n".join(map(json.dumps, documents)))
    return load_task(Data(tmp_path / "a.json"))


def test_every_layout_gives_the_same_questions(tmp_path):
    import datasets

    pairs = list(zip(QUESTIONS, LABELS, strict=True))
    nested = [{"question": q, "answers": answers(a), "is_impossible": not a} for q, a in pairs]
    nested[2]["plausible_answers"] = answers(LABELS[0])
    detected = [
        {
            "qid": q,
            "question": q,
            "answers": [text for text, _ in answers],
            "detected_answers": [
                {"text": t, "char_spans": [[s, s + len(t) - 1]]} for t, s in answers
            ],
        }
        for q, answers in pairs
    ]
    hub = datasets.Dataset.from_list(hub_rows())
    hub.to_parquet(tmp_path / "a.parquet")
    hub.to_pandas().to_csv(tmp_path / "a.csv")
    tasks = [
        read(tmp_path, squad(nested)),
        read(tmp_path, {"header": {"split": "dev"}}, {"context": CONTEXT, "qas": detected}),
        read(tmp_path, *hub_rows()),
        *(load_task(Data(s)) for s in (hub, hub.flatten(), pd.DataFrame(hub_rows()))),
        load_task(Data(tmp_path / "a.parquet")),
    ]
    for task in tasks:
        assert (task.kind, task.rows.texts, task.rows.labels) == ("qa", QUESTIONS, LABELS)
        assert (task.rows.pairs, task.notes) == ((CONTEXT,) * 3, ())
    assert load_task(Data(tmp_path / "a.csv")).rows == tasks[0].rows
    write_json_lines(tmp_path / "b.jsonl", tasks[0].rows, Answering)
    assert toy.examples(tmp_path / "b.jsonl") == tasks[0].rows


def test_wrong_offsets_go_to_the_nearest_whole_word_and_are_counted(tmp_path):
    given = [("art", 12), ("Oslo", 25), (" Rome", 45), ("art  MOVED", 30), ("Paris", 3)]
    task = read(tmp_path, squad([{"question": "q", "answers": answers([a])} for a in given]))
    found = [answers and answers[0] for answers in task.rows.labels]
    assert found == [("art", 16), ("Oslo", 27), ("Rome", 46), ("Art moved", 33), None]
    assert "Realigned 3 answers whose offset did not match its text." in task.notes
    assert "Left 1 question unlabelled: no answer to it is in its context." in task.notes


def test_a_plain_answer_column_is_qa_only_if_its_answers_are_spans():
    rows = [{"question": "q", "context": CONTEXT, "answer": a} for a in ("Oslo", "Rome", "Art")]
    assert toy.examples(rows).labels == ((("Oslo", 27),), (("Rome", 46),), (("Art", 33),))
    rows = [{"question": "q", "passage": "No, yes.", "answer": a} for a in ("yes", "no") * 4]
    assert load_task(Data(rows)).kind == "classification"


def test_withheld_answers_are_not_unanswerable(tmp_path):
    assert read(tmp_path, squad([{"question": "q"}])).kind == "unlabelled"
    hidden = [{**row, "answers": {"text": [], "answer_start": []}} for row in hub_rows()]
    task = load_task(Data({"train": hub_rows(), "test": hidden}))
    assert task.rows.labels == (*LABELS, None, None, None)


def test_a_broken_layout_is_named(tmp_path):
    with pytest.raises(HeadstartError, match=r"Question 2 .* lacks 'question'"):
        read(tmp_path, squad([{"question": "q", "answers": []}, {"answers": []}]))
    with pytest.raises(HeadstartError, match="answers in row 1"):
        load_task(Data([{"question": "q", "context": "c", "answers": {"span": 1}}]))


def test_questions_on_one_context_stay_on_one_side():
    rows = [{**row, "question": q} for row in toy.questions(10) for q in ("so", "that", "this")]
    task = load_task(Data(rows))
    train, test = task.cut_test(task.rows, 12, seed=0)
    assert (len(train), len(test), set(train.pairs) & set(test.pairs)) == (18, 12, set())


PHRASES = st.lists(
    st.sampled_from(["The", "a", "cat", "Cat,", "an-t", "é", ".", "sat"]), max_size=4
)


@given(st.lists(PHRASES.map(" ".join), max_size=3), PHRASES.map(" ".join))
def test_the_metrics_are_squads(right, guess):
    def peer(texts, text):
        asked = {"id": "q", "answers": {"text": texts, "answer_start": [0] * len(texts)}}
        found = squad_metrics({"id": "q", "prediction_text": text}, asked)
        return {
            "token F1": found["f1"].item() / 100,
            "exact match": found["exact_match"].item() / 100,
        }

    # Version 2 drops answers that normalise to nothing, and takes "" where none is left.
    kept = [text for text in right if not peer([text], "")["exact match"]] or [""]
    gold, predicted = [tuple((text, 0) for text in right)], [((guess, 0),) if guess else ()]
    assert Answering(True, 30).scores(gold, predicted) == pytest.approx(peer(kept, guess))


def test_the_answer_is_the_best_allowed_span_or_none():
    rows = toy.examples([{"question": "q", "context": "aa, bb cc", "answers": [{"text": "bb"}]}])
    logits = np.array([[1.0, -9], [-9, -9], [-2, 0.5], [-9, 4]])

    def answer(kind, shift=0):
        return kind.predictions(logits + shift, rows)[0]

    assert answer(Answering(True, 30)).label == "aa, bb cc"
    assert [(s.text, s.start, s.end) for s in answer(Answering(True, 3)).spans] == [("bb cc", 4, 9)]
    assert answer(Answering(True, 30), -3).label == ""
    assert answer(Answering(False, 30), -3).label == "aa, bb cc"
    spans = [logits[i, 0] + logits[j, 1] for i in range(4) for j in range(i, 4)]
    chance = answer(Answering(True, 30)).probabilities["no answer"]
    assert chance == pytest.approx(1 / (1 + np.exp(spans).sum()))
    assert Answering(True, 30).matrix(rows).tolist() == [[0, 0], [0, 0], [1, 1], [0, 0]]
    assert Answering(True, 30).trivial_score(LABELS) == pytest.approx(1 / 3)


@pytest.mark.parametrize("answer", ["[1, 2]", "{}"])
def test_an_answer_that_looks_like_a_list_stays_text(answer):
    rows = [{"question": "What?", "context": f"It gives {answer}.", "answer": answer}]
    assert load_task(Data(rows, kind="qa")).rows.labels == (((answer, 9),),)


def test_answers_with_offsets_win_over_a_label_column():
    rows = [{**row, "label": i % 2} for i, row in enumerate(toy.questions(6))]
    assert load_task(Data(rows)).kind == "qa"


def test_a_question_put_to_many_contexts_is_no_shared_text():
    from headstart.data.overlap import Fingerprints

    def asked(seed, count):
        rows = toy.questions(count, seed, length=60)
        question = {"question": "Which food is named in this text?"}
        return Fingerprints.of(toy.examples([row | question for row in rows]))

    assert not asked(0, 5).shared_with(asked(1, 5)).any()
    assert asked(0, 5).shared_with(asked(0, 2)).tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(("inside", "answer"), [*permutations(["Jos\xe9", "Jose\u0301"])])
def test_an_answer_is_found_whether_or_not_its_accents_are_joined(inside, answer):
    rows = [{"question": "Who?", "context": f"Ask {inside} now", "answer": answer}]
    assert load_task(Data(rows, kind="qa")).rows.labels == (((inside, 4),),)
