"""What `grid` returns: what transfer gains, target by target. Field names are JSON keys.

Relative gain is (score - baseline) / baseline. A trivial answer is the best single class, one tag
for every token, or always abstaining.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from headstart.base.errors import counted, listing
from headstart.display.costs import RunCost, duration
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.result import Result
from headstart.research.grids.scores import TargetScores


@dataclass(frozen=True)
class Failure:
    setting: str
    target: str
    source: str
    seed: int
    cause: str


@dataclass(frozen=True)
class TargetGain:
    """`relative_gain` is None where the baseline is missing or not above zero."""

    target: str
    baseline: float | None
    best_source: str
    best_score: float
    sources: int
    #: What one answer for everything scores, where known.
    trivial_score: float | None
    gain_points: float | None
    relative_gain: float | None
    sources_helping: int | None


def gain_of(target: TargetScores) -> TargetGain:
    best, baseline = int(target.scores.argmax()), target.baseline
    score = float(target.scores[best])
    return TargetGain(
        target=target.name,
        baseline=baseline,
        best_source=target.sources[best],
        best_score=score,
        sources=len(target.sources),
        trivial_score=target.trivial_score,
        gain_points=None if baseline is None else 100 * (score - baseline),
        relative_gain=(score - baseline) / baseline if baseline and baseline > 0 else None,
        sources_helping=None if baseline is None else int((target.scores > baseline).sum()),
    )


def triviality_warnings(targets: Sequence[TargetScores]) -> list[str]:
    """A warning, if some target has learnt nothing on which its sources could be judged."""
    names = [
        target.name
        for target in targets
        if target.trivial_score is not None and target.scores.max() <= target.trivial_score
    ]
    advice = "so their scores tell nothing. Give them more rows"
    return [f"No run beats a trivial answer on {listing(names)}, {advice}."] * bool(names)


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
