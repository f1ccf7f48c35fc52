from dataclasses import replace

import numpy as np
import toy

from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.pools.shared_start import SharedStart
from headstart.runtime.jobs import OUTPUTS, ApplyJob
from headstart.runtime.running import run_job
from headstart.searching.candidates import closed_form_candidate


def task(records):
    rows = toy.examples(records)
    return rows, Classification.fit(rows.labels, "toy")


def test_a_start_makes_a_new_task_with_the_same_clues_easier(encoder):
    sources = {
        "food": task(toy.reviews(380, toy.FOODS, clues=1)),
        "sport": task(toy.reviews(380, toy.SPORTS, seed=1, clues=1)),
    }
    job = SharedStart.of(sources, encoder.spec).model
    # The usual rate suits thousands of steps, and these are a hundred.
    start = toy.train(encoder, replace(job, schedule=replace(job.schedule, learning_rate=0.02)))
    plain = closed_form_candidate(encoder.spec, paired=False)
    (rows, kind), (test, _) = (
        task(toy.reviews(16, clues=1)),
        task(toy.reviews(300, seed=9, clues=1)),
    )

    def score(candidate):
        outputs = run_job(encoder, ApplyJob(candidate.untuned().job(rows, kind, 0), test))
        return kind.score(test.labels, kind.decode(outputs.arrays[OUTPUTS], test))

    assert score(plain.starting_from("start", start, (), plain.prior)) > score(plain) + 0.05


def test_pairs_and_sources_of_two_rows_train_together(encoder):
    pairs = Examples(("soup", "goal", "cake"), ("rice", "cake", "bread"), ("same", "not", "same"))
    sources = {"pairs": (pairs, Classification(("not", "same"))), "two": task(toy.reviews(2))}
    losses = toy.train(encoder, SharedStart.of(sources, encoder.spec).model).losses
    assert len(losses) == 8 and np.isfinite(losses).all()
