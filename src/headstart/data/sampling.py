"""Seeded samples and folds that keep the share of each class."""

from collections.abc import Sequence

import numpy as np

from headstart.base.arrays import Array


def fifths(values: Sequence[float]) -> Array:
    """Give numbers their strata: the fifth in which each lies."""
    return np.searchsorted(np.quantile(values, [0.2, 0.4, 0.6, 0.8]), values)


def _shuffled_by_stratum(strata: Array, rng: np.random.Generator) -> Array:
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def stratified_sample(strata: Array, size: int, seed: int) -> Array:
    """Row numbers, ascending. Every stratum gets a row if there is room.

    A larger sample with the same seed contains the smaller one.
    """
    rng = np.random.default_rng(seed)
    order = _shuffled_by_stratum(strata, rng)
    _, starts, sizes = np.unique(strata[order], return_index=True, return_counts=True)
    position = np.arange(len(order)) - np.repeat(starts, sizes)
    # Spacing each stratum evenly over 0..1 makes every prefix of the merged order proportional.
    turn = (position + np.repeat(rng.random(len(sizes)), sizes)) / np.repeat(sizes, sizes)
    turn[position == 0] -= 1
    return np.sort(order[np.argsort(turn, kind="stable")[:size]])


def stratified_folds(strata: Array, groups: Array, folds: int, seed: int) -> Array:
    """A fold number a row. Rows of one group, such as copies of a text, stay together.

    scikit-learn's splitters refuse classes with fewer rows than folds, which small targets have.
    """
    _, first, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    by_position = np.argsort(first)
    dealt = by_position[
        _shuffled_by_stratum(strata[first[by_position]], np.random.default_rng(seed))
    ]
    fold_of_group = np.empty(len(first), dtype=int)
    fold_of_group[dealt] = np.arange(len(first)) % folds
    return fold_of_group[group_of_row]
