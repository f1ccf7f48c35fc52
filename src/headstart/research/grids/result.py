"""What `grid` returns. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted
from headstart.display.costs import RunCost, duration
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.result import Result
from headstart.research.grids.gains import TargetGain


@dataclass(frozen=True)
class Failure:
    setting: str
    target: str
    source: str
    seed: int
    cause: str


def gains_table(title: str, gains: list[TargetGain]) -> Table:
    rows: list[list[Cell]] = [
        [
            gain.target,
            Number(gain.trivial_score),
            Number(gain.baseline),
            gain.best_source,
            Number(gain.best_score),
            Number(gain.gain_points, "+.1f"),
            Number(gain.relative_gain and 100 * gain.relative_gain, "+.1f"),
            Number(gain.sources_helping, "d"),
            gain.sources,
        ]
        for gain in gains
    ]
    header = ["target", "trivial", "no transfer", "best source", "score", "points", "gain %"]
    return Table(title, [*header, "helping", "of"], rows)


@dataclass(frozen=True, repr=False)
class GridResult(Result):
    """What a grid has measured.

    `cells` counts the folder's scores, `measured` those new to it, `pending` a dry run's.

    Example:
        >>> measured.pending
        0
    """

    cells: int
    measured: int
    pending: int
    estimated_seconds: float
    failures: list[Failure]
    gains: dict[str, list[TargetGain]]
    folder: str
    cost: RunCost
    warnings: list[str]
    report_file: str | None = None

    def _blocks(self) -> list[Block]:
        if self.pending:
            left = f"{counted(self.pending, 'cell')} to measure, in about"
            return [f"{left} {duration(self.estimated_seconds)}; {self.cells:,} already done."]
        held = f"{self.folder} holds {counted(self.cells, 'score')}, {self.measured:,} of them new."
        return [
            f"{held} The report is {self.report_file}." if self.report_file else held,
            *(gains_table(setting, gains) for setting, gains in self.gains.items()),
            self.cost.table(),
        ]
