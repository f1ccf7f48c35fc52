"""The words that moved an answer most."""

import numpy as np
import polars as pl
import pytest
import toy
from saved_models import CLASSES, KINDS, make
from scipy.special import logit

import headstart
from headstart.data.examples import Examples, joined_fields
from headstart.data.kinds import Classification
from headstart.serving.explaining import MOST_WORDS, Explainer

TEXT = "the great plot was so dull"


def reasons(kind, effects, text, pair=None, read=None):
    """Explain a model whose outputs are the sum of its words' `effects`."""

    def outputs(rows):
        texts = [text.casefold().split() for text in rows.documents()]
        ([] if read is None else read).extend(map(len, texts))
        none = np.zeros(kind.outputs)
        return np.array([sum((effects.get(word, none) for word in own), none) for own in texts])

    row = Examples((text,), pair and (pair,), (None,))
    return [(r.word, r.weight) for r in Explainer(outputs, kind).reasons(row, outputs(row))]


@pytest.mark.parametrize(
    ("kind", "effects", "expected"),
    [
        ("classification", {"great": [0, 0, 3], "so": [0, 0, 1], "dull": [1, 1, 0]}, [3, 1]),
        ("multilabel", {"great": [2, 0, 1], "so": [1, -9, 0], "dull": [-1, 0, 0]}, [3, 1]),
        ("multilabel", {"great": [-3, -9, -9], "so": [-1, 0, 0], "dull": [1, 0, 0]}, [3, 1]),
        ("regression", {"great": [-1.5], "so": [-0.5], "dull": [1], "the": [-0.01]}, [3, 1]),
    ],
    ids=["one class", "two classes", "no class", "a low number"],
)
def test_a_words_weight_is_what_it_adds_to_the_answer(kind, effects, expected):
    words, weights = zip(*reasons(KINDS[kind], effects, TEXT), strict=True)
    assert (words, weights) == (("great", "so"), pytest.approx(expected))


def test_a_word_counts_once_in_whichever_column_and_case():
    effects = {"great": [0, 0, 1], "fine": [0, 0, 1.5]}
    found = reasons(CLASSES, effects, joined_fields(["Great soup ", " a fine film"]), "so great")
    assert found == [("Great", 2), ("fine", 1.5)]


def test_a_comma_is_no_reason_but_a_question_mark_is():
    effects = {",": [0, 0, 3], "?": [0, 0, 2], "fine": [0, 0, 1]}
    assert reasons(CLASSES, effects, "well , fine ?") == [("?", 2), ("fine", 1)]


def test_a_long_text_costs_its_length_and_not_the_square_of_that():
    words, read = [f"w{n}" for n in range(3000)], []
    effects = {"w2999": [0, 0, 2], "w1234": [0, 0, 1]}
    assert reasons(CLASSES, effects, " ".join(words), read=read) == [("w2999", 2), ("w1234", 1)]
    assert sum(read) < 2 * len(words) + (MOST_WORDS + 1) ** 2


def test_a_models_weights_are_the_fall_in_its_log_odds(encoder, tmp_path):
    model = headstart.load(make(tmp_path / "m", encoder, Classification(("bad", "good"))).folder)
    found, blank = model.predict_details([TEXT, ""], explain=True)
    shorter = [" ".join(w for w in TEXT.split() if w != gone) for gone in TEXT.split()]
    chances = model.predict_proba(shorter)[:, list(model.classes_).index(found.label)]
    falls = dict(zip(TEXT.split(), logit(found.confidence) - logit(chances), strict=True))
    assert found.reasons[0].word == max(falls, key=falls.get)
    assert all(r.weight == pytest.approx(falls[r.word], abs=1e-3) for r in found.reasons)
    assert blank.reasons == model.predict_details(TEXT).reasons == []


@pytest.mark.parametrize("kind", ["tagging", "qa"])
def test_a_span_is_explained_by_the_words_around_it(kind):
    """The outputs mark `soup`, and more surely if `hot` is there."""
    kind, text = KINDS[kind], "a hot bowl of soup here"

    def outputs(rows):
        found = []
        for words in map(str.split, rows.last_texts):
            for word in words:
                sure = 2.0 + 3 * ("hot" in words) if word == "soup" else -9.0
                found.append([sure] * 2 if rows.pairs else [0, sure, *[-99] * (kind.outputs - 2)])
        return np.array(found)

    row = (
        Examples(("what",), (text,), (None,))
        if kind.name == "qa"
        else Examples((text,), None, (None,))
    )
    (found,) = Explainer(outputs, kind).reasons(row, outputs(row))
    assert (found.word, found.weight) == ("hot", pytest.approx(6 if row.pairs else 3))


@pytest.mark.parametrize("kind", KINDS)
def test_predict_shows_and_writes_them_for_any_text(kind, encoder, cli, tmp_path):
    run = make(tmp_path / "run", encoder, KINDS[kind]).folder
    texts = [TEXT, "soup", "?!", "🙂 包裹 \x1b[2J =cake", " . ".join([TEXT] * 30), ""]
    new = toy.write(tmp_path / "new.jsonl", [{"text": text, "other": text} for text in texts])
    code, shown, _ = cli("predict", run, new, "--explain")
    assert (code, "because of" in shown, "\x1b[2J" in shown) == (0, True, False)
    cli("predict", run, new, "--explain", "--out", tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")["prediction_words"].to_list()
    assert any(written)
    assert all(word in text for text, own in zip(texts, written, strict=True) for word in own or ())
