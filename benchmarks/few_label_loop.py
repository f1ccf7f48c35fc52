"""`suggest` against small-text's strategies, and the search's suspects against cleanlab.

Every strategy picks rows for the same model, the closed-form head, whose probabilities it may use.
With --data it measures (and resumes); without, it gives the tables from the stored rows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from few_label_harness import Features, Ours, Peer, features_of
from few_label_targets import Draw, draws, measure_once, paired_lead, parser_for
from scipy.special import softmax
from sklearn.model_selection import KFold, cross_val_predict

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.labelling.selection import diverse_batch, informativeness
from headstart.searching.diagnosis.errors import HeldOut

ROUNDS, BATCH, FLIPPED, LISTED = 4, 25, 0.1, 10
#: All that run without a neural model of their own and on one label a row.
SMALL_TEXT = (
    *("BreakingTies", "LeastConfidence", "PredictionEntropy", "EmbeddingKMeans"),
    *("ContrastiveActiveLearning", "GreedyCoreset", "LightweightCoreset"),
)
Strategy = Callable[[Ours, Examples], Array]


def suggested(model: Ours, rest: Examples) -> Array:
    class_rows = model.kind.matrix(model.train).sum(axis=0)
    values = informativeness(model.probabilities(rest), class_rows)
    return np.array(diverse_batch(values, rest.documents(), BATCH))


class ForSmallText:
    """Its datasets may be anything that can be indexed, so they are row numbers here."""

    def __init__(self, model: Ours, rows: Examples) -> None:
        self._probabilities = model.probabilities(rows)
        self._embeddings = Peer(model.features.embeddings, model.train, 1).vectors(rows)

    def predict_proba(self, rows: Array) -> Array:
        return self._probabilities[rows]

    def embed(self, rows: Array, **_: object) -> tuple[Array, Array]:
        return self._embeddings[rows], self._probabilities[rows]


def by_small_text(name: str, model: Ours, rest: Examples) -> Array:
    from small_text import query_strategies

    every, labels = np.arange(len(rest) + len(model.train)), model.kind.matrix(model.train)
    sets = every, every[: len(rest)], every[len(rest) :], labels.argmax(axis=1)
    strategy = getattr(query_strategies, name)()
    return strategy.query(ForSmallText(model, rest + model.train), *sets, n=BATCH)


def after_labelling(draw: Draw, features: Features) -> dict[str, float]:
    def score(strategy: Strategy) -> float:
        train, rest = draw.train, draw.rest
        np.random.seed(draw.seed)  # small-text draws from the global generator
        for _ in range(ROUNDS):
            picked = np.isin(np.arange(len(rest)), strategy(Ours(features, train), rest))
            train, rest = train + rest.where(picked), rest.where(~picked)
        return Ours(features, train).score(draw.test)

    return {
        "ours": score(suggested),
        "random": score(lambda *_: np.arange(BATCH)),
        **{name: score(partial(by_small_text, name)) for name in SMALL_TEXT},
    }


def flips_found(draw: Draw, features: Features) -> dict[str, float]:
    """The share of the first suspects that were flipped. cleanlab ranks in each of its ways."""
    from cleanlab.rank import get_label_quality_scores

    rows, rng = (
        draw.train + draw.rest.take(range(len(draw.train))),
        np.random.default_rng(draw.seed),
    )
    labels, classes = list(rows.labels), sorted(set(rows.labels))
    flipped = rng.permutation(len(rows))[: round(FLIPPED * len(rows))]
    for row in flipped:
        labels[row] = str(rng.choice([name for name in classes if name != labels[row]]))
    ours = Ours(features, rows := replace(rows, labels=tuple(labels)))
    held_out = HeldOut(ours.kind, rows, softmax(ours.fit.left_out, axis=1))
    orders = {"ours": [s.row for s in held_out.suspects(range(len(rows)), balanced=True)]}
    given, folds = ours.kind.matrix(rows).argmax(axis=1), KFold(10, shuffle=True, random_state=0)
    for strength in (1, 10):
        for weights in (None, "balanced"):
            peer = Peer(features.embeddings, rows, strength)
            model, vectors = peer.model.set_params(class_weight=weights), peer.vectors(rows)
            probabilities = cross_val_predict(
                model, vectors, given, cv=folds, method="predict_proba"
            )
            for method in ("self_confidence", "normalized_margin"):
                quality = get_label_quality_scores(given, probabilities, method=method)
                orders[f"{method} C={strength} {weights or 'plain'}"] = np.argsort(quality)
    return {name: np.isin(order[:LISTED], flipped).sum() / LISTED for name, order in orders.items()}


def table(title: str, runs: pl.DataFrame) -> Table:
    names = sorted(runs.columns[3:], key=lambda name: -runs[name].mean())
    lines = [[n, Number(100 * runs[n].mean(), ".1f"), *paired_lead(runs, "ours", n)] for n in names]
    return Table(f"{title}; {runs.height} runs", ["", "mean", "our lead", "±"], lines)


def main() -> None:
    given = parser_for(__doc__, rows=[50]).parse_args()
    parts = {
        "suggestions.csv": (after_labelling, "Macro-F1 after the last round"),
        "suspects.csv": (flips_found, "Flipped labels among the first suspects, in %"),
    }
    for draw in draws(given):
        features = features_of(draw, given.model, given.work)
        for file, (measure, _) in parts.items():
            measure_once(given.stored / file, draw.key, partial(measure, draw, features))
    found = [table(title, pl.read_csv(given.stored / file)) for file, (_, title) in parts.items()]
    print(as_markdown(found))


if __name__ == "__main__":
    main()
