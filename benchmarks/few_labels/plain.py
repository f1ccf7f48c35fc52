"""The plain script: a frozen encoder's last layer under a linear model of scikit-learn's.

It reads up to 512 tokens, with the encoder's prompt. For classes it is balanced logistic regression
(one a class for several labels), for numbers RidgeCV, and for tagging logistic regression on each
word's first piece. With --data it measures, and resumes.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.few_labels.targets import Draw, draws, family_of, measure_once, parser_for
from headstart.base.arrays import Array
from headstart.base.digests import cache_key
from headstart.data.examples import Examples
from headstart.data.kinds import Classification, Kind, MultiLabel, Regression
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, MULTILINGUAL_MODEL
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.recipe import FROZEN, Architecture
from headstart.models.training.network import Network
from headstart.runtime.local import core_count
from headstart.runtime.store import Store
from headstart.runtime.vector_cache import cached_vectors

FILE = "plain.csv"
#: The peer is given whichever of these does best on the reported targets themselves.
PEERS = {f"peer_C={strength}": strength for strength in (0.1, 1, 10)}
Embed = Callable[[Examples], Array]


@cache
def _encoder(model: str) -> Encoder:
    return Encoder(EncoderSettings(model, max_length=512).spec)


def embeddings(model: str, kind: Kind, rows: Examples) -> Array:
    """Give one vector a row or, for tagging, a word. Each is computed only once."""
    network = Network(_encoder(model), Architecture(FROZEN), kind)
    windows, key = network.windows(rows), cache_key(network.encoder.spec, "plain", kind.by_word)
    vectors, _ = cached_vectors(
        Store(), key, windows, partial(network.vectors, threads=core_count())
    )
    return vectors[windows.by_unit]


def scaled(embed: Embed, train: Examples, rows: Examples, kind: Kind) -> Array:
    """Centre them, and scale each word's columns, or each text to length one."""
    if kind.by_word:
        return StandardScaler().fit(embed(train)).transform(embed(rows))
    return normalize(normalize(embed(rows)) - normalize(embed(train)).mean(axis=0))


def peer_scores(embed: Embed, draw: Draw) -> dict[str, float]:
    kind = draw.kind.fit(draw.train.labels, draw.target)
    train, test = (scaled(embed, draw.train, rows, kind) for rows in (draw.train, draw.test))
    targets = kind.matrix(draw.train)

    def labels(strength: float) -> list:
        weights = None if kind.by_word else "balanced"
        model = LogisticRegression(C=strength, class_weight=weights, max_iter=300)
        if isinstance(kind, Regression):
            return RidgeCV(np.logspace(-2, 2, 9)).fit(train, draw.train.labels).predict(test)
        if isinstance(kind, MultiLabel):
            named = OneVsRestClassifier(model).fit(train, targets).predict(test) > 0
            return [tuple(np.array(kind.classes)[row]) for row in named]
        best = model.fit(train, targets.argmax(axis=1)).predict(test)
        if isinstance(kind, Classification):
            return [kind.classes[index] for index in best]
        return [tuple(kind.tags[index] for index in row) for row in kind.by_row(best, draw.test)]

    with warnings.catch_warnings(action="ignore"):  # about classes of a row or two
        return {name: kind.score(draw.test.labels, list(labels(c))) for name, c in PEERS.items()}


def with_best_peer(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.with_columns(peer=pl.col(max(PEERS, key=lambda name: runs[name].mean() or 0)))


def embed_for(draw: Draw) -> Embed:
    model = MULTILINGUAL_MODEL if family_of(draw.target) == "language" else CLASSIFIER_MODEL
    return cache(partial(embeddings, model, draw.kind.fit(draw.train.labels, draw.target)))


def main() -> None:
    given = parser_for(__doc__, rows=[100]).parse_args()
    for draw in draws(given):
        measure_once(given.stored / FILE, draw.key, partial(peer_scores, embed_for(draw), draw))


if __name__ == "__main__":
    main()
