"""What unlabelled rows add to the closed-form head, with a few labels or only the class names.

With --data it measures (and resumes); without, it gives the table from the stored rows.
"""

from functools import partial

import polars as pl
from few_label_harness import Features, Ours, features_of
from few_label_targets import Draw, draws, measure_once, paired_lead, parser_for

from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown


def measured(draw: Draw, features: Features) -> dict[str, float]:
    unlabelled = draw.rest.without_labels()
    if draw.train:
        ours = Ours(features, draw.train)
    else:
        ours = Ours(features, unlabelled, Classification.fit(draw.rest.labels, draw.target))
    without = ours.score(draw.test)
    ours.self_train(unlabelled)
    return {"unlabelled": len(unlabelled), "without": without, "with": ours.score(draw.test)}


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
            features = features_of(draw, given.model, given.work)
            measure_once(path, draw.key, partial(measured, draw, features))
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
