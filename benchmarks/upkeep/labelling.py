"""`suggest` against small-text's strategies, and the search's suspects against cleanlab.

Every strategy picks rows for the model of `--effort low`, whose probabilities it may use.
With --data it measures (and resumes); without, it gives the tables from the stored rows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.few_labels.harness import Run, run
from benchmarks.few_labels.plain import embed_for, scaled
from benchmarks.few_labels.targets import Draw, draws, measure_once, paired_lead, parser_for
from headstart.base.arrays import Array
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.labelling.selection import best_batch, doubts
from headstart.serving.model import predicted

ROUNDS, BATCH, FLIPPED, LISTED = 4, 25, 0.1, 10
#: All that run without a neural model of their own and on one label a row.
SMALL_TEXT = (
    *("BreakingTies", "LeastConfidence", "PredictionEntropy", "EmbeddingKMeans"),
    *("ContrastiveActiveLearning", "GreedyCoreset", "LightweightCoreset"),
)
TITLES = {
    "suggestions": "Score after the last round",
    "suspects": "Flipped labels among the first suspects, in %",
}
#: Picks among the `rest` of a draw, for the model of a run.
Strategy = Callable[[Run, Draw], Array]


def suggested(model: Run, draw: Draw) -> Array:
    kind = model.decision.model.kind
    guesses, _, embeddings = predicted(model, kind, draw.rest)
    values = doubts(guesses, kind, kind.counts(draw.train.labels))
    flags = np.array([bool(guess.unfamiliar) for guess in guesses])
    return np.array(best_batch(values, embeddings, model.familiar, flags, BATCH))


class ForSmallText:
    """Its datasets may be anything that can be indexed, so they are row numbers here.

    The labelled rows come last, with the probabilities that they had when held out.
    """

    def __init__(self, model: Run, draw: Draw) -> None:
        self._draw, self._problem, fitted = draw, model.problem, model.decision.model
        self._probabilities = fitted.kind.answers(
            np.vstack([model.outputs(draw.rest), fitted.held_out])
        )

    @cached_property
    def _embeddings(self) -> Array:
        draw, train = self._draw, self._problem.train
        return scaled(embed_for(draw), train, draw.rest + train, self._problem.kind)

    def predict_proba(self, rows: Array) -> Array:
        return self._probabilities[rows]

    def embed(self, rows: Array, **_: object) -> tuple[Array, Array]:
        return self._embeddings[rows], self._probabilities[rows]


def by_small_text(name: str, model: Run, draw: Draw) -> Array:
    from small_text import query_strategies

    labels, rest = model.problem.kind.matrix(model.problem.train).argmax(axis=1), len(draw.rest)
    every = np.arange(rest + len(labels))
    strategy = getattr(query_strategies, name)()
    return strategy.query(
        ForSmallText(model, draw), every, every[:rest], every[rest:], labels, n=BATCH
    )


def after_labelling(peers: list[str], draw: Draw) -> dict[str, float]:
    def score(strategy: Strategy) -> float:
        now = draw
        np.random.seed(draw.seed)  # small-text draws from the global generator
        for _ in range(ROUNDS):
            model = run(now.kind, now.train, now.test.take(range(2)))
            picked = np.isin(range(len(now.rest)), strategy(model, now))
            now = replace(
                now, train=now.train + now.rest.where(picked), rest=now.rest.where(~picked)
            )
        return run(now.kind, now.train, now.test).score()

    return {
        "ours": score(suggested),
        "random": run(
            draw.kind, draw.train + draw.rest.take(range(ROUNDS * BATCH)), draw.test
        ).score(),
        **{name: score(partial(by_small_text, name)) for name in peers},
    }


def flips_found(draw: Draw) -> dict[str, float]:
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
    ours = run(draw.kind, rows := replace(rows, labels=tuple(labels)), draw.test)
    orders = {"ours": [suspect.row for suspect in ours.findings.suspects]}
    given, folds = (
        np.unique(labels, return_inverse=True)[1],
        KFold(10, shuffle=True, random_state=0),
    )
    vectors = scaled(embed_for(draw), rows, rows, ours.problem.kind)
    for strength in (1, 10):
        for weights in (None, "balanced"):
            model = LogisticRegression(C=strength, class_weight=weights, max_iter=1000)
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
    parser = parser_for(__doc__, rows=[50])
    parser.add_argument("--peers", nargs="*", choices=SMALL_TEXT, default=["BreakingTies"])
    parser.add_argument("--parts", nargs="+", choices=TITLES, default=["suggestions"])
    parser.set_defaults(pool_rows=1050)
    given = parser.parse_args()
    measures = {"suggestions": partial(after_labelling, given.peers), "suspects": flips_found}
    paths = {part: given.stored / f"{part}.csv" for part in given.parts}
    for draw in draws(given):
        for part, path in paths.items():
            measure_once(path, draw.key, partial(measures[part], draw))
    print(as_markdown([table(TITLES[part], pl.read_csv(path)) for part, path in paths.items()]))


if __name__ == "__main__":
    main()
