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


def _rendered(
    call: Callable[[Callable[[Evaluation], str]], Evaluation],
    format: Annotated[str, Option(help=f"One of {', '.join(FORMATS)}.")] = "text",
    table: Annotated[
        list[str], Option(help=f"What to show: {', '.join(TABLES)}. May be repeated.")
    ] = [],
) -> None:
    check_rendering(format, table)
    call(partial(Evaluation.render, format=format, tables=table))


_OF_A_GRID = {
    "setting": "By default few-shot, or the only one.",
    "trials": "Settings that a Bayesian search tries; 0 for none.",
    "features": "full, light, a representation, or one feature. May be repeated.",
}

split = command(
    headstart.split,
    "Cut a collection into one-vs-rest or per-domain tasks.",
    {
        "data": f"The collection: {DATASET}.",
        "by": "The column of classes or domains.",
        "out": "The folder to write; it then serves as --pool.",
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
        "out": "The folder for scores and costs.",
        "targets": Annotated[
            list[str],
            Option(metavar="PATH", help="Given like --pool. By default the pool's own tasks."),
        ],
        "setting": "zero-shot, few-shot, limited, full-full, full-limited, limited-limited, "
        "or such as 100-shot. May be repeated.",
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
        **_OF_A_GRID,
        "scores": "built-in, a grid's folder, or a table of scores.",
        "method": "A selector, or a .py file of yours; by default the quick ones. May be repeated.",
        "rankings": Annotated[
            list[Path], Option(help="A table of rankings made elsewhere. May be repeated.")
        ],
        "feature_table": Annotated[Path, Option(help="Take the features from this file.")],
        "learner": f"all, or any of {', '.join(LEARNERS)}. May be repeated.",
        "tune_sizes": "Tune the methods' centroids.",
        "relevance": f"For NDCG: {', '.join(RELEVANCE)}.",
        "k": "Cut NDCG at this rank.",
        "against": "The method that tests compare with.",
        "baseline": "The source that means no transfer.",
        "ignore": Option(metavar="A,B", help="Rows or columns of a table to leave out."),
        "sources_in": "rows or columns: where a matrix has its sources.",
        "grid": "Only this one of the built-in grids. May be repeated.",
        "rows": "The built-in grids' rows, for a method that reads them.",
    },
    around=_rendered,
)
features = command(
    headstart.features,
    "Compute the table of features for every pair of a grid.",
    {
        **_OF_A_GRID,
        "grid": Annotated[Path, Argument(help="The --out folder of a grid.")],
        "out": "A .csv or .parquet file to write.",
    },
)
learn = command(
    headstart.learn,
    "Fit a learner on a grid, for ranking new targets.",
    {
        **_OF_A_GRID,
        "runs": Annotated[
            list[Path],
            Argument(help="A grid's folder; for the default ranker, any grids and searches."),
        ],
        "out": "The JSON file to write.",
        "learner": f"One of {', '.join(LEARNERS)}; or default, to refine the default ranker.",
    },
)
