"""The thesis's four learners: from the features of a pair to its place in a ranking."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, require_extra, require_one_of
from headstart.ranking.metrics import grades

LINEAR = "linear"
LEARNERS = {
    LINEAR: "Linear regression on the score.",
    "xgboost": "Boosted trees regressing the score.",
    "lambdarank": "Boosted trees with a pairwise loss on grades.",
    "lambdamart": "Boosted trees with an NDCG loss on grades.",
}
_OBJECTIVES = {
    "xgboost": "reg:squarederror",
    "lambdarank": "rank:pairwise",
    "lambdamart": "rank:ndcg",
}
# No least leaf weight: on a small grid XGBoost's default of 1 allows no split at all.
_UNTUNED = {"trees": 60, "eta": 0.1, "max_depth": 3, "min_child_weight": 0, "penalty": 1.0}
#: With fewer targets than this, a learner is not tuned, and says that it is unreliable.
ENOUGH_TARGETS = 5
Parameters = Mapping[str, float]


@dataclass(frozen=True)
class Group:
    """One target's rows. `nearness` orders the sources that a model cannot tell apart."""

    target: str
    sources: list[str]
    features: Array
    scores: Array
    nearness: Array


def history_without(groups: Sequence[Group], tasks: set[str]) -> list[Group]:
    """The rows in which these tasks are neither the target nor the source."""
    history = []
    for group in groups:
        keep = [row for row, source in enumerate(group.sources) if source not in tasks]
        if keep and group.target not in tasks:
            arrays = (array[keep] for array in (group.features, group.scores, group.nearness))
            history.append(Group(group.target, [group.sources[row] for row in keep], *arrays))
    return history


@dataclass(frozen=True)
class Model:
    """Plain data: the weights of a linear model, or XGBoost's own JSON."""

    weights: list[float] | None = None
    trees: dict[str, Any] | None = None

    def predict(self, features: Array) -> Array:
        if self.trees is None:
            return features @ np.array(self.weights or np.zeros(features.shape[1]))
        require_extra("xgboost", "learners")
        import xgboost

        try:
            booster = xgboost.Booster(model_file=bytearray(json.dumps(self.trees).encode()))
            return np.asarray(booster.inplace_predict(features), dtype=float)
        except (xgboost.core.XGBoostError, ValueError) as error:
            raise HeadstartError("The learner's trees are damaged. Fit it again.") from error


def check_learner(name: str) -> None:
    require_one_of("learner", name, LEARNERS)
    require_extra("optuna", "learners")
    require_extra("xgboost", "learners")


def settle_ties(predicted: Array, nearness: Array) -> Array:
    """Trees give many sources one score, and with little history all. The nearer then wins."""
    gaps = np.diff(np.unique(predicted))
    room = min(gaps.min() / 2, 1e-3) if len(gaps) else 1.0
    return predicted + room * (nearness - nearness.min()) / (np.ptp(nearness) or 1.0)


def fit(learner: str, groups: Sequence[Group], parameters: Parameters, seed: int) -> Model:
    if not groups:
        return Model()
    if learner == LINEAR:
        return Model(weights=_line(groups, {**_UNTUNED, **parameters}["penalty"]).tolist())
    return Model(trees=json.loads(_boost(learner, groups, parameters, seed).save_raw("json")))


def fit_and_predict(
    learner: str, groups: Sequence[Group], parameters: Parameters, seed: int, new: Sequence[Group]
) -> list[Array]:
    """For validation, which fits thousands of models and keeps none."""
    if learner == LINEAR or not groups:
        return list(map(fit(learner, groups, parameters, seed).predict, (g.features for g in new)))
    booster = _boost(learner, groups, parameters, seed)
    return [np.asarray(booster.inplace_predict(group.features), dtype=float) for group in new]


def _line(groups: Sequence[Group], penalty: float) -> Array:
    """With a ridge penalty, since the full set has more features than a small grid has rows."""
    from sklearn.linear_model import Ridge

    features = np.concatenate([group.features for group in groups])
    spread = np.where(features.std(axis=0) > 1e-12, features.std(axis=0), np.inf)
    model = Ridge(penalty, solver="svd")
    return model.fit(features / spread, np.concatenate([g.scores for g in groups])).coef_ / spread


def _boost(learner: str, groups: Sequence[Group], parameters: Parameters, seed: int) -> Any:
    import xgboost

    settings = {**_UNTUNED, **parameters}
    del settings["penalty"]
    trees = int(settings.pop("trees"))
    rows = xgboost.DMatrix(np.concatenate([group.features for group in groups]), nthread=1)
    if learner == "xgboost":
        # In points, the scale on which the thesis's penalties leave any split worth making.
        rows.set_label(100 * np.concatenate([group.scores for group in groups]))
    else:
        rows.set_label(np.concatenate([grades(group.scores) for group in groups]))
        rows.set_group([len(group.sources) for group in groups])
    fixed = {"objective": _OBJECTIVES[learner], "seed": seed, "nthread": 1, "tree_method": "exact"}
    return xgboost.train({**settings, **fixed}, rows, trees)
