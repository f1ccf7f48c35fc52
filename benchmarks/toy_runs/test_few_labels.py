import copy
import importlib
import runpy
from pathlib import Path

import pytest
import torch
import toy
from published_models import build
from transformers import BertConfig, BertModel

import headstart
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL
from headstart.pools.published import RECORDS, catalogue
from headstart.research.built_in.stored import stored_grids


@pytest.fixture(scope="module")
def given(shared_bench):
    """With the real encoders, as the built-in library fits only its own."""
    sizes = ("--test-rows", 20, "--pool-rows", 60, "--seeds", 0, "--stored", "scores")
    return "--data", shared_bench.data("mixed/sst2"), "--targets", "sst2", *sizes, "--rows"


def stored(bench, name):
    return toy.read_csv(bench.folder.parent / "scores" / name)


def test_few_label_head(shared_bench, given):
    shared_bench.run(
        "few_labels.head", *given, 12, "--variants", "untuned", "tuned", "shared start"
    )
    rows = stored(shared_bench, "head.csv")
    assert len(rows) == 3 and all(float(row["score"]) > 0.6 for row in rows)


def test_few_label_search_and_its_peers(shared_bench, given):
    release = ("--release", Path(headstart.__file__).parents[2])
    shared_bench.run("few_labels.release", *given, 12, *release)
    shared_bench.run("few_labels.release", *given, 12, *release, "--timed")
    assert float(stored(shared_bench, "release_time.csv")[0]["search_seconds"]) > 0
    shared_bench.run("few_labels.plain", *given, 12)
    shared_bench.run("few_labels.search", *given, 12, 48, "--pool", "none")
    shared_bench.run("few_labels.search", *given, 12)
    shared_bench.run("few_labels.search", *given, 12, "--pool", "none", "--resplit")
    assert len(stored(shared_bench, "search_resplit.csv")) == 1
    small, _, row = stored(shared_bench, "search.csv")
    assert small["search"] == row["no_source"] and row["tried"]
    assert float(row["estimate_low"]) < float(row["estimate_high"])
    assert row["search"] == stored(shared_bench, "release.csv")[0]["release"]


def test_few_label_models_with_their_records_and_grid(shared_bench, given):
    """Its table of the choice needs the default search's row, from the test above."""
    two, records = sorted(catalogue(), key=lambda model: model.megabytes)[:2], Path("records.json")
    script = importlib.import_module("benchmarks.published.models")
    usual = {"is_reported": script.is_reported, "PLAIN": script.PLAIN}
    constants = {"catalogue": lambda: two, "PLAIN": (DEFAULT_MODEL, CLASSIFIER_MODEL)}
    shared_bench.run("published.models", *given, 12, is_reported=bool, **constants)
    assert [row["place"] for row in stored(shared_bench, "models.csv")] == ["0", "1", "2", "2"]
    assert float(stored(shared_bench, "same_size.csv")[0][DEFAULT_MODEL]) > 0.6
    shared_bench.run("published.models", "--records", RECORDS=records, **usual)
    assert records.read_bytes() == RECORDS.read_bytes()
    shared_bench.run("published.ship_grid", "--out", "grid")
    for file in (stored_grids()["models"].path).iterdir():
        assert Path("grid", file.name).read_bytes() == file.read_bytes()


def test_few_label_published_peers(shared_bench, given):
    pairs = zip(toy.reviews(80), toy.reviews(80, seed=1), strict=True)
    alike = [
        {"text": a["text"], "text_pair": b["text"], "label": (a["label"] == b["label"]) + n / 999}
        for n, (a, b) in enumerate(pairs)
    ]
    for name, rows in {"alike": alike, "asked": toy.questions(80)}.items():
        toy.write(shared_bench.data() / "kinds" / f"{name}.jsonl", rows)
    targets = ("--targets", "sst2", "alike", "asked", "--test-rows", 8)
    shared_bench.run("published.peers", *given, 12, *targets)
    rows = stored(shared_bench, "published_peers.csv")
    assert [row["target"] for row in rows] == ["sst2"] * 2 + ["alike"] * 2 + ["asked"] * 3


def test_few_label_student_and_published_speed(shared_bench, given, monkeypatch):
    """The published model is made to win, as the toy's rows are too easy to need it."""
    monkeypatch.setattr("headstart.searching.trials._PRICE_OF_TIME", -1)
    monkeypatch.setattr("headstart.searching.trials.Trials.score", lambda *_: 0.5)
    shared_bench.run("published.student", *given, 8)
    assert float(stored(shared_bench, "student.csv")[0]["student"]) > 0.6
    nli = build(Path("tiny-nli"), "nli")
    shared_bench.shrink("published.speed", address_of=str, folder_of=str, TRAIN_ROWS=8)
    cases = {"sst2": (str(nli), "zero-shot-classification")}
    shared_bench.run("published.speed", *given[:2], "--texts", 4, CASES=cases)
    assert min(shared_bench.result("published_speed")["sst2"]["times_faster"].values()) > 0


def test_few_label_plain_on_the_other_kinds(shared_bench, given):
    numbers = [
        {**row, "label": (row["label"] == "pos") + n / 999} for n, row in enumerate(toy.reviews(80))
    ]
    made = {"sets": toy.label_sets(80), "numbers": numbers, "tags": toy.sentences(80)}
    for name, rows in made.items():
        toy.write(shared_bench.data() / "kinds" / f"{name}.jsonl", rows)
    shared_bench.run("few_labels.plain", *given, 40, "--targets", *made)
    rows = [row for row in stored(shared_bench, "plain.csv") if row["target"] in made]
    assert len(rows) == 3 and all(float(row["peer_C=1"]) > 0.4 for row in rows)


def test_few_label_entities(shared_bench, given):
    toy.write(shared_bench.data() / "kinds" / "spans.jsonl", toy.sentences(80))
    options = ("--targets", "spans", "--pipeline", "en_core_web_sm")
    shared_bench.run("few_labels.entities", *given, 20, *options, EPOCHS=8)
    (row,) = stored(shared_bench, "entities.csv")
    assert row["reported"] == row["search"]
    assert min(float(row["search"]), float(row["spacy"])) > 0.3


def test_few_label_classes(shared_bench, given):
    shared_bench.run("few_labels.classes", *given, 12)
    rows = stored(shared_bench, "classes.csv")
    assert [row["named"] for row in rows] == ["False", "True"]
    assert all(float(row["search"]) > 0.6 for row in rows)


def test_few_label_loop(shared_bench, given):
    parts = ("--parts", "suggestions", "suspects")
    shared_bench.run("upkeep.labelling", *given, 20, *parts, ROUNDS=1, BATCH=12)
    (row,) = stored(shared_bench, "suggestions.csv")
    assert float(row["ours"]) > 0.6 and "BreakingTies" in row
    assert len(stored(shared_bench, "suspects.csv")) == 1


def test_few_label_unfamiliar(shared_bench, given):
    toy.write(shared_bench.data() / "kinds" / "topics.jsonl", toy.topics(90) + toy.reviews(90))
    options = ("--targets", "topics", "--elsewhere", "sst2", "--effort", "low", "--test-rows", 60)
    shared_bench.run("upkeep.unfamiliar", *given, 40, *options)
    (row,) = stored(shared_bench, "unfamiliar.csv")
    assert float(row["false_alarms"]) < 0.3 < float(row["withheld"])


def test_few_label_reasons(shared_bench, given):
    shared_bench.run("upkeep.reasons", *given, 20, "--test-rows", 8)
    (row,) = stored(shared_bench, "reasons.csv")
    assert float(row["reasons"]) > float(row["random"])


def test_few_label_growing(shared_bench, given, capsys):
    shared_bench.run("upkeep.growing", *given, 20)
    assert float(capsys.readouterr().out.split("|")[-2]) > 0


def test_few_label_unlabelled(shared_bench, given):
    shared_bench.run("few_labels.unlabelled", *given, 0, 12)
    rows = stored(shared_bench, "unlabelled.csv")
    assert [(row["rows"], row["unlabelled"]) for row in rows] == [("0", "60"), ("12", "48")]


def test_few_label_setfit(shared_bench, given, setfit_python):
    """Its table needs the search's scores, which the tests above have stored."""
    shared_bench.run("few_labels.setfit", *given, 12, "--peer-python", setfit_python)
    (row,) = stored(shared_bench, "setfit.csv")
    assert float(row["setfit"]) > 0 and float(row["peer_C=1"]) > 0.6
    shared_bench.run("few_labels.setfit", *given, 6, "--peer-python", setfit_python, "--timed")
    (row,) = stored(shared_bench, "setfit_time.csv")
    assert float(row["setfit_seconds"]) > 0 and float(row["search_seconds"]) > 0


def test_skipping_the_padding_keeps_a_peers_states_and_gradients(shared_bench):
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 50}
    padded = BertModel(BertConfig(**sizes, initializer_range=0.5), add_pooling_layer=False)
    joined = copy.deepcopy(padded.double().eval())
    runpy.run_path(shared_bench.folder / "peers" / "unpadded.py")["skip_padding"](joined)
    mask = torch.arange(9) < torch.tensor([[4], [9], [1]])
    batch = {
        "input_ids": torch.randint(50, mask.shape),
        "token_type_ids": torch.randint(2, mask.shape),
        "attention_mask": mask.long(),
    }
    found = []
    for model in (padded, joined):
        states = model(**batch).last_hidden_state[mask]
        found.append([states, *torch.autograd.grad(states.pow(3).sum(), list(model.parameters()))])
    torch.testing.assert_close(*found)
