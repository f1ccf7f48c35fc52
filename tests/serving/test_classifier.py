import pickle
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
import toy
from saved_models import make
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import headstart
from headstart import Classifier
from headstart.data.loading import load_task

ROWS = toy.reviews(32)
TEXTS, POSITIVE = [row["text"] for row in ROWS], np.array([row["label"] == "pos" for row in ROWS])


@pytest.fixture
def classifier(pool, tiny):
    return Classifier(pool / "food_reviews.csv", model=tiny, workers=1, search_options={"folds": 2})


def test_it_is_cross_validated_in_a_pipeline(classifier):
    assert is_classifier(classifier)
    assert clone(classifier).get_params() == classifier.get_params()
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), classifier)
    split = [(np.arange(20), np.arange(20, 32))]
    assert cross_val_score(pipeline, TEXTS, POSITIVE, cv=split, scoring="roc_auc") > 0.8


def test_a_pickle_needs_no_run_folder_and_blanks_get_none(classifier, tmp_path):
    pairs, labels = pd.DataFrame({"a": TEXTS, "b": TEXTS[::-1]}), POSITIVE.astype(int).tolist()
    classifier.search_options["out"] = tmp_path / "run"
    joblib.dump(classifier.fit(pairs, [np.nan, *labels[1:]]), tmp_path / "kept")
    expected = headstart.load(tmp_path / "run").predict_proba(pairs.to_numpy())
    (tmp_path / "run").rename(tmp_path / "gone")
    again = joblib.load(tmp_path / "kept")
    np.testing.assert_allclose(again.predict_proba(pairs), expected, atol=1e-6)
    with pytest.warns(UserWarning, match="1 row"):
        assert again.predict([None, tuple(pairs.iloc[0])]).tolist() == [None, expected[0].argmax()]
    assert joblib.dump(again, tmp_path / "after use")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, 2, -1] * 4, dtype=np.int8),
        [True, False] * 6,
        pd.Series(["good", "Good.", ""] * 4, dtype="category"),
    ],
    ids=["int8", "bool", "spellings that a file would merge"],
)
def test_labels_come_back_as_they_were_given(labels, encoder, tmp_path, monkeypatch):
    seen = SimpleNamespace()

    def search(data, **options):
        task = load_task(data)
        seen.made = make(tmp_path / "model", encoder, task.describe(task.rows))
        seen.given = dict(zip(task.rows.labels, labels, strict=True))
        return SimpleNamespace(
            model_folder=seen.made.folder, class_rows=task.describe(task.rows).classes
        )

    monkeypatch.setattr("headstart.searching.classifier.search", search)
    classifier = Classifier().fit(pd.Series(TEXTS[:12]), labels)
    found = classifier.predict(TEXTS)
    assert found.dtype == np.asarray(labels).dtype
    assert classifier.classes_.tolist() == sorted(set(labels))
    assert found.tolist() == [seen.given[name] for name in seen.made.labels(TEXTS)]


def test_misuse_fails_as_in_scikit_learn(classifier):
    with pytest.raises(NotFittedError):
        classifier.predict(TEXTS)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        classifier.fit(TEXTS, POSITIVE[1:])
    with pytest.raises(ValueError, match="continuous"):
        classifier.fit(TEXTS, np.linspace(0, 1, 32))
    with pytest.raises(ValueError, match="mix of strings and numbers"):
        classifier.fit(TEXTS, [1, "a"] * 16)


def test_clones_keep_their_runs_apart_from_the_estimators_own(tiny, tmp_path):
    options = {"out": tmp_path / "run", "effort": "low"}
    classifier = Classifier("none", model=tiny, workers=1, search_options=options)
    assert np.isfinite(cross_val_score(classifier, TEXTS, POSITIVE, cv=2)).all()
    classifier.fit(TEXTS, POSITIVE)
    own = (tmp_path / "run" / "run.json").read_bytes()
    sent_to_a_worker = pickle.loads(pickle.dumps(clone(classifier)))
    folder = sent_to_a_worker.fit(TEXTS[:16], POSITIVE[:16]).result_.model_folder
    assert folder == str(tmp_path / "run" / "clones" / "3" / "model")
    assert len(list(tmp_path.glob("run/clones/*/run.json"))) == 3
    assert (tmp_path / "run" / "run.json").read_bytes() == own


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (np.where(POSITIVE, "pos", "bad"), {"bad": "awful", "neutral": "fine", "pos": "great"}),
        (2 * POSITIVE, {0: "awful", 1: "fine", 2: "great"}),
        ([np.nan, *2.0 * POSITIVE[1:]], {0: "awful", 1: "fine", 2: "great"}),
    ],
)
def test_a_class_that_is_only_named_is_one_of_its_classes(tiny, given, named):
    options = {"effort": "low", "classes": named}
    fitted = Classifier("none", model=tiny, workers=1, search_options=options).fit(TEXTS, given)
    assert fitted.classes_.tolist() == list(named)
    assert fitted.predict_proba(TEXTS).sum(axis=1) == pytest.approx(1)
    assert fitted.score(TEXTS, given) > 0.8


def test_a_blank_text_is_scored_as_a_mistake_and_sets_of_labels_are_refused(tiny):
    fitted = Classifier("none", model=tiny, workers=1, search_options={"effort": "low"})
    with pytest.raises(ValueError, match="one label a text"):
        fitted.fit(TEXTS[:2], [["a", "b"], ["a"]])
    answers = fitted.fit(TEXTS, POSITIVE.astype(int)).predict(TEXTS[:3]).tolist()
    assert fitted.score(["", *TEXTS[:3]], [0, *answers]) == 0.75
    assert fitted.score(["", *TEXTS[:3]], [None, *answers], sample_weight=[1, 2, 3, 4]) == 1
    with pytest.raises(ValueError, match="type of its classes"):
        fitted.score(TEXTS[:3], list(map(str, answers)))
