import numpy as np
import pytest
import toy

import headstart
from headstart.ranking.selectors.task_embeddings import fused, loss_slopes
from headstart.runtime.jobs import SOURCE_TRAINING

POOL = {
    "reviews": toy.reviews(60, seed=3),
    "entities": toy.sentences(60, seed=3),
    "questions": toy.questions(60, seed=3),
}


def test_fusion_sums_reciprocal_ranks_and_ties_share_one():
    scores = np.array([[0.9, 5], [0.1, 5], [0.5, 7]])
    assert fused(scores) == pytest.approx([1 / 61 + 1 / 62.5, 1 / 63 + 1 / 62.5, 1 / 62 + 1 / 61])


def test_slopes_are_the_losss_derivative_whatever_the_number_of_steps():
    for steps in (200, 3000):
        noise = np.random.default_rng(0).normal(0, 0.005, steps)
        found = loss_slopes((1 - np.linspace(0, 1, steps)) ** 2 + noise)
        assert found == pytest.approx([-1.8, -1.6, -1.4, -1.0, -0.6], abs=0.05)


@pytest.mark.parametrize(
    "method", ["taskemb", "taskemb:frozen", "taskemb:full", "text+task", "tupate", "probe"]
)
def test_a_tagger_is_matched_with_the_source_that_tags_alike(options, method):
    ranked = headstart.rank(toy.sentences(40), POOL, method=method, **options)
    assert (ranked.method, ranked.ranking[0].source) == (method, "entities")


@pytest.mark.parametrize("method", ["logme", "hscore", "leep", "nce", "knn", "cvprobe", "esm"])
@pytest.mark.parametrize("kind", ["classes", "tags", "spans"])
@pytest.mark.slow
def test_label_aware_selectors_prefer_the_source_that_learnt_the_labels(options, method, kind):
    make = {
        "classes": lambda rows, seed: toy.reviews(rows, seed=seed, clues=2),
        "tags": toy.sentences,
        "spans": toy.questions,
    }[kind]
    pool = {"same": make(400, 1), "topics": toy.topics(60)}
    assert headstart.rank(make(50, 0), pool, method=method, **options).ranking[0].source == "same"


def test_the_probe_weighs_answer_spans(options):
    pool = {"foods": toy.questions(60, seed=1), "fillers": toy.questions(60, 2, nouns=toy.FILLER)}
    foods, fillers = headstart.rank(toy.questions(30), pool, method="probe", **options).ranking
    assert foods.source == "foods"
    assert foods.score > max(fillers.score, 0)


def test_source_adapters_are_trained_once_for_all_methods_and_for_search(options, jobs, tmp_path):
    target = toy.reviews(20)
    for method in ("curvegrad", "taskemb", "tupate"):
        headstart.rank(target, POOL, method=method, **options)
    headstart.search(target, POOL, out=tmp_path / "run", seed=4, **options)
    assert sum(job.stage == SOURCE_TRAINING for job in jobs) == len(POOL)
    jobs.clear()
    headstart.rank(target, POOL, method="text+task", **options)
    assert not jobs


def test_refusals(options):
    with pytest.raises(headstart.HeadstartError, match="needs target labels"):
        headstart.rank(["so so", "the cake"], POOL, method="taskemb", **options)
    with pytest.raises(headstart.HeadstartError, match="Did you mean 'frozen'"):
        headstart.rank(toy.reviews(9), POOL, method="taskemb:froze", **options)


def test_the_longest_source_is_trained_first(options, jobs):
    pool = {"a": toy.topics(12), "b": toy.topics(36, seed=1), "c": toy.topics(24, seed=2)}
    headstart.rank(toy.reviews(20), pool, method="curvegrad", **options)
    assert [len(job.rows) for job in jobs if job.stage == SOURCE_TRAINING] == [36, 24, 12]
