"""From a pool and targets to the list of cells, holding one whole task in memory at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np

from headstart.base.errors import HeadstartError, counted, listing
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.hub.portion import Portion, enough_for, of_source
from headstart.data.kinds import KINDS, StoredKind
from headstart.data.loading import load_labelled_task
from headstart.data.overlap import Fingerprints, copies_of
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Recipe
from headstart.pools.sources import is_the_target, read_each
from headstart.profiles.profiler import target_profile
from headstart.research.grids.folder import (
    Cell,
    CellId,
    GridFolder,
    SettingTasks,
    SourceRows,
    TargetRows,
    Tasks,
)
from headstart.research.grids.scores import BASELINE
from headstart.research.grids.settings import Setting
from headstart.runtime.jobs import ApplyJob, TrainJob, source_job, target_job
from headstart.runtime.pace import Work, work_of


@dataclass(frozen=True)
class GridDesign:
    """`data_seed` draws the rows; `seeds` change only initialisation and batch order.

    The first `source_seeds` of them train the sources, and the others take those models in turn.
    """

    encoder: EncoderSpec
    recipe: Recipe
    settings: list[Setting]
    seeds: list[int]
    source_seeds: int
    test_rows: int | None
    data_seed: int

    @property
    def source_portion(self) -> Portion:
        return of_source(setting.source_rows for setting in self.settings)

    @property
    def target_portion(self) -> Portion:
        """A target with no split to score on gives up training rows as one."""
        sizes = [setting.target_rows for setting in self.settings]
        rows = enough_for(size and size + (self.test_rows or 0) for size in sizes)
        return Portion(rows=rows, scored_rows=enough_for([self.test_rows]))

    def target_job(self, rows: Examples, kind: StoredKind, seed: int) -> TrainJob:
        # Without rows to train on, a seed changes nothing, so all share one run.
        return target_job(self.encoder, self.recipe, rows, kind, seed if rows else 0)


@dataclass
class Plan:
    """`cells` have no scores yet. `work` is by the key of a cell or of a source's model."""

    tasks: Tasks
    cells: list[Cell] = field(default_factory=list)
    work: dict[str, Work] = field(default_factory=dict)


@dataclass(frozen=True)
class _Target:
    name: str
    identity: str | None
    texts: Fingerprints
    #: By setting: the baseline's cells and jobs, from which each source's are derived.
    baselines: dict[str, list[tuple[Cell, ApplyJob]]]


class Planner:
    def __init__(self, messages: Messages, folder: GridFolder, design: GridDesign) -> None:
        self._messages, self._folder, self._design = messages, folder, design
        self._plan = Plan(folder.tasks())
        self._left_out: Counter[str] = Counter()
        self._overlapping: list[str] = []
        for setting in design.settings:
            self._plan.tasks.settings.setdefault(setting.name, SettingTasks())

    def plan(self, pool: Sequence[Data], targets: Sequence[Data]) -> Plan:
        messages = self._messages
        planned = []
        as_target = partial(load_labelled_task, portion=self._design.target_portion)
        as_source = partial(load_labelled_task, portion=self._design.source_portion)
        for task in read_each(targets, "target", as_target, messages):
            train, test = self._train_and_test(task)
            if KINDS[task.kind].can_learn_from(train.labels) and len(test) >= 2:
                planned.append(self._add_target(task, train, test))
            else:
                messages.warn(f"Skipped the target {task.name}: too few rows to train and test on.")
        read = read_each(pool, "source", as_source, messages)
        sources = [self._add_source(task, planned) for task in read]
        self._forget("sources", pool, sources)
        self._forget("targets", targets, [target.name for target in planned])
        self._plan.tasks.planned[:] = [cell.place for cell in self._plan.cells]
        if self._overlapping:
            messages.warn(
                f"Removed source rows whose text is in the target: {listing(self._overlapping)}."
            )
        for reason, pairs in self._left_out.items():
            messages.warn(f"Left out {counted(pairs, 'pair')} {reason}.")
        if all(cell.place.source == BASELINE for cell in self._plan.cells):
            raise HeadstartError(
                " ".join(["There is no pair to measure.", *messages.warnings[-1:]])
                + " Give --pool two labelled datasets or more, or give --targets."
            )
        return self._plan

    def _forget(self, side: str, listed: Sequence[Data], usable: list[str]) -> None:
        """Drop the stored tasks that can no longer be read, or that now go by another name.

        Kept under both names, a target would be in its own history when it is held out.
        """
        stored = [getattr(tasks, side) for tasks in self._plan.tasks.settings.values()]
        gone = {data.name for data in listed}
        for tasks in stored:
            present = [tasks[name] for name in usable if name in tasks]
            gone |= {name for name, rows in tasks.items() if rows in present}
        for tasks in stored:
            for name in gone - set(usable):
                tasks.pop(name, None)

    def _train_and_test(self, task: Task) -> tuple[Examples, Examples]:
        """A task with no split to score on gives up half of its rows, at most, as one."""
        train, held_out = task.training(), task.held_out()
        size, seed = self._design.test_rows, self._design.data_seed
        if held_out:
            test = task.sample(held_out[1], size, seed)
        else:
            train, test = task.cut_test(train, min(size or len(train), len(train) // 2), seed)
        return train.where(~copies_of(test, train)), test

    def _add_target(self, task: Task, pool: Examples, test: Examples) -> _Target:
        design, put = self._design, self._folder.rows.put
        kind = cast(StoredKind, task.describe(pool))
        trivial = kind.trivial_score(test.labels)
        baselines: dict[str, list[tuple[Cell, ApplyJob]]] = {}
        for setting in design.settings:
            train = task.sample(pool, setting.target_rows, design.data_seed)
            if len(train) < (setting.target_rows or 0):
                self._messages.warn(
                    f"{task.name} has only {len(train):,} training rows for {setting.name}."
                )
            # With nothing else to describe it, a zero-shot target shows its training texts.
            extra = task.unlabelled() or (train.take([]) if train else pool.without_labels())
            texts = target_profile(task, train, extra, design.data_seed).examples
            tasks = self._plan.tasks.settings[setting.name]
            tasks.targets[task.name] = TargetRows(put(train), put(test), put(texts), kind, trivial)
            baselines[setting.name] = []
            for seed in design.seeds:
                job = ApplyJob(design.target_job(train, kind, seed), test)
                key = job.cache_identity
                place = CellId(setting.name, task.name, BASELINE, seed)
                cell = Cell(place, tasks.inputs(BASELINE, task.name), key, None, ())
                self._plan.work[key] = work_of(job)
                baselines[setting.name].append((cell, job))
                self._plan.cells.append(cell)
        return _Target(task.name, task.identity, Fingerprints.of(task.rows), baselines)

    def _add_source(self, task: Task, targets: Sequence[_Target]) -> str:
        """Gives the name that the source goes by."""
        everything = task.training()
        whole, others = Fingerprints.of(everything), []
        for target in targets:
            if not is_the_target(task.identity, whole.shared_with(target.texts), target.identity):
                others.append(target)
            elif target.name != task.name:
                self._left_out["in which the source is a copy of the target"] += 1
        if any(target.name == task.name for target in others):
            # In a table of scores, one name on both sides means a task's transfer to itself.
            task = replace(task, name=f"{task.name} (source)")
        for setting in self._design.settings:
            drawn = task.sample(everything, setting.source_rows, self._design.data_seed)
            kind, texts = cast(StoredKind, task.describe(drawn)), Fingerprints.of(drawn)
            tasks = self._plan.tasks.settings[setting.name]
            size = len(everything) + task.rows_unread
            tasks.sources[task.name] = SourceRows(self._folder.rows.put(drawn), kind, size)
            for target in others:
                keep = ~texts.shared_with(target.texts)
                rows, target_kind = drawn.where(keep), tasks.targets[target.name].kind
                if setting.target_rows == 0 and not target_kind.agrees_with(kind):
                    self._left_out["from zero-shot, where the labels must agree"] += 1
                elif not kind.can_learn_from(rows.labels):
                    self._left_out["whose source is too small without the target's texts"] += 1
                else:
                    self._add_pair(task.name, rows, keep, target.baselines[setting.name])
        return task.name

    def _add_pair(
        self, source: str, rows: Examples, keep: np.ndarray, baselines: list[tuple[Cell, ApplyJob]]
    ) -> None:
        design, work = self._design, self._plan.work
        removed = tuple(np.flatnonzero(~keep).tolist())
        for baseline, trial in baselines:
            place = replace(baseline.place, source=source)
            tasks = self._plan.tasks.settings[place.setting]
            seed = place.seed % design.source_seeds
            job = source_job(design.encoder, design.recipe, rows, tasks.sources[source].kind, seed)
            assert isinstance(trial.model, TrainJob)
            source_key = job.cache_identity
            key = replace(trial, model=replace(trial.model, start=job)).cache_identity
            if source_key not in work:
                work[source_key] = work_of(job)
            work[key] = work[baseline.key]
            inputs = tasks.inputs(source, place.target)
            self._plan.cells.append(Cell(place, inputs, key, source_key, removed, seed))
        note = f"{len(removed):,} from {source} for {baselines[0][0].place.target}"
        if removed and note not in self._overlapping:
            self._overlapping.append(note)
