"""Probe evidence: does what a source teaches help to explain the target's labels?"""

from collections.abc import Iterable, Sequence

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.probe import labelled_vectors, probe_outputs
from headstart.profiles.profile import Need, Profile
from headstart.ranking.measures.evidence import (
    GrowingEvidence,
    gaussian_evidence,
    linear_kernel,
    standard_features,
)
from headstart.ranking.selectors.selector import Selector, register

_SOURCE_SHARE = 0.3


@register
class ProbeEvidence(Selector):
    name = "probe"
    summary = "How much a ridge probe fitted on the source adds to the target labels' evidence."
    needs = frozenset({Need.POINTS, Need.TARGET_LABELS})
    raw_data = False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        vectors, labels = labelled_vectors(target)
        return probe_evidence(vectors, labels, (probe_outputs(s, vectors) for s in sources))


def probe_evidence(vectors: Array, labels: Array, outputs: Iterable[Array]) -> Array:
    """`outputs` are those of each source's probe for the target's `vectors`."""
    target_kernel = linear_kernel(vectors)
    mixed = GrowingEvidence((1 - _SOURCE_SHARE) * target_kernel, labels)
    scores = [mixed.with_features(np.sqrt(_SOURCE_SHARE) * standard_features(o)) for o in outputs]
    return np.array(scores) - gaussian_evidence(target_kernel, labels)
