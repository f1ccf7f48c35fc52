"""The commands for one target, its pool and its model."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import headstart
from headstart.cli.calling import command
from headstart.cli.options import DATASET
from headstart.searching.settings import EFFORTS
from headstart.serving.exporting.result import FORMATS
from headstart.serving.loading import SERVING_PRECISIONS

_SAVED_MODEL = {
    "run": "The --out folder of a search or an export, or hf://models/OWNER/NAME.",
    "model": Annotated[str, Option(help="The encoder's folder, if it has moved.")],
}
_NOT_FOR_A_MODEL = ("kind", "positive", "max_rows", "group")

rank = command(
    headstart.rank,
    "Order the sources by how much they should help. The default method trains nothing.",
    {"adapters": "Train every source's adapter, once, to rank better."},
    dataset="target",
    without=("positive", "group"),
)
search = command(
    headstart.search,
    "Fit a model, try the best few sources against it, and save the winner.",
    {
        "out": "The folder for the model and the run record.",
        "test": Option(metavar="PATH", help="Labelled rows to score, never to choose by."),
        "task": "What the task is, as in 'The customer wants {}.', where {} takes each class.",
        "download_limit": "The most gigabytes of published models to download.",
        "top": "How many of the best-ranked datasets to try. By default 3.",
        "budget": "The most time to take, such as 90s or 5m.",
        "ensemble": "Also consider the best three candidates together, which is slower to apply.",
        "effort": f"Time against quality: {', '.join(EFFORTS)}. low keeps to the small encoder.",
        "classes": Annotated[
            str,
            Option(metavar="A,B", help="The classes' names, or a file of names with descriptions."),
        ],
        "model": "A Hugging Face encoder or its folder. May be repeated.",
        "folds": "Cross-validation folds, where every candidate is trained.",
    },
    dataset="target",
)
predict = command(
    headstart.predict,
    "Apply a saved model to every row of a file.",
    {
        **_SAVED_MODEL,
        "data": f"The texts to label: - for standard input, {DATASET}.",
        "out": "Write the rows with their answers: .csv, .tsv, .jsonl, .parquet or .xlsx.",
        "probabilities": "Also write a column for each class's probability.",
        "min_confidence": "Give no label to a row whose confidence is below this, from 0 to 1.",
        "explain": "Also give the words that moved each answer most; far slower.",
        "overwrite": "Replace --out if it exists.",
        "precision": f"One of {', '.join(SERVING_PRECISIONS)}.",
    },
    dataset="data",
    without=_NOT_FOR_A_MODEL,
)
export = command(
    headstart.export,
    "Write a checked copy of a model that runs without Headstart, or without a network.",
    {
        **_SAVED_MODEL,
        "format": f"One of {', '.join(FORMATS)}. The last is the saved model with its encoder.",
        "out": "The folder for the export.",
        "int8": "Quantise it, and report what that changes.",
        "test": Option(metavar="PATH", help="Rows to check it on; labels are scored."),
        "push": Option(metavar="OWNER/NAME", help="Upload it to the Hugging Face Hub."),
        "overwrite": "Replace an earlier export.",
    },
    dataset="test",
    without=_NOT_FOR_A_MODEL,
)


def _judged(
    call: Callable[[], headstart.Comparison],
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit with 1 if the whole interval is below zero.")
    ] = False,
) -> None:
    if call().worse and fail_if_worse:
        raise Exit(1)


compare = command(
    headstart.compare,
    "Score two models on the same rows, and say whether the second is better.",
    {
        **_SAVED_MODEL,
        "first": "The earlier model: a search's or export's folder.",
        "second": "The later model.",
        "test": Option(metavar="PATH", help=f"Labelled rows: {DATASET}."),
        "renamed": Option(metavar="OLD=NEW", help="A class that has a new name. May be repeated."),
        "out": "Write a report, as an .html file.",
        "overwrite": "Replace --out if it exists.",
    },
    dataset="test",
    without=("kind", "positive", "max_rows"),
    around=_judged,
)
serve = command(
    headstart.serve,
    "Answer POST /predict with a saved model, until SIGTERM or Ctrl-C.",
    {
        **_SAVED_MODEL,
        "port": "The port to listen on; 0 for any free one.",
        "host": "The address to listen on. 0.0.0.0 lets in anyone who can reach this machine.",
        "min_confidence": "Give no label to a text whose confidence is below this, from 0 to 1.",
        "max_bytes": "Refuse a larger body.",
        "precision": f"One of {', '.join(SERVING_PRECISIONS)}.",
    },
)
suggest = command(
    headstart.suggest,
    "Pick the unlabelled rows that are most worth labelling next.",
    {
        **_SAVED_MODEL,
        "run": "The --out folder of a search.",
        "data": f"The texts to pick from: {DATASET}.",
        "rows": "How many to pick.",
        "out": "Write them: .csv, .tsv, .xlsx, .jsonl, .parquet; .json for Label Studio.",
        "overwrite": "Replace --out if it exists.",
    },
    dataset="data",
    without=_NOT_FOR_A_MODEL,
)
inspect = command(
    headstart.inspect,
    "Show how a file is read.",
    {"data": f"The dataset: {DATASET}."},
    dataset="data",
    without=("positive",),
)
sources = command(
    headstart.sources,
    "List or find a library's sources, with their area, classes, language and licence.",
    {
        "words": Annotated[
            list[str], Argument(help="Show only sources that match all these.", show_default=False)
        ],
        "pool": Annotated[
            list[str],
            Option(metavar="PATH", help="A library, in place of the built-in. May be repeated."),
        ],
    },
)
index = command(
    headstart.index,
    "Turn a pool into a small library that holds no text, and that --pool accepts.",
    {
        "out": "The library's folder; one that exists is extended.",
        "adapters": "Also train and keep each source's adapter.",
        "shared_start": "Also train one adapter on all sources; by default, with --adapters.",
        "overwrite": "Replace a source whose rows have changed.",
    },
)
report = command(
    headstart.report,
    "Write DIR/report.html, one file that works offline.",
    {
        "run": Annotated[
            Path, Argument(metavar="DIR", help="The --out folder of a search or a grid.")
        ],
        "texts": "Quote the data, as shared terms and nearest examples.",
    },
)
methods = command(
    headstart.methods,
    "List the selectors, representations, measures and learners, with what each needs.",
    {},
)
cache = command(
    headstart.cache,
    "Show, prune or clear the cache.",
    {
        "clear": "Remove everything.",
        "prune": Option(metavar="DAYS", help="Remove what was not used for this long."),
    },
)
