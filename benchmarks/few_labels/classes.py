"""Tasks with so many classes that the labelled rows lack some, with and without `--classes`.

The peer gets the names too, each as one more row. With --data it measures (and resumes); without,
it gives the stored table.
"""

from dataclasses import replace
from functools import partial

import polars as pl

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.plain import PEERS, embed_for, peer_scores
from benchmarks.few_labels.targets import Draw, draws, measure_once, parser_for
from headstart.data.class_descriptions import descriptions_of
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown

COLUMNS = {
    "peer": "logistic regression",
    "search": "search --effort low",
    "estimate": "its estimate",
}


def measured(draw: Draw, *, named: bool) -> dict[str, float]:
    classes = Classification.fit((draw.train + draw.rest + draw.test).labels, draw.target).classes
    names = Examples(descriptions_of(classes, {}), None, classes)
    peers = peer_scores(embed_for(draw), replace(draw, train=draw.train + names) if named else draw)
    found = run(draw.kind, draw.train, draw.test, classes=classes if named else None)
    return {**peers, "search": found.score(), "estimate": found.findings.estimate.score}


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
        for named in (False, True):
            measure = partial(measured, draw, named=named)
            measure_once(path, draw.key | {"named": named}, measure)
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
