import json
import shutil

import pytest
import toy
from sklearn.metrics import f1_score

import headstart
from headstart import HeadstartError
from headstart.execution import worker
from headstart.reporting.record import RECORD
from headstart.training.jobs import SOURCE_TRAINING, TrainingFailed

TEST = toy.reviews(40, seed=9)


@pytest.fixture
def search(target, pool, options, tmp_path):
    def run(target=target, pool=pool, out="run", **changes):
        return headstart.search(target, pool, out=tmp_path / out, **{**options, **changes})

    return run


def test_transfer_wins_and_a_new_process_reproduces_the_score(search, tmp_path):
    # With one telling word a text, twelve rows are too few to learn from alone.
    pool = {"food": toy.reviews(900, toy.FOODS + toy.FILMS, clues=1), "topics": toy.topics(90)}
    test = toy.reviews(40, seed=9, clues=1)
    found = search(toy.reviews(12, clues=1), pool, test=test)
    assert found.chosen == ["food"]
    assert found.test_score > found.baseline_test_score + 0.1
    scores = {trial.name: trial.score for trial in found.trials}
    assert found.baseline_cv_score == max(scores["fresh adapter"], scores["frozen embeddings"])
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


def test_without_a_test_the_score_is_called_optimistic(search):
    found = search(top=1)
    assert len(found.trials) == 3
    assert found.test_score is None
    assert "optimistic" in str(found)


def test_a_tie_goes_to_no_transfer(search, tmp_path):
    easy = [{"text": f"{w} {w} {n}", "label": w} for w in ("great", "soup") for n in toy.FILLER]
    found = search(easy)
    assert (found.chosen, found.winner, found.cv_score) == ([], "frozen embeddings", 1)
    predicted = headstart.predict(tmp_path / "run", ["soup soup", "", "great great"]).predictions
    assert [row.label for row in predicted] == ["soup", None, "great"]
    assert sum(predicted[0].probabilities.values()) == pytest.approx(1)


def test_only_a_source_that_overlaps_is_trained_again(search, jobs):
    search()
    assert sorted(len(job.train) for job in jobs if job.stage == SOURCE_TRAINING) == [80, 90]
    jobs.clear()
    leaking = TEST + [{**row, "label": "pos"} for row in toy.topics(90)[:4]]
    found = search(test=leaking, out="other")
    assert [len(job.train) for job in jobs if job.stage == SOURCE_TRAINING] == [86]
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
    assert "never saw count as errors: new" in found.warnings[0]
    same = [{"text": "so so", "label": label} for label in "aabb"]
    assert search(same, out="same", top=1).cv_score <= 0.5


def test_a_targets_own_test_split_is_scored_not_trained_on(search):
    rows = [{**row, "split": "test" if i < 6 else "train"} for i, row in enumerate(toy.reviews(20))]
    found = search(rows, top=1)
    assert (found.target.rows, found.test_rows) == (14, 6)


def test_a_source_that_fails_to_train_does_not_end_the_search(search, monkeypatch):
    real = worker.Runner.run

    def failing(self, job):
        if len(job.train) == 90:
            raise TrainingFailed("out of memory")
        return real(self, job)

    monkeypatch.setattr(worker.Runner, "run", failing)
    last = search().trials[-1]
    assert (last.name, last.score, last.failure) == ("topics", None, "out of memory")


def test_a_budget_decides_how_many_sources_are_tried(search):
    starved = search(budget="0.001s")
    assert len(starved.trials) == 2
    assert "no time for the top source" in starved.warnings[0]
    assert len(search(budget="10h", out="other").trials) == 4


def test_other_work_is_never_overwritten_silently(search, tmp_path):
    first = search(top=1)
    assert search(top=1).trials == first.trials
    with pytest.raises(HeadstartError, match="--overwrite"):
        search(top=1, seed=1)
    search(top=1, seed=1, overwrite=True)
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["model", "run.json"]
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
