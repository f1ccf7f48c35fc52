"""Selectors that weigh the target's labels against what each source's adapter makes of its rows.

For tagging and QA they see a sample of words. `leep` and `nce` cut numbers into five bins.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.base.arrays import Array, unit
from headstart.profiles.probe import labelled_vectors, ridge_probe
from headstart.profiles.profile import Need, Profile
from headstart.ranking.measures import transferability
from headstart.ranking.selectors.selector import SELECTORS, Selector, register


@dataclass(frozen=True)
class _TunedView:
    """The target's points as one source sees them, with probabilities for the source's classes."""

    features: Array
    probabilities: Array
    labels: Array
    classes: Array

    @classmethod
    def of(cls, target: Profile, source: Profile) -> "_TunedView":
        applied = source.tuned().applied
        assert applied and applied.points and target.kind
        features, labels = applied.points.vectors.astype(float), applied.points.labels.astype(float)
        return cls(
            features, applied.kind.probabilities(applied.outputs), labels, target.kind.bins(labels)
        )


class OnTunedFeatures(Selector):
    needs = frozenset({Need.TARGET_LABELS, Need.SOURCE_MODELS, Need.APPLIED})
    raw_data = False

    def __init__(self, name: str, measure: Callable[[_TunedView], float], summary: str) -> None:
        self.name, self._measure, self.summary = name, measure, summary

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        return np.array([self._measure(_TunedView.of(target, source)) for source in sources])


for _each in (
    OnTunedFeatures(
        "logme",
        lambda view: transferability.logme(view.features, view.labels),
        "The exact evidence of a linear model on the adapter's features (You et al. 2021).",
    ),
    OnTunedFeatures(
        "hscore",
        lambda view: transferability.h_score(view.features, view.labels),
        "How far those features part the classes (Bao et al. 2019), with shrinkage.",
    ),
    OnTunedFeatures(
        "leep",
        lambda view: transferability.leep(view.probabilities, view.classes),
        "The labels' likelihood given the source's predictions (Nguyen et al. 2020).",
    ),
    OnTunedFeatures(
        "nce",
        lambda view: transferability.nce(view.probabilities, view.classes),
        "The same given only the source's likeliest class (Tran et al. 2019).",
    ),
    OnTunedFeatures(
        "knn",
        lambda view: transferability.knn_accuracy(view.features, view.classes),
        "The accuracy of five nearest neighbours among the adapter's features.",
    ),
    OnTunedFeatures(
        "cvprobe",
        lambda view: transferability.held_out_fit(view.features, view.labels),
        "A linear probe on the adapter's features, validated by leaving one row out.",
    ),
):
    SELECTORS.add(_each.name, _each)


@register
class EmbeddingSpaceMap(Selector):
    name = "esm"
    summary = "LogME after a linear map that imitates the source's adapter (Schulte et al. 2024)."
    needs = frozenset({Need.TARGET_LABELS, Need.POINTS, Need.SOURCE_MODELS, Need.SHIFT})

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        vectors, labels = labelled_vectors(target)
        scores = []
        for source in sources:
            shift = source.tuned().shift
            assert shift is not None
            before, after = (unit(side.astype(float)) for side in shift)
            # Fitted to the change, so that directions which the source lacks stay as they are.
            change = (vectors - before.mean(axis=0)) @ ridge_probe(before, after - before)
            mapped = vectors + change + (after - before).mean(axis=0)
            scores.append(transferability.logme(mapped, labels))
        return np.array(scores)
