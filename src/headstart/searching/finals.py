"""The chosen models: trained on all the target's rows, scored, and saved."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Label
from headstart.data.kinds import Classification, StoredKind
from headstart.data.kinds.base import WordKind
from headstart.models.saved.manifest import Manifest, member_folders
from headstart.models.training.calibration import logit_scale
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.runtime.jobs import OUTPUTS, ApplyJob
from headstart.runtime.scheduler import Scheduler
from headstart.searching.candidates import Candidate, Ensemble
from headstart.searching.problem import Problem
from headstart.searching.state import SearchState, failed

_HEAD = ("head.weight", "head.bias")


class Finals:
    def __init__(
        self, scheduler: Scheduler, problem: Problem, state: SearchState, winner: Ensemble
    ) -> None:
        self._scheduler, self._problem = scheduler, problem
        self._winner = [state.candidates[name] for name in winner]
        self._models: dict[str, TrainedModel] = {}
        self._outputs: dict[str, Array] = {}

        def finish(candidate: Candidate) -> None:
            try:
                model = self._models[candidate.name] = scheduler.train(
                    state.folds.training(candidate)
                )
                if problem.test:
                    applied = scheduler.apply(ApplyJob(model, problem.test))
                    self._outputs[candidate.name] = applied.arrays[OUTPUTS]
            except TrainingFailed as failure:
                raise failed(failure) from failure

        scheduler.map("Training final models", finish, state.finalists(winner))
        #: What calibration multiplies the winner's outputs by; a closed-form head has its own.
        self.logit_scale = 1.0
        if len(winner) == 1 and not problem.closed_form:
            self.logit_scale, model = _calibration(state, winner[0]), self._models[winner[0]]
            head = {name: self.logit_scale * model.tensors[name] for name in _HEAD}
            self._models[winner[0]] = replace(model, tensors=model.tensors | head)

    def test_outputs(self, ensemble: Ensemble) -> Array:
        return self._problem.kind.combine([self._outputs[name] for name in ensemble])

    def test_labels(self, ensemble: Ensemble) -> list[Label]:
        assert self._problem.test is not None
        return self._problem.kind.decode(self.test_outputs(ensemble), self._problem.test)

    def save(self, folder: Path) -> None:
        encoders = [self._scheduler.load(candidate.encoder) for candidate in self._winner]
        from headstart.models.saved.saving import save_combination, save_model

        credits = {s.name: asdict(s.credit) for s in self._problem.sources if s.credit}
        manifests = [
            Manifest(
                encoder=candidate.encoder.checkpoint.name,
                revision=candidate.encoder.checkpoint.revision,
                max_length=encoder.max_length,
                precision=candidate.encoder.precision,
                architecture=candidate.recipe.architecture,
                kind=cast(StoredKind, self._problem.kind),
                columns=self._problem.columns,
                reading=self._problem.task.reading,
                sources=list(candidate.sources),
                credits={name: credits[name] for name in candidate.sources if name in credits},
                prompt="" if isinstance(self._problem.kind, WordKind) else candidate.encoder.prompt,
            )
            for candidate, encoder in zip(self._winner, encoders, strict=True)
        ]
        sources = list(dict.fromkeys(s for manifest in manifests for s in manifest.sources))
        credits = {name: credits[name] for name in sources if name in credits}
        whole = replace(manifests[0], sources=sources, models=len(manifests), credits=credits)
        with self._scheduler.ledger.stage("saving"):
            if whole.models > 1:
                save_combination(folder, whole)
            for index, member in enumerate(member_folders(folder, whole)):
                model = replace(self._models[self._winner[index].name], kind=self._problem.kind)
                save_model(member, encoders[index], manifests[index], model)


def _calibration(state: SearchState, name: str) -> float:
    """On the folds that it ran. Scaling a classifier's logits changes none of its labels."""
    folds, kind = range(state.folds_run((name,))), state.folds.kind
    if not (folds and isinstance(kind, Classification)):
        return 1.0
    logits = np.concatenate([state.outputs[name, fold] for fold in folds])
    labels = np.concatenate([kind.matrix(state.folds.held_out(fold)) for fold in folds])
    return logit_scale(logits, labels.argmax(axis=1))
