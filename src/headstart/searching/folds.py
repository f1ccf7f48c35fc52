"""The target's rows, cut for cross-validation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.data.sampling import stratified_folds
from headstart.runtime.jobs import AnyJob, ApplyJob, TrainJob
from headstart.searching.candidates import Candidate

#: For each class. Fewer would only add their own noise.
_FEWEST_UNLABELLED = 5


@dataclass(frozen=True)
class Folds:
    """Every candidate meets the same folds and the same seed. Without labels there are none."""

    train: Examples
    test: Examples | None
    kind: Kind
    requested: int
    seed: int

    @property
    def count(self) -> int:
        return min(self.requested, len(self.train))

    @cached_property
    def _parts(self) -> list[tuple[Examples, Examples]]:
        families = self.kind.families_of_rows(self.train)
        if len(set(families)) < self.requested:  # too few different texts to keep copies together
            families = np.arange(len(self.train))
        strata = self.kind.strata(self.train.labels)
        fold_of = stratified_folds(strata, families, self.count, self.seed)
        masks = [fold_of == fold for fold in range(self.count)]
        return [(self.train.where(~held), self.train.where(held)) for held in masks]

    def held_out(self, fold: int) -> Examples:
        return self._parts[fold][1]

    def trial(self, candidate: Candidate, fold: int) -> ApplyJob:
        train, held = self._parts[fold]
        return ApplyJob(candidate.job(train, self.kind, self.seed), held)

    def training(self, candidate: Candidate) -> TrainJob:
        return candidate.job(self.train, self.kind, self.seed)

    def final(self, candidate: Candidate) -> AnyJob:
        training = self.training(candidate)
        return ApplyJob(training, self.test) if self.test else training


@dataclass(frozen=True)
class LeaveOneOut(Folds):
    """For closed-form heads: one fit holds out each row in turn, so one fold has them all.

    A model that is tuned also learns from the `unlabelled` rows, which a trial does without.
    Without labels, the head is made from those and the classes' `descriptions`.
    """

    descriptions: tuple[str, ...]
    unlabelled: Examples

    @property
    def count(self) -> int:
        return min(1, len(self.train))

    def held_out(self, fold: int) -> Examples:
        return self.train

    def trial(self, candidate: Candidate, fold: int) -> ApplyJob:
        untuned = replace(candidate.recipe, target=replace(candidate.recipe.target, epochs=0))
        return ApplyJob(self.training(replace(candidate, recipe=untuned)), self.train, "left out")

    def training(self, candidate: Candidate) -> TrainJob:
        job = candidate.job(self.train or self.unlabelled, self.kind, self.seed)
        enough = len(self.unlabelled) >= _FEWEST_UNLABELLED * self.kind.outputs
        used = enough and (job.schedule.epochs or not self.train)
        return replace(
            job, descriptions=self.descriptions, unlabelled=self.unlabelled if used else None
        )
