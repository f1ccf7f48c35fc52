"""The search's closed-form head against frozen embeddings with logistic regression.

Also how far its estimate, its forecast and its probabilities hold on new rows. With --data it
measures (and resumes); without, it gives the tables from the stored rows.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from few_label_harness import Features, Ours, Peer, features_of
from few_label_targets import Draw, calibration_error, draws, measure_once, paired_lead, parser_for

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.recipe import Recipe
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.searching.candidates import Candidate
from headstart.searching.diagnosis.estimate import estimate
from headstart.searching.diagnosis.learning_curve import learning_curve
from headstart.searching.folds import LeaveOneOut
from headstart.searching.posterior import Posterior
from headstart.searching.state import SearchState

#: The peer is given whichever of these does best on the reported targets themselves.
PEERS = {f"peer_C={strength}": strength for strength in (0.1, 1, 10)}
FILE = "head.csv"


def peer_scores(embed: Callable[[Examples], Array], draw: Draw) -> dict[str, float]:
    return {name: Peer(embed, draw.train, c).score(draw.test) for name, c in PEERS.items()}


def measured(draw: Draw, features: Features) -> dict[str, float | None]:
    ours, winner = Ours(features, draw.train), ("ours",)
    state = SearchState(
        LeaveOneOut(draw.train, None, ours.kind, 1, draw.seed, (), draw.train),
        {"ours": Candidate("ours", features.encoder.spec, Recipe())},
        Posterior.prior({"ours": GainPrior()}, GainPrior()),
        most_models=1,
        outputs={("ours", 0): ours.fit.left_out},
    )
    expected, left_out = estimate(state, winner), state.fold_scores(winner)[0]
    curve = learning_curve(ours.kind, draw.train, left_out, ours.fit.from_subsets(), expected)
    probabilities = ours.probabilities(draw.test)
    right = np.array(ours.kind.classes)[probabilities.argmax(axis=1)] == np.array(draw.test.labels)
    return {
        "ours": ours.score(draw.test),
        **peer_scores(features.embeddings, draw),
        **{f"estimate_{name}": value for name, value in vars(expected).items()},
        **{f"fourfold_{n}": getattr(curve[-1], n) if curve else None for n in vars(expected)},
        "calibration_error": calibration_error(probabilities.max(axis=1), right),
    }


def with_best_peer(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.with_columns(peer=pl.col(max(PEERS, key=lambda name: runs[name].mean())))


def honesty(runs: pl.DataFrame, claim: str, score: str) -> list[Number]:
    """The claim's mean lead over the score, its mean distance from it, and its coverage."""
    error = 100 * (runs[f"{claim}_score"] - runs[score])
    covered = runs[score].is_between(runs[f"{claim}_low"], runs[f"{claim}_high"])
    return [
        Number(error.mean(), "+.1f"),
        Number(error.abs().mean(), ".1f"),
        Number(covered.mean(), ".0%"),
    ]


def tables(stored: pl.DataFrame) -> list[Table]:
    scores, claims, forecasts = [], [], []
    for (rows,), runs in stored.sort("rows").group_by("rows", maintain_order=True):
        runs = with_best_peer(runs)
        means = [Number(100 * runs[name].mean(), ".1f") for name in ("peer", "ours")]
        scores.append([rows, runs.height, *means, *paired_lead(runs, "ours", "peer")])
        error = Number(runs["calibration_error"].mean(), ".3f")
        claims.append([rows, *honesty(runs, "estimate", "ours"), error])
        later = stored.filter(rows=4 * rows).select("target", "seed", later="ours")
        if (both := runs.join(later, on=["target", "seed"])).height:
            forecasts.append([rows, 4 * rows, *honesty(both, "fourfold", "later")])
    checks = ["bias", "mean distance", "covered"]
    return [
        Table("Macro-F1", ["rows", "runs", "peer", "ours", "lead", "±"], scores),
        Table("The estimate", ["rows", *checks, "calibration error"], claims),
        Table("The learning curve's forecast", ["from", "to", *checks], forecasts),
    ]


def main() -> None:
    given = parser_for(__doc__, rows=[16, 50, 100, 400]).parse_args()
    for draw in draws(given):
        if Classification.can_learn_from(draw.train.labels):
            features = features_of(draw, given.model, given.work)
            measure_once(given.stored / FILE, draw.key, partial(measured, draw, features))
    print(as_markdown(tables(pl.read_csv(given.stored / FILE))))


if __name__ == "__main__":
    main()
