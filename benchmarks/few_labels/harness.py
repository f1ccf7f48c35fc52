"""The search without its saving and its report, so that trying an idea takes minutes.

The encoder stays loaded, and the cache has each row's features after their first use. By default it
is `search --effort low`, which tunes nothing.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from threadpoolctl import threadpool_limits

from headstart.base.arrays import Array
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.heads.familiar import Familiar
from headstart.models.presets import PRESETS
from headstart.pools.exclusions import Exclusions
from headstart.pools.source_samples import Sampling
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.selectors.default import Default
from headstart.runtime import worker
from headstart.runtime.backbones import LoadedBackbone
from headstart.runtime.hardware import Hardware
from headstart.runtime.scheduler import Scheduler
from headstart.searching.budget import Clock
from headstart.searching.decision import Decision, decide
from headstart.searching.diagnosing import diagnose
from headstart.searching.diagnosis.findings import Findings
from headstart.searching.fitting.fitter import Fitted
from headstart.searching.problem import Problem, read_problem
from headstart.searching.saving import familiar_to
from headstart.searching.settings import DEFAULT_FOLDS, LOW, SearchSettings
from headstart.searching.target import Inputs


@dataclass
class Run:
    problem: Problem
    decision: Decision

    @cached_property
    def findings(self) -> Findings:
        return diagnose(self.problem, self.decision)

    @property
    def probabilities(self) -> Array:
        """Of the test rows."""
        return self.decision.model.kind.answers(self.decision.model.test_outputs)

    @cached_property
    def familiar(self) -> Familiar | None:
        return familiar_to(self.decision.model, self.decision.trials.fitter)

    def outputs(self, rows: Examples) -> Array:
        return self.decision.model.outputs(rows)

    def read(self, rows: Examples) -> tuple[Array, Array]:
        """With `outputs` and `familiar`, this lets a run stand in for its model's engine."""
        model = self.decision.model
        first = LoadedBackbone(_scheduler(), model.first, model.kind, rows.take([0]))
        return self.outputs(rows), first.embeddings(rows)

    def score(self, *, baseline: bool = False) -> float:
        return self.score_of(self.decision.baseline_model if baseline else self.decision.model)

    def score_of(self, model: Fitted) -> float:
        test = self.problem.test
        return model.kind.score(test.labels, model.kind.decode(model.test_outputs, test))


@cache
def _scheduler() -> Scheduler:
    worker.KEPT_ENCODERS = 12  # so that the whole catalogue stays loaded
    return Scheduler(Hardware(), Messages(quiet=True))


def run(
    kind: type[Kind],
    train: Examples,
    test: Examples,
    *,
    pool: Any = None,
    classes: Any = None,
    effort: str = LOW,
    top: int | None = None,
    model: str | None = None,
    seed: int = 0,
) -> Run:
    """Rows of `train` whose label is None are unlabelled ones."""
    preset = PRESETS["default"]
    settings = SearchSettings(
        encoder=EncoderSettings(preset.model),
        models=(model,) if model else (),
        selector=Default(),
        pipeline=DEFAULT_PIPELINE,
        recipe=preset.recipe,
        linear=True,
        sampling=Sampling(rank_rows=DEFAULT_SAMPLE, train_rows=preset.source_rows, seed=seed),
        effort=effort,
        top=top,
        ensemble=False,
        folds=DEFAULT_FOLDS,
    )
    target, tested = (Data(kind.columns(rows), kind=kind.name) for rows in (train, test))
    inputs = Inputs(
        target=target,
        pool=pool,
        exclusions=Exclusions(),
        test=tested,
        unlabelled=None,
        classes=classes,
    )
    problem = read_problem(inputs, settings, _scheduler())
    with threadpool_limits(1, user_api="blas"):
        return Run(problem, decide(problem, settings, _scheduler(), Clock(None)))
