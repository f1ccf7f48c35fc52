"""Weighted ridge regression, in time and memory that grow no faster than the rows."""

from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array

_CHUNK = 4096


@dataclass(frozen=True)
class Head:
    weight: Array
    bias: Array

    def __call__(self, vectors: Array) -> Array:
        return vectors @ self.weight.T.astype(vectors.dtype) + self.bias


def ridge(
    vectors: Array,
    factors: Array,
    targets: Array,
    weights: Array,
    penalty: float,
    kernel: Array | None = None,
) -> Head:
    """Fit the rows that have a weight. The penalty is on the columns as `factors` scale them.

    Fits on parts of the same rows can share what `kernel_of` gives for all of them.
    """
    used, shares = np.flatnonzero(weights), (weights / weights.sum()).astype(vectors.dtype)
    centre, mean, columns = shares @ vectors, shares @ targets, vectors.shape[1]

    def scaled(rows: Array) -> tuple[Array, Array]:
        roots = np.sqrt(weights[rows, None]).astype(vectors.dtype)
        return (vectors[rows] - centre) * factors * roots, (targets[rows] - mean) * roots

    if len(used) <= columns:
        from scipy.linalg import solve

        (x, y), roots = scaled(used), np.sqrt(weights[used])
        products = (x @ x.T if kernel is None else kernel[np.ix_(used, used)]).astype(float)
        if kernel is not None:  # whose rows are neither weighed nor centred as these are
            means = products @ shares[used]
            products += means @ shares[used] - means - means[:, None]
            products *= roots * roots[:, None]
        products[np.diag_indices(len(used))] += penalty
        dual = solve(products, y, overwrite_a=True, check_finite=False, assume_a="pos")
        weight = (x.T @ dual.astype(x.dtype)).astype(float)
    else:
        gram, moments = penalty * np.eye(columns), np.zeros((columns, targets.shape[1]))
        for x, y in map(scaled, np.array_split(used, 1 + len(used) // _CHUNK)):
            gram += x.T @ x
            moments += x.T @ y
        weight = np.linalg.solve(gram, moments)
    return Head(weight.T * factors, mean - weight.T * factors @ centre)


def kernel_of(vectors: Array, factors: Array) -> Array | None:
    """Give the products of all the rows, unless they outnumber the columns."""
    if len(vectors) > vectors.shape[1]:
        return None
    scaled = (vectors - vectors.mean(axis=0)) * factors
    return scaled @ scaled.T


def balanced_weights(targets: Array, balance: float = 1.0) -> Array:
    """Weigh one-hot rows by their class's size to the power of minus `balance`; one on average."""
    classes = targets.argmax(axis=1)
    weights = np.bincount(classes)[classes].astype(float) ** -balance
    return weights / weights.mean()
