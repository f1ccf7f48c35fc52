"""Tagging, QA and multi-label tasks through the commands."""

import numpy as np
import pytest
import toy
from seqeval.metrics import f1_score

import headstart
from headstart.data.kinds import Regression, schemes
from headstart.data.loading import load_task
from headstart.models.presets import with_tuning
from headstart.models.recipe import Recipe
from headstart.models.saved.manifest import Manifest
from headstart.models.saved.saving import save_model
from headstart.runtime.jobs import ApplyJob, target_job

MAKERS = {"tagging": toy.sentences, "qa": toy.questions, "multilabel": toy.label_sets}
POOL = {name: make(30, seed=5) for name, make in {**MAKERS, "reviews": toy.reviews}.items()}


@pytest.fixture
def search(options, tmp_path):
    def run(target, **changes):
        return headstart.search(target, POOL, out=tmp_path / "run", top=1, **options, **changes)

    return run


def test_a_tagger_tags_every_token_of_a_sentence_far_longer_than_the_encoder(search, tmp_path, cli):
    def in_bioes(rows):
        return [{**row, "tags": list(schemes.converted(row["tags"], "BIOES"))} for row in rows]

    test = in_bioes(toy.sentences(5, seed=1, length=200))
    found = search(in_bioes(toy.sentences(20, length=90)), test=test)
    code, shown, _ = cli(
        "predict", tmp_path / "run", toy.write(tmp_path / "t.jsonl", test), "--json"
    )
    tags = [row["label"] for row in shown["predictions"]]
    assert (code, list(map(len, tags))) == (0, [len(row["tokens"]) for row in test])
    assert f1_score([row["tags"] for row in test], tags) == pytest.approx(found.test_score)
    assert found.test_score > 0.4
    assert (set(found.class_rows), found.too_few_rows) == ({"FILM", "FOOD"}, [])
    assert {tag[0] for own in tags for tag in own} <= set("BIOES") and "S-FOOD" in tags[0]

    prose = headstart.predict(tmp_path / "run", ["the cake was.", ""])
    assert prose.predictions[0].tokens == ["the", "cake", "was", "."]
    assert prose.predictions[1].label is None
    assert "the [cake | FOOD] was" in str(prose)


@pytest.mark.slow
def test_an_answer_is_found_in_any_window_and_none_is_invented(search, tmp_path):
    test = toy.questions(20, seed=1, length=150, nouns=["cake"], unanswerable=0.3)
    found = search(toy.questions(80, length=70, nouns=["cake"], unanswerable=0.3), test=test)
    assert found.test_score > 0.75
    applied = headstart.predict(tmp_path / "run", test)
    assert applied.scores == {
        "token F1": found.test_score,
        "exact match": pytest.approx(found.test_score, abs=0.1),
    }
    spans = [
        (row["context"], s)
        for row, p in zip(test, applied.predictions, strict=True)
        for s in p.spans
    ]
    assert all(context[span.start : span.end] == span.text for context, span in spans)
    assert max(span.start for _, span in spans) > 400
    bare = [{"question": row["question"], "context": row["context"]} for row in test]
    assert headstart.predict(tmp_path / "run", bare).predictions == applied.predictions
    assert "(no answer)" in str(applied)


def test_label_sets_from_columns_of_ones_and_zeros(search, tmp_path):
    def columns(rows):
        names = ("film", "food", "sport")
        return [{"text": r["text"], **{n: int(n in r["labels"]) for n in names}} for r in rows]

    test = columns(toy.label_sets(30, seed=1))
    found = search(headstart.Data(columns(toy.label_sets(90)), label="film,food,sport"), test=test)
    assert found.test_score > 0.8
    assert headstart.predict(tmp_path / "run", test).score == found.test_score
    (both,) = headstart.predict(tmp_path / "run", ["cake soup goal team race rice"]).predictions
    assert both.label == ["food", "sport"]


def test_a_grid_transfers_between_any_two_kinds_and_is_evaluated_by_class(options, tmp_path, jobs):
    targets = {f"my {name}": make(30) for name, make in {**MAKERS, "reviews": toy.reviews}.items()}
    settings = ["full-limited", "zero-shot"]
    done = headstart.grid(POOL, targets, out=tmp_path, setting=settings, target_rows=10, **options)
    assert (done.failures, done.cells) == ([], 4 * 5 + 4 * 2)
    assert max(len(job.model.rows) for job in jobs if isinstance(job, ApplyJob)) == 10
    rows = toy.read_csv(tmp_path / "scores.csv")
    assert {(r["source"], r["source_class"]) for r in rows} >= {("multilabel", "classification")}
    zero_shot = [r for r in rows if (r["setting"], r["source"]) == ("zero-shot", "none")]
    assert all(row["score"] == row["trivial_score"] for row in zero_shot)

    jobs.clear()
    methods = ["taskemb", "curvegrad", "default"]
    found = headstart.evaluate(tmp_path, setting="full-limited", method=methods, **options)
    assert not any(job.stage == "source training" for job in toy.trainings(jobs))
    assert (len(found.class_gains), found.task_map.by) == (9, "taskemb")
    assert {point.task for point in found.task_map.points} >= {*POOL, "my qa"}
    rankings = [vars(pair) for pair in found.rankings]
    again = headstart.evaluate(tmp_path / "scores.csv", setting="full-limited", rankings=rankings)
    assert (again.classes, again.gains) == (found.classes, found.gains)


def test_a_target_that_learns_nothing_is_pointed_out(options, tmp_path):
    target = toy.questions(40, nouns=toy.FILLER, unanswerable=0.8)
    done = headstart.grid(POOL, {"noise": target}, out=tmp_path / "g", target_rows=8, **options)
    assert any("No run beats a trivial answer on noise" in text for text in done.warnings)


@pytest.mark.parametrize("name", MAKERS)
def test_split_keeps_each_domains_labels(name, tmp_path):
    rows = [{**row, "domain": "ab"[i % 2]} for i, row in enumerate(MAKERS[name](200))]
    headstart.split(rows, by="domain", per_domain=True, out=tmp_path / "t", min_rows=9, quiet=True)
    part, whole = load_task(headstart.Data(tmp_path / "t/targets/a")), toy.examples(rows[::2])
    labelled = part.rows.labelled()
    assert part.kind == name
    assert set(zip(labelled.documents(), labelled.labels, strict=True)) <= set(
        zip(whole.documents(), whole.labels, strict=True)
    )


@pytest.mark.parametrize("name", ["tagging", "qa"])
def test_the_code_in_a_models_readme_gives_each_words_logits(name, encoder, tmp_path, monkeypatch):
    task = load_task(headstart.Data(MAKERS[name](8)))
    kind, row, checkpoint = task.describe(task.rows), task.rows.take([0]), encoder.spec.checkpoint
    job = target_job(encoder.spec, with_tuning(Recipe(), "frozen"), task.rows, kind, 0)
    about = (64, "float32", job.architecture, kind, task.columns, [])
    save_model(
        tmp_path / "m",
        encoder,
        Manifest(checkpoint.name, checkpoint.revision, *about),
        toy.train(encoder, job),
    )
    monkeypatch.chdir(tmp_path / "m")
    exec((tmp_path / "m/README.md").read_text().split("```python")[1].split("```")[0], scope := {})
    text = row.last_texts[0]
    given = (
        [text.split()]
        if name == "tagging"
        else [row.texts[0], text, kind.words(text)[:, 0].tolist()]
    )
    np.testing.assert_allclose(scope["outputs"](*given), toy.outputs(encoder, job, row), atol=1e-4)


@pytest.mark.parametrize(
    ("number", "shown"),
    [(52990.4, "52990"), (-1234567.0, "-1234567"), (999.99, "1000"), (3.14159, "3.142")],
)
def test_a_large_number_is_shown_in_full(number, shown):
    assert Regression(0, 1).in_words(number, None) == shown
