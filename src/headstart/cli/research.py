"""The commands that measure and study transfer over a whole pool."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import headstart
from headstart.cli.calling import command
from headstart.cli.options import DATASET
from headstart.display.exports import FORMATS
from headstart.ranking.metrics import RELEVANCE
from headstart.ranking.selectors.learners import LEARNERS
from headstart.research.evaluation.result import TABLES, Evaluation, check_rendering


def _rendering(
    format: Annotated[str, Option(help=f"One of {', '.join(FORMATS)}.")] = "text",
    table: Annotated[
        list[str], Option(help=f"What to show: {', '.join(TABLES)}. May be repeated.")
    ] = [],
) -> Callable[[Evaluation], str]:
    check_rendering(format, table)
    return partial(Evaluation.render, format=format, tables=table)


Grid = Annotated[Path, Argument(help="The --out folder of a grid.")]
Setting = Annotated[str | None, Option(help="By default few-shot, or the only one.")]
Trials = Annotated[int, Option(help="Settings that a Bayesian search tries; 0 for none.")]
Features = Annotated[
    list[str], Option(help="full, light, a representation, or one feature. May be repeated.")
]


split = command(
    headstart.split,
    "Cut a collection into one-vs-rest or per-domain tasks.",
    {
        "data": Annotated[str, Argument(help=f"The collection: {DATASET}.")],
        "by": "The column of classes or domains.",
        "out": Annotated[Path, Option(help="The folder to write; it then serves as --pool.")],
        "per_domain": "Keep each group's own labels, not one-vs-rest.",
        "source_rows": "Rows of each source.",
        "train_rows": "Training rows of each target.",
        "test_rows": "Test rows of each target.",
        "unlabelled_rows": "Unlabelled texts of each target.",
        "positive_share": "A one-vs-rest task's share of its class.",
        "min_rows": "Drop smaller groups.",
        "tasks": "Keep only this many of the largest groups.",
    },
    dataset="data",
    without=("positive", "group"),
)
grid = command(
    headstart.grid,
    "Measure the transfer from every source to every target. Run it again to resume.",
    {
        "out": Annotated[Path, Option(help="The folder for scores and costs.")],
        "targets": Annotated[
            list[str] | None,
            Option(metavar="PATH", help="Given like --pool. By default the pool's own tasks."),
        ],
        "setting": Annotated[
            list[str],
            Option(
                help="zero-shot, few-shot, limited, full-full, full-limited, limited-limited, "
                "or such as 100-shot. May be repeated."
            ),
        ],
        "seeds": "How many training seeds to run.",
        "source_seeds": "How many of those also train the sources anew; by default all.",
        "data_seed": "Chooses the rows.",
        "target_rows": "Rows of a target to train on, where the setting allows more.",
        "test_rows": "Rows of a target to score; 0 for all. By default the preset's.",
        "dry_run": "Only estimate the time.",
    },
    optional=["pool"],
)
evaluate = command(
    headstart.evaluate,
    "Score selection methods against measured transfer.",
    {
        "scores": Annotated[str, Argument(help="built-in, a grid's folder, or a table of scores.")],
        "setting": Setting,
        "method": Annotated[
            list[str],
            Option(
                help="A selector, or a .py file of yours; by default the quick ones. "
                "May be repeated."
            ),
        ],
        "rankings": Annotated[
            list[Path], Option(help="A table of rankings made elsewhere. May be repeated.")
        ],
        "features": Features,
        "feature_table": Annotated[Path | None, Option(help="Take the features from this file.")],
        "learner": Annotated[
            list[str], Option(help=f"all, or any of {', '.join(LEARNERS)}. May be repeated.")
        ],
        "trials": Trials,
        "tune_sizes": "Tune the methods' centroids.",
        "relevance": f"For NDCG: {', '.join(RELEVANCE)}.",
        "k": "Cut NDCG at this rank.",
        "against": "The method that tests compare with.",
        "baseline": "The source that means no transfer.",
        "ignore": Annotated[
            list[str], Option(metavar="A,B", help="Rows or columns of a table to leave out.")
        ],
        "sources_in": "rows or columns: where a matrix has its sources.",
        "grid": Annotated[
            list[str], Option(help="Only this one of the built-in grids. May be repeated.")
        ],
        "rows": Annotated[
            Path | None, Option(help="The built-in grids' rows, for a method that reads them.")
        ],
    },
    rendering=_rendering,
)
features = command(
    headstart.features,
    "Compute the table of features for every pair of a grid.",
    {
        "grid": Grid,
        "out": Annotated[Path | None, Option(help="A .csv or .parquet file to write.")],
        "features": Features,
        "setting": Setting,
    },
)
learn = command(
    headstart.learn,
    "Fit a learner on a grid, for ranking new targets.",
    {
        "runs": Annotated[
            list[Path],
            Argument(help="A grid's folder; for the default ranker, any grids and searches."),
        ],
        "out": Annotated[Path, Option(help="The JSON file to write.")],
        "learner": f"One of {', '.join(LEARNERS)}; or default, to refine the default ranker.",
        "features": Features,
        "trials": Trials,
        "setting": Setting,
    },
)
