"""What a run cost, stage by stage."""

from collections.abc import Mapping
from dataclasses import dataclass

from headstart.base.cost import Cost, Ledger, total
from headstart.base.energy import carbon_intensity
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.page.charts import Bar

NOT_TRACKED = "not tracked"


@dataclass(frozen=True)
class Footprint:
    seconds: float
    kwh: float
    co2e_grams: float

    @classmethod
    def of(cls, cost: Cost, region: str) -> "Footprint":
        return cls(cost.seconds, cost.kwh, cost.kwh * carbon_intensity(region))

    def __add__(self, other: "Footprint") -> "Footprint":
        return Footprint(
            self.seconds + other.seconds, self.kwh + other.kwh, self.co2e_grams + other.co2e_grams
        )

    def cells(self) -> list[Cell]:
        wh = Number(1000 * self.kwh)
        return [Number(self.seconds, ",.1f"), wh, Number(self.co2e_grams)]

    def bar(self, name: str, *, estimated: bool = False) -> Bar:
        parts = [duration(self.seconds)]
        if self.kwh:
            parts += [f"{_rounded(1000 * self.kwh)} Wh", f"{_rounded(self.co2e_grams)} g CO2e"]
        return Bar(name, self.seconds, "about " * estimated + ", ".join(parts), estimated)


@dataclass(frozen=True)
class StageCost:
    """`spent` is this run's work; `reused` is what the earlier work that it used once cost."""

    stage: str
    spent: Footprint
    reused: Footprint


@dataclass(frozen=True)
class RunCost:
    """`power` is `measured`, `estimated` or `not tracked`."""

    stages: list[StageCost]
    spent: Footprint
    reused: Footprint
    region: str
    power: str

    @classmethod
    def of(cls, ledger: Ledger, region: str) -> "RunCost":
        spent, reused = ledger.spent, ledger.reused
        stages = [
            StageCost(name, *(Footprint.of(c.get(name, Cost()), region) for c in (spent, reused)))
            for name in dict.fromkeys([*spent, *reused])
        ]
        spent_total, earlier = total(spent.values()), total(reused.values())
        sums = (Footprint.of(spent_total, region), Footprint.of(earlier, region))
        return cls(stages, *sums, region, power_source(spent_total + earlier))

    def blocks(self) -> list[Block]:
        stages = [s for s in self.stages if s.spent.seconds >= 0.05]
        listed = ", ".join(f"{s.stage} {duration(s.spent.seconds)}" for s in stages)
        line = f"Took {duration(self.spent.seconds)}" + (f" ({listed})" if listed else "")
        if self.spent.kwh:
            line += (
                f"; {1000 * self.spent.kwh:.2g} Wh ({self.power}) and "
                f"{self.spent.co2e_grams:.2g} g CO2e (region: {self.region})"
            )
        if self.reused.seconds:
            line += f". Reused earlier work that first took {duration(self.reused.seconds)}"
        return [line + "."]

    def table(self) -> Table:
        rows = [(s.stage, s.spent, s.reused) for s in self.stages]
        return Table(
            f"Cost of this run and of the work it reused (power {self.power}; {self.region})",
            ["stage", "seconds", "Wh", "g CO2e", "earlier seconds", "earlier Wh", "earlier g CO2e"],
            [
                [name, *spent.cells(), *reused.cells()]
                for name, spent, reused in [*rows, ("total", self.spent, self.reused)]
            ],
        )

    def stage_table(self) -> Table:
        stages = {stage.stage: stage.spent + stage.reused for stage in self.stages}
        notable = {stage: cost for stage, cost in stages.items() if cost.seconds >= 0.05}
        return footprint_table("Cost by stage", "stage", notable)

    def power_note(self) -> str:
        if self.power == NOT_TRACKED:
            return "Energy was not tracked."
        measured = self.power == "measured"
        how = "read from hardware counters" if measured else "estimated from the load"
        return f"Energy is {how}; CO2e is for the region '{self.region}'."


def footprint_table(title: str, first: str, costs: Mapping[str, Footprint]) -> Table:
    """Without the columns of energy if that was not tracked."""
    columns = 4 if any(cost.kwh for cost in costs.values()) else 2
    rows: list[list[Cell]] = [[name, *cost.cells()] for name, cost in costs.items()]
    header = [first, "seconds", "Wh", "g CO2e"]
    return Table(title, header[:columns], [row[:columns] for row in rows])


def power_source(cost: Cost) -> str:
    return NOT_TRACKED if not cost.kwh else "estimated" if cost.estimated else "measured"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _rounded(value: float) -> Number:
    return Number(value, ",.0f" if value >= 10 else ".2g")
