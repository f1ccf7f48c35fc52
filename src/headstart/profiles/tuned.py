"""Giving profiles the models that their selector needs, from the cache where possible."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headstart.base.arrays import Array, Arrays
from headstart.base.cost import Ledger
from headstart.base.errors import HeadstartError
from headstart.models.recipe import Recipe
from headstart.models.training.points import Points
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.profiles.profile import Applied, Need, Profile, TunedModel
from headstart.runtime.jobs import (
    INFERENCE,
    OUTPUTS,
    SOURCE_SEED,
    SOURCE_TRAINING,
    TARGET_TRAINING,
    ApplyJob,
    Trainable,
    TrainJob,
    source_job,
    target_job,
)
from headstart.runtime.scheduler import Scheduler

_DESCRIBING = "describing tasks"
#: The entries of `Profile.costs` that are made here.
MODEL_STAGES = {SOURCE_TRAINING, TARGET_TRAINING, INFERENCE, _DESCRIBING}
_UNLABELLED_ROWS = 256


def with_models(
    scheduler: Scheduler,
    needs: frozenset[Need],
    target: Profile,
    sources: Sequence[Profile],
    models: Sequence[Trainable],
    recipe: Recipe,
) -> tuple[Profile, list[Profile]]:
    """Every model starts from one initialisation, without which they could not be compared."""
    tasks = [
        (source, source_job(m.encoder, recipe, m.rows, m.kind) if isinstance(m, TrainJob) else m)
        for source, m in zip(sources, models, strict=True)
    ]
    if Need.TARGET_MODEL in needs:
        assert target.kind is not None
        rows = target.examples.labelled()
        tasks.append(
            (target, target_job(models[0].encoder, recipe, rows, target.kind, SOURCE_SEED))
        )

    def prepare(task: tuple[Profile, Trainable]) -> Profile:
        try:
            return ModelProfiler(scheduler, *task).complete(needs, target)
        except TrainingFailed as failure:
            raise HeadstartError(
                f"Training failed for {task[0].name}: {failure}. Try fewer --workers or a smaller "
                "--max-length, or leave it out of the pool."
            ) from failure

    # The longest first, or the other workers would sit idle while a last QA source trains.
    order = np.argsort([-_characters(model) for _, model in tasks], kind="stable")
    prepared = scheduler.map("Preparing models", prepare, [tasks[index] for index in order])
    done = [prepared[position] for position in np.argsort(order)]
    return (done.pop() if len(done) > len(sources) else target), done


def _characters(model: Trainable) -> int:
    return sum(map(len, model.rows.documents())) if isinstance(model, TrainJob) else 0


class ModelProfiler:
    """Large arrays stay in the cache until a selector asks, so memory holds few at a time."""

    def __init__(self, scheduler: Scheduler, task: Profile, model: Trainable) -> None:
        self._scheduler, self._model, self._task = scheduler, model, task
        self._ledger = Ledger()
        untrained = source_job(
            model.encoder, Recipe(model.architecture), task.examples.take([]), model.kind
        )
        self._untrained = replace(untrained, stage=_DESCRIBING)

    def complete(self, needs: frozenset[Need], target: Profile) -> Profile:
        model = self._scheduler.train(self._model)
        self._ledger.book(model.costs)
        if Need.FISHER in needs:
            self._fisher()
        applied = self._applied(model, target) if Need.APPLIED in needs else None
        shift = self._shift() if Need.SHIFT in needs else None
        tuned = TunedModel(model.losses, self._change, self._fisher, applied, shift)
        return replace(self._task, model=tuned, costs=self._task.costs | self._ledger.spent)

    def _applied(self, model: TrainedModel, target: Profile) -> Applied:
        if target.kind is None:
            texts = target.examples.take(range(min(len(target.examples), _UNLABELLED_ROWS)))
            return Applied(None, self._apply(ApplyJob(model, texts))[OUTPUTS], model.kind)
        job = ApplyJob(model, target.examples.labelled(), "points", target.kind)
        points = Points(**self._apply(job))
        outputs = points.vectors @ model.tensors["head.weight"].T + model.tensors["head.bias"]
        untuned = None if self._pools_like_semb() else self._untuned_vectors(job)
        return Applied(points, outputs, model.kind, untuned)

    def _pools_like_semb(self) -> bool:
        own = self._model.encoder.checkpoint.sentences
        return own.only_pools and self._model.architecture.pooling == own.pooling

    def _shift(self) -> tuple[Array, Array]:
        job = ApplyJob(self._model, self._task.examples.labelled(), "points", self._model.kind)
        after = self._apply(job)["vectors"]
        # The sampled words of a profile are not these once rows have been taken out of it.
        if self._model.kind.by_word or not self._pools_like_semb():
            return self._untuned_vectors(job), after
        return self._task.points().vectors, after

    def _untuned_vectors(self, job: ApplyJob) -> Array:
        assert job.kind is not None
        untrained = replace(job, model=replace(self._untrained, kind=job.kind))
        return self._apply(untrained, keep_model=False)["vectors"]

    def _apply(self, job: ApplyJob, *, keep_model: bool = True) -> Arrays:
        entry = self._scheduler.apply(replace(job, stage=_DESCRIBING), keep_model=keep_model)
        self._ledger.book(entry.costs)
        return entry.arrays

    def _fisher(self) -> Arrays:
        model, rows = self._model, self._task.examples.labelled()
        max_length = model.schedule.max_length if isinstance(model, TrainJob) else None
        return self._apply(ApplyJob(model, rows, "fisher", max_length=max_length))

    def _change(self) -> Array:
        start, end = (self._scheduler.train(m).tensors for m in (self._untrained, self._model))
        names = sorted(name for name in end if not name.startswith("head."))
        return np.concatenate([(end[name] - start[name]).ravel() for name in names])
