"""Fitting a classifier's head in closed form, with the class names as its prior."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from headstart.base.arrays import Array, unit
from headstart.data.examples import Examples
from headstart.data.kinds.base import numbered
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.tokens import Tokens
from headstart.models.training.calibration import logit_scale
from headstart.models.training.network import Network
from headstart.models.training.ridge import (
    PriorMean,
    RidgeFit,
    class_weights,
    fit_ridge,
    predictions_from_subsets,
    weighted_ridge,
)
from headstart.models.training.self_training import pseudo_labels, pseudo_weights
from headstart.models.training.trained import TrainedModel

#: Ridge scores lie about 1 apart where a class is certain; this makes logits of them.
USUAL_SCALE = 7.0
#: Less, so that rows which the head already gets right still move the adapters.
TUNING_SCALE = 4.0
_NAME_PRIOR, _SOURCE_HEAD_PRIOR = (1.0, 0.3), (0.3, 0.3)
#: Of a name that stands in for a row, where the rows' is one.
_STAND_IN_SPREAD = 0.6


@dataclass(frozen=True)
class HeadFit:
    """Each row's leave-one-out logits, the scale that made them, and `predictions_from_subsets`."""

    left_out: Array
    scale: float
    from_subsets: Callable[[], Array]


@dataclass(frozen=True)
class _Solution:
    """A head on the rows' `vectors`, less their `centre`; `prior` is the part of its `weight` that
    the names and a source's head give. `factors` scale the columns for the penalty.

    `labels` are those of the `vectors`, which end with any names that stand in for rows.
    """

    vectors: Array
    labels: Array
    centre: Array
    factors: Array
    prior: Array
    weight: Array
    bias: Array
    scale: float


def layer_means(network: Network, rows: Examples) -> Tensor:
    pooler, tokens = network.pooler, network.encoder.tokenize(rows)
    assert pooler is not None
    layers = network.tuning.layers(tokens, repeated=True)

    def work(_: Tokens, batch: Batch) -> tuple[Array, Tensor]:
        return batch.rows, pooler.packed_means(layers(batch), batch)

    (parts,) = network.encoder.map_batches([tokens], work, 1)
    order = np.argsort(np.concatenate([positions for positions, _ in parts]))
    return torch.cat([means for _, means in parts])[order]


class ClosedForm:
    """`descriptions` has a text for each class, or is empty where the names say nothing.

    The head of `start` is a second prior, for the classes that it shares with the target.
    """

    def __init__(
        self,
        network: Network,
        rows: Examples,
        descriptions: Sequence[str],
        start: TrainedModel | None,
        means_of: Callable[[Network, Examples], Tensor] = layer_means,
    ) -> None:
        self._network, self._start, self._means_of = network, start, means_of
        # A copy of a left-out row would give its label away.
        keys = zip(network.kind.families_of_rows(rows).tolist(), rows.labels, strict=True)
        self._copy_of = numbered(keys)
        self.rows = rows.take(np.unique(self._copy_of, return_index=True)[1])
        self._names = Examples(tuple(descriptions), None, (None,) * len(descriptions))
        self._labels = network.kind.matrix(self.rows.labelled()).argmax(axis=1)
        self._solution: _Solution | None = None

    def fit(self, scale: float | None = None) -> HeadFit:
        """Sets the head, at a calibrated scale unless given one. Without labels, names decide."""
        network, pooler, classes = self._network, self._network.pooler, self._network.kind.outputs
        assert pooler is not None
        means = self._means_of(network, self.rows)
        pooler.centre_on(means)
        raw = pooler.vectors(means)
        vectors, factors = (t.cpu().double().numpy() for t in (raw, pooler.scales(raw)))
        centre = vectors.mean(axis=0)
        vectors -= centre
        names, last = self._name_vectors(centre), vectors[:, pooler.last_mean]
        known = [*_name_directions(names[:, pooler.last_mean], last), *self._source_head()]
        stand_ins, labelled = self._stand_ins(names, factors), len(self._labels)
        vectors = np.vstack([vectors, stand_ins])
        labels, last = np.r_[self._labels, : len(stand_ins)], vectors[:, pooler.last_mean]
        priors = [PriorMean(last @ directions.T, *belief) for directions, belief in known]
        if labelled:
            with threadpool_limits(1, user_api="blas"):
                fit = fit_ridge(vectors * factors, labels, classes, priors)
            scale = scale or logit_scale(fit.left_out[:labelled], self._labels, USUAL_SCALE)
        else:
            nothing = np.zeros((classes, len(centre)))
            strengths = np.array([prior.strength for prior in priors])
            fit = RidgeFit(nothing, nothing[:, 0], strengths, np.zeros((len(last), classes)))
        prior, scale = np.zeros_like(fit.weight), scale or USUAL_SCALE
        for strength, (directions, _) in zip(fit.strengths, known, strict=True):
            prior[:, pooler.last_mean] += strength * directions
        weight = prior + fit.weight * factors
        self._set(_Solution(vectors, labels, centre, factors, prior, weight, fit.bias, scale))

        def from_subsets() -> Array:
            with threadpool_limits(1, user_api="blas"):
                found = predictions_from_subsets(
                    vectors * factors, labels, classes, priors, len(stand_ins)
                )
            return found[:, :, self._copy_of]

        return HeadFit(scale * fit.left_out[self._copy_of], scale, from_subsets)

    def self_train(self, unlabelled: Examples, first: HeadFit) -> None:
        """After `fit`, fit again with the head's own labels for more rows, as sure as before.

        `first` is the fit from before any tuning, the only one whose rows were truly left out.
        Where none of its own rows has a label, it learns from those.
        """
        found, pooler = self._solution, self._network.pooler
        assert found is not None and pooler is not None
        others, labels = found.vectors, found.labels
        if len(labels):
            raw = pooler.vectors(self._means_of(self._network, unlabelled))
            others = raw.cpu().double().numpy() - found.centre
        scores, classes = others @ found.weight.T + found.bias, len(found.bias)
        left_out = first.left_out[np.unique(self._copy_of, return_index=True)[1]] / first.scale
        guessed = pseudo_labels(scores, left_out, self._labels)
        vectors = np.vstack([found.vectors[: len(labels)], others])
        targets = np.vstack([np.eye(classes)[labels], guessed]) - 1 / classes
        weights = np.r_[class_weights(labels) if len(labels) else [], pseudo_weights(guessed)]
        with threadpool_limits(1, user_api="blas"):
            unexplained = targets - vectors @ found.prior.T
            weight, bias = weighted_ridge(vectors * found.factors, unexplained, weights)
        weight = found.prior + weight * found.factors
        spread = (others @ weight.T + bias).std()
        scale = found.scale * scores.std() / spread if spread else found.scale
        self._set(replace(found, weight=weight, bias=bias, scale=scale))

    def _set(self, found: _Solution) -> None:
        head, bias = self._network.head, found.bias - found.weight @ found.centre
        head.weight.data.copy_(torch.from_numpy(found.scale * found.weight))
        head.bias.data.copy_(torch.from_numpy(found.scale * bias))
        self._solution = found

    def rescale(self, factor: float) -> None:
        for parameter in self._network.head.parameters():
            parameter.data *= factor

    def _name_vectors(self, centre: Array) -> Array:
        pooler = self._network.pooler
        if not (pooler and self._names):
            return np.empty((0, len(centre)))
        names = pooler.vectors(self._means_of(self._network, self._names))
        return names.cpu().double().numpy() - centre

    def _stand_ins(self, names: Array, factors: Array) -> Array:
        """Where some class has no row, each name counts as a row of its class.

        As a mere prior, its name would be outvoted by rows that all deny that class.
        """
        if not 0 < len(set(self._labels)) < len(names):
            return names[:0]
        # What all names share only tells them from texts.
        names = names - names.mean(axis=0)
        return names * _STAND_IN_SPREAD / _spread(names * factors)

    def _source_head(self) -> Iterator[tuple[Array, tuple[float, float]]]:
        start, kind = self._start, self._network.kind
        if start is None or start.architecture.pooling != "mean":
            return
        ours, theirs = kind.shared_outputs(start.kind)
        if ours:
            shared = start.tensors["head.weight"][theirs]
            directions = np.zeros((kind.outputs, shared.shape[1]))
            directions[ours] = (shared - shared.mean(axis=0)) / USUAL_SCALE
            yield directions, _SOURCE_HEAD_PRIOR


def _name_directions(names: Array, texts: Array) -> Iterator[tuple[Array, tuple[float, float]]]:
    """From the middle of the texts towards each class's name."""
    if len(names):
        towards = unit(names)
        yield (towards - towards.mean(axis=0)) / _spread(texts), _NAME_PRIOR


def _spread(vectors: Array) -> float:
    return max(float(np.sqrt(vectors.var(axis=0).sum())), 1e-3)
