"""Selectors that train no model, and are not the nearness of a representation."""

from collections.abc import Sequence

import numpy as np

from headstart.base.arrays import Array
from headstart.base.digests import digest
from headstart.profiles.probe import labelled_vectors, probe_outputs
from headstart.profiles.profile import Need, Profile
from headstart.ranking.measures.evidence import (
    GrowingEvidence,
    gaussian_evidence,
    linear_kernel,
    standard_features,
)
from headstart.ranking.selectors.selector import SELECTORS, Selector, register

_SOURCE_SHARE = 0.3
_WITH_LABELS = {"probe": 1.0, "semb": 0.5}
_WITHOUT_LABELS = {"semb": 1.0, "tfidf": 0.5}


@register
class DataSize(Selector):
    name = "datasize"
    summary = "The source with the most training rows first (Vu et al.)."
    needs, raw_data = frozenset(), False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        return np.array([source.size for source in sources], dtype=float)


@register
class Random(Selector):
    name = "random"
    summary = "A seeded random order, as a baseline."
    needs, raw_data = frozenset(), False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        # Drawn by name, so that the order of the pool does not matter.
        draws = [digest(seed, target.name, source.name)[:12] for source in sources]
        return np.array([int(draw, 16) / 16**12 for draw in draws])


@register
class ProbeEvidence(Selector):
    name = "probe"
    summary = "How much a ridge probe fitted on the source adds to the target labels' evidence."
    needs = frozenset({Need.POINTS, Need.TARGET_LABELS})
    raw_data = False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        vectors, labels = labelled_vectors(target)
        target_kernel = linear_kernel(vectors)
        mixed = GrowingEvidence((1 - _SOURCE_SHARE) * target_kernel, labels)
        taught = (standard_features(probe_outputs(source, vectors)) for source in sources)
        scores = [mixed.with_features(np.sqrt(_SOURCE_SHARE) * outputs) for outputs in taught]
        return np.array(scores) - gaussian_evidence(target_kernel, labels)


def standardised(scores: Array) -> Array:
    spread = scores.std()
    return (scores - scores.mean()) / (spread if spread > 1e-12 else np.inf)


@register
class Fusion(Selector):
    """A fixed mix, which nothing was fitted for. Each part is standardised over the sources."""

    name = "fusion"
    summary = "probe plus half of semb; without target labels, semb plus half of tfidf."
    needs = frozenset({Need.EMBEDDINGS, Need.POINTS})
    raw_data = False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        parts = _WITHOUT_LABELS if target.kind is None else _WITH_LABELS
        scores = [standardised(SELECTORS[name].score(target, sources, seed)) for name in parts]
        return np.column_stack(scores) @ np.array(list(parts.values()))
