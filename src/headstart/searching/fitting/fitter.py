"""What a search asks of a way of fitting its candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headstart.base.arrays import Array
from headstart.base.cost import Cost
from headstart.data.examples import Examples, Label
from headstart.data.kinds import Kind
from headstart.data.related import held_out_together
from headstart.data.sampling import stratified_folds
from headstart.display.progress import Messages
from headstart.models.encoding.spec import DEFAULT_MAX_LENGTH, EncoderSpec
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.ranking.selectors.gain_model import SettingModels
from headstart.runtime.backbones import Backbone
from headstart.runtime.pace import Work, token_estimates, total_tokens
from headstart.runtime.scheduler import Scheduler
from headstart.searching.budget import Clock
from headstart.searching.candidates import Candidate
from headstart.searching.problem import Problem
from headstart.searching.settings import SearchSettings

#: Of the unlabelled rows that a published model reads, which takes two cores a minute or two.
_MOST_TAUGHT_TOKENS, _MOST_TOKENS_WITHOUT_LABELS = 40_000, 12_000
#: A slow model reads fewer: as many as take the time of so many tokens through the small encoder.
_MOST_TAUGHT_WORK = 600_000
#: Fewer unlabelled rows teach a student too little.
_FEWEST_TAUGHT = 50


@dataclass(frozen=True)
class Scored:
    """A candidate's labels for the rows of one round, which it had not seen."""

    labels: list[Label]
    cost: Cost
    seconds_a_row: float = 0.0


@dataclass(frozen=True)
class Fitted:
    """A model from all the labelled rows, whose outputs `kind` decodes.

    `held_out` are the outputs for the labelled rows at `positions`, of models that had not seen
    their own of so many `folds`. If a calibration was fitted to them, `uncalibrated` has them as
    they were. `from_fewer` gives those rows' labels by models that had only a share of the other
    folds. `first` reads rows as the first of `models` does. A `student` is the small encoder
    alone, which has also learnt a published model's answers for other rows.
    """

    models: list[TrainedModel]
    joined: bool
    kind: Kind
    positions: Array
    held_out: Array
    folds: int
    test_outputs: Array | None
    first: Backbone
    outputs: Callable[[Examples], Array]
    uncalibrated: Array | None
    from_fewer: Callable[[float], list[Label]] | None = None
    student: "Fitted | None" = None


@dataclass
class Fitter(ABC):
    problem: Problem
    settings: SearchSettings
    scheduler: Scheduler
    clock: Clock

    @property
    def messages(self) -> Messages:
        return self.scheduler.messages

    @property
    @abstractmethod
    def rounds(self) -> list[Array]:
        """The positions of the labelled rows that each round of trials scores."""

    @abstractmethod
    def plain(self, encoder: EncoderSpec, gains: SettingModels) -> list[Candidate]:
        """List the candidates without a source. The first is the one that a source improves."""

    @abstractmethod
    def score(self, candidates: Sequence[Candidate], number: int) -> list[Scored | TrainingFailed]:
        """Run one round."""

    @abstractmethod
    def finish(self, candidates: Sequence[Candidate]) -> list[Fitted]:
        """Fit each on all the labelled rows."""

    @abstractmethod
    def work(self, candidate: Candidate) -> tuple[Work, Work]:
        """Foresee the work of one round, and the least that finishing takes."""

    @cached_property
    def groups(self) -> Array:
        """A number for each labelled row, shared by those that are only held out together."""
        rows = self.problem.train
        groups, parted = held_out_together(rows, self.problem.kind.families_of_rows(rows))
        if parted:
            self.messages.warn(
                f"{parted:,} of the {len(rows):,} labelled rows are related, by their group or "
                "their wording: too many to hold out together. So the estimate is only for new "
                "rows that are as like them."
            )
        return groups

    @cached_property
    def _unlabelled(self) -> Examples:
        """Where a published model may have to read them, only as many as it soon can."""
        texts = self.problem.profile.examples
        texts = texts.where(label is None for label in texts.labels)
        if not self.problem.models:
            return texts
        order = np.random.default_rng(0).permutation(len(texts))
        most = _MOST_TAUGHT_TOKENS if self.problem.train else _MOST_TOKENS_WITHOUT_LABELS
        most = min(most, round(_MOST_TAUGHT_WORK / self.problem.models[0].slowness))
        longest = np.inf if self.problem.kind.by_word else DEFAULT_MAX_LENGTH
        tokens = np.cumsum(token_estimates(texts, longest)[order])
        return texts.take(np.sort(order[(tokens <= most) | (np.arange(len(order)) == 0)]))

    def _can_teach(self, teacher: Candidate) -> bool:
        """Say whether it gets a student, and warn where enough rows were given but it does not."""
        given = self.problem.profile.examples.labels.count(None)
        if not teacher.is_published or given < _FEWEST_TAUGHT:
            return False
        if (read := len(self._unlabelled)) < _FEWEST_TAUGHT:
            self.messages.warn(
                f"No student: the published model has time for {read} of the unlabelled rows, and "
                f"a student needs {_FEWEST_TAUGHT}. Give shorter rows."
            )
            return False
        work = Work(read=teacher.slowness * total_tokens(self._unlabelled))
        if self.problem.train and not self.clock.fits([work]):
            self.messages.warn("No student: the budget leaves no time for it.")
            return False
        return True

    def _folds(self, positions: Array, most: int) -> Array:
        """Give each of these labelled rows a fold, numbered from 0."""
        strata = self.problem.kind.strata(self.problem.train.take(positions).labels)
        return stratified_folds(strata, self.groups[positions], most, self.settings.sampling.seed)
