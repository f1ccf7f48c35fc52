"""Tasks with so many classes that the labelled rows lack some, with and without `--classes`.

The peer gets the names too, each as one more row. No source is used, as the library has learnt
from these tasks. With --data it measures (and resumes); without, it gives the stored table.
"""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
from few_label_harness import Features, Ours, features_of
from few_label_head import PEERS, peer_scores
from few_label_search import written
from few_label_targets import Draw, draws, measure_once, parser_for

import headstart
from headstart.data.class_descriptions import descriptions_of
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown

COLUMNS = {
    "peer": "logistic regression",
    "head": "the head alone",
    "search": "search",
    "estimate": "its estimate",
}


def measured(draw: Draw, features: Features, work: Path, *, named: bool) -> dict[str, float]:
    rows = draw.train + draw.rest + draw.test if named else draw.train
    kind = Classification.fit(rows.labels, draw.target)
    names = Examples(descriptions_of(kind.classes, {}), None, kind.classes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        peers = peer_scores(
            features.embeddings, replace(draw, train=draw.train + names) if named else draw
        )
    train, test = written(draw, work)
    options = {"out": train.with_name("run"), "seed": draw.seed, "overwrite": True, "quiet": True}
    classes = kind.classes if named else None
    found = headstart.search(train, "none", test=test, classes=classes, **options)
    return {
        **peers,
        "head": Ours(features, draw.train, kind).score(draw.test),
        "search": found.test_score,
        "estimate": found.estimate.score,
    }


def table(runs: pl.DataFrame) -> Table:
    """The peer has its best penalty for each line."""
    key = ["target", "rows", "named"]
    means = runs.group_by(key).mean().sort(key).with_columns(peer=pl.max_horizontal(*PEERS))
    lines = [
        [target, rows, "yes" if named else "no", *(Number(100 * s, ".1f") for s in scores)]
        for target, rows, named, *scores in means.select(*key, *COLUMNS).rows()
    ]
    return Table("Macro-F1", ["target", "rows", "all classes named", *COLUMNS.values()], lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.set_defaults(targets=["many-classes"])
    given = parser.parse_args()
    path = given.stored / "classes.csv"
    for draw in draws(given):
        features = features_of(draw, given.model, given.work)
        for named in (False, True):
            measure = partial(measured, draw, features, given.work, named=named)
            measure_once(path, draw.key | {"named": named}, measure)
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
