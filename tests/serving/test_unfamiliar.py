"""Flagging a text that is unlike all that a model learnt from."""

import numpy as np
import polars as pl
import pytest
import toy
from safetensors.numpy import load_file
from saved_models import KINDS, TEXTS, make
from service import call, serving
from sklearn.metrics.pairwise import cosine_similarity

import headstart
from headstart.data.examples import Examples
from headstart.models.heads.familiar import FALSE_ALARMS, Familiar
from headstart.models.recipe import UPPER_LAYERS
from headstart.runtime.hardware import Hardware
from headstart.serving.loading import Saved


@pytest.mark.parametrize(
    ("kind", "pooling", "paired"),
    [
        ("classification", UPPER_LAYERS, True),
        ("regression", "mean", False),
        ("tagging", UPPER_LAYERS, False),
        ("qa", "mean", True),
    ],
)
def test_a_graph_embeds_rows_as_torch_does(kind, pooling, paired, encoder, tmp_path):
    make(tmp_path / "m", encoder, KINDS[kind], pooling=pooling, paired=paired)
    texts = (*TEXTS[:3], " . ".join(TEXTS))
    rows, saved = Examples(texts, texts if paired else None, (None,) * 4), Saved.at(tmp_path / "m")
    graph, with_torch = saved.engine(Hardware()), saved.with_torch("cpu", "float32", 1)
    assert graph.name == "onnxruntime"
    np.testing.assert_allclose(graph.read(rows)[1], with_torch.read(rows)[1], atol=1e-4)


def scored(count, seed=0):
    return [{**row, "label": n % 2 + n / 99} for n, row in enumerate(toy.reviews(count, seed=seed))]


def film_labels(count, seed=0):
    rows = toy.reviews(count, seed=seed)
    return [
        {"text": r["text"], "labels": [r["label"], *["plot"] * ("plot" in r["text"])]} for r in rows
    ]


def film_spans(count, seed=0):
    return toy.sentences(count, seed, types={"FILM": toy.FILMS})


def film_questions(count, seed=0):
    return toy.questions(count, seed, nouns=toy.FILMS)


def as_input(row):
    if "question" in row:
        return row["question"], row["context"]
    return row.get("text") or " ".join(row["tokens"])


@pytest.mark.parametrize("made", [toy.reviews, film_labels, scored, film_spans, film_questions])
@pytest.mark.slow
def test_a_search_flags_other_topics_and_so_do_its_exports(made, options, tmp_path):
    headstart.search(made(100), "none", out=tmp_path / "run", effort="low", **options)
    others = [row["text"] for row in toy.rows(50, {"": toy.FOODS + toy.SPORTS}, clues=12)]
    texts = list(map(as_input, made(150, seed=1)))
    texts += [("that is", text) for text in others] if made is film_questions else others
    flags = [one.unfamiliar for one in headstart.load(tmp_path / "run").predict_details(texts)]
    assert np.mean(flags[:150]) < 0.2
    assert np.mean(flags[150:]) > 0.6
    for format in ("onnx", "headstart"):
        headstart.export(tmp_path / "run", out=tmp_path / format, format=format, quiet=True)
        found = headstart.load(tmp_path / format).predict_details(texts)
        assert [one.unfamiliar for one in found] == flags


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("familiar")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(folder / "cache"))
        headstart.search(
            toy.reviews(100), "none", out=folder / "run", effort="low", model=tiny, quiet=True
        )
    return folder / "run"


def test_predict_warns_only_of_far_more_than_usual_and_serve_flags_the_same(run, cli, tmp_path):
    usual = [row["text"] for row in toy.reviews(60, seed=1)]
    assert not headstart.predict(run, usual, quiet=True).warnings
    texts = [*usual, *(row["text"] for row in toy.topics(60)), ""]
    new = toy.write(tmp_path / "new.csv", [{"id": n, "text": t} for n, t in enumerate(texts)])
    _, found, _ = cli("predict", run, new, "--out", tmp_path / "out.jsonl", "--json")
    flags = pl.read_ndjson(tmp_path / "out.jsonl")["unfamiliar"].to_list()
    assert (flags[-1], flags.count(True)) == (None, found["unfamiliar"])
    assert f"{flags.count(True)} of 120 texts are unlike" in found["warnings"][-1]
    with serving(headstart.serve, run, port=0) as port:
        served = call(port, {"texts": texts})[1]["predictions"]
    assert [one["unfamiliar"] for one in served] == flags


def test_suggest_includes_texts_of_a_missing_class(run):
    texts = [row["text"] for row in toy.reviews(160, seed=1) + toy.topics(40)]
    picked = headstart.suggest(run, texts, rows=10, quiet=True)
    assert sum(one.unfamiliar and one.row >= 160 for one in picked.suggestions) >= 2
    assert "(unfamiliar)" in str(picked)


@pytest.mark.parametrize("copies", [1, 3])
def test_false_alarms_are_as_many_as_stated_even_if_rows_come_in_groups(copies):
    rng, rates = np.random.default_rng(0), []
    for _ in range(30):
        rows = rng.normal(size=(440, 24)) @ rng.normal(size=(24, 24))
        groups = np.arange(40).repeat(copies)
        near = rows[groups] + 0.01 * rng.normal(size=(len(groups), 24))
        known = Familiar.of(near, groups, np.full((len(groups), 2), np.nan))
        rates.append(np.mean(known.strangeness(rows[40:], np.zeros((400, 2))) > known.limit))
    assert np.mean(rates) == pytest.approx(FALSE_ALARMS, abs=0.03)


def test_no_row_is_stored_and_too_few_store_nothing(tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 64))
    rows[0] += 20 * np.random.default_rng(1).normal(size=64)  # the first main direction is its own
    Familiar.of(rows, np.arange(40), np.full((40, 2), np.nan)).write(tmp_path)
    (path,) = tmp_path.iterdir()
    stored = load_file(path)
    assert {name: array.size // 64 for name, array in stored.items() if array.size > 1} == {
        "centre": 1,
        "factors": 1,
        "directions": 20,
    }
    scaled = (rows - stored["centre"]) * stored["factors"]
    assert np.abs(cosine_similarity(scaled, stored["directions"])).max() < 0.8
    assert Familiar.of(rows[:4], np.arange(4), np.full((4, 2), np.nan)) is None
