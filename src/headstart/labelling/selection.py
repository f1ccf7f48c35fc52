"""Which unlabelled rows are most worth labelling.

A label is worth the model's doubt about its row, times its effect on the other rows. Under a ridge
head that effect does not depend on the label, and so is known beforehand (Cohn et al. 1996).
"""

from collections.abc import Mapping, Sequence

import numpy as np

from headstart.base.arrays import Array, unit
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction
from headstart.models.heads.familiar import Familiar

#: The batch is drawn from this many times as many of the most doubtful rows.
_SHORTLIST = 10
#: Further rows go by their doubt alone, and the effect is measured on only so many.
_MOST_PICKS, _MOST_AFFECTED = 200, 1000
#: The share of the labelled rows' main directions that their labels have already settled.
_SETTLED = 0.5
_MOST_UNFAMILIAR = 0.4


def doubts(guesses: Sequence[Prediction], kind: Kind, class_rows: Mapping[str, int]) -> Array:
    """High where the model is unsure, and where the likely classes have few labels."""
    if not kind.named_classes:
        return np.array([1 - (guess.confidence or 0) for guess in guesses])
    chances = np.array([[guess.probabilities[c] for c in kind.named_classes] for guess in guesses])
    rarity = 1 / np.array([class_rows.get(name, 0) + 1 for name in kind.named_classes])
    if not kind.exclusive:
        return chances * (1 - chances) @ rarity
    ordered = np.sort(chances, axis=1)
    return (1 - ordered[:, -1] + ordered[:, -2]) * (chances @ rarity)


def best_batch(
    values: Array, embeddings: Array, familiar: Familiar | None, unfamiliar: Array, count: int
) -> list[int]:
    """Pick rows one by one, each allowing for those before it. The rows come in a random order.

    The `unfamiliar` get at least their share of the batch, as they reveal missing classes.
    """
    order, picks = np.argsort(-values, kind="stable"), min(count, len(values), _MOST_PICKS)
    owed = int(np.ceil(min(unfamiliar.mean(), _MOST_UNFAMILIAR) * picks)) * (picks > 1)
    short = np.union1d(order[: _SHORTLIST * picks], order[unfamiliar[order]][: 3 * owed])
    vectors = _unsettled(embeddings, familiar)
    shared, effects = vectors[short] @ vectors[short].T, vectors[short] @ vectors[:_MOST_AFFECTED].T
    left, chosen = np.ones(len(short), bool), list[int]()
    for step in range(picks):
        # The label's own noise is taken to be as large as a row's variance before any label.
        variances = shared.diagonal() + 1
        gains = values[short] * (effects**2).sum(axis=1) / variances
        allowed = left & unfamiliar[short] if owed >= picks - step else left
        best = int(np.argmax(np.where(allowed, gains, -1)))
        explained = shared[:, [best]] / variances[best]
        shared, effects = shared - explained * shared[best], effects - explained * effects[best]
        left[best], owed = False, owed - int(unfamiliar[short[best]])
        chosen.append(int(short[best]))
    return [*chosen, *order[~np.isin(order, chosen)].tolist()][:count]


def _unsettled(embeddings: Array, familiar: Familiar | None) -> Array:
    """Give vectors whose products say how the head's errors on two rows go together."""
    if familiar:
        embeddings = familiar.unexplained(embeddings, _SETTLED)
        return (embeddings - embeddings.mean(axis=0)).astype(np.float32)
    return unit(embeddings - embeddings.mean(axis=0))


def spellings(texts: Sequence[str]) -> Array:
    """Stand in for the embeddings that an older export lacks. Pieces of words serve any script."""
    from sklearn.feature_extraction.text import HashingVectorizer

    pieces = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 4), n_features=1024)
    return pieces.transform(texts).toarray()
