"""Opening one setting of a grid, or a bare table of scores."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from headstart.base import output
from headstart.base.cost import Cost, Costs, total
from headstart.base.errors import HeadstartError, counted, listing, require_one_of
from headstart.base.record import RECORD, RECORD_FILE
from headstart.base.storage import from_plain
from headstart.data.overlap import Fingerprints
from headstart.data.sampling import stratified_sample
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import PRESETS
from headstart.models.recipe import Recipe
from headstart.pools.source_samples import Sampling
from headstart.profiles.profile import Need, Profile
from headstart.profiles.profiler import Profiler, stages_for
from headstart.profiles.tuned import MODEL_STAGES, with_models
from headstart.ranking.ordering import recipe_for
from headstart.ranking.selectors.selector import Selector, checked_scores
from headstart.research.grids.folder import GridFolder, Tasks, current, measurements
from headstart.research.grids.matrices import TableLayout
from headstart.research.grids.result import triviality_warnings
from headstart.research.grids.scores import gather
from headstart.research.grids.settings import FEW_SHOT
from headstart.research.grids.tables import read_scores
from headstart.runtime.hardware import Hardware
from headstart.runtime.scheduler import Scheduler


class TargetWithSources(NamedTuple):
    """A target and its sources, the latter without the target's texts."""

    target: Profile
    sources: list[Profile]

    def scores(self, selector: Selector, seed: int) -> dict[str, float]:
        found = checked_scores(selector, self.target, self.sources, seed).tolist()
        return {source.name: score for source, score in zip(self.sources, found, strict=True)}

    def costs(self, needs: frozenset[Need]) -> Costs:
        """What giving every task these first cost, by stage."""
        profiles = [self.target, *self.sources]
        stages = stages_for(needs) | (MODEL_STAGES if Need.SOURCE_MODELS in needs else set())
        return {stage: total(p.costs.get(stage, Cost()) for p in profiles) for stage in stages}


@dataclass(frozen=True)
class StudySettings:
    """The encoder and its settings are the grid's own, unless `model` names another."""

    setting: str | None
    sampling: Sampling
    hardware: Hardware
    model: str | Path | None
    pipeline: str
    quiet: bool


class Study:
    """`targets` are those of `every` whose sources can be ranked. A bare table has no `folder`."""

    def __init__(
        self, scores: Any, settings: StudySettings, layout: TableLayout, scheduler: Scheduler
    ) -> None:
        self.scheduler, self.messages = scheduler, scheduler.messages
        self.sampling = settings.sampling
        self.folder = folder = _grid_folder(scores)
        used = RECORD.read(folder.path / RECORD_FILE).settings if folder else {}
        encoder = EncoderSettings(
            model=settings.model or used.get("model", DEFAULT_MODEL),
            precision=used.get("precision", "auto"),
            max_length=used.get("max_length"),
            revision=None if settings.model else used.get("revision"),
            prompt=None if settings.model or not folder else used.get("prompt", ""),
        )
        self.profiler = Profiler(scheduler, encoder, settings.pipeline)
        self.kernel_width = PRESETS[used.get("preset", "default")].kernel_width
        self.recipe = from_plain(Recipe, used.get("recipe", {}))
        self.tasks = tasks = folder.tasks() if folder else Tasks({})
        cells = current(folder.cells().values(), tasks) if folder else []
        if folder:
            layout.refuse_for_grid()
            by_setting, origin = measurements(cells, tasks), str(scores)
            failed = sum(bool(cell.failure) for cell in cells)
            notes = [f"Left out {counted(failed, 'failed cell')}."] if failed else []
        else:
            by_setting, origin, notes = read_scores(scores, layout)
        if not by_setting:
            raise HeadstartError(f"{origin} holds no scores yet.")
        usual = FEW_SHOT if FEW_SHOT in by_setting else next(iter(by_setting))
        self.setting = chosen = settings.setting or usual
        require_one_of("setting", chosen, by_setting)
        if settings.setting is None and (others := [name for name in by_setting if name != chosen]):
            notes.append(f"Using {chosen}; --setting also takes {listing(others)}.")
        planned = {place for place in tasks.planned if place.setting == chosen}
        if missing := planned - {cell.place for cell in cells}:
            notes.append(
                f"The grid is unfinished: {len(missing):,} of {len(planned):,} cells are missing. "
                "Run its command again to resume."
            )
        self.cells = [cell for cell in cells if cell.place.setting == chosen and not cell.failure]
        self.every = gather(by_setting[chosen], layout.baseline, origin)
        self.targets = [target for target in self.every if np.ptp(target.scores)]
        if not self.targets:
            raise HeadstartError(f"No target in {origin} has two sources that score differently.")
        if flat := [target.name for target in self.every if not np.ptp(target.scores)]:
            notes.append(f"Not ranked, since all their sources score alike: {listing(flat)}.")
        for note in [*notes, *triviality_warnings(self.every)]:
            self.messages.warn(note)

    def with_sources(self, needs: frozenset[Need]) -> list[TargetWithSources]:
        if self.folder is None:
            raise HeadstartError(
                "A table of scores holds no texts to rank or describe. Give the folder of a grid, "
                "or pass --rankings or --feature-table to evaluate."
            )
        tasks, read, profiles = self.tasks.settings[self.setting], self.folder.rows.get, []
        for target in self.targets:
            stored = tasks.targets[target.name]
            texts = read(stored.texts)
            size = len(texts.labelled())
            profiles.append(Profile(target.name, texts, stored.kind if size else None, size))
        for name in sorted({source for target in self.targets for source in target.sources}):
            source = tasks.sources[name]
            rows = read(source.rows)
            size = self.sampling.rank_rows or len(rows)
            chosen = stratified_sample(source.kind.strata(rows.labels), size, self.sampling.seed)
            profiles.append(Profile(name, rows.take(chosen), source.kind, source.size))
        profiles, found = self.profiler.complete(profiles, needs), []
        sources = {p.name: (p, Fingerprints.of(p.examples)) for p in profiles[len(self.targets) :]}
        for target, profile in zip(self.targets, profiles, strict=False):
            taken = Fingerprints.of(profile.examples + read(tasks.targets[target.name].test))
            own = (sources[name] for name in target.sources)
            kept = [source.where(~prints.shared_with(taken)) for source, prints in own]
            found.append(TargetWithSources(profile, kept))
        return found

    def with_models(self, selector: Selector, profiled: TargetWithSources) -> TargetWithSources:
        """The sources' models are those that the grid trained, where the cache still has them."""
        if Need.SOURCE_MODELS not in selector.needs or self.folder is None:
            return profiled
        tasks, (target, sources) = self.tasks.settings[self.setting], profiled
        cells = {cell.place.source: cell for cell in self.cells if cell.place.target == target.name}
        encoder, recipe = self.profiler.encoder.spec, recipe_for(selector, self.recipe)
        jobs = [self.folder.source_job(tasks, cells[s.name], encoder, recipe) for s in sources]
        tuned = with_models(self.scheduler, selector.needs, target, sources, jobs, recipe)
        return TargetWithSources(*tuned)


@contextlib.contextmanager
def open_study(
    scores: Any, settings: StudySettings, layout: TableLayout | None = None
) -> Iterator[Study]:
    with Scheduler(settings.hardware, Messages(quiet=settings.quiet)) as scheduler:
        yield Study(scores, settings, layout or TableLayout(), scheduler)


def _grid_folder(scores: Any) -> GridFolder | None:
    if not isinstance(scores, str | os.PathLike) or not Path(scores).expanduser().is_dir():
        return None
    path = Path(scores).expanduser()
    output.settle(path)
    if not (path / RECORD_FILE).is_file() or RECORD.read(path / RECORD_FILE).command != "grid":
        raise HeadstartError(f"{path} is not the --out folder of a grid. Give one, or a CSV file.")
    return GridFolder(path)
