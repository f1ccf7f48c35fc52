"""The default `search` for every kind of task; with a --pool, on small encoders alone.

`--pool library` has the built-in datasets that have adapters, and `--pool none` no source. It is
set beside the scores that few_labels/plain.py and few_labels/release.py have stored for the same
rows; a lead counts only the runs that both have. Targets that a published model has learnt are run
only with a --pool. With --data it searches (and resumes); without, it gives the tables from the
stored rows. Runs with --resplit are stored apart, and only their estimates are judged.
"""

from functools import partial

import polars as pl

from benchmarks.few_labels import plain, release
from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import (
    KEY,
    Draw,
    draws,
    measure_once,
    paired_lead,
    parser_for,
    with_families,
)
from benchmarks.published.models import LEARNT
from headstart.display.document import Cell, Number, Table
from headstart.display.exports import as_markdown
from headstart.pools.finding import built_in_libraries

FILE, RESPLIT_FILE, FORECAST_FACTOR = "search.csv", "search_resplit.csv", 4
RIVALS = {"peer": "plain", "release": "release", "no_source": "no source"}
ABOUT, CHECKS = ["pool", "kind", "rows"], ["bias", "mean distance", "covered"]


def searched(draw: Draw, pool: str | None) -> dict[str, object]:
    sources = built_in_libraries()[0].folder if pool == "library" else pool
    found = run(draw.kind, draw.train, draw.test, pool=sources, effort="normal", seed=draw.seed)
    estimate, curve = vars(found.findings.estimate), found.findings.learning_curve
    tried = (name for one in found.decision.trials.candidates.values() for name in one.sources)
    return {
        "winner": found.decision.winner.name,
        "tried": " ".join(dict.fromkeys(tried)),
        "search": found.score(),
        "no_source": found.score(baseline=True),
        **{f"estimate_{name}": value for name, value in estimate.items()},
        **{f"forecast_{name}": getattr(curve[-1], name) if curve else None for name in estimate},
    }


def honesty(runs: pl.DataFrame, claim: str, score: str) -> list[Number]:
    """Give the claim's mean lead over the score, its mean distance from it, and its coverage."""
    error = 100 * (runs[f"{claim}_score"] - runs[score])
    covered = runs[score].is_between(runs[f"{claim}_low"], runs[f"{claim}_high"])
    return [
        Number(error.mean(), "+.1f"),
        Number(error.abs().mean(), ".1f"),
        Number(covered.mean(), ".0%"),
    ]


def _means(runs: pl.DataFrame) -> list[Cell]:
    means = (runs[name].mean() for name in (*RIVALS, "search"))
    return [Number(mean and 100 * mean, ".1f") for mean in means]


def _by_kind(stored: pl.DataFrame) -> list[tuple[tuple, pl.DataFrame]]:
    return sorted(with_families(stored).group_by("pool", "rows", "family"))


def estimates(stored: pl.DataFrame) -> Table:
    rows = [
        [pool, family, rows, runs.height, *honesty(runs, "estimate", "search")]
        for (pool, rows, family), runs in _by_kind(stored)
    ]
    return Table("The estimate", [*ABOUT, "runs", *CHECKS], rows)


def tables(stored: pl.DataFrame) -> list[Table]:
    kinds, targets, forecasts = [], [], []
    for (pool, rows, family), runs in _by_kind(stored):
        runs, about = plain.with_best_peer(runs), [pool, family, rows]
        leads = (cell for rival in RIVALS for cell in paired_lead(runs, "search", rival))
        kinds.append([*about, runs.height, runs["release"].count(), *_means(runs), *leads])
        targets += [[pool, n, rows, *_means(own)] for (n,), own in sorted(runs.group_by("target"))]
        later = stored.filter(pool=pool, rows=FORECAST_FACTOR * rows)
        both = runs.join(later.select("target", "seed", later="search"), on=["target", "seed"])
        if both.drop_nulls("forecast_score").height:
            forecasts.append([*about, *honesty(both, "forecast", "later")])
    scores = [*RIVALS.values(), "search"]
    leads = [name for rival in RIVALS.values() for name in (f"over {rival}", "±")]
    return [
        Table("Scores", [*ABOUT, "runs", "the release's", *scores, *leads], kinds),
        Table("By target", ["pool", "target", "rows", *scores], targets),
        estimates(stored),
        Table(f"The forecast for {FORECAST_FACTOR} times the rows", [*ABOUT, *CHECKS], forecasts),
    ]


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--pool", choices=["none", "library"])
    given = parser.parse_args()
    path = given.stored / (RESPLIT_FILE if given.resplit else FILE)
    for draw in draws(given):
        if (given.pool or draw.target not in LEARNT) and draw.kind.can_learn_from(
            draw.train.labels
        ):
            key = draw.key | {"pool": given.pool or "default"}
            measure_once(path, key, partial(searched, draw, given.pool))
    runs = pl.read_csv(path)
    if given.resplit:
        print(as_markdown([estimates(runs)]))
        return
    for peer in (plain, release):
        runs = runs.join(pl.read_csv(given.stored / peer.FILE), on=KEY, how="left")
    print(as_markdown(tables(runs)))


if __name__ == "__main__":
    main()
