"""`measure`: any measure on the user's own arrays."""

from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError
from headstart.ranking.measures.aggregation import Aggregation, Documents, compare, usual_level
from headstart.ranking.measures.measure import MEASURES, Takes


def measure(
    name: str,
    target: Any,
    source: Any = None,
    *,
    level: str | None = None,
    counts: bool | None = None,
    width: float | None = None,
    subsets: int = Aggregation.subsets,
    source_size: int = Aggregation.source_size,
    target_size: int = Aggregation.target_size,
    seed: int = 0,
) -> float:
    """Measure the distance between two arrays, or describe one.

    Args:
        name: A measure that `methods()` lists.
        target: One vector, or one row a document; dense or SciPy sparse. Asymmetric measures take
            it as p.
        source: The same, taken as q. Leave it out for a statistic of one distribution.
        level: How documents are pooled, the source's side first. By default `domain-domain`, or
            `instance-instance` for measures between clouds of points.
        counts: Whether rows are counts, to be normalised into distributions. By default only for
            the measures that need probabilities.
        width: The width of an MMD kernel; by default the median distance.
        subsets: How many centroids a side has.
        source_size: How many documents a source's centroid pools.
        target_size: How many a target's does.
        seed: Draws the centroids, and the 1,000 documents that stand for a larger side.

    Example:
        >>> round(headstart.measure("l2", [0.0, 0.0], [3.0, 4.0]), 1)
        5.0
    """
    chosen = MEASURES[name]
    if (source is None) != (chosen.takes is Takes.ONE):
        raise HeadstartError(f"{name} takes {'two arrays' if source is None else 'one array'}.")
    if width is not None and not width > 0:
        raise HeadstartError(f"The kernel width must be above 0, not {width}.")
    counts = chosen.probabilities if counts is None else counts
    p, q = (_checked(side, counts) for side in (target, target if source is None else source))
    if p.shape[1] != q.shape[1]:
        raise HeadstartError(f"The target has {p.shape[1]} columns and the source {q.shape[1]}.")
    how = Aggregation(level or usual_level(chosen), subsets, source_size, target_size)
    return compare(name, p, [q], how, counts=counts, width=width, seed=seed)[0]


def _checked(given: Any, counts: bool) -> Documents:
    from scipy import sparse

    documents: Documents = (
        sparse.csr_array(given) if sparse.issparse(given) else np.atleast_2d(given)
    )
    values = documents.data if sparse.issparse(documents) else documents
    if documents.ndim != 2 or 0 in documents.shape or not np.isfinite(values).all():
        raise HeadstartError("Give a vector or a matrix of finite numbers, with a row at least.")
    if counts and (values < 0).any():
        raise HeadstartError(
            "Counts and probabilities cannot be negative. For embeddings, try cosine."
        )
    return documents
