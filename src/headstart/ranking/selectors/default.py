"""The default selector: each source's expected gain over no transfer."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from statistics import fmean
from typing import Self

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.profile import Need, Profile
from headstart.ranking.selectors.gain import Gain
from headstart.ranking.selectors.gain_model import GainModel, Ranker, SettingModels, built_in_ranker
from headstart.ranking.selectors.predictors import (
    REASONS,
    RECORD,
    ROWS,
    SAME_REASON,
    Predictors,
    adapter_predictors,
    cheap_predictors,
    linear_setting,
    setting_of,
)
from headstart.ranking.selectors.selector import Scored, Selector, register


@register
class Default(Selector):
    name = "default"
    summary = (
        "The expected gain, from a small model of cheap signals that was fitted on past grids."
    )
    needs = frozenset({Need.EMBEDDINGS, Need.POINTS})
    raw_data = False

    def __init__(self, ranker: Ranker | None = None) -> None:
        self._ranker, self._linear = ranker, False

    def for_head(self, *, linear: bool) -> Self:
        """Forecast for a linear head, or for training every candidate, as a grid does.

        A ranker of the user's own has learnt only from the latter, and is followed in both.
        """
        other = copy(self)
        other._linear = linear and self._ranker is None
        return other

    def models(self, target: Profile, source: Predictors | None = None) -> SettingModels:
        setting = setting_of(target.kind)
        if self._linear and source and setting == ROWS:
            setting = linear_setting(source)
        return (self._ranker or built_in_ranker()).settings[setting]

    def predictors(
        self, target: Profile, sources: Sequence[Profile], seed: int
    ) -> list[Predictors]:
        return cheap_predictors(target, sources, seed)

    def _explained(self, target: Profile, sources: Sequence[Profile], seed: int) -> list[Scored]:
        return self.forecasts(target, self.predictors(target, sources, seed))

    def forecasts(self, target: Profile, predictors: Sequence[Predictors]) -> list[Scored]:
        """Each from all that is known of its source, so only some need an adapter's predictors."""
        names = {name for known in predictors for name in known}
        usual = {
            name: fmean(known[name] for known in predictors if name in known) for name in names
        }
        forecasts = []
        for source_predictors in predictors:
            models = self.models(target, source_predictors)
            applied = models.with_adapters.covers(source_predictors)
            model = models.with_adapters if applied else models.cheap
            prior = model.prior(source_predictors, target.size)
            gain = Gain.of(prior.mean, prior.variance)
            forecasts.append(Scored(prior.mean, gain, _reason(model, source_predictors, usual)))
        return forecasts

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        return np.array([scored.score for scored in self._explained(target, sources, seed)])


@register
class WithAdapters(Default):
    name = "default+adapters"
    summary = "The same, also knowing what each source's adapter makes of the target."
    needs = Default.needs | {Need.SOURCE_MODELS, Need.APPLIED}

    def predictors(
        self, target: Profile, sources: Sequence[Profile], seed: int
    ) -> list[Predictors]:
        cheap = zip(cheap_predictors(target, sources, seed), sources, strict=True)
        return [cheap_ones | adapter_predictors(target, source) for cheap_ones, source in cheap]


def _reason(model: GainModel, predictors: Predictors, usual: Predictors) -> str:
    """The two predictors that most lift a source above its pool, or most lower it below."""
    effects: dict[str, float] = defaultdict(float)
    offsets: dict[str, float] = defaultdict(float)
    for name in predictors.keys() & model.weights.keys():
        if name.startswith(RECORD):
            effects[RECORD] = offsets[RECORD] = model.weights[name]
            continue
        offset = predictors[name] - usual[name]
        effects[SAME_REASON.get(name, name)] += model.weights[name] * offset
        offsets[SAME_REASON.get(name, name)] += offset
    side = 1 if sum(effects.values()) >= 0 else -1
    notable = [name for name in sorted(effects) if side * effects[name] > model.scatter / 20]
    strongest = sorted(notable, key=lambda name: -abs(effects[name]))[:2]
    return "; ".join(REASONS[name][offsets[name] < 0] for name in strongest) or "nothing stands out"
