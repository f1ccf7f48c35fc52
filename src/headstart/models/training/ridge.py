"""Class-balanced ridge regression on one-hot labels, with exact leave-one-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headstart.base.arrays import Array

_PENALTY, _INTERCEPT_VARIANCE = 1.0, 10.0
_FEWEST_IN_A_SUBSET, _MOST_HALVINGS, _MOST_DRAWS, _DRAWN_ROWS = 6, 3, 16, 1600


@dataclass(frozen=True)
class PriorMean:
    """Scores that are known before any label, and a Gaussian belief about how much they count."""

    scores: Array
    strength: float
    deviation: float


@dataclass(frozen=True)
class RidgeFit:
    """A row's scores are `weight @ vector + bias`, plus each prior mean times its strength.

    `left_out` holds each row's scores from the fit on all other rows, at the same strengths.
    """

    weight: Array
    bias: Array
    strengths: Array
    left_out: Array


def class_weights(labels: Array) -> Array:
    """One a row, such that every class that occurs weighs the same."""
    counts = np.bincount(labels)
    return len(labels) / np.count_nonzero(counts) / counts[labels]


def fit_ridge(
    vectors: Array, labels: Array, classes: int, priors: Sequence[PriorMean] = ()
) -> RidgeFit:
    """For centred vectors with a total variance of one, which the penalty suits."""
    targets = np.eye(classes)[labels] - 1 / classes
    noise = np.diag(_PENALTY / class_weights(labels))
    inverse = np.linalg.inv(vectors @ vectors.T + _INTERCEPT_VARIANCE + noise)
    strengths = _strengths(inverse, targets, priors) if priors else np.zeros(0)
    expected = sum(s * prior.scores for s, prior in zip(strengths, priors, strict=True))
    dual = inverse @ (targets - expected)
    left_out = targets - _left_out_errors(inverse, dual, labels)
    return RidgeFit(dual.T @ vectors, _INTERCEPT_VARIANCE * dual.sum(axis=0), strengths, left_out)


def weighted_ridge(vectors: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """The weight and bias of `fit_ridge` for any targets, and any weights of the rows."""
    kernel = vectors @ vectors.T + _INTERCEPT_VARIANCE + np.diag(_PENALTY / weights)
    dual = np.linalg.solve(kernel, targets)
    return dual.T @ vectors, _INTERCEPT_VARIANCE * dual.sum(axis=0)


def predictions_from_subsets(
    vectors: Array, labels: Array, classes: int, priors: Sequence[PriorMean], stand_ins: int = 0
) -> Array:
    """[halvings, draws, rows]: each row's held-out class, from a half, a quarter, an eighth.

    The last `stand_ins` vectors are no rows: they are in every subset, and are not predicted.
    """
    rows, rng = len(labels) - stand_ins, np.random.default_rng(0)
    sizes = [rows >> n for n in range(1, _MOST_HALVINGS + 1) if rows >> n >= _FEWEST_IN_A_SUBSET]
    found = np.empty((len(sizes), np.clip(_DRAWN_ROWS // rows, 1, _MOST_DRAWS), rows), np.int32)
    for halving, draw in np.ndindex(found.shape[:2]):
        kept = np.r_[rng.permutation(rows)[: sizes[halving]], rows : len(labels)]
        known = [replace(prior, scores=prior.scores[kept]) for prior in priors]
        fit = fit_ridge(vectors[kept], labels[kept], classes, known)
        scores = vectors @ fit.weight.T + fit.bias
        scores += sum(s * prior.scores for s, prior in zip(fit.strengths, priors, strict=True))
        scores[kept] = fit.left_out
        found[halving, draw] = scores[:rows].argmax(axis=1)
    return found


def _strengths(inverse: Array, targets: Array, priors: Sequence[PriorMean]) -> Array:
    """The posterior mean of one more coefficient for each prior, shared by all classes."""
    variance = (targets * (inverse @ targets)).sum() / (targets.size - len(targets))
    scores = np.array([prior.scores.ravel() for prior in priors])
    solved = np.array([(inverse @ prior.scores).ravel() for prior in priors])
    precision = variance / np.array([prior.deviation for prior in priors]) ** 2
    pull = solved @ targets.ravel() + precision * [prior.strength for prior in priors]
    return np.maximum(np.linalg.solve(solved @ scores.T + np.diag(precision), pull), 0)


def _left_out_errors(inverse: Array, dual: Array, labels: Array) -> Array:
    """The rest of a left-out row's class takes over its weight, or the row would be outvoted.

    That lowers the noise of all the class's rows alike, which Woodbury's identity applies.
    """
    errors, seen = np.empty_like(dual), np.unique(labels)
    for label in seen:
        rows = np.flatnonzero(labels == label)
        block = inverse[np.ix_(rows, rows)]
        change = -_PENALTY * len(seen) / len(labels) if len(rows) > 1 else 0.0
        update = np.linalg.inv(np.eye(len(rows)) + change * block)
        errors[rows] = update @ dual[rows] / np.diag(update @ block)[:, None]
    return errors
