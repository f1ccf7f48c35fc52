"""From raw text with offsets to entities in raw text."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import toy

import headstart
from headstart.data.examples import Examples
from headstart.data.kinds import Tagging
from headstart.data.kinds.entities import Entity, span_errors

CONTROL = {"from_name": "entities", "to_name": "shown", "type": "labels"}
QUIET = {"workers": 1, "quiet": True}


def orders(count, seed):
    """Spans that touch digits and hyphens; in every fifth row, one that ends inside a word."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        text, spans = "  😀 ", []
        for _ in range(rng.randint(1, 3)):
            text += " ".join(rng.choices(toy.FILLER, k=2)) + "\n12"
            for name, words, after in (("FOOD", toy.FOODS, "-"), ("FILM", toy.FILMS, ", ")):
                word = rng.choice(words)
                spans.append([len(text), len(text + word), name])
                text += word + after
        spans += [[len(text), len(text) + 4, "FOOD"]] * (number % 5 == 0)
        rows.append({"text": text + "cakewalk", "label": spans})
    return rows


def span_f1(rows, predictions):
    gold = {(n, *span) for n, row in enumerate(rows) for span in row["label"]}
    found = {(n, e.start, e.end, e.label) for n, p in enumerate(predictions) for e in p.entities}
    return 2 * len(gold & found) / (len(gold) + len(found))


TEST = orders(20, seed=1)
TEXTS = [row["text"] for row in TEST]


def search(rows, tiny, out, test=TEST):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(out.with_name("cache")))
        return headstart.search(rows, "none", test=test, model=tiny, out=out, **QUIET)


@pytest.fixture(scope="module")
def found(tiny, tmp_path_factory):
    def task(row):
        values = [{"start": a, "end": z, "labels": [name]} for a, z, name in row["label"]]
        result = [{**CONTROL, "value": value} for value in values]
        return {"data": {"text": row["text"]}, "annotations": [{"result": result}]}

    return search(list(map(task, orders(40, seed=0))), tiny, tmp_path_factory.mktemp("e") / "run")


def test_the_score_is_that_of_the_entities_in_unlabelled_texts(found):
    predictions = found.model.predict_details(TEXTS)
    assert 0.7 < span_f1(TEST, predictions) == pytest.approx(found.test_score)
    assert found.test_score < 1
    assert headstart.predict(found.model_folder, TEST, **QUIET).score == found.test_score
    for text, prediction in zip(TEXTS, predictions, strict=True):
        assert all(text[e.start : e.end] == e.text for e in prediction.entities)


def test_a_tagger_of_whole_words_cuts_and_scores_raw_text_by_those(tiny, tmp_path):
    rows = [*toy.sentences(30), {"tokens": ["the", "so-so", "cake"], "tags": ["O", "O", "B-FOOD"]}]
    test = [*TEST, {"text": " the  cake was, so-so", "label": [[6, 10, "FOOD"]]}]
    found = search(rows, tiny, tmp_path / "run", test)
    predictions = found.model.predict_details([row["text"] for row in test])
    assert predictions[-1].tokens == ["the", "cake", "was", ",", "so-so"]
    assert (6, 10, "FOOD") in [(e.start, e.end, e.label) for e in predictions[-1].entities]
    assert span_f1(test, predictions) == pytest.approx(found.test_score)
    assert headstart.predict(found.model_folder, test, **QUIET).score == found.test_score


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_every_file_has_the_entities_that_are_sure_enough(found, suffix, tmp_path):
    texts = [" ".join(TEXTS), TEXTS[0], ""]
    every = [p.entities for p in headstart.predict(found.model_folder, texts, **QUIET).predictions]
    assert every[0][-1].end > 0.9 * len(texts[0])
    least = float(np.mean([entity.confidence for entity in every[0]]))
    out = tmp_path / f"out.{suffix}"
    headstart.predict(found.model_folder, texts, out=out, min_confidence=least, **QUIET)
    read = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[suffix]
    cells = read(out)["entities"].to_list()
    sure = [[vars(e) for e in own if e.confidence >= least] for own in every]
    assert 0 < len(sure[0]) < len(every[0])
    assert (list(map(json.loads, cells)) if suffix == "csv" else cells) == sure


@pytest.mark.parametrize("label", ["label", "entities", "spans"])
def test_guesses_beside_labels_are_not_taken_for_them(found, label, tmp_path):
    rows = [{"id": n, "text": text, label: [[2, 3, "OWN"]]} for n, text in enumerate(TEXTS)]
    headstart.predict(found.model_folder, rows, out=tmp_path / "out.jsonl", **QUIET)
    assert headstart.inspect(tmp_path / "out.jsonl").labels == {"OWN": len(rows)}


def test_confidence_is_how_often_such_a_span_is_right():
    """Each word's probability is true, but both of a span's words share their luck."""
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.55, 0.95, 900)
    right = rng.random(900) < chances**3
    tags = [("B-X", "I-X", *"OOOOOO") if hit else ("B-X", *"OOOOOOO") for hit in right]
    rows = Examples(("a b c d e f g h",) * 900, None, tuple(tags))
    words = [[[1 - p, p, 1e-4], [(1 - p) / 99, 1e-4, p], *[[1, 0.2, 1e-4]] * 6] for p in chances]
    outputs = np.log(np.concatenate(words))
    fitted = Tagging(("X",), "IOB2").calibration(outputs, rows)

    def error(kind):
        spans = [p.entities[0] for p in kind.predictions(fitted(outputs), rows)]
        hits = [e.text == ("a b" if hit else "a") for e, hit in zip(spans, right, strict=True)]
        return abs(np.mean([entity.confidence for entity in spans]) - np.mean(hits))

    assert error(fitted.kind) < 0.02 < 0.1 < error(replace(fitted.kind, curve=(1, 0)))


def test_each_kind_of_mistake_is_named():
    gold = [Entity(at, at + 4, "A", "") for at in (0, 10, 20, 30)]
    guessed = [gold[0], Entity(10, 14, "B", ""), Entity(20, 26, "A", ""), Entity(40, 44, "A", "")]
    assert [(e.fault, e.span, e.instead) for e in span_errors(gold, guessed)] == [
        ("wrong type", gold[1], [guessed[1]]),
        ("wrong boundary", gold[2], [guessed[2]]),
        ("missed", gold[3], []),
        ("invented", guessed[3], []),
    ]


def test_mistakes_are_marked_in_their_sentences(found):
    assert all(mistake.text in TEXTS and mistake.spans for mistake in found.mistakes)
    assert "[cake | FOOD]walk" in str(found)
    page = Path(found.report_file).read_text(encoding="utf-8")
    assert "<mark>cake <b>FOOD</b></mark>walk" in page


def test_suggestions_are_spans_for_the_projects_control(found, tmp_path):
    texts = [row["text"] for row in orders(20, seed=2)]
    shown = headstart.suggest(found.model_folder, texts, rows=3, out=tmp_path / "t.json", **QUIET)
    assert " | FOOD]-[" in str(shown)
    tasks = json.loads((tmp_path / "t.json").read_text(encoding="utf-8"))
    for task, picked in zip(tasks, shown.suggestions, strict=True):
        assert task["data"]["text"] == picked.text == texts[picked.row]
        assert all(CONTROL.items() < result.items() for result in task["predictions"][0]["result"])
        task["annotations"] = task.pop("predictions")
    accepted = [row.entities for row in headstart.inspect(tasks).head]
    assert accepted == [
        [Entity(e.start, e.end, e.label, e.text) for e in s.entities] for s in shown.suggestions
    ]
    headstart.suggest(found.model_folder, texts, rows=3, out=tmp_path / "t.jsonl", **QUIET)
    assert pl.read_ndjson(tmp_path / "t.jsonl")["entities"].null_count() == 3
