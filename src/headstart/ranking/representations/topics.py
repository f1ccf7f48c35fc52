"""Topics: BERTopic's recipe (Grootendorst 2022), with k-means for its clustering.

Clusters are fitted on the sources and the target's labelled rows. Tasks are compared by
Wasserstein-1 over the distances between the clusters' centres.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from math import log
from typing import ClassVar

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.profile import Need, Profile
from headstart.ranking.representations.representation import (
    Options,
    Representation,
    View,
    representation,
)

_CLUSTER_COUNTS = (2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48)
_SILHOUETTE_ROWS, _NAME_WORDS = 1000, 4


@representation
class Topics(Representation):
    name = "topics"
    summary = "The share of a task's documents in each cluster of sentence embeddings."
    needs = frozenset({Need.EMBEDDINGS})
    counts = placed = True
    measure = "wasserstein-1"
    options: ClassVar = {"dimensions": 10}

    def view(self, tasks: Sequence[Profile], options: Options, seed: int) -> View:
        from sklearn.decomposition import PCA
        from sklearn.metrics import pairwise_distances_argmin

        target, *sources = tasks
        labelled = np.array([label is not None for label in target.examples.labels])
        # By name, so that the order of the pool does not move the clusters.
        by_name = sorted(sources, key=lambda source: source.name)
        fitted = np.concatenate(
            [target.vectors["semb"][labelled], *(s.vectors["semb"] for s in by_name)]
        )
        # PCA stands in for UMAP: it is deterministic, and needs no compiler at start-up.
        reducer = PCA(min(options["dimensions"], *fitted.shape), svd_solver="covariance_eigh")
        with np.errstate(invalid="ignore", divide="ignore"):  # identical texts have no variance
            centres = _best_centres(reducer.fit_transform(fitted), seed)
        reduced = (reducer.transform(task.vectors["semb"]) for task in tasks)
        clusters = [pairwise_distances_argmin(points, centres) for points in reduced]
        documents = [np.eye(len(centres))[cluster] for cluster in clusters]
        return View(documents, centres.astype(float), _names(tasks, clusters, len(centres)))


def _best_centres(points: Array, seed: int) -> Array:
    """The clustering with the highest silhouette."""
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.metrics import pairwise_distances, silhouette_score

    judged = np.random.default_rng(seed).permutation(len(points))[:_SILHOUETTE_ROWS]
    distances = pairwise_distances(points[judged])
    best, best_score = points.mean(axis=0, keepdims=True), -np.inf
    for count in (count for count in _CLUSTER_COUNTS if count < len(judged)):
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            model = MiniBatchKMeans(count, random_state=seed, n_init=1).fit(points)
        if len(set(labels := model.labels_[judged])) > 1:
            score = silhouette_score(distances, labels, metric="precomputed")
            if score > best_score:
                best, best_score = model.cluster_centers_, score
    return best


def _names(tasks: Sequence[Profile], clusters: list[Array], count: int) -> list[str]:
    """Class-based TF-IDF: a term's count in the cluster, times log(1 + mean size / its total)."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    inside: list[Counter[str]] = [Counter() for _ in range(count)]
    for task, task_clusters in zip(tasks, clusters, strict=True):
        for cluster, terms in zip(task_clusters, task.term_counts, strict=True):
            inside[cluster].update(terms)
    overall = sum(inside, Counter[str]())
    mean_size = overall.total() / count

    def name(terms: Counter[str]) -> str:
        content_words = (term for term in terms if term not in ENGLISH_STOP_WORDS)
        ranked = sorted(
            content_words, key=lambda t: (-terms[t] * log(1 + mean_size / overall[t]), t)
        )
        return " ".join(ranked[:_NAME_WORDS])

    return list(map(name, inside))
