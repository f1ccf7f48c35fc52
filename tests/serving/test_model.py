import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import toy
from saved_models import KINDS, TEXTS, make

import headstart
from headstart import HeadstartError

STORED = Path(__file__).parents[1] / "stored" / "1"
SECONDS = TEXTS[::-1]


@pytest.fixture(scope="module")
def made(tmp_path_factory, encoder):
    return make(tmp_path_factory.mktemp("single") / "model", encoder)


@pytest.fixture(scope="module")
def model(made):
    return headstart.load(made.folder)


@pytest.fixture(scope="module")
def paired(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("paired") / "model"
    made = make(folder, encoder, pooling="paired layers", paired=True)
    return headstart.load(folder), made.labels(TEXTS, SECONDS)


CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "generator": iter,
    "array": lambda texts: np.array(texts, dtype=object),
    "column": lambda texts: np.array(texts, dtype=object)[:, None],
    "pandas": lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
    "nullable": lambda texts: pd.Series(texts, dtype="string"),
    "polars": pl.Series,
    "arrow": pa.array,
    "frame": lambda texts: pd.DataFrame({"id": range(len(texts)), "text": texts}),
    "polars frame": lambda texts: pl.DataFrame({"anything": texts}),
    "records": lambda texts: [{"text": text} for text in texts],
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gets_one_plain_label_an_item(model, made, container):
    expected = made.labels(TEXTS)
    assert len(set(expected)) > 1
    with pytest.warns(UserWarning, match="2 rows with no text") as said:
        labels = model.predict(container([None, *TEXTS[:5], " ", *TEXTS[5:]]))
    assert labels == [None, *expected[:5], None, *expected[5:]]
    assert {type(label) for label in labels} == {str, type(None)}
    assert len(said) == 1


def test_probabilities_follow_the_classes_and_blanks_are_nan(model, made):
    with pytest.warns(UserWarning, match="4 rows"):
        table = model.predict_proba([np.nan, pd.NA, np.float32("nan"), "", *TEXTS])
    expected = [[row.probabilities[c] for c in model.classes_] for row in made.expected(TEXTS)]
    assert np.isnan(table[:4]).all()
    np.testing.assert_allclose(table[4:], expected, atol=1e-5)
    assert list(model.classes_[table[4:].argmax(axis=1)]) == made.labels(TEXTS)


def test_one_string_gets_one_answer_and_nothing_gets_nothing(model, made):
    assert model.predict(TEXTS[0]) == made.labels(TEXTS)[0]
    assert model.predict_proba(TEXTS[0]).shape == (3,)
    assert model.predict([]) == []
    assert model.predict_proba([]).shape == (0, 3)
    with pytest.warns(UserWarning, match="1 row "):
        assert model.predict(None) is None


def test_pairs_in_every_form(paired):
    model, expected = paired
    both = list(zip(TEXTS, SECONDS, strict=True))
    frame = pd.DataFrame({"other": SECONDS, "text": TEXTS})
    for given in (both, np.array(both), frame, pd.DataFrame(both), frame.to_dict("records")):
        assert model.predict(given) == expected
    assert model.predict(pl.Series(TEXTS), SECONDS) == expected
    assert model.predict(both[0]) == model.predict(*both[0]) == expected[0]
    with pytest.warns(UserWarning, match="2 rows"):
        assert model.predict([None, ("", np.nan), both[0]]) == [None, None, expected[0]]


def test_inputs_of_the_wrong_shape_are_refused(model, paired):
    for call, said in [
        (lambda: model.predict([("a", "b")]), "takes one text"),
        (lambda: model.predict([b"a"]), "is a bytes"),
        (lambda: model.predict(["a"], ["b"]), "not pairs"),
        (lambda: model.predict({"a", "b"}), "no order"),
        (lambda: paired[0].predict(["a", "b"]), "item 1 is not one"),
        (lambda: paired[0].predict(["a", "b"], ["c"]), "one of each"),
    ]:
        with pytest.raises(HeadstartError, match=said):
            call()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_answers_as_in_training_even_past_the_length_limit(kind, encoder, tmp_path):
    made = make(tmp_path / "model", encoder, KINDS[kind], tunings=("frozen", "adapter"))
    texts = [*TEXTS, " ".join(TEXTS * 2)]
    sides = [["that is"] * len(texts), texts] if kind == "qa" else [texts]
    model = headstart.load(tmp_path)
    expected = made.labels(*sides)
    assert model.predict(*sides) == (
        pytest.approx(expected, abs=1e-4) if kind == "regression" else expected
    )
    if kind == "tagging":
        assert model.predict_details([["the", "cake"]])[0].tokens == ["the", "cake"]
        with pytest.raises(HeadstartError, match="predict_details"):
            model.predict_proba(texts)


def test_threads_get_their_own_answers(model):
    alone = [model.predict_proba(TEXTS[start:]) for start in range(8)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda call: model.predict_proba(TEXTS[call % 8 :]), range(48)))
    for call, table in enumerate(together):
        np.testing.assert_allclose(table, alone[call % 8], atol=1e-6)


def test_a_model_of_the_first_release_loads():
    model = headstart.load(STORED / "run", model=STORED / "encoder")
    texts = [row["text"] for row in toy.read_csv(STORED / "films.csv")]
    expected = json.loads((STORED / "expected.json").read_text())["pos"]
    assert model.predict_proba(texts)[:, 1] == pytest.approx(expected, abs=1e-4)


def test_a_loaded_model_needs_no_file(made, tiny, tmp_path):
    copies = shutil.copytree(made.folder, tmp_path / "m"), shutil.copytree(tiny, tmp_path / "e")
    model = headstart.load(copies[0], model=copies[1])
    for copy in copies:
        shutil.rmtree(copy)
    assert model.predict(TEXTS) == made.labels(TEXTS)


def test_a_model_on_the_hub_loads_again_without_it(made, hub):
    hub.add_folder("me/tickets", made.folder)
    hub.add("me/other", {"config.json": "{}"}, kind="model")
    assert headstart.load("hf://models/me/tickets").predict(TEXTS) == made.labels(TEXTS)
    for address, said in [
        ("hf://models/me/other", "not a Headstart model"),
        ("hf://models/me/missing", "does not exist"),
        ("hf://datasets/me/tickets", "not the address of a model"),
    ]:
        with pytest.raises(HeadstartError, match=said):
            headstart.load(address)
    hub.stop()
    assert headstart.load("hf://models/me/tickets@main").predict(TEXTS) == made.labels(TEXTS)


def test_a_search_hands_back_its_model(target, pool, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = headstart.search(target, pool, out="run", top=1, **options)
    applied = headstart.predict("run", TEXTS, quiet=True).predictions
    assert found.model.predict(TEXTS) == [prediction.label for prediction in applied]
    assert found.model is found.model


def test_a_large_call_gives_the_same_on_every_core_without_its_files(made, tmp_path):
    headstart.export(made.folder, out=tmp_path / "onnx", quiet=True)
    model = headstart.load(tmp_path / "onnx", workers=2)
    shutil.rmtree(tmp_path / "onnx")
    expected = np.tile(model.predict_proba(TEXTS), (80, 1))
    np.testing.assert_allclose(model.predict_proba(TEXTS * 80), expected, atol=1e-6)
    assert "_session_of_one_thread" in vars(model._engine.graphs[0])
