"""Selectors that compare a model of the target with a model of each source.

Both start from one initialisation. TaskEmb's components are each tuned tensor, each layer's output
and, in the BERT family, its attention output, and the pooled output; those that a task lacks are
left out. `taskemb:full` is the method as Vu et al. ran it. It and `taskemb:frozen` cache an
encoder-sized vector a task.
"""

from collections.abc import Sequence

import numpy as np

from headstart.base.arrays import Array, Arrays
from headstart.models.recipe import FROZEN
from headstart.profiles.profile import Need, Profile
from headstart.ranking.selectors.selector import SELECTORS, Selector, register

_BOTH_MODELS = frozenset({Need.TARGET_LABELS, Need.SOURCE_MODELS, Need.TARGET_MODEL})
_FUSION_OFFSET = 60
_MOMENTS = np.array([0.1, 0.2, 0.3, 0.5, 0.7])
#: Of the training, since the loss of a single step is mostly noise.
_SMOOTHING = 0.05


def fused(scores: Array) -> Array:
    """Reciprocal rank fusion (Cormack et al. 2009) of columns of scores; ties share their rank."""
    from scipy.stats import rankdata

    return (1 / (_FUSION_OFFSET + rankdata(-scores, axis=0))).sum(axis=1)


def _cosine(first: Array, second: Array) -> float:
    """In float64, as the products of squared gradients are too small for float32."""
    first, second = first.astype(float), second.astype(float)
    length = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / length) if length else 0.0


@register
class TaskEmb(Selector):
    name = "taskemb"
    summary = (
        "Cosines between the tasks' Fisher information, fused over its components (Vu et al.). "
        "taskemb:full tunes every weight, and taskemb:frozen only a head."
    )
    needs = _BOTH_MODELS | {Need.FISHER}
    tunings = ("full", FROZEN)

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        ours = target.tuned().fisher()

        def cosines(theirs: Arrays) -> dict[str, float]:
            return {name: _cosine(ours[name], theirs[name]) for name in ours if name in theirs}

        found = [cosines(source.tuned().fisher()) for source in sources]
        # Tagging and QA have no pooled output.
        shared = [name for name in sorted(ours) if all(name in each for each in found)]
        return fused(np.array([[each[name] for name in shared] for each in found])) / len(shared)


@register
class TextAndTask(Selector):
    name = "text+task"
    summary = "The rankings of textemb and taskemb, fused (Vu et al.); also with :full or :frozen."
    needs = TaskEmb.needs | {Need.EMBEDDINGS}
    tunings = TaskEmb.tunings

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        parts = [SELECTORS[name].score(target, sources, seed) for name in ("textemb", "taskemb")]
        return fused(np.column_stack(parts))


def loss_slopes(losses: Array) -> Array:
    """Per whole training, from a line fitted around each moment."""
    if len(losses) < 2:
        return np.zeros(len(_MOMENTS))
    progress, width = np.linspace(0, 1, len(losses)), max(_SMOOTHING, 1 / len(losses))
    closeness = np.exp(-0.25 * ((progress - _MOMENTS[:, None]) / width) ** 2)
    return np.array([np.polyfit(progress, losses, deg=1, w=weights)[0] for weights in closeness])


@register
class CurveGrad(Selector):
    name = "curvegrad"
    summary = "The cosine between the slopes of the two training losses (Vu et al.)."
    needs = _BOTH_MODELS
    raw_data = False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        target_slopes = loss_slopes(target.tuned().losses)
        return np.array([_cosine(target_slopes, loss_slopes(s.tuned().losses)) for s in sources])


@register
class TuPaTE(Selector):
    name = "tupate"
    summary = "The cosine between what training changed in the two adapters (Zhou et al. 2022)."
    needs = _BOTH_MODELS
    raw_data = False

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        target_change = target.tuned().change()
        return np.array([_cosine(target_change, source.tuned().change()) for source in sources])
