"""The data of each kind of chart. `assets/charts.js` draws it, by the name of its class.

Whatever a colour says, a shape, a dash or a number must say too. Charts need JavaScript, and tables
do not. D3 and Observable Plot lie in `assets`, so that the page makes no request.
"""

from dataclasses import dataclass, field

from headstart.display.task_map import LINKS_A_TASK, TaskMap


@dataclass(frozen=True)
class Interval:
    """`marks` are single observations, drawn beside the estimate."""

    name: str
    value: float
    low: float | None
    high: float | None
    strong: bool
    tip: list[str]
    marks: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Intervals:
    """`gains` are signed and have a line at zero. `key` names the strong rows, then the others."""

    axis: str
    rows: list[Interval]
    key: list[str]
    gains: bool = True


@dataclass(frozen=True)
class ScatterPoint:
    name: str
    x: float
    y: float
    group: str
    strong: bool
    tip: list[str]


@dataclass(frozen=True)
class Scatter:
    nodes: list[ScatterPoint]
    links: list[tuple[int, int]]


@dataclass(frozen=True)
class Patch:
    source: str
    target: str
    gain: float
    best: bool
    tip: list[str]


@dataclass(frozen=True)
class HeatMap:
    axis: str
    sources: list[str]
    targets: list[str]
    patches: list[Patch]


@dataclass(frozen=True)
class Moment:
    seconds: float
    score: float
    tip: list[str]


@dataclass(frozen=True)
class Line:
    name: str
    moments: list[Moment]
    plain: bool = False


@dataclass(frozen=True)
class Progress:
    """With `steps`, a score holds until the next one, or until the time `until`."""

    axis: str
    lines: list[Line]
    until: float
    steps: bool


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    label: str
    estimated: bool = False


@dataclass(frozen=True)
class Bars:
    bars: list[Bar]


Chart = Intervals | Scatter | HeatMap | Progress | Bars


def map_chart(layout: TaskMap, notes: dict[str, list[str]], strong: set[str]) -> Scatter:
    """Only each task's strongest links are drawn, since a layout may have one for every pair."""
    number = {point.task: index for index, point in enumerate(layout.points)}
    strongest = sorted(layout.edges, key=lambda edge: -edge.weight)
    points: list[ScatterPoint] = []
    links: set[tuple[int, int]] = set()
    for point in layout.points:
        name = point.task
        nearest = [edge for edge in strongest if name in (edge.first, edge.second)][:LINKS_A_TASK]
        links |= {(number[edge.first], number[edge.second]) for edge in nearest}
        near = ", ".join(edge.second if edge.first == name else edge.first for edge in nearest)
        tip = [name, *notes.get(name, []), f"Closest: {near}"]
        points.append(ScatterPoint(name, point.x, point.y, point.task_class, name in strong, tip))
    return Scatter(points, sorted(links))
