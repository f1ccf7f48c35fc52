"""The default `search`, as a user runs it, for every kind of task.

It is set beside the scores that few_label_plain.py and few_label_release.py have stored for the
same rows; a lead counts only the runs that both have.
With --data it searches (and resumes); without, it gives the tables from the stored rows.
"""

from functools import partial
from pathlib import Path

import few_label_plain
import few_label_release
import polars as pl
from few_label_targets import KEY, Draw, draws, measure_once, paired_lead, parser_for, with_families

import headstart
from headstart.display.document import Cell, Number, Table
from headstart.display.exports import as_markdown

FILE, FORECAST_FACTOR = "search.csv", 4


def searched(draw: Draw, work: Path) -> dict[str, object]:
    train, test = draw.written(work)
    options = {"seed": draw.seed, "overwrite": True, "quiet": True, "out": train.with_name("run")}
    found = headstart.search(headstart.Data(train, kind=draw.kind.name), test=test, **options)
    return {
        "winner": found.winner,
        "search": found.test_score,
        **{f"estimate_{name}": value for name, value in vars(found.estimate).items()},
        **{f"forecast_{n}": getattr(found.learning_curve[-1], n) for n in vars(found.estimate)},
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
    means = (runs[name].mean() for name in ("peer", "release", "search"))
    return [Number(mean and 100 * mean, ".1f") for mean in means]


def tables(stored: pl.DataFrame) -> list[Table]:
    kinds, targets, estimates, forecasts = [], [], [], []
    for (rows, family), runs in sorted(with_families(stored).group_by("rows", "family")):
        runs = few_label_plain.with_best_peer(runs)
        leads = (*paired_lead(runs, "search", "peer"), *paired_lead(runs, "search", "release"))
        kinds.append([family, rows, runs.height, runs["release"].count(), *_means(runs), *leads])
        targets += [[name, rows, *_means(own)] for (name,), own in sorted(runs.group_by("target"))]
        estimates.append([family, rows, *honesty(runs, "estimate", "search")])
        later = stored.filter(rows=FORECAST_FACTOR * rows).select("target", "seed", later="search")
        if (both := runs.join(later, on=["target", "seed"])).height:
            forecasts.append([family, rows, *honesty(both, "forecast", "later")])
    scores, checks = ["plain", "release", "search"], ["bias", "mean distance", "covered"]
    return [
        Table(
            "Scores",
            [
                "kind",
                "rows",
                "runs",
                "the release's",
                *scores,
                "over plain",
                "±",
                "over release",
                "±",
            ],
            kinds,
        ),
        Table("By target", ["target", "rows", *scores], targets),
        Table("The estimate", ["kind", "rows", *checks], estimates),
        Table(
            f"The forecast for {FORECAST_FACTOR} times the rows",
            ["kind", "rows", *checks],
            forecasts,
        ),
    ]


def main() -> None:
    given = parser_for(__doc__, rows=[100]).parse_args()
    for draw in draws(given):
        measure_once(given.stored / FILE, draw.key, partial(searched, draw, given.work))
    runs = pl.read_csv(given.stored / FILE)
    for peer in (few_label_plain, few_label_release):
        runs = runs.join(pl.read_csv(given.stored / peer.FILE), on=KEY, how="left")
    print(as_markdown(tables(runs)))


if __name__ == "__main__":
    main()
