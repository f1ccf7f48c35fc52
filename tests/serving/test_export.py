import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy
from hub import TOKEN
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_models import KINDS, TEXTS, make

import headstart
from headstart import HeadstartError
from headstart.data.kinds.answering import WORD
from headstart.data.kinds.offsets import PIECES, WORDS
from headstart.models.training.objectives import Objective
from headstart.serving.exporting.standalone import words_of
from headstart.serving.kinds import served

STORED = Path(__file__).parents[1] / "stored" / "1"
LONG = [*TEXTS, " ".join(TEXTS * 2)]
RAW = ["  😀 the cake-soup\r\nO'Neill's 10kg.", "東京 a\u200b b", "\u200b", "s, ".join(TEXTS * 2)]
CREDIT = {"authors": "A | B", "origin": "a survey", "licence": "CC BY-NC 4.0"}


@pytest.fixture(scope="module")
def prompted(tiny):
    return toy.load_encoder(tiny, prompt="this is ")


@pytest.fixture(scope="module")
def made(tmp_path_factory, prompted):
    folder = tmp_path_factory.mktemp("single") / "model"
    about = {"sources": ["reviews", "own"], "credits": {"reviews": CREDIT}}
    return make(folder, prompted, pooling="upper layers", **about)


@pytest.fixture(scope="module")
def exported(made):
    return Path(headstart.export(made.folder, out=made.folder.with_name("onnx"), quiet=True).out)


def card_code(folder):
    return (folder / "README.md").read_text().split("```python")[1].split("```")[0]


@pytest.fixture
def from_card(monkeypatch):
    def run(folder):
        monkeypatch.chdir(folder)
        exec(card_code(folder), names := {})
        return names["predict"]

    return run


def entities(folder, *sides):
    found = [one.entities for one in headstart.load(folder).predict_details(*sides)]
    assert len(found[-1]) > 0
    return [[pytest.approx(vars(entity), abs=1e-4) for entity in own] for own in found]


def probabilities(predictions):
    return [list(prediction.probabilities.values()) for prediction in predictions]


def test_the_card_runs_with_nothing_but_onnxruntime_and_tokenizers(made, exported):
    script = (
        "import sys\nsys.modules.update(headstart=None, torch=None, transformers=None)\n"
        f"{card_code(exported)}\nprint(json.dumps(predict({LONG!r})))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=exported)
    assert json.loads(printed) == made.labels(LONG)
    assert json.loads((exported / "labels.json").read_text()) == list(made.kind.classes)


def test_an_export_loads_without_torch(made, exported):
    script = (
        "import sys\nsys.modules.update(torch=None, transformers=None)\nimport headstart\n"
        f"print(headstart.load({str(exported)!r}).predict_proba({LONG!r}).tolist())"
    )
    printed = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    np.testing.assert_allclose(printed, probabilities(made.expected(LONG)), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_ensemble_exports(kind, encoder, tmp_path, from_card):
    made = make(tmp_path / "model", encoder, KINDS[kind], tunings=("frozen", "adapter"))
    headstart.export(made.folder, out=tmp_path / "onnx", quiet=True)
    sides = [["that is"] * len(LONG), LONG] if kind == "qa" else [LONG]
    expected = made.labels(*sides)
    same = (lambda labels: pytest.approx(labels, abs=1e-4)) if kind == "regression" else list
    assert headstart.load(tmp_path / "onnx").predict(*sides) == same(expected)
    if not made.kind.by_word:
        assert from_card(tmp_path / "onnx")(TEXTS) == same(expected[:-1])
        return
    sides = [["that is", LONG[-1]] * 2, RAW] if kind == "qa" else [RAW]
    texts = list(zip(*sides, strict=True)) if kind == "qa" else RAW
    assert from_card(tmp_path / "onnx")(texts) == entities(tmp_path / "onnx", *sides)


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
def test_the_card_of_a_calibrated_head_gives_its_answers(kind, encoder, tmp_path, from_card):
    learnt = {
        "regression": {"bounds": (2.0, 4.0)},
        "multilabel": {"thresholds": (0.2, 0.5, 0.8)},
    }
    own = replace(KINDS[kind], **learnt[kind])
    made = make(tmp_path / "model", encoder, own, pooling="upper layers")
    headstart.export(made.folder, out=tmp_path / "onnx", quiet=True)
    texts = [f"{text}s" for text in LONG]
    expected = made.labels(texts)
    assert expected != replace(made, kind=KINDS[kind]).labels(texts)
    expected = pytest.approx(expected, abs=1e-4) if kind == "regression" else expected
    assert from_card(tmp_path / "onnx")(texts) == expected
    assert headstart.load(tmp_path / "onnx").predict(texts) == expected


@pytest.mark.parametrize(("scheme", "fine"), [("IOB2", True), ("IO", False), (None, False)])
def test_the_card_of_a_tagger_gives_its_entities(scheme, fine, encoder, tmp_path):
    size = 5 if scheme else 2
    steps = tuple(map(tuple, np.random.default_rng(0).normal(size=(size + 1, size)).tolist()))
    own = replace(KINDS["tagging"], scheme=scheme, transitions=steps, curve=(2, 0.5), fine=fine)
    made = make(tmp_path / "model", encoder, own, tunings=["frozen"], pooling="upper layers")
    headstart.export(made.folder, out=tmp_path / "onnx", quiet=True)
    script = (
        "import sys\nsys.modules.update(headstart=None, torch=None, regex=None, scipy=None)\n"
        f"{card_code(tmp_path / 'onnx')}\nprint(json.dumps(predict({RAW!a})))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "onnx")
    assert json.loads(printed) == entities(tmp_path / "onnx", RAW)


@given(st.text("aSsé1٣²_.,:-'’@#/ \t\r\n\x1f\xa0\u200b\u200c\u0301東カー서กำि😀🇳wß", max_size=12))
@settings(max_examples=500)
def test_an_export_cuts_texts_as_headstart_does(text):
    tagger = KINDS["tagging"]
    for kind, cut in [(tagger, WORDS), (replace(tagger, fine=True), PIECES), (KINDS["qa"], WORD)]:
        assert words_of(text, served(kind).about(kind)) == [w.span() for w in cut.finditer(text)]


@pytest.mark.parametrize("kind", ["classification", "tagging"])
def test_the_code_beside_a_saved_head_gives_its_outputs(
    kind, prompted, encoder, tmp_path, monkeypatch
):
    paired, own = kind == "classification", prompted if kind == "classification" else encoder
    made = make(
        tmp_path / "model",
        own,
        KINDS[kind],
        tunings=["frozen"],
        pooling="upper layers",
        paired=paired,
    )
    monkeypatch.chdir(made.folder)
    exec(card_code(made.folder), names := {})
    sides = [TEXTS, TEXTS[::-1]] if paired else [["the cakes was soups"]]
    found = names["outputs"](*(sides if paired else [sides[0][0].split()])).log_softmax(dim=1)
    np.testing.assert_allclose(found, made.outputs(*sides), atol=1e-4)


@pytest.mark.parametrize(
    ("family", "tuning", "pooling"),
    [
        ("bert", "frozen", "paired layers"),
        ("bert", "lora", "cls"),
        ("distilbert", "full", "max"),
        ("camembert", "adapter", "paired layers"),
        ("mpnet", "adapter", "layers"),
        ("modernbert", "adapter", "mean"),
        ("camembert", "frozen", "upper layers"),
        ("modernbert", "adapter", "upper layers"),
    ],
)
@pytest.mark.slow
def test_every_architecture_exports(family, tuning, pooling, tmp_path):
    encoder = toy.load_encoder(toy.build_encoder(tmp_path / "encoder", family), prompt="this is ")
    paired = pooling in ("paired layers", "upper layers")
    made = make(tmp_path / "model", encoder, tunings=[tuning], pooling=pooling, paired=paired)
    headstart.export(made.folder, out=tmp_path / "onnx", quiet=True)
    sides = [[*LONG, LONG[-1]], [*LONG[::-1], LONG[-1]]] if paired else [LONG]
    found = headstart.load(tmp_path / "onnx").predict_proba(*sides)
    np.testing.assert_allclose(found, probabilities(made.expected(*sides)), atol=1e-5)
    assert "import adapters" not in (made.folder / "README.md").read_text()


def test_a_model_of_the_first_release_exports(tmp_path):
    headstart.export(STORED / "run", model=STORED / "encoder", out=tmp_path, quiet=True)
    texts = [row["text"] for row in toy.read_csv(STORED / "films.csv")]
    expected = json.loads((STORED / "expected.json").read_text())["pos"]
    assert headstart.load(tmp_path).predict_proba(texts)[:, 1] == pytest.approx(expected, abs=1e-4)


def test_a_wrong_graph_is_refused_and_load_runs_torch(made, tmp_path, monkeypatch):
    assert headstart.load(made.folder, device="cpu").runtime == "onnxruntime"
    right = Objective.graph_outputs
    monkeypatch.setattr(Objective, "graph_outputs", lambda own, each: right(own, each * 1.02))
    with pytest.raises(HeadstartError, match="different answers"):
        headstart.export(made.folder, out=tmp_path / "onnx", quiet=True)
    assert not (tmp_path / "onnx").exists()
    model = headstart.load(made.folder, device="cpu")
    assert (model.runtime, model.predict(TEXTS)) == ("torch", made.labels(TEXTS))


def test_int8_is_smaller_and_reports_what_it_changed(made, exported, tmp_path, cli):
    texts = [row["text"] for row in toy.reviews(150, seed=1)]
    gold = made.labels(texts)
    test = toy.write(
        tmp_path / "test.csv", [{"text": t, "label": g} for t, g in zip(texts, gold, strict=True)]
    )
    out = tmp_path / "int8"
    code, said, _ = cli("export", made.folder, "--int8", "--out", out, "--test", test, "--json")
    assert (code, said["precision"]) == (0, "int8")
    model, check = headstart.load(out), said["check"]
    moved = np.abs(model.predict_proba(texts) - probabilities(made.expected(texts))).max()
    assert 1e-4 < moved < 0.05
    assert check["largest_difference"] == pytest.approx(moved, abs=1e-4)
    assert check["changed_labels"] == (np.array(model.predict(texts)) != gold).sum()
    assert (check["rows"], check["original_score"]) == (150, 1)
    assert check["score"] == pytest.approx(headstart.predict(out, test, quiet=True).score)
    assert (out / "model.onnx").stat().st_size < 0.8 * (exported / "model.onnx").stat().st_size


@pytest.mark.parametrize("kind", ["classification", "regression", "multilabel", "tagging"])
def test_a_transformers_pipeline_gives_the_same(
    kind, prompted, encoder, tmp_path, from_card, remote_code
):
    own = encoder if kind == "tagging" else prompted
    made = make(tmp_path / "model", own, KINDS[kind], pooling="upper layers")
    headstart.export(made.folder, format="transformers", out=tmp_path / "out", quiet=True)
    pipeline = from_card(tmp_path / "out")
    if kind == "tagging":
        found = pipeline(TEXTS[0], aggregation_strategy="none", ignore_labels=[])
        best = made.outputs(TEXTS[:1]).argmax(axis=1)
        assert [token["entity"] for token in found] == [made.kind.tags[tag] for tag in best]
        usual = {"entity_group": "label", "word": "text", "score": "confidence"}
        usual |= {"start": "start", "end": "end"}
        found = [[{usual[key]: e[key] for key in usual} for e in own] for own in pipeline(RAW)]
        assert found == entities(tmp_path / "out", RAW)
        return
    for found, expected in zip(
        pipeline(LONG, top_k=None, batch_size=4), made.expected(LONG), strict=True
    ):
        scores = {entry["label"]: entry["score"] for entry in found}
        assert scores == pytest.approx(
            expected.probabilities or {"label": expected.label}, abs=1e-4
        )


def test_a_model_carries_its_encoder_and_follows_the_umask(tiny, tmp_path):
    encoder = toy.load_encoder(shutil.copytree(tiny, tmp_path / "secret place"))
    made = make(tmp_path / "model", encoder, tunings=("frozen", "adapter"))
    before = os.umask(0o027)
    try:
        found = headstart.export(made.folder, format="headstart", out=tmp_path / "out", quiet=True)
    finally:
        os.umask(before)
    shutil.rmtree(tmp_path / "secret place")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert headstart.load(moved).predict(TEXTS) == made.labels(TEXTS)
    assert {(moved / name).stat().st_mode & 0o777 for name in found.files} == {0o640}
    assert not [n for n in found.files if str(tmp_path).encode() in (moved / n).read_bytes()]


def test_nothing_but_an_earlier_export_is_replaced(made, exported, tmp_path):
    out = shutil.copytree(exported, tmp_path / "out")
    (tmp_path / "notes.txt").write_text("mine")
    for run, options, said in [
        (made.folder, {"out": out}, "--overwrite"),
        (made.folder, {"out": tmp_path, "overwrite": True}, "not from a Headstart export"),
        (made.folder, {"out": made.folder, "overwrite": True}, "holds a trained model"),
        (exported, {"out": tmp_path / "new"}, "is an ONNX export"),
        (made.folder, {}, "--out FOLDER or --push"),
    ]:
        with pytest.raises(HeadstartError, match=said):
            headstart.export(run, quiet=True, **options)
    headstart.export(made.folder, format="headstart", out=out, overwrite=True, quiet=True)
    assert not (out / "model.onnx").exists()
    assert headstart.load(out).predict(TEXTS) == made.labels(TEXTS)


def test_a_pushed_model_loads_from_the_hub_and_credits_its_sources(made, hub, monkeypatch):
    from huggingface_hub import HfApi, ModelCard

    def push(name, **options):
        return headstart.export(made.folder, push=name, quiet=True, **options)

    with pytest.raises(HeadstartError, match="needs a token"):
        push("me/tickets")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.add("me/described", {"README.md": "Mine"}, kind="model")
    hub.add("me/other", {"config.json": "{}"}, kind="model")
    assert headstart.load(push("me/tickets").pushed).predict(TEXTS) == made.labels(TEXTS)
    assert hub.private == {"me/tickets"}
    card = ModelCard.load("me/tickets")
    assert card.data.pipeline_tag == "text-classification"
    assert r"| reviews | A \| B | a survey | CC BY-NC 4.0 |" in card.text
    assert "| own | not stated |" in card.text
    for name, said in [
        ("me/tickets", "--overwrite"),
        ("me/described", "holds a README.md"),
        ("me/other", "another kind of model"),
        ("you/tickets", "does not let you write"),
        ("tickets", "OWNER/NAME"),
    ]:
        with pytest.raises(HeadstartError, match=said):
            push(name)
    HfApi().upload_file(path_or_fileobj=b"{}", path_in_repo="config.json", repo_id="me/tickets")
    with pytest.raises(HeadstartError, match=r"config\.json, which Headstart did not write"):
        push("me/tickets", format="transformers", overwrite=True)
    again = push("me/tickets", format="headstart", overwrite=True)
    assert set(HfApi().list_repo_files("me/tickets")) == {*again.files, "config.json"}
    assert headstart.load(again.pushed).predict(TEXTS) == made.labels(TEXTS)


def test_a_search_keeps_the_credits_of_its_sources(pool, options, tmp_path):
    source = headstart.Data(pool / "food_reviews.csv", licence="CC0", authors="A. Cook")
    headstart.index([source], out=tmp_path / "library", source_rows=16, **options)
    texts = [row["text"] for row in toy.reviews(12)]  # without labels, the source must be chosen
    headstart.search(texts, tmp_path / "library", out=tmp_path / "run", **options)
    alone = (tmp_path / "run" / "model").rename(tmp_path / "alone")
    headstart.export(alone, format="headstart", out=tmp_path / "out", quiet=True)
    card = (tmp_path / "out" / "README.md").read_text()
    assert re.search(r"\| food_reviews \| A. Cook \| .* \| CC0 \|", card)
