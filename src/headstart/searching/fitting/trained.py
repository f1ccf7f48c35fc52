"""Training every candidate on each fold, as the papers do. Several are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from headstart.base.arrays import Array
from headstart.base.cost import total
from headstart.base.digests import digest
from headstart.data.examples import Examples
from headstart.data.kinds.base import Calibration
from headstart.data.sampling import stratified_sample
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.presets import TUNING_SCHEDULE, TUNINGS, with_own_pooling
from headstart.models.recipe import FROZEN
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.ranking.selectors.gain_model import SettingModels
from headstart.runtime.backbones import Backbone, LoadedBackbone
from headstart.runtime.jobs import INFERENCE, OUTPUTS, ApplyJob, TrainJob, target_job
from headstart.runtime.pace import Work, work_of
from headstart.searching.candidates import Candidate
from headstart.searching.fitting.fitter import Fitted, Fitter, Scored
from headstart.searching.settings import HIGH

#: For a published model, over which each further thousand would take two cores many minutes.
_MOST_TUNING_ROWS = 1000
#: Of what training all its layers would take, as only its top ones are.
_TUNED_SHARE = 0.5


@dataclass
class TrainedFolds(Fitter):
    """Without labels there are no folds, and a source's model is taken as it is."""

    _held_out: dict[str, list[Array]] = field(default_factory=dict, init=False)
    _as_they_come: dict[Backbone, TrainedModel] = field(default_factory=dict, init=False)

    @cached_property
    def rounds(self) -> list[Array]:
        if not (rows := self.problem.train):
            return []
        folds = self._folds(np.arange(len(rows)), self.settings.folds)
        return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def plain(self, encoder: EncoderSpec, gains: SettingModels) -> list[Candidate]:
        problem, tuned = self.problem, self.problem.recipe.architecture
        if encoder != problem.pool_encoder.spec:
            own = with_own_pooling(self.settings.recipe, encoder.checkpoint)
            tuned = replace(tuned, pooling=own.architecture.pooling)
        frozen = Backbone(encoder, replace(tuned, tuning=FROZEN))
        return [
            Candidate(TUNINGS[tuned.tuning], (Backbone(encoder, tuned),)),
            Candidate("frozen embeddings", (frozen,), gains.frozen.prior(len(problem.train))),
        ]

    def score(self, candidates: Sequence[Candidate], number: int) -> list[Scored | TrainingFailed]:
        kind, held = self.problem.kind, self.problem.train.take(self.rounds[number])

        def run(candidate: Candidate) -> Scored | TrainingFailed:
            jobs = (self._trial(backbone, number) for backbone in candidate.backbones)
            try:
                entries = [self.scheduler.apply(job, keep_model=False) for job in jobs]
            except TrainingFailed as failure:
                return failure
            outputs = kind.combine([entry.arrays[OUTPUTS] for entry in entries])
            self._held_out.setdefault(candidate.name, []).append(outputs)
            cost = total(cost for entry in entries for cost in entry.costs.values())
            seconds = sum(entry.costs[INFERENCE].seconds for entry in entries)
            return Scored(kind.decode(outputs, held), cost, seconds / len(held))

        return self.scheduler.map(f"Fold {number + 1}", run, candidates)

    def finish(self, candidates: Sequence[Candidate]) -> list[Fitted]:
        found = self.scheduler.map("Training final models", self._finish, candidates)
        return [
            replace(fitted, student=self._student(fitted)) if self._can_teach(candidate) else fitted
            for candidate, fitted in zip(candidates, found, strict=True)
        ]

    def _student(self, teacher: Fitted) -> Fitted | None:
        """Train the small encoder on the labelled rows and on the teacher's answers for others."""
        problem, texts = self.problem, self._unlabelled
        small = Backbone(problem.encoders[0].spec, problem.recipe.architecture)
        if not self.clock.fits([work_of(self._job(small, problem.train + texts))]):
            return None
        taught = replace(texts, labels=tuple(teacher.kind.decode(teacher.outputs(texts), texts)))
        self.messages.say("Teaching a student...")
        return self._finish(Candidate("student", (small,)), taught)

    def work(self, candidate: Candidate) -> tuple[Work, Work]:
        problem, trial, final = self.problem, Work(), Work()
        for backbone in candidate.backbones:
            trial += work_of(self._trial(backbone, 0)) if self.rounds else Work()
            job = self._job(backbone, problem.train)
            final += work_of(ApplyJob(job, problem.test) if problem.test else job)
        reading, training = candidate.slowness, max(_TUNED_SHARE * candidate.slowness, 1)
        trial, final = (Work(training * own.trained, reading * own.read) for own in (trial, final))
        return trial, final

    def _job(self, backbone: Backbone, rows: Examples) -> TrainJob:
        recipe = replace(self.problem.recipe, architecture=backbone.architecture)
        task = (rows, self.problem.kind, self.settings.sampling.seed)
        job = replace(target_job(backbone.encoder, recipe, *task), start=backbone.start)
        if not backbone.asking:
            return job
        # A published model keeps its own head. Unless it is tuned, the labels only calibrate it.
        if not backbone.is_tuned:
            rows = rows.take([])
        elif self.settings.effort != HIGH:
            strata = job.kind.strata(rows.labels)
            rows = rows.take(stratified_sample(strata, _MOST_TUNING_ROWS, job.seed))
        start, asking = self._as_it_comes(backbone), backbone.asking
        return replace(job, schedule=TUNING_SCHEDULE, rows=rows, start=start, asking=asking)

    def _as_it_comes(self, backbone: Backbone) -> TrainedModel:
        backbone = replace(backbone, architecture=replace(backbone.architecture, tuning=FROZEN))
        if backbone not in self._as_they_come:
            task = (self.problem.kind, self.problem.train)
            loaded = LoadedBackbone(self.scheduler, backbone, *task)
            self._as_they_come[backbone] = loaded.with_head(loaded.own_head(), np.empty(0))
        return self._as_they_come[backbone]

    def _trial(self, backbone: Backbone, number: int) -> ApplyJob:
        rows, held = self.problem.train, self.rounds[number]
        others = rows.take(np.setdiff1d(np.arange(len(rows)), held))
        return ApplyJob(self._job(backbone, others), rows.take(held))

    def _finish(self, candidate: Candidate, taught: Examples | None = None) -> Fitted:
        problem, folds = self.problem, self._held_out.get(candidate.name, [])
        rows = problem.train + taught if taught else problem.train
        models = [self.scheduler.train(self._job(own, rows)) for own in candidate.backbones]
        positions = np.concatenate([np.empty(0, int), *self.rounds[: len(folds)]])
        held_out = np.concatenate([np.empty((0, problem.kind.outputs)), *folds])
        calibration, uncalibrated = Calibration(problem.kind), None
        if not problem.train and (source := candidate.backbones[0].start):
            # The source's own scale and limits are those to predict with.
            kind = source.kind.with_positive(problem.task.positive, problem.task.origin)
            calibration = Calibration(kind)
        elif folds and len(models) == 1:
            calibration = problem.kind.calibration(held_out, problem.train.take(positions))
            uncalibrated = held_out

        def outputs(rows: Examples, raw: Sequence[TrainedModel] = tuple(models)) -> Array:
            each = [self.scheduler.apply(ApplyJob(m, rows)).arrays[OUTPUTS] for m in raw]
            return problem.kind.combine(list(map(calibration, each)))

        tested = outputs(problem.test) if problem.test else None
        models = [_calibrated(model, calibration) for model in models]
        held = (positions, calibration(held_out), len(self.rounds))
        first = replace(candidate.backbones[0], start=models[0])
        return Fitted(models, False, calibration.kind, *held, tested, first, outputs, uncalibrated)


def _calibrated(model: TrainedModel, calibration: Calibration) -> TrainedModel:
    weight, bias = model.tensors["head.weight"], model.tensors["head.bias"]
    head = {"head.weight": (calibration.scale * weight.T).T, "head.bias": calibration(bias)}
    identity = digest(model.cache_identity, *(array.tobytes().hex() for array in head.values()))
    return replace(model, tensors=model.tensors | head, cache_identity=identity)
