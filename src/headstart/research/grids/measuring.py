"""Measuring the cells of a plan."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from operator import attrgetter

from headstart.base.cost import Cost, Ledger
from headstart.base.storage import plain
from headstart.data.examples import Examples
from headstart.models.training.trained import TrainingFailed
from headstart.research.grids.folder import Cell, GridFolder
from headstart.research.grids.planning import GridDesign, Plan
from headstart.runtime.jobs import OUTPUTS, ApplyJob, TrainJob
from headstart.runtime.pace import Work, measure_pace
from headstart.runtime.scheduler import SOURCE_MODELS, TARGET_RUNS, Scheduler
from headstart.runtime.store import Entry

# Outputs up to this size stay in the cache, where combinations of sources can be studied.
_KEPT_BYTES = 2**18


class CellRunner:
    def __init__(
        self, scheduler: Scheduler, folder: GridFolder, plan: Plan, design: GridDesign
    ) -> None:
        self._scheduler, self._folder, self._plan, self._design = scheduler, folder, plan, design
        self._trainings: dict[str, Future[str | None]] = {}

    def estimate(self, cells: Sequence[Cell]) -> float:
        """Seconds of work that neither the folder nor the cache holds."""
        cells, work = self._uncached(cells), self._plan.work
        models = self._models(cells)
        keys = {cell.key for cell in cells if self._needs_worker(cell)}
        keys |= {key for key in models if not self._scheduler.store.has(SOURCE_MODELS, key)}
        if not keys:
            return 0.0
        # The trial runs on the kind of job that takes the most time: a target's, if it trains.
        trained = [cell for cell in cells if work[cell.key].trained]
        like = (
            self._target_job(trained[0])[0]
            if trained
            else self._source_job(*list(models.values())[:1])
        )
        return measure_pace(self._scheduler, like).seconds(sum((work[key] for key in keys), Work()))

    def start(self, cells: Sequence[Cell]) -> list[Future[Cell]]:
        """Submit the sources, the slowest leading, and then the cells.

        They go seed by seed, so that a run cut short has whole grids for its first seeds, and
        within a seed target by target, whose rows workers reuse.
        """
        submit, models = self._scheduler.executor.submit, self._models(self._uncached(cells))
        for key in sorted(models, key=lambda key: -self._plan.work[key].trained):
            self._trainings[key] = submit(self._train_source, models[key])
        in_turn = sorted(cells, key=attrgetter("place.seed", "place.target", "place.setting"))
        return [submit(self._measure, cell) for cell in in_turn]

    @property
    def trainings(self) -> list[Future[str | None]]:
        return list(self._trainings.values())

    def _uncached(self, cells: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in cells if not self._scheduler.store.has(TARGET_RUNS, cell.key)]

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
                account_for(self._scheduler.ledger, cell)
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


def account_for(ledger: Ledger, cell: Cell) -> None:
    """Put a cell that was measured earlier on record, at what it cost then."""
    ledger.account(cell.key, cell.costs, cached=True)
    if cell.source_key:
        ledger.account(cell.source_key, cell.source_costs, cached=True)
