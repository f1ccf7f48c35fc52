"""Probe evidence: does what a source teaches help to explain the target's labels?"""

from collections.abc import Sequence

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
        target_kernel = linear_kernel(vectors)
        mixed = GrowingEvidence((1 - _SOURCE_SHARE) * target_kernel, labels)
        taught = (standard_features(probe_outputs(source, vectors)) for source in sources)
        scores = [mixed.with_features(np.sqrt(_SOURCE_SHARE) * outputs) for outputs in taught]
        return np.array(scores) - gaussian_evidence(target_kernel, labels)
