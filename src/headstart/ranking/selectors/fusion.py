"""A fixed mix of the best cheap selectors, which nothing was fitted for.

Each part is standardised over the sources.
"""

from collections.abc import Sequence

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.profile import Need, Profile
from headstart.ranking.selectors.predictors import standardised
from headstart.ranking.selectors.selector import SELECTORS, Selector, register

_WITH_LABELS = {"probe": 1.0, "semb": 0.5}
_WITHOUT_LABELS = {"semb": 1.0, "tfidf": 0.5}


@register
class Fusion(Selector):
    name = "fusion"
    summary = "probe plus half of semb; without target labels, semb plus half of tfidf."
    needs = frozenset({Need.EMBEDDINGS, Need.POINTS})
    raw_data = False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        parts = _WITHOUT_LABELS if target.kind is None else _WITH_LABELS
        scores = [standardised(SELECTORS[name].score(target, sources, seed)) for name in parts]
        return np.column_stack(scores) @ np.array(list(parts.values()))
