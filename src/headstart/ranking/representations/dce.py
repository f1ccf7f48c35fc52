"""DCE: how differently a source uses the target's words (Pugantsov 2024).

Words that the source lacks are left out, and `coverage` is the share that remains. A source with
none of the words is farthest. The sources of one target share the histogram's bins. As a selector,
the lowest value comes first, except for `coverage` and `first-bin`.

Every word counts the same, and the mean vector of a rare word is noisy. In samples of a few hundred
short texts most shared words occur once on one side, so their noise makes up much of the distance.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from headstart.base.arrays import Array, unit
from headstart.profiles.profile import Need, Profile
from headstart.profiles.terms import VOCABULARY_SIZE, top_terms
from headstart.profiles.words import Words
from headstart.ranking.measures.information import STATISTICS
from headstart.ranking.measures.measure import MEASURES
from headstart.ranking.representations.representation import (
    Options,
    Representation,
    View,
    representation,
)

_FARTHEST = 2.0  # the largest cosine distance, for a source with none of the target's words
_FEW_SHOT_ROWS = 200


@representation
class WordByWord(Representation):
    name = "dce"
    summary = "Cosine distances between each word's mean contextual vectors in the two tasks."
    needs = frozenset({Need.WORDS})
    measure = "distance"
    summaries = ("distance", "wasserstein-1", "coverage", "first-bin", "last-bin", *STATISTICS)
    options: ClassVar = {"bins": 0, "size": VOCABULARY_SIZE}

    def view(self, tasks: Sequence[Profile], options: Options, seed: int) -> View:
        target, *sources = tasks
        vocabulary = top_terms([target.term_totals], options["size"])
        target_directions = _directions(target.word_vectors(), vocabulary)
        known = target_directions.any(axis=1)
        found = []
        for source in sources:
            theirs = _directions(source.word_vectors(), vocabulary)
            both = known & theirs.any(axis=1)
            # Half the squared distance of unit vectors: their cosine distance, and exact at zero.
            gaps = target_directions[both] - theirs[both]
            found.append((gaps**2).sum(axis=1, dtype=float) / 2)
        # The thesis's choices for zero-shot, few-shot and limited.
        usual_bins = 20 if not target.size else 6 if target.size <= _FEW_SHOT_ROWS else 8
        edges = np.histogram_bin_edges(np.concatenate(found), options["bins"] or usual_bins)
        histograms = [np.histogram(d if len(d) else edges[-1:], edges)[0] for d in found]
        shares = np.array([counts / counts.sum() for counts in histograms])
        means = np.array([d.mean() if len(d) else _FARTHEST for d in found])
        summaries = {
            "distance": means,
            # Moving every distance to zero costs exactly their mean.
            "wasserstein-1": means,
            "coverage": np.array([len(d) for d in found]) / max(known.sum(), 1),
            "first-bin": shares[:, 0],
            "last-bin": shares[:, -1],
            **{name: np.array(list(map(MEASURES[name].function, shares))) for name in STATISTICS},
        }
        return View(summaries=summaries)


def _directions(words: Words, vocabulary: list[str]) -> Array:
    """A unit vector for each word of the vocabulary, or zero where the task lacks the word."""
    positions = np.array([words.position.get(word, -1) for word in vocabulary], dtype=int)
    directions = np.zeros((len(vocabulary), words.context.shape[1]), dtype=np.float32)
    directions[positions >= 0] = unit(words.word_contexts[positions[positions >= 0]])
    return directions
