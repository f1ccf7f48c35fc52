"""Ways of running the search, on the development targets of every kind.

Each --variant is scored on the same rows, and set beside the untuned head. With --data it measures
(and resumes); without, it gives the table from the stored rows.
"""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import polars as pl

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
from headstart.data.kinds.base import HeadSettings
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown

FILE, UNTUNED = "head.csv", "untuned"
#: The options of the search, and the changes to the kind's `HeadSettings`.
VARIANTS = {
    UNTUNED: ({}, {}),
    "tuned": ({"effort": "normal", "pool": "none"}, {"tuned_from": 0}),
    "shared start": ({"pool": "built-in"}, {}),
    "built-in sources": ({"top": 3}, {}),
    "no focus": ({}, {"focus": 0}),
    "five times the focus": ({}, {"focus": 50}),
}


def measured(draw: Draw, variant: str, model: str | None) -> dict[str, object]:
    options, changes = VARIANTS[variant]
    with patch.object(draw.kind, "head", replace(draw.kind.head or HeadSettings(), **changes)):
        found = run(draw.kind, draw.train, draw.test, model=model, **options)
    return {"winner": found.decision.winner.name, "score": found.score()}


def table(stored: pl.DataFrame) -> Table:
    untuned = stored.filter(variant=UNTUNED).select(*KEY, untuned="score")
    both, lines = with_families(stored.join(untuned, on=KEY)), []
    for (family, rows, variant), runs in sorted(both.group_by("family", "rows", "variant")):
        scores = (Number(100 * runs["score"].mean(), ".1f"), *paired_lead(runs, "score", UNTUNED))
        lines.append([family, rows, variant, runs["target"].n_unique(), *scores])
    header = ["kind", "rows", "variant", "targets", "score", "over the untuned head", "±"]
    return Table("Scores", header, lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=[UNTUNED])
    parser.add_argument("--model", help="an encoder in place of the search's own")
    parser.set_defaults(targets=["more-development"])
    given = parser.parse_args()
    for draw in draws(given):
        for variant in given.variants:
            measure = partial(measured, draw, variant, given.model)
            measure_once(given.stored / FILE, draw.key | {"variant": variant}, measure)
    print(as_markdown([table(pl.read_csv(given.stored / FILE))]))


if __name__ == "__main__":
    main()
