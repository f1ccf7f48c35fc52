from dataclasses import replace

import numpy as np
import toy
from sklearn.linear_model import RidgeClassifier

from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.models.training.network import Network
from headstart.pools.shared_start import SharedStart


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
    (rows, kind), (test, _) = (
        task(toy.reviews(16, clues=1)),
        task(toy.reviews(300, seed=9, clues=1)),
    )

    network = Network(encoder, start.architecture, kind)

    def score():
        known, new = (network.vectors(network.windows(own)) for own in (rows, test))
        return RidgeClassifier().fit(known, rows.labels).score(new, test.labels)

    plain = score()
    network.start_from(start)
    assert score() > plain + 0.05


def test_pairs_and_sources_of_two_rows_train_together(encoder):
    pairs = Examples(("soup", "goal", "cake"), ("rice", "cake", "bread"), ("same", "not", "same"))
    sources = {"pairs": (pairs, Classification(("not", "same"))), "two": task(toy.reviews(2))}
    losses = toy.train(encoder, SharedStart.of(sources, encoder.spec).model).losses
    assert len(losses) == 8 and np.isfinite(losses).all()
