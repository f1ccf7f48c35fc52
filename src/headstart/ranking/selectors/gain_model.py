"""From predictors to the gain over no transfer: a Bayesian line, shifted for each target.

gain = scale(rows) * (weights . predictors + the target's shift + the pair's own scatter)

A fitted model is the prior of the next fit, so new results refine it without the old ones.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.base.storage import Format
from headstart.ranking.selectors.predictors import (
    RECORD,
    RETIRED,
    ROWS,
    WORDS,
    ZERO_SHOT,
    Predictors,
)

BUILT_IN = Path(__file__).with_name("default_ranker.json")
_CONSTANT = "constant"
# Before any grid: the weights in units of a pair's scatter, and that scatter, by setting.
_LABELLED = {
    "spread": 0.15,
    "alignment": 0.15,
    "agreement": 0.15,
    "semb": 0.15,
    "tfidf": 0,
    "size": 0,
    "same_form": 0,
    "same_labels": 0,
    "same_class": 0.5,
}
_UNLABELLED = {
    "semb": 0.4,
    "tfidf": 0.2,
    "leaning": 0.2,
    "size": 0,
    "semb_level": 0,
    "same_form": 0,
    "one_class": 0,
}
_ADAPTERS = {"evidence": 0.3, "head_agreement": 0.3}
_UNFITTED = {
    ROWS: (_LABELLED, {**_ADAPTERS, "neighbours": 0.3}, 0.03),
    WORDS: (_LABELLED, _ADAPTERS, 0.06),
    ZERO_SHOT: (_UNLABELLED, {"head_leaning": 0.2}, 0.15),
}
#: How many pairs those guesses are worth. Little is assumed about yes-or-no predictors.
_PRIOR_PAIRS, _PRIOR_PAIRS_OF_A_FLAG, _PRIOR_TARGETS = 100, 2, 2
#: A source's record starts as if it had gained just what was forecast on so many targets.
_PRIOR_PAIRS_OF_A_RECORD = 6
_FLAGS = {_CONSTANT, "same_form", "same_labels", "same_class", "one_class"}
_USUAL_ROWS = 100


def gain_scale(target_rows: int) -> float:
    """Gains fade as a target grows; like its errors, by the root of its rows."""
    return float(np.sqrt(_USUAL_ROWS / max(target_rows, _USUAL_ROWS)))


@dataclass(frozen=True)
class Observation:
    """A measured gain. `noise` is its variance beyond that of a grid's cell."""

    setting: str
    target: str
    source: str
    target_rows: int
    predictors: Predictors
    gain: float
    noise: float = 0.0


@dataclass(frozen=True)
class Normal:
    mean: float
    deviation: float

    def prior(self, target_rows: int) -> "GainPrior":
        scale = gain_scale(target_rows)
        return GainPrior(scale * self.mean, scale * self.deviation)


@dataclass(frozen=True)
class GainPrior:
    """A Gaussian gain."""

    mean: float = 0.0
    deviation: float = 0.0

    @property
    def variance(self) -> float:
        return self.deviation**2


@dataclass(frozen=True)
class GainModel:
    """`precision` is that of the weights. `scatter` and `shift` are standard deviations."""

    weights: dict[str, float]
    precision: list[list[float]]
    scatter: float
    shift: float
    targets: int

    @classmethod
    def unfitted(cls, guesses: Mapping[str, float], scatter: float) -> "GainModel":
        weights = {_CONSTANT: 0.0, **{name: scatter * guess for name, guess in guesses.items()}}
        pairs = [_PRIOR_PAIRS_OF_A_FLAG if name in _FLAGS else _PRIOR_PAIRS for name in weights]
        return cls(weights, (np.diag(pairs) / scatter**2).tolist(), scatter, scatter, 0)

    @property
    def general(self) -> set[str]:
        """The names of the weights that are no single source's record."""
        return {name for name in self.weights if not name.startswith(RECORD)}

    def covers(self, predictors: Predictors) -> bool:
        return self.general <= {_CONSTANT, *predictors}

    def prior(self, predictors: Predictors, target_rows: int) -> GainPrior:
        """Its doubt is that of the weights, of the target's shift and of the pair's own scatter."""
        row, scale = self._design([predictors])[0], gain_scale(target_rows)
        variance = row @ np.linalg.solve(self.precision, row) + self.shift**2 + self.scatter**2
        mean = float(scale * row @ np.array([*self.weights.values()]))
        return GainPrior(mean, float(scale * np.sqrt(variance)))

    def refined(self, observations: Sequence[Observation]) -> "GainModel":
        """Fit it further, with a record for each built-in source that it meets anew."""
        usable = [seen for seen in observations if self.covers(seen.predictors)]
        records = {name for seen in usable for name in seen.predictors if name.startswith(RECORD)}
        return self._with_records(sorted(records - set(self.weights)))._fitted(usable)

    def _with_records(self, names: Sequence[str]) -> "GainModel":
        known, precision = len(self.weights), np.pad(self.precision, (0, len(names)))
        precision[known:, known:] = np.eye(len(names)) * _PRIOR_PAIRS_OF_A_RECORD / self.scatter**2
        weights = self.weights | dict.fromkeys(names, 0.0)
        return replace(self, weights=weights, precision=precision.tolist())

    def _fitted(self, observations: Sequence[Observation]) -> "GainModel":
        """Generalised least squares, in turn with moment estimates of the two variances."""
        by_target = defaultdict(list)
        for seen in observations:
            by_target[seen.target].append(seen)
        groups = [self._group(seen_on_target) for seen_on_target in by_target.values()]
        fitted = self
        for _ in range(10 if groups else 0):
            precision = np.array(self.precision)
            pull = precision @ np.array([*self.weights.values()])
            for rows, gains, noise in groups:
                covariance = np.diag(fitted.scatter**2 + noise) + fitted.shift**2
                weighed = np.linalg.solve(covariance, rows).T
                precision, pull = precision + weighed @ rows, pull + weighed @ gains
            weights = np.linalg.solve(precision, pull)
            # Cross-validated gains are too noisy to tell the variances by.
            exact = [
                g - rows @ weights for rows, g, noise in groups if len(g) > 1 and not noise.any()
            ]
            scatter = self._blend(self.scatter, [residuals.var(ddof=1) for residuals in exact])
            shift = self._blend(self.shift, [r.mean() ** 2 - scatter**2 / len(r) for r in exact])
            named = dict(zip(self.weights, weights.tolist(), strict=True))
            fitted = GainModel(
                named, precision.tolist(), scatter, shift, self.targets + len(groups)
            )
        return fitted

    def _group(self, seen: Sequence[Observation]) -> tuple[Array, Array, Array]:
        scale = gain_scale(seen[0].target_rows)
        gains, noise = np.transpose([(each.gain / scale, each.noise / scale**2) for each in seen])
        return self._design([each.predictors for each in seen]), gains, noise

    def _blend(self, deviation: float, variances: Sequence[float]) -> float:
        earlier = self.targets + _PRIOR_TARGETS
        total = earlier * deviation**2 + max(sum(variances), 0)
        return float(np.sqrt(total / (earlier + len(variances))))

    def _design(self, predictors: Sequence[Predictors]) -> Array:
        absent = {name: 0.0 for name in self.weights if name.startswith(RECORD)}
        whole = ({_CONSTANT: 1.0, **absent, **known} for known in predictors)
        rows = [[known[name] for name in self.weights] for known in whole]
        return np.array(rows).reshape(len(predictors), len(self.weights))


@dataclass(frozen=True)
class SettingModels:
    """`frozen` is what a head on frozen embeddings gains over a fresh adapter, and `bonus` what
    averaging three models gains over their mean score."""

    cheap: GainModel
    with_adapters: GainModel
    frozen: Normal
    bonus: Normal


@dataclass(frozen=True)
class Ranker:
    settings: dict[str, SettingModels]

    @classmethod
    def unfitted(cls) -> "Ranker":
        settings = {}
        for setting, (guesses, more, unit) in _UNFITTED.items():
            cheap, full = (GainModel.unfitted(each, unit) for each in (guesses, guesses | more))
            settings[setting] = SettingModels(cheap, full, Normal(0, 2 * unit), Normal(0, unit))
        return cls(settings)

    def refined(self, observations: Sequence[Observation]) -> "Ranker":
        settings = {}
        for setting, before in self.settings.items():
            seen = [each for each in observations if each.setting == setting]
            cheap, with_adapters = before.cheap.refined(seen), before.with_adapters.refined(seen)
            settings[setting] = replace(before, cheap=cheap, with_adapters=with_adapters)
        return Ranker(settings)


RANKER = Format("headstart ranker", 1, Ranker)


def read_ranker(path: Path) -> Ranker:
    ranker, expected = RANKER.read(path), Ranker.unfitted().settings
    for setting, usual in expected.items():
        stored = ranker.settings.get(setting)
        retired = frozenset() if setting == ZERO_SHOT else RETIRED
        if not (
            stored
            and _is_like(stored.cheap, usual.cheap, retired)
            and _is_like(stored.with_adapters, usual.with_adapters, retired)
        ):
            raise HeadstartError(f"{path} has no usable weights for {setting}. Fit it again.")
    return ranker


def _is_like(model: GainModel, usual: GainModel, retired: frozenset[str]) -> bool:
    size = len(model.weights)
    square = [len(row) for row in model.precision] == [size] * size
    return square and model.general <= {*usual.weights, *retired} and model.scatter > 0


@cache
def built_in_ranker() -> Ranker:
    return read_ranker(BUILT_IN)
