"""`learn`: fit a learner on a grid, for ranking new targets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headstart.base.errors import require_at_least
from headstart.reporting.research_results import LearnResult
from headstart.representations.tagging import DEFAULT_PIPELINE
from headstart.selection.feature_sets import LIGHT, feature_names, parse_features
from headstart.selection.learners import check_learner, fit
from headstart.selection.learnt import LEARNER, TIE_BREAKER, Conditions, SavedLearner, thin_history
from headstart.selection.validation import DEFAULT_TRIALS, tune
from headstart.workflows import output
from headstart.workflows.profiles import DEFAULT_SAMPLE
from headstart.workflows.studies.describing import describe, needs_of
from headstart.workflows.studies.study import open_study


def learn(
    grid: str | Path,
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
        out: The JSON file to write.
        learner: `linear`, `xgboost`, `lambdarank` or `lambdamart`.
        trials: How many settings the Bayesian search tries; 0 for none.
    """
    check_learner(learner)
    require_at_least(0, "--trials", trials)
    path, names = output.new_file(out, overwrite=overwrite), feature_names(features)
    hardware: dict[str, Any] = {"pipeline": pipeline, "device": device, "workers": workers}
    with open_study(grid, setting, sample, seed, quiet=quiet, model=model, **hardware) as study:
        session, wanted = study.session, parse_features([*names, TIE_BREAKER], study.kernel_width)
        met = study.matchups(needs_of(wanted))
        groups = describe(study, wanted, met).groups(names, study.targets)
        for warning in thin_history(len(groups)):
            session.messages.warn(warning)
        with session.ledger.stage("learning"):
            parameters = tune(learner, groups, trials, seed)
            fitted = fit(learner, groups, parameters, seed)
    checkpoint, length = session.spec.checkpoint, session.spec.max_length
    conditions = Conditions(
        checkpoint.name, checkpoint.revision, length, pipeline, sample, study.kernel_width
    )
    targets, rows = [group.target for group in groups], met[0].target.size
    saved = SavedLearner(
        learner, names, conditions, study.setting, rows, targets, parameters, fitted
    )
    LEARNER.write(path, saved)
    return LearnResult(
        learner, names, study.setting, targets, parameters, str(path), session.messages.warnings
    )
