"""What unlabelled rows add to the search, with a few labels or only the class names.

With --data it measures (and resumes); without, it gives the table from the stored rows.
"""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import polars as pl

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import Draw, draws, measure_once, paired_lead, parser_for
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown


def measured(draw: Draw) -> dict[str, float]:
    """With labels, the search that has the unlabelled rows is not tuned either."""
    unlabelled, untuned = draw.rest.without_labels(), replace(draw.kind.head, tuned_from=10**9)
    classes = None if draw.train else sorted(set(draw.rest.labels))
    # Names alone still need some texts to be measured from, though too few to learn from.
    few = draw.train or unlabelled.take(range(4 * len(classes)))
    with patch.object(draw.kind, "head", untuned):
        without, taught = (
            run(draw.kind, rows, draw.test, classes=classes, pool="none", effort="normal").score()
            for rows in (few, draw.train + unlabelled)
        )
    return {"unlabelled": len(unlabelled), "without": without, "with": taught}


def table(stored: pl.DataFrame) -> Table:
    lines = []
    for (rows, unlabelled), runs in sorted(stored.group_by("rows", "unlabelled")):
        means = [Number(100 * runs[name].mean(), ".1f") for name in ("without", "with")]
        lines.append([rows, unlabelled, *means, *paired_lead(runs, "with", "without")])
    return Table("Macro-F1", ["labels", "unlabelled", "without", "with", "gain", "±"], lines)


def main() -> None:
    given = parser_for(__doc__, rows=[0, 16, 100]).parse_args()
    path = given.stored / "unlabelled.csv"
    for draw in draws(given):
        if not draw.train or Classification.can_learn_from(draw.train.labels):
            measure_once(path, draw.key, partial(measured, draw))
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
