"""Opening one setting of a grid, or a bare table of scores."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headstart.base import output
from headstart.base.errors import HeadstartError, counted, listing, require_one_of
from headstart.base.record import RECORD, RECORD_FILE
from headstart.base.storage import from_plain
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import PRESETS
from headstart.models.recipe import Recipe
from headstart.pools.source_samples import Sampling
from headstart.profiles.profile import Need
from headstart.profiles.profiler import Profiler
from headstart.profiles.tuned import with_models
from headstart.ranking.ordering import recipe_for
from headstart.ranking.selectors.selector import Selector
from headstart.research.grids.folder import Cell, GridFolder, current, measurements
from headstart.research.grids.gains import triviality_warnings
from headstart.research.grids.matrices import TableLayout
from headstart.research.grids.pairs import TargetWithSources, with_sources
from headstart.research.grids.scores import TargetScores, gather
from headstart.research.grids.settings import FEW_SHOT
from headstart.research.grids.tables import read_scores
from headstart.runtime.hardware import Hardware
from headstart.runtime.scheduler import Scheduler


@dataclass(frozen=True)
class Study:
    """`targets` are those of `every` whose sources can be ranked. A bare table has no `folder`."""

    scheduler: Scheduler
    profiler: Profiler
    messages: Messages
    folder: GridFolder | None
    setting: str
    cells: list[Cell]
    every: list[TargetScores]
    targets: list[TargetScores]
    kernel_width: float | None
    recipe: Recipe
    sampling: Sampling

    def with_sources(self, needs: frozenset[Need]) -> list[TargetWithSources]:
        if self.folder is None:
            raise HeadstartError(
                "A table of scores holds no texts to rank or describe. Give the folder of a grid, "
                "or pass --rankings or --feature-table to evaluate."
            )
        tasks = self.folder.tasks().settings[self.setting]
        return list(
            with_sources(self.profiler, self.folder, tasks, self.targets, needs, self.sampling)
        )

    def with_models(
        self, selector: Selector, tasks_of_target: TargetWithSources
    ) -> TargetWithSources:
        """The sources' models are those that the grid trained, where the cache still has them."""
        if Need.SOURCE_MODELS not in selector.needs or self.folder is None:
            return tasks_of_target
        tasks = self.folder.tasks().settings[self.setting]
        cells = {
            c.place.source: c for c in self.cells if c.place.target == tasks_of_target.target.name
        }
        encoder, recipe = self.profiler.encoder.spec, recipe_for(selector, self.recipe)
        target, sources = tasks_of_target.target, tasks_of_target.sources
        jobs = [self.folder.source_job(tasks, cells[s.name], encoder, recipe) for s in sources]
        return TargetWithSources(
            *with_models(self.scheduler, selector.needs, target, sources, jobs, recipe)
        )


@dataclass(frozen=True, kw_only=True)
class StudySettings:
    """The encoder and its settings are the grid's own, unless `model` names another."""

    setting: str | None
    sampling: Sampling
    hardware: Hardware
    model: str | Path | None
    pipeline: str
    quiet: bool


@contextlib.contextmanager
def open_study(
    scores: Any, settings: StudySettings, layout: TableLayout | None = None
) -> Iterator[Study]:
    layout = layout or TableLayout()
    folder, setting, messages = (
        _grid_folder(scores),
        settings.setting,
        Messages(quiet=settings.quiet),
    )
    if folder:
        layout.refuse_for_grid()
    used = RECORD.read(folder.path / RECORD_FILE).settings if folder else {}
    encoder = EncoderSettings(
        model=settings.model or used.get("model", DEFAULT_MODEL),
        precision=used.get("precision", "auto"),
        max_length=used.get("max_length"),
        revision=None if settings.model else used.get("revision"),
        prompt=None if settings.model or not folder else used.get("prompt", ""),
    )
    with Scheduler(settings.hardware, messages) as scheduler:
        cells = current(folder.cells().values(), folder.tasks()) if folder else []
        if folder:
            by_setting, origin, failed = (
                measurements(cells, folder.tasks()),
                str(scores),
                [c for c in cells if c.failure],
            )
            notes = [f"Left out {counted(len(failed), 'failed cell')}."] if failed else []
        else:
            by_setting, origin, notes = read_scores(scores, layout)
        if not by_setting:
            raise HeadstartError(f"{origin} holds no scores yet.")
        chosen = setting or (FEW_SHOT if FEW_SHOT in by_setting else next(iter(by_setting)))
        require_one_of("setting", chosen, by_setting)
        if setting is None and (others := [name for name in by_setting if name != chosen]):
            notes.append(f"Using {chosen}; --setting also takes {listing(others)}.")
        planned = {p for p in folder.tasks().planned if p.setting == chosen} if folder else set()
        if missing := planned - {cell.place for cell in cells}:
            notes.append(
                f"The grid is unfinished: {len(missing):,} of {len(planned):,} cells are missing. "
                "Run its command again to resume."
            )
        every = gather(by_setting[chosen], layout.baseline, origin)
        targets = [target for target in every if np.ptp(target.scores)]
        if not targets:
            raise HeadstartError(f"No target in {origin} has two sources that score differently.")
        if flat := [target.name for target in every if not np.ptp(target.scores)]:
            notes.append(f"Not ranked, since all their sources score alike: {listing(flat)}.")
        for note in [*notes, *triviality_warnings(every)]:
            messages.warn(note)
        scored = [cell for cell in cells if cell.place.setting == chosen and not cell.failure]
        width = PRESETS[used.get("preset", "default")].kernel_width
        recipe = from_plain(Recipe, used.get("recipe", {}))
        tools = (scheduler, Profiler(scheduler, messages, encoder, settings.pipeline), messages)
        yield Study(
            *tools, folder, chosen, scored, every, targets, width, recipe, settings.sampling
        )


def _grid_folder(scores: Any) -> GridFolder | None:
    if not isinstance(scores, str | os.PathLike) or not Path(scores).expanduser().is_dir():
        return None
    path = Path(scores).expanduser()
    output.settle(path)
    if not (path / RECORD_FILE).is_file() or RECORD.read(path / RECORD_FILE).command != "grid":
        raise HeadstartError(f"{path} is not the --out folder of a grid. Give one, or a CSV file.")
    return GridFolder(path)
