import json
import shutil
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import ANY

import numpy as np
import pytest
import toy
from sklearn.metrics import f1_score

import headstart
from headstart import HeadstartError
from headstart.base.record import RECORD
from headstart.data.kinds import Classification
from headstart.models.recipe import Recipe
from headstart.models.training.trained import TrainingFailed
from headstart.ranking.selectors.gain_model import (
    BUILT_IN,
    RANKER,
    Normal,
    Ranker,
    built_in_ranker,
    read_ranker,
)
from headstart.runtime import worker
from headstart.runtime.jobs import SOURCE_TRAINING, TrainJob, target_job
from headstart.runtime.pace import Pace, work_of
from headstart.searching import budget as clock

TEST = toy.reviews(40, seed=9)


@pytest.fixture
def search(target, pool, options, tmp_path):
    def run(target=target, pool=pool, out="run", **changes):
        return headstart.search(target, pool, out=tmp_path / out, **{**options, **changes})

    return run


@pytest.fixture
def by_folds(options):
    """As for question answering."""
    options["preset"] = "grid"


@pytest.mark.slow
def test_transfer_wins_and_a_new_process_reproduces_the_score(search, tmp_path):
    # With one telling word a text, twelve rows are too few to learn from alone.
    pool = {"food": toy.reviews(900, toy.FOODS + toy.FILMS, clues=1), "topics": toy.topics(90)}
    test = toy.reviews(40, seed=9, clues=1)
    found = search(toy.reviews(12, clues=1), pool, test=test)
    assert "food" in found.chosen
    assert found.test_score > found.baseline_test_score + 0.1
    assert found.gain.low < found.gain.expected < found.gain.high and found.confidence > 0.5
    assert [(c.label, c.rows) for c in found.per_class] == [("neg", 20), ("pos", 20)]
    assert RECORD.read(tmp_path / "run" / "run.json").result == found.to_json()

    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    done = toy.run_command("predict", moved, toy.write(tmp_path / "t.csv", test), "--json")
    labels = [row["label"] for row in json.loads(done.stdout)["predictions"]]
    gold = [row["label"] for row in test]
    assert f1_score(gold, labels, average="macro") == pytest.approx(found.test_score)


def test_test_labels_never_choose_and_workers_change_nothing(search):
    flipped = [{**row, "label": "pos" if row["label"] == "neg" else "neg"} for row in TEST]
    straight, crooked = (
        search(test=TEST),
        search(test=flipped, out="other", workers=2, device="cpu"),
    )
    assert (straight.trials, straight.chosen) == (crooked.trials, crooked.chosen)
    assert straight.test_score > 0.5 > crooked.test_score


@pytest.mark.usefixtures("by_folds")
def test_a_combination_predicts_the_mean_of_its_members_unless_one_model_is_asked_for(
    search, tmp_path, monkeypatch
):
    keen = Ranker(
        {s: replace(m, bonus=Normal(1, 0)) for s, m in Ranker.unfitted().settings.items()}
    )
    RANKER.write(tmp_path / "keen.json", keen)
    settings = {"target": toy.reviews(24, clues=1), "learner": tmp_path / "keen.json", "test": TEST}
    found = search(**settings, ensemble=True)
    assert (found.models, found.winner.count(" + ")) == (3, 2)
    assert "It runs 3 encoders" in " ".join(str(found).split())

    def probabilities(folder):
        return [row.probabilities["pos"] for row in headstart.predict(folder, TEST).predictions]

    members = [probabilities(folder) for folder in (tmp_path / "run/model/members").iterdir()]
    assert probabilities(tmp_path / "run") == pytest.approx(np.mean(members, axis=0))
    assert headstart.predict(tmp_path / "run", TEST).score == found.test_score
    assert search(**settings, overwrite=True).models == 1
    assert not (tmp_path / "run/model/members").exists()


def test_a_target_without_labels_takes_those_that_its_sources_share(search, tmp_path):
    pool = {"foods": toy.reviews(300, toy.FOODS + toy.FILMS), "films": toy.reviews(300, seed=2)}
    texts = [row["text"] for row in toy.reviews(30)]
    found = search(texts, {**pool, "topics": toy.topics(90)}, test=TEST)
    assert set(found.chosen) <= set(pool) and found.chosen
    assert found.test_score > 0.8 > found.baseline_test_score == pytest.approx(1 / 3)
    assert "Left out, as theirs differ: topics." in found.warnings[0]
    assert headstart.predict(tmp_path / "run", TEST).score == found.test_score
    with pytest.raises(HeadstartError, match="do not share"):
        search(texts, {"foods": pool["foods"], "topics": toy.topics(90)}, out="other")


@pytest.mark.usefixtures("by_folds")
def test_only_the_shortlist_is_trained(search, jobs):
    pool = {f"reviews {n}": toy.reviews(20, toy.FOODS, seed=n) for n in range(8)}
    found = search(pool=pool)
    trained = {source for trial in found.trials for source in trial.sources}
    assert trained == {entry.source for entry in found.ranking[:3]}
    assert sum(job.stage == SOURCE_TRAINING for job in jobs) == 3


def test_rank_forecasts_as_the_default_search_and_the_grid_preset_otherwise(
    search, target, pool, options
):
    ranked, linear = headstart.rank(target, pool, **options).ranking, search().ranking
    trained = search(preset="grid", overwrite=True).ranking
    scores = [{entry.source: entry.score for entry in own} for own in (ranked, linear, trained)]
    assert scores[0] == pytest.approx(scores[1]) and scores[0] != pytest.approx(scores[2])


def test_searches_and_grids_refine_the_ranker(
    search, target, pool, tasks_folder, options, tmp_path
):
    search(preset="grid")
    headstart.grid(tasks_folder, out=tmp_path / "grid", **options)
    runs, file = [tmp_path / "run", tmp_path / "grid"], tmp_path / "ranker.json"
    learnt = headstart.learn(runs, learner="default", out=file, **options)
    assert "films" in learnt.targets
    before, after = (r.settings["rows"].cheap for r in (built_in_ranker(), read_ranker(file)))
    assert after.targets > before.targets + 1
    files = (BUILT_IN, file)
    ranked = [headstart.rank(target, pool, learner=own, **options).ranking for own in files]
    assert ranked[0][0].gain != ranked[1][0].gain


@pytest.mark.usefixtures("by_folds")
def test_a_task_that_is_already_solved_transfers_nothing(search, tmp_path):
    easy = [{"text": f"{w} {w} {n}", "label": w} for w in ("great", "soup") for n in toy.FILLER]
    found = search(easy)
    assert (found.chosen, found.models, found.cv_score) == ([], 1, 1)
    predicted = headstart.predict(tmp_path / "run", ["soup soup", "", "great great"]).predictions
    assert [row.label for row in predicted] == ["soup", None, "great"]
    assert sum(predicted[0].probabilities.values()) == pytest.approx(1)


@pytest.mark.usefixtures("by_folds")
def test_only_a_source_that_overlaps_is_trained_again(search, jobs):
    search()
    assert sorted(len(job.rows) for job in jobs if job.stage == SOURCE_TRAINING) == [80, 90]
    jobs.clear()
    leaking = TEST + [{**row, "label": "pos"} for row in toy.topics(90)[:4]]
    found = search(test=leaking, out="other")
    assert [len(job.rows) for job in jobs if job.stage == SOURCE_TRAINING] == [86]
    assert "topics: Removed 4 rows whose text is in the target." in found.warnings
    assert next(s for s in found.cost.stages if s.stage == SOURCE_TRAINING).reused.seconds > 0


def test_regression_on_pairs(search, tmp_path):
    rows = [
        {"text": row["text"], "text_pair": "so", "label": 100.5 + 50 * (row["label"] == "pos")}
        for row in toy.reviews(90)
    ]
    found = search(rows[:60], test=rows[60:], top=1)
    again = headstart.predict(tmp_path / "run", rows[60:])
    assert found.metric == "Spearman"
    assert again.score == pytest.approx(found.test_score)
    assert found.test_score > 0.6
    assert all(50 < row.label < 200 for row in again.predictions)
    with pytest.raises(HeadstartError, match="model takes pairs"):
        headstart.predict(tmp_path / "run", ["one text"])


def test_awkward_targets(search):
    rows = [*toy.reviews(8), {"text": "goal", "label": "rare"}]
    test = [*rows[:2], {"text": "cake", "label": "new"}]
    found = search(rows, test=test, top=1)
    assert (found.target.rows, found.test_rows) == (7, 3)
    assert "Test labels that the model lacks count as errors: new." in found.warnings
    same = [{"text": "so so", "label": label} for label in "aabb"]
    assert search(same, out="same", top=1).cv_score <= 0.5


def test_a_targets_own_test_split_is_scored_not_trained_on(search):
    rows = [{**row, "split": "test" if i < 6 else "train"} for i, row in enumerate(toy.reviews(20))]
    found = search(rows, top=1)
    assert (found.target.rows, found.test_rows) == (14, 6)


def test_a_source_that_fails_to_train_does_not_end_the_search(search, monkeypatch):
    real = worker.Runner.run

    def failing(self, job):
        if job.stage == SOURCE_TRAINING and len(job.rows) == 90:
            raise TrainingFailed("out of memory")
        return real(self, job)

    monkeypatch.setattr(worker.Runner, "run", failing)
    last = search().trials[-1]
    assert (last.name, last.score, last.failure) == ("topics", None, "out of memory")


@pytest.mark.usefixtures("by_folds")
def test_a_budget_is_kept_by_a_clock_that_counts_work(search, monkeypatch):
    """Time is made up here: each job takes as long as its tokens say."""
    now, real = [0.0], worker.Runner.run

    def counted(self, job):
        now[0] += Pace(1e-3, 5e-4).seconds(work_of(job))
        return real(self, replace(job, deadline=None) if isinstance(job, TrainJob) else job)

    monkeypatch.setattr(worker.Runner, "run", counted)
    monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: now[0]))
    monkeypatch.setattr(clock, "measure_pace", lambda *_: Pace(1e-3, 5e-4))
    pool = {f"reviews {n}": toy.reviews(800, toy.FOODS, seed=n) for n in range(3)}

    def within(budget):
        now[0] = 0.0
        found = search(toy.reviews(24, clues=1), pool, budget=budget, out=str(budget))
        assert now[0] <= 1.1 * budget
        return {source for trial in found.trials for source in trial.sources}, found.warnings

    assert within(4) == (set(), [ANY]) and now[0] > 0
    sources, warnings = within(80)
    assert len(sources) == 3 and now[0] > 40
    assert any("3 sources on up to 400 rows" in text for text in warnings)


def test_a_job_gives_up_at_its_deadline(encoder):
    rows = toy.examples(TEST)
    job = target_job(encoder.spec, Recipe(), rows, Classification.fit(rows.labels, "it"), 0)
    with pytest.raises(TrainingFailed, match="budget ran out"):
        toy.train(encoder, replace(job, deadline=0))


def test_other_work_is_never_overwritten_silently(search, tmp_path):
    first = search(top=1)
    assert search(top=1).trials == first.trials
    with pytest.raises(HeadstartError, match="--overwrite"):
        search(top=1, seed=1)
    search(top=1, seed=1, overwrite=True)
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == [
        "model",
        "report.html",
        "run.json",
    ]
    toy.write(tmp_path / "mine" / "notes.csv", TEST)
    with pytest.raises(HeadstartError, match="not from a Headstart search"):
        search(out="mine", overwrite=True)


def test_a_model_refuses_a_changed_encoder_and_reports_damage(search, tiny, tmp_path):
    search(top=1, model=shutil.copytree(tiny, tmp_path / "encoder"))
    toy.build_encoder(tmp_path / "encoder", seed=1)
    with pytest.raises(HeadstartError, match="changed since"):
        headstart.predict(tmp_path / "run", TEST)
    assert headstart.predict(tmp_path / "run", TEST, model=tiny).score > 0.5
    (tmp_path / "run" / "model" / "head.safetensors").write_bytes(b"cut")
    with pytest.raises(HeadstartError, match="damaged"):
        headstart.predict(tmp_path / "run", TEST, model=tiny)


def test_positions_from_a_headerless_file_do_not_apply_to_a_file_with_names(search, tmp_path):
    bare = tmp_path / "bare.csv"
    bare.write_text("".join(f"{row['label']},{row['text']}\n" for row in toy.reviews(24)))
    search(headstart.Data(bare, header=False, text="2", label="1"), top=1)
    named = headstart.predict(tmp_path / "run", toy.reviews(24))
    again = headstart.predict(tmp_path / "run", headstart.Data(bare, header=False))
    assert named.predictions == again.predictions


def test_without_labels_sources_on_other_scales_are_not_mixed(search):
    def scored(low, high, nouns):
        rows = toy.reviews(120, nouns)
        return [{**row, "label": high if row["label"] == "pos" else low} for row in rows]

    pool = {
        "percent": scored(10.5, 90.5, toy.SPORTS),
        "stars": scored(1.5, 4.5, toy.FOODS),
        "more_stars": scored(1.2, 4.8, toy.FILMS),
    }
    texts = [{"text": row["text"]} for row in toy.reviews(20, seed=4)]
    found = search(texts, pool)
    assert "Left out, as theirs differ: percent" in found.warnings[-1]
    labels = [p.label for p in headstart.predict(found.model_folder, texts).predictions]
    assert -1 < min(labels) < max(labels) < 7


def test_a_source_whose_sample_lacks_a_class_can_still_be_ranked(options):
    classes = {"good": toy.GOOD, "bad": toy.BAD, "food": toy.FOODS}
    pool = {"three": toy.rows(30, classes, seed=1)}
    found = headstart.rank(toy.rows(9, classes), pool, adapters=True, source_rows=2, **options)
    assert np.isfinite(found.ranking[0].score)


@pytest.mark.usefixtures("by_folds")
def test_a_method_that_trains_every_source_gives_way_to_the_budget(search, monkeypatch, jobs):
    monkeypatch.setattr(clock, "measure_pace", lambda *_: Pace(1, 0))
    found = search(method="logme", budget="1m", test=TEST)
    assert "Ranking by the default method instead" in " ".join(found.warnings)
    assert {getattr(job, "model", job).architecture.tuning for job in jobs} == {"frozen"}
