"""A small head that also learns a larger one's answers for unlabelled rows."""

from collections.abc import Callable

import numpy as np

from headstart.base.arrays import Array
from headstart.models.heads.features import Features
from headstart.models.heads.learner import Learner
from headstart.models.heads.ridge import Head

#: Makes targets and their weights of a teacher's scores.
Guessing = Callable[[Array], tuple[Array, Array]]


def taught(
    teacher: tuple[Learner, Features],
    student: tuple[Learner, Features],
    guessing: Guessing,
    folds: Array,
    focus: float,
) -> tuple[Head, Array]:
    """Give the student's head, and its scores for the labelled units, held out from both.

    Each learner comes with its features of the unlabelled rows.
    """
    (large, its_features), (small, features) = teacher, student

    def fit(units: Array | None) -> Head:
        guesses = guessing(large.scores(large.fit(units), focus, its_features))
        return small.with_guesses(features.vectors, *guesses, units)

    head = fit(None)
    held_out = np.zeros((len(folds), len(head.bias)))
    for fold in np.unique(folds):
        held_out[folds == fold] = small.scores(fit(folds != fold), focus)[folds == fold]
    return head, held_out
