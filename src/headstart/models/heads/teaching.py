"""A small head that also learns a larger one's answers for unlabelled rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.models.heads.features import Features
from headstart.models.heads.learner import Learner


@dataclass(frozen=True)
class Teacher:
    """`features` are its own, of the unlabelled rows.

    `guessing` makes targets and their weights of its scores.
    """

    learner: Learner
    features: Features
    guessing: Callable[[Array], tuple[Array, Array]]
    focus: float

    def scores(self, units: Array | None = None) -> Array:
        """Score the unlabelled rows from these labelled units, by default all."""
        return self.learner.scores(self.learner.fit(units), self.focus, self.features)

    def held_out(self, student: Learner, vectors: Array, folds: Array) -> Array:
        """Give a student's scores for the labelled units, each held out from both of them.

        `vectors` are the student's, of the unlabelled rows.
        """
        scores = np.zeros((len(folds), student.outputs))
        for held in (folds == fold for fold in np.unique(folds)):
            head = student.with_guesses(vectors, *self.guessing(self.scores(~held)), ~held)
            scores[held] = student.scores(head, self.focus)[held]
        return scores
