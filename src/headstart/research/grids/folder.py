"""A grid on disk. Each cell is a file of its own, so nothing finished can be lost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

import numpy as np

from headstart.base import output
from headstart.base.cost import Costs
from headstart.base.digests import digest
from headstart.base.errors import HeadstartError
from headstart.base.storage import Format, write_atomically
from headstart.data.formats.writing import RowFolder
from headstart.data.kinds import StoredKind
from headstart.display.costs import Footprint, power_source
from headstart.display.exports import spreadsheet
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Recipe
from headstart.research.grids.scores import ABOUT_TASKS, BASELINE, Measurement
from headstart.runtime.jobs import TrainJob, source_job

SCORES_FILE, COSTS_FILE, FAILURES_FILE = "scores.csv", "costs.csv", "failures.csv"


@dataclass(frozen=True)
class SourceRows:
    """`rows` names a file in the row folder; `size` counts all the source's training rows."""

    rows: str
    kind: StoredKind
    size: int


@dataclass(frozen=True)
class TargetRows:
    """`texts` is what selectors may see: the training rows, and texts without labels."""

    train: str
    test: str
    texts: str
    kind: StoredKind
    trivial_score: float


@dataclass(frozen=True)
class SettingTasks:
    sources: dict[str, SourceRows] = field(default_factory=dict)
    targets: dict[str, TargetRows] = field(default_factory=dict)

    def inputs(self, source: str, target: str) -> str:
        """A hash of a cell's data, to tell when an edited file has outdated the cell."""
        return digest(self.sources.get(source), self.targets.get(target))


@dataclass(frozen=True)
class CellId:
    setting: str
    target: str
    source: str
    seed: int


@dataclass(frozen=True)
class Tasks:
    """`planned` lists the cells of the latest command, to tell when it has not finished."""

    settings: dict[str, SettingTasks]
    planned: list[CellId] = field(default_factory=list)


@dataclass(frozen=True)
class Cell:
    """One measurement. `costs` is its own work; `source_costs` that of the model it started from.

    `removed` lists the source's rows that were left out for sharing text with the target.
    """

    place: CellId
    inputs: str
    key: str
    source_key: str | None
    removed: tuple[int, ...]
    source_seed: int = 0
    score: float | None = None
    failure: str | None = None
    costs: Costs = field(default_factory=dict)
    source_costs: Costs = field(default_factory=dict)

    def measures(self, planned: "Cell") -> bool:
        """A folder holds one recipe, so the data settles it. Cache keys change between releases."""
        data = attrgetter("inputs", "removed", "source_seed")
        return self.score is not None and data(self) == data(planned)


_TASKS = Format("headstart grid tasks", 1, Tasks)
_CELL = Format("headstart grid cell", 1, Cell)


class GridFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, RowFolder(path / "rows")

    def tasks(self) -> Tasks:
        path = self.path / "tasks.json"
        return _TASKS.read(path) if path.is_file() else Tasks({})

    def save_tasks(self, tasks: Tasks) -> None:
        _TASKS.write(self.path / "tasks.json", tasks)

    def cells(self) -> dict[CellId, Cell]:
        """Every readable cell. A damaged one is as good as missing, and is measured again."""
        cells = {}
        for path in (self.path / "cells").glob("[!.]*.json"):
            try:
                cell = _CELL.read(path)
            except HeadstartError:
                continue
            cells[cell.place] = cell
        return cells

    def save_cell(self, cell: Cell) -> None:
        _CELL.write(self.path / "cells" / f"{digest(cell.place)}.json", cell)

    def source_job(
        self, tasks: SettingTasks, cell: Cell, encoder: EncoderSpec, recipe: Recipe
    ) -> TrainJob:
        source = tasks.sources[cell.place.source]
        rows = self.rows.get(source.rows)
        kept = rows.where(~np.isin(np.arange(len(rows)), cell.removed))
        return source_job(encoder, recipe, kept, source.kind, cell.source_seed)

    def write_tables(self, cells: Sequence[Cell], tasks: Tasks, region: str) -> None:
        header = ["source", "target", "setting", "seed"]
        named = attrgetter(*header)
        scores = (
            [m.source, m.target, setting, m.seed, m.score, *attrgetter(*ABOUT_TASKS)(m)]
            for setting, found in measurements(cells, tasks).items()
            for m in found
        )
        tables = {SCORES_FILE: spreadsheet([[*header, "score", *ABOUT_TASKS], *scores])}
        failures = [[*named(c.place), c.failure] for c in cells if c.failure]
        if failures or (self.path / FAILURES_FILE).exists():
            tables[FAILURES_FILE] = spreadsheet([[*header, "cause"], *failures])
        costs = (
            [*named(place), stage, *vars(Footprint.of(cost, region)).values(), power_source(cost)]
            for place, stages in work_done(cells)
            for stage, cost in stages.items()
        )
        figures = ["stage", "seconds", "kwh", "co2e_grams", "power"]
        tables[COSTS_FILE] = spreadsheet([[*header, *figures], *costs])
        with output.replacing(self.path, only=tables) as new:
            for name, table in tables.items():
                write_atomically(new / name, table)


def current(cells: Iterable[Cell], tasks: Tasks) -> list[Cell]:
    """The cells that were measured on today's data, in the order of the tables."""

    def is_current(cell: Cell) -> bool:
        setting = tasks.settings.get(cell.place.setting, SettingTasks())
        return cell.inputs == setting.inputs(cell.place.source, cell.place.target)

    def order(cell: Cell) -> tuple[object, ...]:
        place = cell.place
        return place.setting, place.target, place.source != BASELINE, place.source, place.seed

    return sorted(filter(is_current, cells), key=order)


def work_done(cells: Sequence[Cell]) -> list[tuple[CellId, Costs]]:
    """A source's model serves many cells, so it comes once, with no target or setting."""
    models = {cell.source_key: cell for cell in cells if cell.source_costs}.values()
    trainings = [(CellId("", "", c.place.source, c.source_seed), c.source_costs) for c in models]
    return trainings + [(cell.place, cell.costs) for cell in cells]


def measurements(cells: Iterable[Cell], tasks: Tasks) -> dict[str, list[Measurement]]:
    """The cells that have a score, by setting."""
    by_setting: dict[str, list[Measurement]] = {}
    for cell in cells:
        if cell.score is not None:
            place, stored = cell.place, tasks.settings[cell.place.setting]
            source, target = stored.sources.get(place.source), stored.targets[place.target]
            about = (source.kind.family if source else "", target.kind.family, target.trivial_score)
            found = Measurement(place.source, place.target, str(place.seed), cell.score, *about)
            by_setting.setdefault(place.setting, []).append(found)
    return by_setting
