"""Ranking metrics. `truth` holds the measured scores and `predicted` a method's; higher is better.

Where `predicted` ties, each metric is its expectation over every order of the tied sources.
"""

from collections.abc import Callable
from math import comb

import numpy as np

from headstart.base.arrays import Array


def grades(truth: Array) -> Array:
    """The thesis's grades: 4 for the best, 3 to rank 3, 2 to rank 5, 0 for the last 30%, else 1.

    Ties share their best rank, and in a tiny pool the top grades come before the zeros.
    """
    rank = 1 + (truth[None, :] > truth[:, None]).sum(axis=1)
    last = rank > len(truth) - int(0.3 * len(truth) + 1e-9)
    return np.select([rank == 1, rank <= 3, rank <= 5, last], [4, 3, 2, 0], default=1)


RELEVANCE: dict[str, Callable[[Array], Array]] = {
    "minmax": lambda truth: (truth - truth.min()) / np.ptp(truth),
    "grade": grades,
    "percent": lambda truth: 100 * truth,
}


def ndcg(relevance: Array, predicted: Array, k: int | None = None) -> float:
    """With gain 2^relevance - 1 and discount log2(rank + 1)."""
    gains = 2.0**relevance - 1
    discounts = 1 / np.log2(np.arange(len(gains)) + 2)
    discounts[k or len(gains) :] = 0
    _, group, sizes = np.unique(-predicted, return_inverse=True, return_counts=True)
    found = np.repeat(np.bincount(group, gains) / sizes, sizes) @ discounts
    ideal = np.sort(gains)[::-1] @ discounts
    return float(found / ideal) if ideal > 0 else float("nan")


def best_in_top(truth: Array, predicted: Array, k: int) -> float:
    """The best true score among the first `k` sources."""
    k = min(k, len(truth))
    cut = np.sort(predicted)[-k]
    above, tied = truth[predicted > cut], np.sort(truth[predicted == cut])[::-1]
    size, taken = len(tied), k - len(above)
    # The i-th best of those tied at the cut is the best drawn if it and only worse ones are drawn.
    chances = [comb(size - i - 1, taken - 1) / comb(size, taken) for i in range(size)]
    return float(np.maximum(tied, above.max(initial=-np.inf)) @ chances)


def regret(truth: Array, predicted: Array, k: int) -> float:
    """What trying only the first `k` loses, in the units of the score."""
    return max(float(truth.max()) - best_in_top(truth, predicted, k), 0.0)


def hit_chance(truth: Array, predicted: Array, k: int) -> float:
    """The chance that a best source is among the first `k`."""
    return best_in_top((truth == truth.max()).astype(float), predicted, k)


def rank_of_best(truth: Array, predicted: Array) -> float:
    """Where a best source is first met, from 1 (Vu's rho)."""
    best = truth == truth.max()
    level = predicted[best].max()
    group = best[predicted == level]
    return float((predicted > level).sum() + (len(group) + 1) / (group.sum() + 1))
