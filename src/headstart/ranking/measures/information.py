"""Divergences between distributions, and statistics of one. Logarithms are natural."""

import numpy as np

from headstart.base.arrays import Array
from headstart.ranking.measures.measure import MEASURES, Takes, measure

ALPHA = 0.99
# Stands in for a probability of zero, so that disjoint supports are far apart but not infinitely.
_FLOOR = 1e-12


def _log(values: Array) -> Array:
    return np.log(np.maximum(values, _FLOOR))


@measure("kl", Takes.POINTS, probabilities=True)
def kullback_leibler(p: Array, q: Array) -> Array:
    """Kullback-Leibler divergence of the source from the target."""
    return (p * _log(p)).sum(axis=1)[:, None] - p @ _log(q).T


@measure("jensen-shannon", Takes.POINTS, probabilities=True)
def jensen_shannon(p: Array, q: Array) -> Array:
    """Jensen-Shannon divergence, from 0 to ln 2."""
    from scipy.special import entr

    divergences = np.empty((len(p), len(q)))
    for row, distribution in enumerate(p):
        # Where `own` is zero, each bin adds just q ln(2) / 2; documents are mostly such bins.
        used = distribution > 0
        mine, theirs = distribution[used], q[:, used]
        shared = entr((mine + theirs) / 2) - (entr(mine) + entr(theirs)) / 2
        divergences[row] = shared.sum(axis=1) + (1 - theirs.sum(axis=1)) * np.log(2) / 2
    return divergences


@measure("renyi", Takes.POINTS, probabilities=True)
def renyi(p: Array, q: Array, alpha: float = ALPHA) -> Array:
    """Renyi divergence of order 0.99."""
    return _log(p**alpha @ (q ** (1 - alpha)).T) / (alpha - 1)


@measure("bhattacharyya", Takes.POINTS, probabilities=True)
def bhattacharyya(p: Array, q: Array) -> Array:
    """Minus the logarithm of the sum of sqrt(p q)."""
    return -_log(np.sqrt(p) @ np.sqrt(q).T)


@measure("entropy", Takes.ONE, probabilities=True)
def entropy(p: Array) -> float:
    """Shannon entropy."""
    return float(-p @ _log(p))


@measure("renyi-entropy", Takes.ONE, probabilities=True)
def renyi_entropy(p: Array) -> float:
    """Renyi entropy of order 0.99.

    The factor is 1 / (1 - alpha); the thesis prints its negative.
    """
    return float(np.log((p**ALPHA).sum()) / (1 - ALPHA))


@measure("simpson", Takes.ONE, probabilities=True)
def simpson(p: Array) -> float:
    """Simpson's index: one minus the sum of squared probabilities."""
    return float(1 - p @ p)


@measure("mean", Takes.ONE, probabilities=True)
def mean(p: Array) -> float:
    """The mean of the probabilities, weighted by themselves."""
    return float(p @ p)


@measure("variance", Takes.ONE, probabilities=True)
def variance(p: Array) -> float:
    """Their variance."""
    return float(p @ (p - mean(p)) ** 2)


def _standardised_moment(p: Array, order: int) -> float:
    spread = variance(p)
    return float(p @ (p - mean(p)) ** order / spread ** (order / 2)) if spread > 1e-24 else 0.0


@measure("skewness", Takes.ONE, probabilities=True)
def skewness(p: Array) -> float:
    """Their third standardised moment."""
    return _standardised_moment(p, 3)


@measure("kurtosis", Takes.ONE, probabilities=True)
def kurtosis(p: Array) -> float:
    """Their fourth standardised moment."""
    return _standardised_moment(p, 4)


#: The names of the measures that describe one distribution.
STATISTICS = tuple(each.name for each in MEASURES.values() if each.takes is Takes.ONE)
