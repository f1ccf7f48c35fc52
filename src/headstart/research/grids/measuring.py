"""Measuring the cells of a plan."""

import contextlib
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from operator import attrgetter

from headstart.base.cost import Cost
from headstart.base.errors import HeadstartError
from headstart.base.storage import plain
from headstart.data.examples import Examples
from headstart.models.training.trained import TrainingFailed
from headstart.research.grids.folder import Cell, GridFolder, current
from headstart.research.grids.planning import GridDesign, Plan
from headstart.runtime.jobs import OUTPUTS, ApplyJob, TrainJob
from headstart.runtime.pace import Work, measure_pace
from headstart.runtime.scheduler import SOURCE_MODELS, TARGET_RUNS, Scheduler
from headstart.runtime.store import Entry

# Outputs up to this size stay in the cache, where combinations of sources can be studied.
_KEPT_BYTES = 2**18
_SECONDS_BETWEEN_TABLES = 30


class CellRunner:
    """`cells` are the folder's, and `pending` those of the plan that it lacks."""

    def __init__(
        self, scheduler: Scheduler, folder: GridFolder, plan: Plan, design: GridDesign
    ) -> None:
        self._scheduler, self._folder, self._plan, self._design = scheduler, folder, plan, design
        self._trainings: dict[str, Future[str | None]] = {}
        self.cells, self.pending = folder.cells(), list[Cell]()
        for cell in plan.cells:
            if (found := self.cells.get(cell.place)) and found.measures(cell):
                self._account_for(found)
            else:
                self.pending.append(cell)

    def done(self) -> list[Cell]:
        return current(self.cells.values(), self._plan.tasks)

    def estimate(self) -> float:
        """Seconds of work that neither the folder nor the cache holds."""
        cells, work = self._uncached(), self._plan.work
        models = self._models(cells)
        keys = {cell.key for cell in cells if self._needs_worker(cell)}
        keys |= {key for key in models if not self._scheduler.store.has(SOURCE_MODELS, key)}
        if not keys:
            return 0.0
        # The trial runs on the kind of job that takes the most time: a target's, if it trains.
        if trained := [cell for cell in cells if work[cell.key].trained]:
            like, _ = self._target_job(trained[0])
        else:
            like = self._source_job(next(iter(models.values())))
        return measure_pace(self._scheduler, like).seconds(sum((work[key] for key in keys), Work()))

    def run(self) -> None:
        """Measure what is pending, and keep the tables nearly current for whoever watches them."""
        self._folder.save_tasks(self._plan.tasks)
        for cell in self.pending:
            self.cells.pop(cell.place, None)
        try:
            if self.pending:
                with self._scheduler.ledger.stage("waiting for workers"):
                    self._measure_pending()
        except BaseException:
            with contextlib.suppress(HeadstartError):  # the first error is the one to report
                self._write_tables()
            raise
        self._write_tables()

    def _measure_pending(self) -> None:
        """Submit the sources, the slowest leading, and then the cells.

        They go seed by seed, so that a run cut short has whole grids for its first seeds, and
        within a seed target by target, whose rows workers reuse.
        """
        submit, models = self._scheduler.executor.submit, self._models(self._uncached())
        for key in sorted(models, key=lambda key: -self._plan.work[key].trained):
            self._trainings[key] = submit(self._train_source, models[key])
        in_turn = attrgetter("place.seed", "place.target", "place.setting")
        futures = [submit(self._measure, cell) for cell in sorted(self.pending, key=in_turn)]
        written = time.monotonic()
        list(self._scheduler.completed("Training sources", list(self._trainings.values())))
        for cell in self._scheduler.completed("Measuring cells", futures):
            self.cells[cell.place] = cell
            if time.monotonic() - written > _SECONDS_BETWEEN_TABLES:
                self._write_tables()
                written = time.monotonic()

    def _write_tables(self) -> None:
        self._folder.write_tables(self.done(), self._plan.tasks, self._scheduler.hardware.region)

    def _uncached(self) -> list[Cell]:
        return [c for c in self.pending if not self._scheduler.store.has(TARGET_RUNS, c.key)]

    def _needs_worker(self, cell: Cell) -> bool:
        return bool(cell.source_key or self._plan.work[cell.key].trained)

    @staticmethod
    def _models(cells: Sequence[Cell]) -> dict[str, Cell]:
        """One cell for each source model, from which its job can be built."""
        return {cell.source_key: cell for cell in cells if cell.source_key}

    def _source_job(self, cell: Cell) -> TrainJob:
        tasks = self._plan.tasks.settings[cell.place.setting]
        return self._folder.source_job(tasks, cell, self._design.encoder, self._design.recipe)

    def _target_job(self, cell: Cell) -> tuple[TrainJob, Examples]:
        target = self._plan.tasks.settings[cell.place.setting].targets[cell.place.target]
        train, test = map(self._folder.rows.get, (target.train, target.test))
        return self._design.target_job(train, target.kind, cell.place.seed), test

    def _train_source(self, cell: Cell) -> str | None:
        """The cause, if it fails. The weights stay in the cache and out of memory."""
        try:
            self._scheduler.train(self._source_job(cell))
        except TrainingFailed as failure:
            return f"training the source: {failure}"
        return None

    def _measure(self, cell: Cell) -> Cell:
        try:
            entry, cached = self._scheduler.store.obtain(
                TARGET_RUNS, cell.key, lambda: self._run(cell), lambda found: "score" in found.facts
            )
        except TrainingFailed as failure:
            cell = replace(cell, failure=str(failure))
        else:
            source_costs = {name: Cost(**cost) for name, cost in entry.facts["source"].items()}
            score = entry.facts["score"]
            cell = replace(cell, score=score, costs=entry.costs, source_costs=source_costs)
            if cached:
                self._account_for(cell)
        self._folder.save_cell(cell)
        return cell

    def _run(self, cell: Cell) -> Entry:
        job, test = self._target_job(cell)
        kind, source_costs = job.kind, {}
        if not self._needs_worker(cell):
            return Entry({}, {}, {"score": kind.trivial_score(test.labels), "source": {}})
        if cell.source_key:
            training = self._trainings.get(cell.source_key)
            if training and (cause := training.result()):
                raise TrainingFailed(cause)
            model = self._scheduler.train(self._source_job(cell))
            job = replace(job, start=model)
            source_costs = {name: plain(cost) for name, cost in model.costs.items()}
        entry = self._scheduler.run(ApplyJob(job, test))
        self._scheduler.ledger.account(cell.key, entry.costs, cached=False)
        outputs = entry.arrays[OUTPUTS]
        score = kind.score(test.labels, kind.decode(outputs, test))
        kept = {OUTPUTS: outputs} if outputs.nbytes <= _KEPT_BYTES else {}
        return Entry(kept, entry.costs, {"score": score, "source": source_costs})

    def _account_for(self, cell: Cell) -> None:
        """Put a cell that was measured earlier on record, at what it cost then."""
        self._scheduler.ledger.account(cell.key, cell.costs, cached=True)
        if cell.source_key:
            self._scheduler.ledger.account(cell.source_key, cell.source_costs, cached=True)
