"""`learn`: fit a learner on a grid, for ranking new targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from headstart.base import output
from headstart.base.errors import HeadstartError, counted, require_at_least, require_one_of
from headstart.base.record import RECORD, RECORD_FILE
from headstart.display.document import Block
from headstart.display.result import Result
from headstart.pools.source_samples import Sampling
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.feature_sets import LIGHT, feature_names, parse_features
from headstart.ranking.selectors.gain_model import RANKER, Observation, built_in_ranker
from headstart.ranking.selectors.learners import LEARNERS, check_learner, fit
from headstart.ranking.selectors.learnt import (
    LEARNER,
    TIE_BREAKER,
    Conditions,
    SavedLearner,
    thin_history,
)
from headstart.ranking.selectors.validation import DEFAULT_TRIALS, tune
from headstart.research.features.command import describe, needs_of
from headstart.research.learning.observations import grid_observations, search_observations
from headstart.research.study import StudySettings, open_study
from headstart.runtime.hardware import Hardware


@dataclass(frozen=True, repr=False)
class LearnResult(Result):
    """A learner that has been fitted and saved.

    `parameters` is empty where the learner's defaults did as well as any tried.

    Example:
        >>> learnt.learner
        'linear'
    """

    learner: str
    features: list[str]
    setting: str
    targets: list[str]
    parameters: dict[str, float]
    file: str
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        return [
            f"Fitted {self.learner} on {counted(len(self.features), 'feature')} and "
            f"{counted(len(self.targets), 'target')} ({self.setting}). "
            f"Use it with: headstart rank TARGET --pool POOL --learner {self.file}"
        ]


def learn(
    runs: str | Path | Sequence[str | Path],
    *,
    out: str | Path,
    learner: str = "lambdamart",
    features: str | Sequence[str] = LIGHT,
    trials: int = DEFAULT_TRIALS,
    setting: str | None = None,
    overwrite: bool = False,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    model: str | Path | None = None,
    pipeline: str = DEFAULT_PIPELINE,
    device: str = "auto",
    workers: int | None = None,
    quiet: bool = False,
) -> LearnResult:
    """Fit a learner on all of a grid's targets and save it, for `rank(learner=...)`.

    Arguments not listed here are those of `features`.

    Args:
        runs: The folder of a grid. For `default`, any number of grids, and of searches with
            the `grid` preset.
        out: The JSON file to write.
        learner: `linear`, `xgboost`, `lambdarank` or `lambdamart`; or `default`, to refine the
            default ranker, which takes no `features` or `trials`.
        trials: How many settings the Bayesian search tries; 0 for none.

    Example:
        >>> learnt = headstart.learn("study", out="mine.json", learner="linear", features="semb")
    """
    require_one_of("learner", learner, [*LEARNERS, Default.name])
    folders = [Path(run).expanduser() for run in ([runs] if isinstance(runs, str | Path) else runs)]
    require_at_least(0, "--trials", trials)
    path, names = Path(out).expanduser(), feature_names(features)
    sampling, hardware = Sampling(rank_rows=sample, seed=seed), Hardware(device, workers)
    settings = StudySettings(setting, sampling, hardware, model, pipeline, quiet)
    with output.new_file(path, overwrite=overwrite, inputs=[*folders, model]) as built:
        if learner == Default.name:
            return _refine(folders, settings, path, built)
        if len(folders) != 1:
            raise HeadstartError(f"{learner} learns from one grid. Give one, or --learner default.")
        check_learner(learner)
        with open_study(folders[0], settings) as study:
            requested = parse_features([*names, TIE_BREAKER], study.kernel_width)
            profiled = study.with_sources(needs_of(requested))
            groups = describe(study, requested, profiled).groups(names, study.targets)
            for warning in thin_history(len(groups)):
                study.messages.warn(warning)
            with study.scheduler.ledger.stage("learning"):
                parameters = tune(learner, groups, trials, seed)
                fitted = fit(learner, groups, parameters, seed)
        spec = study.profiler.encoder.spec
        found = (spec.checkpoint.name, spec.checkpoint.revision, spec.max_length)
        conditions = Conditions(*found, pipeline, sample, study.kernel_width, spec.prompt)
        targets, rows = [group.target for group in groups], profiled[0].target.size
        saved = SavedLearner(
            learner, names, conditions, study.setting, rows, targets, parameters, fitted
        )
        LEARNER.write(built, saved)
    return LearnResult(
        learner, names, study.setting, targets, parameters, str(path), study.messages.warnings
    )


def _refine(
    folders: Sequence[Path], settings: StudySettings, path: Path, built: Path
) -> LearnResult:
    ranker, warnings = built_in_ranker(), []
    every: list[Observation] = []
    for folder in dict.fromkeys(folders):
        output.settle(folder)
        record = RECORD.read(folder / RECORD_FILE)
        if record.command == "search":
            seen = list(search_observations(record, folder / RECORD_FILE))
        else:
            with open_study(folder, settings) as study:
                seen = list(grid_observations(study))
            warnings += study.messages.warnings
        if not seen:
            raise HeadstartError(
                f"{folder} compares no source with no transfer, both trained as in a grid. "
                "Leave it out, or search with --preset grid."
            )
        ranker, every = ranker.refined(seen), every + seen
    RANKER.write(built, ranker)
    predictors = sorted({name for observation in every for name in observation.predictors})
    names, targets = (sorted({getattr(o, key) for o in every}) for key in ("setting", "target"))
    return LearnResult(Default.name, predictors, ", ".join(names), targets, {}, str(path), warnings)
