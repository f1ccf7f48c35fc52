"""The choice of encoder in each command. A tiny encoder stands in for whatever is downloaded."""

import json
from pathlib import Path

import foreign
import pytest
import toy

import headstart
from headstart import HeadstartError
from headstart.models.encoding import checkpoint
from headstart.models.encoding.checkpoint import (
    CLASSIFIER_MODEL,
    DEFAULT_MODEL,
    LARGE_CLASSIFIER_MODEL,
    LARGE_MULTILINGUAL_MODEL,
    MULTILINGUAL_MODEL,
)
from headstart.pools.finding import BUILT_IN_FOLDER

QUIET = {"workers": 1, "quiet": True}
GERMAN = foreign.reviews("de")
UNLABELLED = [{"text": row["text"]} for row in GERMAN]
PLACES = [
    {"text": row["text"], "label": [[0, 4, "THING"]]} for row in foreign.reviews("zh", 12, seed=1)
]
KINDS = {
    "classification": foreign.reviews("th"),
    "regression": [{**row, "label": n % 2 + n / 99} for n, row in enumerate(foreign.reviews("ar"))],
    "multilabel": [{**row, "label": [row["label"], "any"]} for row in foreign.reviews("ja")],
    "tagging": PLACES,
    "qa": [{"question": "什么", "context": r["text"], "answers": r["text"][:4]} for r in PLACES],
}


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return foreign.build_encoder(tmp_path_factory.mktemp("multilingual"))


@pytest.fixture(autouse=True)
def downloads(stand_in, monkeypatch):
    asked = set()
    monkeypatch.setattr(checkpoint, "download", lambda name, _: asked.add(name) or stand_in)
    return asked


@pytest.fixture
def search(tmp_path):
    return lambda rows, pool="none", **options: headstart.search(
        rows, pool, out=tmp_path / "run", effort="low", **QUIET, **options
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_the_multilingual_encoder(kind, search, downloads):
    found = search(headstart.Data(KINDS[kind], kind=kind))
    assert (found.encoder, downloads) == (MULTILINGUAL_MODEL, {MULTILINGUAL_MODEL})
    if kind == "tagging":
        (answer,) = headstart.predict(found.model_folder, PLACES[:1], **QUIET).predictions
        assert any(len(span.text) > 1 for span in answer.spans)
        assert all(span.text in PLACES[0]["text"] for span in answer.spans)


@pytest.mark.parametrize(
    ("rows", "encoders"),
    [
        (GERMAN, {MULTILINGUAL_MODEL, LARGE_MULTILINGUAL_MODEL}),
        (toy.reviews(24), {CLASSIFIER_MODEL, LARGE_CLASSIFIER_MODEL}),
    ],
)
def test_high_effort_adds_a_base_size_encoder_for_the_language(rows, encoders, tmp_path):
    found = headstart.search(rows, "none", out=tmp_path / "run", effort="high", **QUIET)
    assert {trial.encoder for trial in found.trials} == encoders


def test_the_choice_is_told_everywhere_and_exported(cli, tmp_path):
    rows = (
        foreign.reviews("zh", 10)
        + foreign.reviews("ar", 10)
        + toy.reviews(20, names=("good", "bad"))
    )
    path, run = toy.write(tmp_path / "mixed.csv", rows), tmp_path / "run"
    code, out, err = cli("search", path, "--pool", "none", "--effort", "low", "--out", run)
    result = json.loads((run / "run.json").read_text("utf-8"))["result"]
    assert (code, result["target"]["languages"]) == (0, {"zh": 0.25, "ar": 0.25})
    for said in (out, err, (run / "report.html").read_text("utf-8")):
        assert f"multilingual {'encoder ' * (said is err)}{MULTILINGUAL_MODEL}" in " ".join(
            said.split()
        )
    texts = [row["text"] for row in rows]
    headstart.export(run, format="onnx", out=tmp_path / "onnx", quiet=True)
    exported, own = (headstart.load(folder) for folder in (tmp_path / "onnx", run))
    assert exported.predict_proba(texts) == pytest.approx(own.predict_proba(texts), abs=1e-4)


def test_the_report_isolates_right_to_left_names_in_its_sentences(search):
    rows = foreign.reviews("ar")
    rows[:2] = [{**rows[0], "label": "دعم فني"}, {**rows[1], "label": "<b>شحن"}]
    page = Path(search(rows).report_file).read_text("utf-8")
    assert "<bdi>دعم فني</bdi> (1)" in page and "&lt;b&gt;<bdi>شحن</bdi> (1)" in page


def test_english_class_names_serve_foreign_texts(search, tmp_path, downloads):
    assert search(UNLABELLED, None, classes="good,bad").encoder == MULTILINGUAL_MODEL
    assert len(headstart.suggest(tmp_path / "run", UNLABELLED, rows=3, **QUIET).suggestions) == 3
    texts, labels = ([row[key] for row in GERMAN] for key in ("text", "label"))
    model = headstart.Classifier("none", workers=1, search_options={"effort": "low"})
    assert set(model.fit(texts, labels).predict(texts)) == {"good", "bad"}
    assert downloads == {MULTILINGUAL_MODEL}


def test_unlabelled_texts_count_and_test_rows_only_warn(search):
    english = toy.reviews(24, names=("good", "bad"))
    assert search(english, unlabelled=UNLABELLED).encoder == MULTILINGUAL_MODEL
    found = search(english, test=GERMAN, overwrite=True)
    assert (found.encoder, found.target.languages) == (CLASSIFIER_MODEL, {})
    assert "the test rows (de 100%)" in found.warnings[-1]


def test_a_named_encoder_or_a_library_wins_and_warns_if_english(pool, stand_in, tmp_path):
    def ranked(pool, **options):
        found = headstart.rank(GERMAN, pool, **QUIET, **options)
        return found.model, [w for w in found.warnings if "only English" in w and "data (de" in w]

    assert ranked(pool) == (MULTILINGUAL_MODEL, [])
    assert ranked(pool, model=stand_in) == (str(stand_in), [])
    headstart.index(pool, out=tmp_path / "library", adapters=False, **QUIET)
    for model, warnings in (ranked(pool, model="all-MiniLM-L6-v2"), ranked(tmp_path / "library")):
        assert (model, len(warnings)) == (DEFAULT_MODEL, 1)


def test_a_foreign_source_leaves_the_encoder_to_the_target():
    found = headstart.rank(toy.reviews(24), {"kritiken": GERMAN}, **QUIET)
    assert found.model == DEFAULT_MODEL and "kritiken (de 100%)" in found.warnings[0]


def test_index_and_grid_choose_once(tmp_path, downloads):
    pool, english = {"de": GERMAN, "th": foreign.reviews("th")}, {"en": toy.reviews(24)}
    for sources in (pool, english):
        made = headstart.index(sources, out=tmp_path / "library", adapters=False, **QUIET)
        assert made.model == MULTILINGUAL_MODEL
    for targets in ({"zh": foreign.reviews("zh")}, english):
        headstart.grid({"de": GERMAN}, targets, out=tmp_path / "grid", setting="4-shot", **QUIET)
    assert downloads == {MULTILINGUAL_MODEL}


REFUSED = {
    "has no labels": lambda search: search(UNLABELLED, None),
    "no usable source": lambda search: search(GERMAN, {"copy": GERMAN}),
    "needs target labels": lambda search: search(
        UNLABELLED, {"a": KINDS["classification"]}, method="logme"
    ),
    "unlike the sources": lambda search: search(
        UNLABELLED, {"a": KINDS["classification"]}, test=KINDS["regression"]
    ),
    "do not fit this --tuning": lambda search: search(GERMAN, "built-in", tuning="full"),
    "needs raw data": lambda search: search(GERMAN, "built-in", method="dce"),
    "was made for": lambda search: search(
        GERMAN, BUILT_IN_FOLDER / Path(DEFAULT_MODEL).name, model=MULTILINGUAL_MODEL
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_comes_before_any_download(cause, search, downloads):
    with pytest.raises(HeadstartError, match=cause):
        REFUSED[cause](search)
    assert not downloads
