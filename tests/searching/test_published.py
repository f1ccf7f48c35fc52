"""Fine-tuned models as sources: ranked, fetched, joined, taught to a student and shipped."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy
from published_models import build, own_outputs

import headstart
from headstart import HeadstartError
from headstart.data.kinds import Tagging
from headstart.models.own_head import SCORES, OwnHead
from headstart.pools import published
from headstart.pools.licences import allows_commercial_use
from headstart.pools.published import Record, named_model
from headstart.ranking import published as ranking
from headstart.runtime.jobs import OUTPUTS, TrainJob
from headstart.runtime.pace import Pace
from headstart.runtime.scheduler import Scheduler
from headstart.searching.fitting import fitter, trained
from headstart.searching.fitting.linear import LinearHeads
from headstart.searching.trials import Trials


def numbers(count, seed=0):
    rows = toy.reviews(count, seed=seed)
    return [
        {"text": r["text"], "label": (r["label"] == "pos") + n / 97} for n, r in enumerate(rows)
    ]


def pairs(count, seed=0):
    both = zip(toy.reviews(count, seed=seed), toy.topics(count, seed), strict=True)
    return [{**first, "text_pair": second["text"]} for first, second in both]


def columns(count, seed=0):
    rows = [{"subject": r["text"], "body": r["text_pair"], **r} for r in pairs(count, seed)]
    return headstart.Data(rows, text=["subject", "body"], label="label")


CASES = {
    "classes": (toy.reviews, "nli", "deberta-v2"),
    "columns": (columns, "nli", "bert"),
    "pairs": (pairs, "nli", "roberta"),
    "several labels": (toy.label_sets, "nli", "deberta-v2"),
    "numbers": (numbers, "sentiment", "distilbert"),
    "tagging": (toy.sentences, "tagger", "deberta-v2"),
}


@pytest.fixture(scope="module")
def nli(tmp_path_factory):
    return build(tmp_path_factory.mktemp("models") / "tiny-nli", "nli")


@pytest.fixture
def favoured(monkeypatch):
    """A random model gains nothing, so it is given a record that no few rows can outweigh."""
    sure = ranking.GainPrior(0.5, 1e-4)
    monkeypatch.setattr(ranking, "_forecast", lambda m, _: ranking.Forecast(m, sure, "favoured"))
    monkeypatch.setattr("headstart.searching.trials.Trials.score", lambda *_: 0.5)


@pytest.fixture
def search(options, tmp_path):
    return lambda *given, **more: headstart.search(*given, out=tmp_path / "run", **options | more)


@pytest.fixture
def listed(hub, nli, monkeypatch):
    """The catalogue holds two copies of one model, which are on the Hub, as if of two roles."""
    entries = []
    for name, mean, commercial in (("org/better", 0.03, False), ("org/free", 0.02, True)):
        about = {"revision": hub.add_folder(name, nli), "commercial": commercial, "megabytes": 900}
        about |= {"record": {"classification": Record(mean, 0.02, 5)}, "multilingual": False}
        entries.append(replace(named_model(nli, name), named=False, **about))
    entries[1] = replace(entries[1], head=OwnHead(SCORES, ("a", "b")))
    for module in ("pools.published", "pools.exclusions", "pools.finding", "ranking.published"):
        monkeypatch.setattr(f"headstart.{module}.catalogue", lambda: entries)
    monkeypatch.setattr("headstart.pools.pool.built_in_libraries", list)
    monkeypatch.setattr("headstart.pools.catalogue_command.built_in_libraries", list)
    return entries


def weights_fetched(hub):
    paths = (path for _, path in hub.requests if path.endswith("model.safetensors"))
    return {path.split("/")[2] for path in paths if "/resolve/" in path}


def from_card(folder, monkeypatch):
    monkeypatch.chdir(folder)
    exec((folder / "README.md").read_text().split("```python")[1].split("```")[0], names := {})
    return names["predict"]


@pytest.mark.parametrize("case", CASES)
def test_a_joined_winner_scores_as_reported_however_it_is_shipped(
    case, search, favoured, tmp_path, monkeypatch
):
    make, head, family = CASES[case]
    folder, test = build(tmp_path / "theirs", head, family), make(12, seed=1)
    if case == "pairs":  # so that the order that an export must restore is the one to win
        monkeypatch.setattr("headstart.searching.published._ORDERS", (True,))
    found = search(make(24), folder, test=test, precision="float32")  # as an export is
    assert (found.chosen, found.models, found.licences) == (["theirs"], 2, {"mit": ["theirs"]})
    assert found.baseline.endswith("alone") and found.baseline_test_score is not None
    expected = headstart.predict(tmp_path / "run", test, quiet=True)
    assert expected.score == pytest.approx(found.test_score)

    out = tmp_path / "shipped"
    headstart.export(tmp_path / "run", out=out, format="transformers", quiet=True)
    shipped = headstart.predict(out, test, quiet=True).predictions
    labels = [one.label for one in expected.predictions]
    close = pytest.approx(labels, abs=1e-3) if case == "numbers" else labels
    assert [one.label for one in shipped] == close
    assert [one.unfamiliar for one in shipped] == [one.unfamiliar for one in expected.predictions]

    from transformers import pipeline

    rows = test.source if case == "columns" else test
    if case == "tagging":
        texts = [" ".join(row["tokens"]) for row in rows]
        entities = [[(e.start, e.end, e.label) for e in one.entities] for one in shipped]
        tagger = pipeline("token-classification", str(out), trust_remote_code=True)
        for predict in (from_card(out, monkeypatch), tagger):
            spans = [[(e["start"], e["end"], e["label"]) for e in own] for own in predict(texts)]
            assert spans == entities and any(spans)
        return
    texts = [(r["text"], r["text_pair"]) if case == "pairs" else r["text"] for r in rows]
    texts = [f"{r['subject']}\x1f{r['body']}" for r in rows] if case == "columns" else texts
    found = from_card(out, monkeypatch)(texts)
    sure = [one.label if case == "numbers" else max(one.probabilities.values()) for one in shipped]
    best = [one[0] if case == "several labels" else one for one in found]
    assert [one["score"] for one in best] == pytest.approx(sure, abs=1e-3)
    classify = pipeline("text-classification", str(out), trust_remote_code=True, batch_size=4)
    given = [{"text": a, "text_pair": b} for a, b in texts] if case == "pairs" else texts
    assert [one["score"] for one in classify(given)] == pytest.approx(sure, abs=1e-3)


def test_a_winner_says_what_its_published_part_leaves_unread(search, favoured, nli, tmp_path):
    found = search(toy.reviews(12), nli, effort="low")
    headstart.export(tmp_path / "run", out=tmp_path / "shipped", quiet=True)
    for folder in (found.model_folder, tmp_path / "shipped"):
        assert not headstart.predict(folder, ["good film"], quiet=True).warnings
        (warning,) = headstart.predict(folder, ["good film " * 100], quiet=True).warnings
        assert "published part reads only the first" in warning


def test_a_student_never_learns_a_test_row(search, favoured, nli, monkeypatch):
    taught, teach = [], LinearHeads._student
    monkeypatch.setattr(
        LinearHeads,
        "_student",
        lambda own, *a: taught.extend(own._unlabelled.texts) or teach(own, *a),
    )
    test = [{**row, "text": f"{row['text']} {n}" * 30} for n, row in enumerate(toy.reviews(10))]
    others = [f"text number {n}" for n in range(60)]
    unlabelled = {"text": [*others, *(row["text"] for row in test)]}
    found = search(toy.reviews(12), nli, test=test, unlabelled=unlabelled, effort="low")
    assert taught == others and any("published part" in warning for warning in found.warnings)


def test_a_mistyped_exclusion_is_refused_where_only_models_are_tried(tmp_path):
    with pytest.raises(HeadstartError, match=r"deberta-v3-large-zeroshot-v2\.0"):
        headstart.search(toy.reviews(12), exclude="deberta-v3-large-zeroshot", out=tmp_path / "run")


def test_a_joined_winner_goes_offline_and_into_int8_and_suggests(search, favoured, nli, tmp_path):
    texts = [row["text"] for row in toy.reviews(30, seed=2)]
    expected = search(toy.reviews(24), nli).model.predict_proba(texts)
    for name, asked, margin in (("a", {"format": "headstart"}, 1e-4), ("b", {"int8": True}, 0.2)):
        out = headstart.export(tmp_path / "run", out=tmp_path / name, quiet=True, **asked).out
        np.testing.assert_allclose(headstart.load(out).predict_proba(texts), expected, atol=margin)
        assert not any(str(nli) in p.read_text() for p in Path(out).rglob("headstart.json"))
    assert len(headstart.suggest(tmp_path / "run", texts, rows=3, quiet=True).suggestions) == 3


@pytest.mark.parametrize("make", [toy.reviews, numbers, toy.sentences])
def test_unlabelled_rows_teach_a_student_that_stands_in(make, search, favoured, nli, tmp_path):
    texts = [row.get("text") or " ".join(row["tokens"]) for row in make(60, seed=3)]
    test, unlabelled = make(20, seed=1), [{"text": text} for text in texts]
    found = search(make(20), nli, test=test, unlabelled=unlabelled)
    student = Path(found.student.folder)
    assert json.loads((student / "headstart.json").read_text())["models"] == 1
    scored = headstart.predict(student, test, quiet=True).score
    assert scored == pytest.approx(found.student.test_score) and "Its student" in " ".join(
        str(found).split()
    )
    headstart.export(student, out=tmp_path / "small", quiet=True)
    assert (tmp_path / "small" / "model.onnx").is_file()
    assert (student / "tuned" / "adapter.safetensors").is_file()
    assert search(make(20), nli, overwrite=True).student is None and not student.exists()


@pytest.mark.parametrize("labelled", [True, False])
def test_a_taggers_student_learns_from_words_as_predict_cuts_them(
    labelled, search, favoured, tmp_path, monkeypatch
):
    taught, of = set(), Tagging.words
    monkeypatch.setattr(Tagging, "words", staticmethod(lambda text: taught.add(text) or of(text)))
    rows = [{"text": f"Row {n}: to  Paris, then (北京)."} for n in range(60)]
    rows.append({"text": ["Row", "St.", "Paul", "..."]})
    tagger = build(tmp_path / "tagger", "tagger", "bert")
    given = {"target": toy.sentences(20), "unlabelled": rows} if labelled else {"target": rows}
    assert search(pool=tagger, effort="low", **given).student
    cut = {f"Row {n} : to Paris , then ( 北 京 ) ." for n in range(60)} | {"Row St. Paul ..."}
    assert {text for text in taught if text.startswith("Row ")} == cut


def test_rows_too_long_to_teach_a_student_are_said_to_be(search, favoured, nli, monkeypatch):
    monkeypatch.setattr(fitter, "_MOST_TAUGHT_TOKENS", 100)
    texts = [{"text": row["text"]} for row in toy.reviews(60, seed=3)]
    found = search(toy.reviews(20), nli, unlabelled=texts, effort="low")
    assert found.student is None
    assert sum("No student" in said and "shorter rows" in said for said in found.warnings) == 1


def test_teaching_leaves_the_reasons_for_the_teachers_mistakes(search, favoured, nli):
    given = {"test": numbers(20, seed=1), "effort": "low", "overwrite": True}
    alone = search(numbers(20), nli, **given)
    texts = [{"text": row["text"]} for row in numbers(60, seed=3)]
    teaching = search(numbers(20), nli, unlabelled=texts, **given)
    assert teaching.student and alone.mistakes[0].reasons
    assert teaching.mistakes == alone.mistakes


@pytest.mark.parametrize("budget", [None, "10m"])
def test_names_alone_teach_a_student_that_only_an_open_budget_tunes(search, favoured, nli, budget):
    texts, test = [{"text": row["text"]} for row in toy.reviews(60)], toy.reviews(20, seed=1)
    student = search(texts, nli, classes="pos,neg", test=test, budget=budget).student
    assert (Path(student.folder) / "tuned").exists() == (budget is None)
    scored = headstart.predict(student.folder, test, quiet=True).score
    assert scored == pytest.approx(student.test_score) and student.cv_score is None


def test_the_task_and_the_descriptions_make_the_hypotheses(search, favoured, nli, tmp_path):
    def asked(*given, **more):
        search(*given, overwrite=True, **more)
        member = tmp_path / "run" / "model" / "members" / "2" / "headstart.json"
        return json.loads(member.read_text())["asking"]["hypotheses"]

    rows, texts = toy.reviews(12), [{"text": row["text"]} for row in toy.reviews(12)]
    assert asked(texts, nli, classes="good,bad") == [
        f"This example is {n}." for n in ("bad", "good")
    ]
    described = {"pos": "a fine {film}", "neg": ""}
    assert asked(rows, nli, classes=described, task="So {} it is") == [
        "So neg it is",
        "So pos: a fine {film} it is",
    ]
    assert asked(rows, nli, task="The film is") == ["The film is neg.", "The film is pos."]
    assert asked(numbers(12), nli, task="It is good.") == ["It is good."]
    assert asked(toy.reviews(12, names="01"), nli) == []
    many = [{**row, "label": f"topic {min(n, 28)}"} for n, row in enumerate(toy.reviews(40))]
    found = asked(many, nli)
    assert sum(map(bool, found)) == 24 and "This example is topic 28." in found


def test_without_labels_a_model_answers_as_it_comes(search, tmp_path):
    folder, texts = build(tmp_path / "mood", "sentiment"), [r["text"] for r in toy.reviews(8)]
    model = search([{"text": text} for text in texts], folder).model
    theirs = [own_outputs(folder, text)[0].logits.softmax(1)[0].numpy() for text in texts]
    assert list(model.classes_) == ["NEGATIVE", "POSITIVE"]
    np.testing.assert_allclose(model.predict_proba(texts), theirs, atol=1e-4)


def test_a_reader_competes_with_trained_candidates_teaches_and_exports(
    search, favoured, tmp_path, monkeypatch
):
    scores = {"reader": 0.5, "reader (tuned)": 0.6}
    monkeypatch.setattr(Trials, "score", lambda _, name, rounds=None: scores.get(name, 0.1))
    monkeypatch.setattr(Trials, "noise", lambda *_: 0)
    folder = build(tmp_path / "reader", "reader", "bert")
    test = toy.questions(8, seed=1, nouns=["foods", "sports"])
    unlabelled = [{k: row[k] for k in ("question", "context")} for row in toy.questions(55, seed=2)]
    found = search(toy.questions(12), folder, test=test, unlabelled=unlabelled)
    assert (found.chosen, found.models, found.baseline) == (["reader"], 1, "fresh adapter")
    assert found.winner == "reader (tuned)" and "reader" in [trial.name for trial in found.trials]
    saved = headstart.predict(tmp_path / "run", test, quiet=True)
    assert saved.score == pytest.approx(found.test_score)
    student = headstart.predict(found.student.folder, test, quiet=True)
    assert student.score == pytest.approx(found.student.test_score)
    out = Path(headstart.export(tmp_path / "run", out=tmp_path / "shipped", quiet=True).out)
    shipped = headstart.predict(out, test, quiet=True)
    assert shipped.score == pytest.approx(found.test_score)
    alone = from_card(out, monkeypatch)([(row["question"], row["context"]) for row in test])
    assert [own[0]["text"] for own in alone] == [one.label for one in shipped.predictions]


def test_a_readers_student_owes_nothing_to_earlier_labels(search, favoured, tmp_path, monkeypatch):
    folder = build(tmp_path / "reader", "reader", "bert")
    unlabelled = [{k: row[k] for k in ("question", "context")} for row in toy.questions(55, seed=2)]
    none = {"answers": {"text": [], "answer_start": []}}
    rows, silent = (
        [row | none if n < count else row for n, row in enumerate(toy.questions(12))]
        for count in (1, 9)
    )

    apply, errors = Scheduler.apply, []

    def checked(scheduler, job, **options):
        entry = apply(scheduler, job, **options)
        errors.append(abs(entry.arrays[OUTPUTS] - scheduler.run(job).arrays[OUTPUTS]).max())
        return entry

    search(rows, folder, unlabelled=unlabelled, effort="low")
    monkeypatch.setattr(Scheduler, "apply", checked)
    assert search(silent, folder, unlabelled=unlabelled, effort="low", overwrite=True).student
    assert max(errors) < 1e-4


def test_a_reader_with_no_place_for_adapters_is_only_tried_as_it_comes(
    search, favoured, tmp_path, monkeypatch
):
    monkeypatch.setattr("headstart.models.encoding.stacks.Stack.takes_adapters", False)
    found = search(toy.questions(12), build(tmp_path / "reader", "reader", "bert"))
    assert [trial.name for trial in found.trials if trial.sources] == ["reader"]


def test_a_reader_without_a_student_says_what_one_takes(search, favoured, tmp_path):
    found = search(toy.questions(12), build(tmp_path / "reader", "reader", "bert"), effort="low")
    assert (found.chosen, found.models, found.student) == (["reader"], 1, None)
    assert "enough short --unlabelled rows" in " ".join(str(found).split())


def test_a_terminal_of_80_columns_shows_a_long_name_whole(search, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    found = search(toy.reviews(12), build(tmp_path / "deberta-v3-large-zeroshot-v2.0", "nli"))
    lines = str(found).splitlines()
    for trial in found.trials:
        (number,) = (line.split()[0] for line in lines if f"  {trial.name}  " in f"{line}  ")
        assert [number, f"{100 * trial.score:.1f}"] in [line.split()[:2] for line in lines]


@pytest.mark.parametrize(("effort", "rows"), [("low", 0), ("normal", 5), ("high", 8)])
def test_the_effort_bounds_the_rows_that_tune_a_reader(
    search, favoured, tmp_path, monkeypatch, effort, rows
):
    monkeypatch.setattr(trained, "_MOST_TUNING_ROWS", 5)
    jobs, run = [], Scheduler.apply
    monkeypatch.setattr(
        Scheduler, "apply", lambda own, job, **how: jobs.append(job.model) or run(own, job, **how)
    )
    search(toy.questions(12), build(tmp_path / "reader", "reader", "bert"), effort=effort)
    assert max(len(job.rows) for job in jobs if isinstance(job, TrainJob) and job.asking) == rows


def test_rank_orders_models_among_datasets_without_their_weights(hub, nli, options, target, pool):
    hub.add_folder("org/mine", nli)
    found = headstart.rank(target, [pool, "hf://models/org/mine"], **options).ranking
    assert {entry.source for entry in found} == {"org/mine", "food_reviews", "topics"}
    gains = [entry.gain.expected for entry in found]
    assert gains == sorted(gains, reverse=True) and not weights_fetched(hub)
    assert [e.source for e in headstart.rank(target, nli, **options).ranking] == ["tiny-nli"]


def test_the_search_says_what_it_downloads_and_keeps_to_the_limit(listed, hub, search, capsys):
    found = search(toy.reviews(12), "built-in", quiet=False, budget=None)
    assert [entry.source for entry in found.ranking] == ["org/better", "org/free"]
    assert found.tried == {"org/better"} and weights_fetched(hub) == {"better"}
    said = " ".join(capsys.readouterr().err.split())
    assert "Downloading org/better (900 MB)" in said and "would pass --download-limit" in said
    for trial in (trial for trial in found.trials if not trial.failure):
        assert trial.texts_a_second > 0 and trial.megabytes > 0

    hub.stop()
    offline = search(toy.reviews(12), "built-in", overwrite=True)
    assert offline.tried == {"org/better"} and "Left out org/free" in offline.warnings[-1]


@pytest.mark.parametrize(("seconds_a_token", "fetched"), [(1e-3, {"better"}), (10, set())])
def test_a_budget_weighs_a_model_against_the_encoder_that_was_timed(
    listed, hub, search, monkeypatch, seconds_a_token, fetched
):
    pace = Pace(training=0, reading=seconds_a_token)
    monkeypatch.setattr("headstart.searching.budget.measure_pace", lambda *_: pace)
    search(toy.reviews(12), "built-in", budget="5m")
    assert weights_fetched(hub) == fetched


@pytest.mark.parametrize(
    ("asked", "tried"),
    [
        ({"exclude": "better"}, {"free"}),
        ({"exclude": "org/better"}, {"free"}),
        ({"commercial": True}, {"free"}),
        ({"effort": "low"}, set()),
        ({"download_limit": 0}, set()),
        ({"pool": None}, set()),
    ],
)
def test_what_is_ruled_out_is_not_fetched(listed, hub, search, asked, tried):
    search(toy.reviews(12), **{"pool": "built-in", **asked})
    assert weights_fetched(hub) == tried


def test_sources_lists_the_catalogue(listed):
    assert [source.name for source in headstart.sources()] == ["org/better", "org/free"]
    assert [source.name for source in headstart.sources(commercial=True)] == ["org/free"]
    assert [source.name for source in headstart.sources(exclude="free")] == ["org/better"]


def test_a_model_of_unknown_data_is_not_for_commercial_use_nor_for_training(search, nli):
    found = search(toy.reviews(12), nli, commercial=True)
    assert not found.tried and "training data" in found.warnings[0]
    with pytest.raises(HeadstartError, match="keeps its own head"):
        search(toy.reviews(12), nli, preset="grid")


def test_every_entry_of_the_catalogue_is_pinned_credited_and_has_a_record():
    for model in published.catalogue():
        assert len(model.revision) == 40 and model.record and model.megabytes > 0
        assert "not stated" not in (model.learnt, *vars(model.credit).values())
        assert allows_commercial_use(model.credit.licence) == model.commercial


@pytest.mark.parametrize(
    ("effort", "tried"), [("normal", {"better"}), ("high", {"better", "free"})]
)
def test_a_model_that_promises_little_beside_the_best_is_not_fetched(
    listed, hub, search, effort, tried
):
    listed[1].record["classification"] = Record(0.005, 0.02, 5)
    search(toy.reviews(12), "built-in", effort=effort, download_limit=2)
    assert weights_fetched(hub) == tried


def test_a_second_entailment_model_is_fetched_only_in_place_of_the_first(listed, hub, search):
    listed[1] = replace(listed[1], head=listed[0].head, megabytes=100)
    assert search(toy.reviews(12), "built-in", download_limit=0.5).tried == {"org/free"}
    found = search(toy.reviews(12), "built-in", download_limit=2, overwrite=True)
    assert found.tried == {"org/better"} and not any("Left out" in w for w in found.warnings)


@pytest.mark.parametrize(("classes", "ranked"), [(8, ["better", "free"]), (9, ["free"])])
def test_a_large_model_is_not_asked_about_many_classes(listed, options, pool, classes, ranked):
    listed[0] = replace(listed[0], layers=24, width=1024)
    rows = [{**row, "label": f"topic {n % classes}"} for n, row in enumerate(toy.reviews(36))]
    found = headstart.rank(rows, ["built-in", pool], **options).ranking
    assert [e.source for e in found if e.megabytes] == [f"org/{name}" for name in ranked]


def test_coded_classes_have_their_own_record_and_cost_no_hypotheses(listed, search):
    listed[0] = replace(listed[0], layers=24, width=1024)
    listed[0].record["coded classification"] = Record(0.01, 0.02, 5)
    rows = [{**row, "label": n % 9} for n, row in enumerate(toy.reviews(36))]
    found = search(rows, "built-in")
    assert found.tried == {"org/better"} and any("are codes" in w for w in found.warnings)
    names = {str(n): f"topic {n}" for n in range(9)}
    assert search(rows, "built-in", classes=names, overwrite=True).tried == {"org/free"}
