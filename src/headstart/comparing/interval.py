"""The difference between two models' scores, and how far chance could have moved it.

The two models' answers are swapped on random halves of the rows. What a swap changes, scaled to all
the rows, is one estimate of the difference, and the interval holds the middle ones (Hartigan 1969).
It leaves out zero just when a paired permutation test would, so it stays honest for few rows and
rare classes, where a bootstrap of macro-F1 is too narrow.
"""

from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array
from headstart.comparing.tallies import Tallies

LEVEL = 0.95
_BATCHES, _SWAPS_A_BATCH = 10, 100
#: Sums in another order differ past this many digits, and a tie must stay one.
_DIGITS = 10


@dataclass(frozen=True)
class Difference:
    """The second model's score less the first's, with a 95% interval."""

    score: float
    low: float
    high: float


def difference(tallies: Tallies, groups: Array) -> Difference:
    """Compare the two models, swapping rows with the same number in `groups` together."""
    first, second = tallies.totals
    _, groups = np.unique(groups, return_inverse=True)
    changes, rng = (tallies.second - tallies.first).T, np.random.default_rng(0)
    whole, estimates = float(tallies.score(second) - tallies.score(first)), []
    for _ in range(_BATCHES):
        swapped = (rng.random((groups.max() + 1, _SWAPS_A_BATCH)) < 0.5)[groups]
        moved, share = (changes @ swapped).T, swapped.mean(axis=0)
        left = tallies.score(second - moved) - tallies.score(first + moved)
        for change, part in ((whole - left, share), (whole + left, 1 - share)):
            estimates.append(change / np.where(part, 2 * part, np.nan))
    found, most, tail = np.concatenate(estimates), tallies.span, (1 - LEVEL) / 2
    # A half without rows rules nothing out.
    low = np.quantile(np.nan_to_num(found, nan=-most), tail, method="lower")
    high = np.quantile(np.nan_to_num(found, nan=most), 1 - tail, method="higher")
    ends = np.clip([whole, min(low, whole), max(high, whole)], -most, most)
    return Difference(*(ends.round(_DIGITS) + 0).tolist())
