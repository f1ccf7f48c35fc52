"""What a run cost, stage by stage."""

from dataclasses import dataclass

from headstart.base.cost import Cost, Ledger, total
from headstart.reporting.document import Block


@dataclass(frozen=True)
class StageCost:
    """`spent` is this run's work; `reused` is what the cached work that it used once cost."""

    stage: str
    spent: Cost
    reused: Cost


@dataclass(frozen=True)
class RunCost:
    stages: list[StageCost]

    @classmethod
    def of(cls, ledger: Ledger) -> "RunCost":
        names = dict.fromkeys([*ledger.spent, *ledger.reused])
        spent, reused = dict(ledger.spent), dict(ledger.reused)
        return cls([StageCost(n, spent.get(n, Cost()), reused.get(n, Cost())) for n in names])

    def blocks(self) -> list[Block]:
        spent, reused = total(s.spent for s in self.stages), total(s.reused for s in self.stages)
        stages = ", ".join(
            f"{s.stage} {duration(s.spent.seconds)}" for s in self.stages if s.spent.seconds >= 0.05
        )
        line = f"Took {duration(spent.seconds)}" + (f" ({stages})." if stages else ".")
        if reused.seconds:
            line += f" Reused cached work that first took {duration(reused.seconds)}."
        return [line]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
