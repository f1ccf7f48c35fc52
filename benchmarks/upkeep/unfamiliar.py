"""How many texts of withheld classes `unfamiliar` catches, against a cut on confidence.

A quarter of a target's classes, or of CLINC150's domains, are withheld. The cut is set on the test
rows themselves, to raise as many false alarms. With --data it measures (and resumes); without, it
gives the table from the stored rows.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import measure_once, parser_for, shuffled
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.data.loading import load_task
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.serving.model import predicted

COLUMNS = {
    "false_alarms": "false alarms",
    "withheld": "withheld classes caught",
    "withheld_by_confidence": "by confidence",
    "elsewhere": "texts from elsewhere caught",
    "elsewhere_by_confidence": "by confidence",
}


def rows_of(data: Path, target: str) -> Examples:
    if target != "clinc150":
        return shuffled(data, target)
    rows = load_task(Data(next(data.glob("**/clinc150.json*")), label="domain")).rows
    return rows.take(np.random.default_rng(0).permutation(len(rows)))


def measured(
    rows: Examples, elsewhere: Examples, count: int, tested: int, seed: int, effort: str
) -> dict[str, float]:
    rng, classes = np.random.default_rng(seed), sorted(set(rows.labels))
    gone = np.isin(rows.labels, rng.permutation(classes)[: -(-len(classes) // 4)])
    known = rng.permutation(np.flatnonzero(~gone[tested:])) + tested
    test, gone = rows.take(range(tested)), gone[:tested]
    model = run(Classification, rows.take(known[:count]), test.where(~gone), effort=effort)
    texts = test + replace(elsewhere, pairs=None)
    found = predicted(model, model.decision.model.kind, texts).predictions
    flags, confidence = np.array([(one.unfamiliar, one.confidence) for one in found]).T
    own, withheld = np.flatnonzero(~gone), np.flatnonzero(gone)
    unsure = confidence < np.quantile(confidence[own], flags[own].mean())
    caught = [by[part].mean() for part in (withheld, slice(tested, None)) for by in (flags, unsure)]
    return dict(zip(COLUMNS, map(float, [flags[own].mean(), *caught]), strict=True))


def table(runs: pl.DataFrame) -> Table:
    key = ["effort", "rows", "target"]
    means = runs.group_by(key).mean().sort(key).select(*key, *COLUMNS)
    lines = [[*row[:3], *(Number(100 * share, ".0f") for share in row[3:])] for row in means.rows()]
    return Table("In %", [*key, *COLUMNS.values()], lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--elsewhere", default="paper_field", help="a target of other texts")
    parser.set_defaults(targets=["clinc150", "banking77", "snips"], test_rows=400)
    given = parser.parse_args()
    path = given.stored / "unfamiliar.csv"
    for target in given.targets if given.data else ():
        other = shuffled(given.data, given.elsewhere).take(range(given.test_rows // 4))
        measure = partial(measured, rows_of(given.data, target), other)
        for count in given.rows:
            for seed in given.seeds:
                key = {"target": target, "rows": count, "seed": seed, "effort": given.effort}
                measure_once(
                    path, key, partial(measure, count, given.test_rows, seed, given.effort)
                )
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
