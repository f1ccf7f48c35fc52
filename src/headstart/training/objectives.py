"""The model half of each task kind: its loss, and its head for frozen embeddings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from headstart.base.arrays import Array
from headstart.tasks.kinds import Classification, Kind, Regression

_NEVER = -30.0  # the logit of a class that training never saw


@dataclass(frozen=True)
class Objective:
    """Both functions take the labels as `Kind.matrix` gives them."""

    loss: Callable[[Tensor, Tensor], Tensor]
    fit_linear: Callable[[Array, Array], tuple[Array, Array]]


def _logistic(vectors: Array, wanted: Array) -> tuple[Array, Array]:
    from sklearn.linear_model import LogisticRegression

    classes = wanted.argmax(axis=1)
    seen = np.unique(classes)
    weight, bias = np.zeros((wanted.shape[1], vectors.shape[1])), np.full(wanted.shape[1], _NEVER)
    bias[seen] = 0
    if len(seen) > 1:
        # Balanced, because macro-F1 counts every class alike.
        model = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
        model.fit(vectors, classes)
        # With two classes scikit-learn keeps only the second one's logit.
        rows = seen[1:] if len(seen) == 2 else seen
        weight[rows], bias[rows] = model.coef_, model.intercept_
    return weight, bias


def _ridge(vectors: Array, wanted: Array) -> tuple[Array, Array]:
    from sklearn.linear_model import RidgeCV

    if len(vectors) < 2:
        return np.zeros((1, vectors.shape[1])), wanted[0]
    model = RidgeCV(alphas=np.logspace(-2, 2, 9)).fit(vectors, wanted[:, 0])
    return model.coef_[None, :], np.array([model.intercept_])


_OBJECTIVES: dict[type[Kind], Objective] = {
    Classification: Objective(functional.cross_entropy, _logistic),
    Regression: Objective(functional.mse_loss, _ridge),
}


def objective_for(kind: Kind) -> Objective:
    return _OBJECTIVES[type(kind)]


def fit_linear_head(vectors: Array, wanted: Array, kind: Kind) -> tuple[Array, Array]:
    """A weight and a bias for raw vectors.

    The fit sees them centred and of unit mean length, so one penalty suits every encoder.
    """
    centre = vectors.mean(axis=0, dtype=np.float64)
    scale = max(float(np.linalg.norm(vectors - centre, axis=1).mean()), 1e-3)
    weight, bias = objective_for(kind).fit_linear((vectors - centre) / scale, wanted)
    return weight / scale, bias - weight @ centre / scale
