"""The score to expect on new rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples, Label
from headstart.data.kinds import Kind
from headstart.data.kinds.base import NEW_ROWS, Calibration
from headstart.data.sampling import stratified_folds

_DRAWS, _MOST_ROWS = 100, 500
_CALIBRATION_FOLDS = 5
_HALF_WIDTH = NormalDist().inv_cdf(0.9)
#: Resampling leaves out how the model itself varies, and the classes' shares in new rows. On the
#: development targets that takes this factor on its variance, and this deviation at 100 rows.
_WIDENING, _UNSEEN_DEVIATION = 1.19, 0.022


@dataclass(frozen=True)
class Estimate:
    """With an 80% interval."""

    score: float
    low: float
    high: float


def estimate(
    kind: Kind,
    gold: Sequence[Label],
    predicted: Sequence[Label],
    groups: Array,
    *,
    shift: float = 0.0,
    all_named: bool = False,
) -> Estimate:
    """Estimate from held-out labels, whose score is known to be `shift` too low.

    With `all_named`, new rows have no class but those of `kind`.
    """
    score = kind.expected_score(gold, predicted, all_named=all_named) + shift
    # Rows without a mistake still leave room for about one (Laplace's rule of succession).
    room = 1 / (kind.decisions(gold) * len(set(groups)) / len(groups) + 2)
    # A few held-out rows often give a negative correlation, which would take the interval with it.
    score = max(score - room * max(2 * score - 1, 0), 0)
    variance = resampled_scores(kind, gold, predicted, groups).var()
    # The new rows are a sample too.
    resampled = math.sqrt(variance * (_WIDENING + min(len(gold) / NEW_ROWS, 1)))
    unseen = _UNSEEN_DEVIATION * math.sqrt(100 / max(len(gold), 100))
    margin = _HALF_WIDTH * math.hypot(resampled, unseen, room, kind.rare_class_deviation(gold))
    return Estimate(*np.clip([score, score - margin, score + margin], 0, 1).tolist())


def cross_calibrated(kind: Kind, outputs: Array, rows: Examples, groups: Array) -> list[Label]:
    """Decode each fold of these held-out outputs by a calibration fitted to the other folds.

    Thresholds, tags' transitions and answers' lengths suit the rows that they were fitted to better
    than new ones: for QA, by up to four points at 100 rows.
    """
    folds = stratified_folds(kind.strata(rows.labels), groups, _CALIBRATION_FOLDS, seed=0)
    units, labels = kind.units(rows), dict[int, Label]()
    for fold in np.unique(folds):
        held = folds == fold
        calibration = Calibration(kind)
        if others := rows.where(~held):
            calibration = kind.calibration(outputs[~held.repeat(units)], others)
        found = calibration.kind.decode(calibration(outputs[held.repeat(units)]), rows.where(held))
        labels |= zip(np.flatnonzero(held).tolist(), found, strict=True)
    return [labels[row] for row in range(len(rows))]


def resampled_scores(
    kind: Kind, gold: Sequence[Label], predicted: Sequence[Label], groups: Array
) -> Array:
    """Score bootstrap samples of the groups of rows. The same groups give the same samples."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    size = max(2, min(len(members), _MOST_ROWS * len(members) // len(groups)))
    scores = np.empty(_DRAWS)
    for draw, chosen in enumerate(
        np.random.default_rng(0).integers(len(members), size=(_DRAWS, size))
    ):
        rows = np.concatenate([members[group] for group in chosen]).tolist()
        scores[draw] = kind.score([gold[row] for row in rows], [predicted[row] for row in rows])
    # Smaller samples are quicker, and vary more by a known factor.
    return scores.mean() + (scores - scores.mean()) * np.sqrt(size / len(members))
