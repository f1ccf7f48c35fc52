"""Fitting one task's head on some of its rows, or on all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headstart.base.arrays import Array, unit
from headstart.data.kinds.base import HeadSettings
from headstart.models.heads.features import Features
from headstart.models.heads.ridge import Head, balanced_weights, kernel_of, ridge

#: Of the mean column's variance: keeps a column that barely varies from being blown up.
_LEAST_VARIANCE = 1e-3
#: How much each prior is expected to count, give or take the last. The labels then decide.
_NAME_STRENGTH, _SOURCE_STRENGTH, _DOUBT_OF_A_PRIOR = 0.6, 0.3, 0.3
#: Without labels, the spread of a source's scores, beside the names'.
_SOURCE_ALONE = 0.3
#: Of a name that stands in for a row, where the rows' is one.
_STAND_IN_SPREAD = 0.6
#: Of the focus. Means of passages lie close together, so a head that has learnt from them is steep,
#: and its scores for single passages spread far. On development targets, 0.1 to 0.2 did best.
_FOCUS_AFTER_LONG_ROWS = 0.2


@dataclass(frozen=True)
class _Prior:
    """Weights that are known before any label, their `scores`, and how much they should count."""

    weight: Array
    scores: Array
    strength: float


class Learner:
    """Ridge regression on `targets`, around what is known before any label.

    That is the vector of each class's name in `names`, and the `source_weight` of a head that has
    learnt the same outputs elsewhere. Where some class has no row, each name also counts as one:
    as a mere prior, it would be outvoted by rows that all deny that class.

    `focus` says how sharply a long text's most decisive passage outweighs the others.
    """

    def __init__(
        self,
        features: Features,
        targets: Array,
        settings: HeadSettings,
        names: Array | None = None,
        source_weight: Array | None = None,
    ) -> None:
        self._features, self._settings, self._labelled = features, settings, len(targets)
        self.outputs: int = targets.shape[1]
        long_rows = {row for texts in features.long_texts for row in texts.rows.tolist()}
        mostly_long = 2 * len(long_rows) > self._labelled > 0
        self.focus = settings.focus * (_FOCUS_AFTER_LONG_ROWS if mostly_long else 1)
        vectors, variances = features.vectors, features.vectors.var(axis=0)
        floor = _LEAST_VARIANCE * variances.mean() + 1e-12
        self._factors = np.sqrt(features.shares / (variances + floor))
        self._centre, self._vectors, self._targets = vectors.mean(axis=0), vectors, targets
        known = []
        if names is not None:
            known.append((self._towards(names, variances), _NAME_STRENGTH))
            if len(targets) and not targets.any(axis=0).all():
                self._vectors = np.vstack([vectors, self._stand_ins(names)])
                self._targets = np.vstack([targets, np.eye(len(names), dtype=targets.dtype)])
        if source_weight is not None:
            spread = (vectors @ source_weight.T).std(axis=0).mean() + 1e-9
            if len(targets):
                known.append(
                    (source_weight * targets.std(axis=0).mean() / spread, _SOURCE_STRENGTH)
                )
            else:
                known.append((source_weight / spread, _SOURCE_ALONE))
        self._priors = [_Prior(w, self._centred(w)(self._vectors), s) for w, s in known]

    def fit(self, units: Array | None = None) -> Head:
        """Fit on the units of this mask, by default all. Without labels, the priors decide."""
        if not self._labelled:
            return self._centred(
                np.sum([p.strength * p.weight for p in self._priors], axis=0) / _NAME_STRENGTH
            )
        return self._solve(
            self._vectors, self._targets, self._weights(units), self._priors, self._kernel
        )

    def with_guesses(
        self, vectors: Array, guessed: Array, weights: Array, units: Array | None = None
    ) -> Head:
        """Fit on the labelled `units`, by default all, and on these with `guessed` targets."""
        own = self._vectors[: len(self._targets)]
        weights = np.r_[self._weights(units), weights] if len(own) else weights
        vectors = np.vstack([own, vectors])
        priors = [
            _Prior(p.weight, self._centred(p.weight)(vectors), p.strength) for p in self._priors
        ]
        return self._solve(vectors, np.vstack([self._targets, guessed]), weights, priors)

    def scores(self, head: Head, features: Features | None = None) -> Array:
        """Apply a head to its own rows or to others, with `focus` on their decisive passages."""
        features = features or self._features
        scores = head(features.vectors)
        for texts in features.long_texts if self.focus else ():
            rows, lead = texts.lead(head.weight, self.focus)
            scores[rows] += lead
        return scores

    def held_out(self, folds: Array, kept: Array | None = None) -> Array:
        """Score each unit by a head that has seen no unit of its fold.

        `kept` has a mask for each fold of the only units that its head may see.
        """
        scores = np.zeros((self._labelled, self.outputs))
        for fold in np.unique(folds):
            held = folds == fold
            if (seen := ~held if kept is None else ~held & kept[fold]).any():
                scores[held] = self.scores(self.fit(seen))[held]
        return scores

    @cached_property
    def _kernel(self) -> Array | None:
        return kernel_of(self._vectors, self._factors)

    def _weights(self, units: Array | None) -> Array:
        """Weigh the labelled units of this mask, and any names that stand in for rows."""
        used = np.ones(len(self._targets), dtype=bool)
        used[: self._labelled] = True if units is None else units
        weights = np.zeros(len(used))
        weights[used] = balanced_weights(self._targets[used], self._settings.balance)
        return weights

    def _centred(self, weight: Array) -> Head:
        """Give the head of these weights that scores the middle of the rows as zero."""
        return Head(weight, -weight @ self._centre)

    def _solve(
        self,
        vectors: Array,
        targets: Array,
        weights: Array,
        priors: Sequence[_Prior],
        kernel: Array | None = None,
    ) -> Head:
        """The head is the priors' weights, plus a ridge fit of what those leave unexplained."""
        stacked = np.hstack([targets, *(prior.scores for prior in priors)]).astype(vectors.dtype)
        fitted = ridge(vectors, self._factors, stacked, weights, self._settings.penalty, kernel)
        if not priors:
            return fitted
        sides = (stacked, (stacked - fitted(vectors)) * weights[:, None])
        products = np.einsum(
            "upc,uqc->pq", *(s.reshape(len(s), 1 + len(priors), -1) for s in sides)
        )
        # The posterior mean of one more coefficient for each prior, shared by all the outputs.
        precision = products[0, 0] / np.count_nonzero(weights) / targets.shape[1] + 1e-9
        precision /= _DOUBT_OF_A_PRIOR**2
        pull = products[0, 1:] + precision * np.array([prior.strength for prior in priors])
        strengths = np.linalg.solve(products[1:, 1:] + precision * np.eye(len(priors)), pull)
        weight, *of_priors = np.split(fitted.weight, 1 + len(priors))
        bias, *their_biases = np.split(fitted.bias, 1 + len(priors))
        for strength, prior, own, own_bias in zip(
            strengths.clip(0), priors, of_priors, their_biases, strict=True
        ):
            weight = weight + strength * (prior.weight - own)
            bias = bias - strength * (prior.weight @ self._centre + own_bias)
        return Head(weight, bias)

    def _towards(self, names: Array, variances: Array) -> Array:
        """Give the directions from the middle of the texts to each class's name."""
        factors = self._factors * self._features.last_layer
        towards = unit((names - self._centre) * factors)
        spread = max(float(np.sqrt(variances @ factors**2)), 1e-3)
        return (towards - towards.mean(axis=0)) * factors / spread

    def _stand_ins(self, names: Array) -> Array:
        """What all names share only tells them from texts, so that is taken out."""
        spread = np.sqrt(names.var(axis=0) @ self._factors**2) + 1e-9
        return self._centre + (names - names.mean(axis=0)) * (_STAND_IN_SPREAD / float(spread))
