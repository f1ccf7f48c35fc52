"""Tuning and validating learners, so that neither ever sees the target being scored."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.ranking.metrics import RELEVANCE, ndcg
from headstart.ranking.selectors.learners import (
    ENOUGH_TARGETS,
    LINEAR,
    Group,
    Parameters,
    fit_and_predict,
    history_without,
    settle_ties,
)

_PENALTIES, _SHARES = (0, 0.5, 1, 2), (0.5, 0.7, 0.9, 1)
# The thesis's ranges. Those for the number of trees (misprinted there) and the ridge are ours.
# Ranking losses have small Hessians, so on a small grid these least leaf weights allow the rankers
# hardly any split, and the search falls back on the defaults.
_TREE_SPACE: dict[str, Sequence[float]] = {
    "eta": (0.01, 0.05, 0.1, 0.2),
    "max_depth": (3, 6, 9, 12),
    "min_child_weight": (1, 3, 5, 7),
    **dict.fromkeys(("gamma", "lambda", "alpha"), _PENALTIES),
    **dict.fromkeys(("subsample", "colsample_bytree", "colsample_bylevel"), _SHARES),
    "trees": (30, 60, 120),
}
_LINEAR_SPACE = {"penalty": (1e-6, 0.01, 0.1, 10.0, 100.0, 1000.0)}
_INNER_FOLDS = 3
DEFAULT_TRIALS = 12


def mean_ndcg(truths: Sequence[Array], predictions: Sequence[Array]) -> float:
    """What every search here maximises."""
    pairs = zip(truths, predictions, strict=True)
    found = [ndcg(RELEVANCE["minmax"](t), p) for t, p in pairs if len(t) and np.ptp(t)]
    return float(np.mean(found)) if found else 0.0


def bayesian_search(
    quality: Callable[[Parameters], float],
    space: Mapping[str, Sequence[float]],
    trials: int,
    seed: int,
) -> dict[str, Any]:
    """The best of `trials` settings by Optuna's TPE, or none if the defaults do as well."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        return quality({name: trial.suggest_categorical(name, space[name]) for name in space})

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it logs every trial
    try:
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(3, trials // 3))
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(objective, n_trials=trials)
    finally:
        optuna.logging.set_verbosity(verbosity)
    return study.best_params if study.best_value > quality({}) else {}


def tune(learner: str, groups: Sequence[Group], trials: int, seed: int) -> dict[str, Any]:
    """By cross-validation over whole targets."""
    if not trials or len(groups) < ENOUGH_TARGETS:
        return {}
    folds = [groups[start::_INNER_FOLDS] for start in range(_INNER_FOLDS)]
    histories = [history_without(groups, {group.target for group in fold}) for fold in folds]

    def quality(parameters: Parameters) -> float:
        predictions = []
        for fold, history in zip(folds, histories, strict=True):
            predictions += fit_and_predict(learner, history, parameters, seed, fold)
        return mean_ndcg([group.scores for fold in folds for group in fold], predictions)

    return bayesian_search(
        quality, _LINEAR_SPACE if learner == LINEAR else _TREE_SPACE, trials, seed
    )


def predict_held_out(
    learner: str, groups: Sequence[Group], held_out: Group, trials: int, seed: int
) -> Array:
    """One step of leave-one-target-out validation, with tuning nested inside it."""
    history = history_without(groups, {held_out.target})
    parameters = tune(learner, history, trials, seed)
    (predicted,) = fit_and_predict(learner, history, parameters, seed, [held_out])
    return settle_ties(predicted, held_out.nearness)
