"""What `split` and `grid` return. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted, listing
from headstart.reporting.costs import RunCost, duration
from headstart.reporting.document import Block, Cell, Number, Result, Table


@dataclass(frozen=True)
class SplitTask:
    """`name` is the task's folder, and `group` the class or domain as the collection spells it."""

    name: str
    group: str


@dataclass(frozen=True, repr=False)
class SplitResult(Result):
    """`rows` gives every task's size by part; `dropped` the row counts of left-out groups."""

    tasks: list[SplitTask]
    rows: dict[str, int]
    dropped: dict[str, int]
    folder: str
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        sizes = ", ".join(f"{part} {rows:,}" for part, rows in self.rows.items())
        names = listing((task.name for task in self.tasks), most=100)
        return [
            f"Wrote {counted(len(self.tasks), 'task')} to {self.folder}: {names}.",
            f"Rows in each: {sizes}.",
        ]


@dataclass(frozen=True)
class Failure:
    setting: str
    target: str
    source: str
    seed: int
    cause: str


@dataclass(frozen=True)
class TargetOutcome:
    """Scores are means over the seeds."""

    setting: str
    target: str
    baseline: float | None
    best_source: str
    best_score: float
    sources: int
    sources_helping: int | None

    def cells(self) -> list[Cell]:
        gain = None if self.baseline is None else 100 * (self.best_score - self.baseline)
        helping = (
            f"{'-' if self.sources_helping is None else self.sources_helping} of {self.sources}"
        )
        scores = Number(self.baseline), self.best_source, Number(self.best_score)
        return [self.setting, self.target, *scores, Number(gain, "+.1f"), helping]


@dataclass(frozen=True, repr=False)
class GridResult(Result):
    """`cells` counts the folder's scores, `measured` those new to it, `pending` a dry run's."""

    cells: int
    measured: int
    pending: int
    estimated_seconds: float
    failures: list[Failure]
    targets: list[TargetOutcome]
    folder: str
    cost: RunCost
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        if self.pending:
            left = f"{counted(self.pending, 'cell')} to measure, in about"
            return [f"{left} {duration(self.estimated_seconds)}; {self.cells:,} already done."]
        header = ["setting", "target", "no transfer", "best source", "score", "points", "helping"]
        return [
            f"{self.folder} holds {counted(self.cells, 'score')}, {self.measured:,} of them new.",
            Table("", header, [outcome.cells() for outcome in self.targets]),
            self.cost.table(),
        ]
