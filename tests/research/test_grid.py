import shutil
from collections import Counter
from dataclasses import replace

import pytest
import toy

import headstart
from headstart import HeadstartError
from headstart.base import storage
from headstart.research.grids.settings import find_setting
from headstart.runtime import running
from headstart.runtime.jobs import SOURCE_TRAINING, ApplyJob


@pytest.fixture
def grid(tasks_folder, options, tmp_path):
    def run(pool=tasks_folder, targets=None, out="grid", **changes):
        changes = {"setting": "10-shot", **options, **changes}
        return headstart.grid(pool, targets, out=tmp_path / out, **changes)

    return run


def scores(folder):
    rows = toy.read_csv(folder / "scores.csv")
    return {(r["source"], r["target"], r["setting"], r["seed"]): float(r["score"]) for r in rows}


def test_the_command_with_only_a_pool_and_a_folder(cli, tasks_folder, tiny, tmp_path, jobs):
    out = tmp_path / "grid"
    code, _, err = cli(
        "grid", "--pool", tasks_folder, "--out", out, "--model", tiny, "--workers", 1
    )
    assert code == 0
    assert err.index("9 cells, 9 to measure: about") < err.index("Training sources")
    names = ["films", "foods", "sports"]
    expected = {(s, t, "few-shot", "0") for t in names for s in ["none", *names] if s != t}
    assert set(scores(out)) == expected
    assert Counter(len(job.rows) for job in toy.trainings(jobs)) == {48: 3, 50: 9}
    costs = toy.read_csv(out / "costs.csv")
    assert Counter(row["stage"] for row in costs) == {
        SOURCE_TRAINING: 3,
        "target training": 9,
        "inference": 9,
    }
    assert all(float(row["seconds"]) > 0 and float(row["co2e_grams"]) > 0 for row in costs)


def test_zero_shot_applies_the_sources_head_where_labels_agree(grid, tmp_path):
    pool = {
        "same": toy.reviews(400, toy.FOODS),
        "opposite": toy.reviews(400, toy.FOODS, names=("neg", "pos")),
        "topics": toy.topics(20),
    }
    result = grid(pool, {"films": toy.reviews(80)}, setting="zero-shot")
    found = {key[0]: score for key, score in scores(tmp_path / "grid").items()}
    # Answering one class for balanced rows gives F1 of 2/3 and 0.
    assert found["none"] == pytest.approx(1 / 3)
    assert (set(found), found["same"] > 0.85, found["opposite"] < 0.15) == (
        {"none", "same", "opposite"},
        True,
        True,
    )
    assert "Left out 1 pair from zero-shot, where the labels must agree." in result.warnings


@pytest.mark.parametrize("source_seeds", [1, 3])
def test_zero_shot_applies_each_source_model_once(grid, tmp_path, jobs, source_seeds):
    pool, targets = {"foods": toy.reviews(60, toy.FOODS)}, {"films": toy.reviews(80)}
    grid(pool, targets, setting="zero-shot", seeds=3, source_seeds=source_seeds)
    applied = [job for job in jobs if isinstance(job, ApplyJob) and job.model.start]
    assert (len(applied), len(scores(tmp_path / "grid"))) == (source_seeds, 6)


def test_settings():
    def rows(name, cap=None, target_cap=None):
        setting = find_setting(name, cap, 2000, target_cap)
        return setting.source_rows, setting.target_rows

    assert [rows(n) for n in ("zero-shot", "few-shot", "limited")] == [
        (2000, 0),
        (2000, 50),
        (2000, 1000),
    ]
    assert [rows(n) for n in ("full-full", "full-limited")] == [(None, None), (None, 1000)]
    assert (rows("limited-limited"), rows("full-limited", 300)) == ((1000, 1000), (300, 1000))
    assert [rows(n, None, 100)[1] for n in ("zero-shot", "few-shot", "full-full")] == [0, 50, 100]


def test_adding_a_seed_or_a_source_computes_only_the_new_cells(
    grid, tasks_folder, tmp_path, jobs, cache_folder
):
    first = grid()
    before = scores(tmp_path / "grid")
    jobs.clear()
    assert grid(seeds=2).measured == 9
    assert (len(jobs), {job.seed for job in toy.trainings(jobs)}) == (12, {1})
    # A seed never changes the rows.
    assert len({job.rows.digest for job in toy.trainings(jobs)}) == 6
    jobs.clear()
    shutil.rmtree(cache_folder)
    result = grid([tasks_folder, toy.write(tmp_path / "new.csv", toy.topics(20))], tasks_folder)
    assert (result.measured, result.cells, len(jobs)) == (3, 21, 4)
    assert before.items() <= scores(tmp_path / "grid").items()
    assert first.cost.reused.seconds == 0


def test_a_warm_cache_keeps_the_original_cost(grid, tmp_path, jobs):
    cold = grid()
    jobs.clear()
    warm = grid(out="second")
    assert jobs == []
    for name in ("scores.csv", "costs.csv"):
        assert (tmp_path / "grid" / name).read_text() == (tmp_path / "second" / name).read_text()
    booked = sum(float(row["seconds"]) for row in toy.read_csv(tmp_path / "grid" / "costs.csv"))
    assert warm.cost.reused.seconds == pytest.approx(booked)
    assert booked < cold.cost.spent.seconds


def test_shared_texts_leave_the_source_and_edits_outdate_cells(grid, tmp_path, jobs):
    films = {"films": toy.reviews(40)}
    source = toy.write(tmp_path / "food.csv", toy.reviews(30, toy.FOODS) + toy.reviews(40)[:5])
    assert "5 from food for films" in grid(source, films, seeds=2).warnings[0]
    assert {len(job.rows) for job in jobs if job.stage == SOURCE_TRAINING} == {30}
    toy.write(source, toy.reviews(24, toy.FOODS))
    result = grid(source, films)
    assert "2 earlier cells changed" in result.warnings[0]
    assert {key[::3] for key in scores(tmp_path / "grid")} == {
        ("none", "0"),
        ("none", "1"),
        ("food", "0"),
    }


def test_failed_cells_are_recorded_the_rest_go_on_and_a_rerun_mends_them(
    grid, tmp_path, monkeypatch
):
    real, trained = running.run_job, []

    def faulty(encoder, job, *more):
        if job.stage == SOURCE_TRAINING and not trained:
            trained.append(job)
            raise MemoryError("no room")
        (training,) = toy.trainings([job])
        if training.start is None and len(training.rows) == 10 and training.schedule.epochs > 2:
            wild = replace(training.schedule, head_learning_rate=float("inf"))
            job = replace(job, model=replace(training, schedule=wild))
        return real(encoder, job, *more)

    with monkeypatch.context() as patch:
        patch.setattr(running, "run_job", faulty)
        result = grid()
    causes = Counter(row["cause"][:40] for row in toy.read_csv(tmp_path / "grid" / "failures.csv"))
    assert causes == {
        "training the source: MemoryError: no roo": 2,
        "the loss became nan at step 2": 3,
    }
    assert (result.cells, len(result.failures)) == (4, 5)
    assert (grid().measured, toy.read_csv(tmp_path / "grid" / "failures.csv")) == (5, [])


@pytest.mark.parametrize("writes", [0, 5, 20, 27])
@pytest.mark.slow
def test_a_full_disk_loses_nothing(grid, tmp_path, monkeypatch, writes):
    left = iter(range(writes))

    def fill_up(_):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(storage.os, "fsync", fill_up)
        with pytest.raises(HeadstartError, match="No space left"):
            grid()
    grid()
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "cold"))
    grid(out="undisturbed")
    assert scores(tmp_path / "grid") == scores(tmp_path / "undisturbed")


def test_a_dry_run_only_estimates(grid, tmp_path, jobs):
    result = grid(dry_run=True)
    assert (result.pending, jobs) == (9, [])
    assert result.estimated_seconds > 0
    assert not (tmp_path / "grid" / "scores.csv").exists()


def test_a_folder_keeps_to_one_recipe(grid):
    grid()
    with pytest.raises(HeadstartError, match="another data seed"):
        grid(data_seed=1)
    with pytest.raises(HeadstartError, match="no pair to measure"):
        grid({"alone": toy.topics(20)}, out="other")


def test_renamed_and_unusable_tasks_leave_the_tables(grid, pool, tmp_path):
    toy.write(pool / "films.csv", toy.reviews(30))
    grid(pool)
    (pool / "topics.jsonl").rename(pool / "themes.jsonl")
    toy.write(pool / "films.csv", toy.reviews(30)[::2])
    grid(pool)
    names = {name for key in scores(tmp_path / "grid") for name in key[:2]}
    assert names == {"none", "food_reviews", "themes"}


def test_a_source_named_like_another_task_still_counts_and_gaps_are_reported(grid, tmp_path):
    pool = {"a": toy.topics(30), "b": toy.reviews(60, toy.FOODS)}
    result = grid(pool, {"a": toy.reviews(60)}, seeds=2)
    assert result.gains["10-shot"][0].sources == 2
    next((tmp_path / "grid" / "cells").iterdir()).unlink()
    assert "1 of 6 cells are missing" in headstart.evaluate(tmp_path / "grid").warnings[0]
    with pytest.raises(HeadstartError, match="for bare tables"):
        headstart.evaluate(tmp_path / "grid", baseline="b")
