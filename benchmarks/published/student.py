"""How much of a published model's lead its student keeps, with the undrawn rows as unlabelled ones.

With --data it measures (and resumes); without, it gives the table from the stored rows.
"""

from functools import partial

import polars as pl

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import (
    Draw,
    draws,
    measure_once,
    paired_lead,
    parser_for,
    with_families,
)
from benchmarks.published.models import LEARNT
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown


def measured(draw: Draw) -> dict[str, float | None]:
    """The small encoder has the unlabelled rows too, and is tuned where the search tunes it."""
    found = run(draw.kind, draw.train + draw.rest.without_labels(), draw.test, effort="normal")
    student = found.decision.model.student
    scores = {"small": found.score(baseline=True), "teacher": found.score()}
    return {**scores, "student": student and found.score_of(student)}


def table(stored: pl.DataFrame) -> Table:
    lines = []
    for (family,), runs in sorted(with_families(stored.drop_nulls()).group_by("family")):
        leads = [(runs[name] - runs["small"]).mean() for name in ("student", "teacher")]
        cells = (*paired_lead(runs, "teacher", "small"), *paired_lead(runs, "student", "small"))
        kept = Number(leads[0] / leads[1], ".0%") if leads[1] > 0 else ""
        lines.append([family, len(runs), *cells, kept])
    header = ["kind", "runs", "teacher's lead", "±", "student's", "±", "kept"]
    return Table("Over the small encoder", header, lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.set_defaults(pool_rows=1100)
    given = parser.parse_args()
    path = given.stored / "student.csv"
    for draw in (draw for draw in draws(given) if draw.target not in LEARNT):
        measure_once(path, draw.key, partial(measured, draw))
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
