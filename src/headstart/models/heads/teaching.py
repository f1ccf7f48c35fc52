"""Answers for unlabelled rows, which the same head or a smaller one then also learns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.models.heads.features import Features
from headstart.models.heads.learner import Learner

#: Make nearly hard labels of ridge scores, and of names' scores with a deviation of one.
_SHARPNESS, _NAME_SHARPNESS = 35.0, 4.0
#: An unlabelled row counts for this share of a labelled one, and all of them for so many.
_WEIGHT, _MOST_WEIGHT = 0.2, 100
_STEPS, _STEP_SIZE = 100, 0.7


def pseudo_labels(scores: Array, held_out: Array, targets: Array) -> Array:
    """Give class probabilities to the rows that have these `scores`.

    A balanced head names rare classes too often, and would teach itself that. The offsets that
    undo it come from the labelled rows' `held_out` scores, so the unlabelled rows may have other
    class shares. Without labels, the classes are taken to be equally common.
    """
    from scipy.special import softmax

    classes = scores.shape[1]
    shares = (targets.sum(axis=0) + 1) / (len(targets) + classes)
    if len(targets):
        logits, known = _SHARPNESS * scores, _SHARPNESS * held_out
    else:
        logits = known = _NAME_SHARPNESS * scores / max(scores.std(), 1e-9)
    offsets = np.zeros(classes)
    for _ in range(_STEPS):
        offsets += _STEP_SIZE * np.log(shares / (softmax(known + offsets, axis=1).mean(0) + 1e-9))
    return softmax(logits + offsets, axis=1)


def pseudo_weights(probabilities: Array) -> Array:
    """Weigh each row, balanced among the classes as the labelled rows are."""
    rows, classes = probabilities.shape
    shares = (probabilities.sum(axis=0) + 1) / (rows + classes)
    return min(_WEIGHT, _MOST_WEIGHT / rows) * probabilities @ (1 / classes / shares)


@dataclass(frozen=True)
class Teacher:
    """`features` are its own, of the unlabelled rows.

    `guessing` makes targets and their weights of its scores.
    """

    learner: Learner
    features: Features
    guessing: Callable[[Array], tuple[Array, Array]]

    def scores(self, units: Array | None = None) -> Array:
        """Score the unlabelled rows from these labelled units, by default all."""
        return self.learner.scores(self.learner.fit(units), self.features)

    def held_out(self, student: Learner, vectors: Array, folds: Array) -> Array:
        """Give a student's scores for the labelled units, each held out from both of them.

        `vectors` are the student's, of the unlabelled rows.
        """
        scores = np.zeros((len(folds), student.outputs))
        for held in (folds == fold for fold in np.unique(folds)):
            head = student.with_guesses(vectors, *self.guessing(self.scores(~held)), ~held)
            scores[held] = student.scores(head)[held]
        return scores
