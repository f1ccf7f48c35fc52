"""Distances between vectors."""

import numpy as np

from headstart.base.arrays import Array


def unit(vectors: Array) -> Array:
    """Scaled to length one along the last axis; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def cosine_similarity(first: Array, second: Array) -> float:
    return float(unit(first.astype(float)) @ unit(second.astype(float)))
