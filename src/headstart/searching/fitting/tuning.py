"""Tuning a small encoder's adapters under its linear head."""

from dataclasses import dataclass, replace

from headstart.data.examples import Examples
from headstart.models.presets import tuned_architecture
from headstart.models.recipe import Schedule
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.runtime.backbones import Backbone
from headstart.runtime.jobs import TARGET_TRAINING, TrainJob
from headstart.runtime.pace import Work, total_tokens
from headstart.searching.fitting.fitter import Fitter
from headstart.searching.settings import LOW


@dataclass(frozen=True)
class Tuner:
    fitter: Fitter
    backbone: Backbone
    rows: Examples
    schedule: Schedule

    def is_affordable(self, later: Work) -> bool:
        """Say whether the effort allows it, and the budget, beside the work that comes `later`."""
        tokens = total_tokens(self.rows)
        passages, usual = self.backbone.passages, tokens / len(self.rows)
        # Long texts would take hours, and most of each would go unread.
        long = passages and (passages.by_sentence or usual > self.backbone.encoder.max_length)
        work = Work(self.schedule.epochs_for(len(self.rows)) * tokens, tokens)
        clock, wanted = self.fitter.clock, self.fitter.settings.effort != LOW and not long
        # Without labels no training has been timed, so no budget could be kept.
        timed = clock.budget is None or bool(self.fitter.problem.train)
        return wanted and timed and clock.fits([work], [later])

    def tuned(self, start: TrainedModel) -> Backbone:
        """Tune under the head of `start`. If that fails, the backbone stays as it was."""
        fitter, backbone = self.fitter, self.backbone
        depth = backbone.encoder.checkpoint.depth()
        architecture = backbone.architecture if backbone.start else tuned_architecture(depth)
        task = (self.rows, fitter.problem.kind, fitter.settings.sampling.seed)
        training = (backbone.encoder, architecture, self.schedule, False)
        job = TrainJob(TARGET_TRAINING, *training, *task, start, backbone.passages)
        try:
            (model,) = fitter.scheduler.map("Tuning", fitter.scheduler.train, [job])
        except TrainingFailed as failure:
            fitter.messages.warn(f"Tuning failed, so the encoder stays as it was: {failure}.")
            return backbone
        return replace(backbone, architecture=architecture, start=model)
