"""Nothing that people ship holds a text."""

import pickle

import numpy as np
import pytest
import toy

import headstart
from headstart import Classifier, Data, HeadstartError

SECRET = "zanzibar"


def private(rows):
    """Every text has the secret word, and one label is wrong, so that results quote it."""
    rows = [{**row, "text": f"{row['text']} {SECRET}"} for row in rows]
    return [{**rows[0], "label": rows[1]["label"]}, *rows[1:]]


def holding_texts(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return {path.name for path in files if SECRET.encode() in path.read_bytes()}


def test_a_pickled_classifier_holds_no_text(tiny):
    rows, test = private(toy.reviews(24)), private(toy.reviews(12, seed=1))
    texts, labels = ([row[key] for row in rows] for key in ("text", "label"))
    pool = {"foods": Data(private(toy.reviews(40, toy.FOODS)))}
    unlabelled = [{"text": row["text"]} for row in private(toy.reviews(8, seed=2))]
    options = {"test": test, "unlabelled": unlabelled, "effort": "low"}
    fitted = Classifier(pool, model=tiny, workers=1, search_options=options).fit(texts, labels)
    expected, pickled = fitted.predict_proba(texts), pickle.dumps(fitted)
    assert SECRET.encode() not in pickled
    assert SECRET in fitted.result_.suspects[0].text and SECRET in fitted.result_.mistakes[0].text
    assert fitted.pool is pool and fitted.search_options["test"] is test
    again = pickle.loads(pickled)
    np.testing.assert_allclose(again.predict_proba(texts), expected, atol=1e-6)
    assert again.result_.test_score == fitted.result_.test_score
    with pytest.raises(HeadstartError, match="lacks its `pool`"):
        again.fit(texts, labels)


def test_libraries_models_and_exports_hold_no_text(options, tmp_path):
    pool = {"foods": private(toy.reviews(40, toy.FOODS)), "topics": private(toy.topics(40))}
    test, run = private(toy.reviews(12, seed=1)), tmp_path / "run"
    headstart.index(pool, out=tmp_path / "shelf", **options)
    headstart.search(private(toy.reviews(24)), tmp_path / "shelf", test=test, out=run, **options)
    assert holding_texts(run) == {"run.json", "report.html"}
    for format in ("transformers", "headstart"):  # the first holds an ONNX export
        headstart.export(run, format=format, test=test, out=tmp_path / format, quiet=True)
    for shipped in ("shelf", "run/model", "transformers", "headstart"):
        assert holding_texts(tmp_path / shipped) == set()
