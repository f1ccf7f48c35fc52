"""A feature of a pair: a representation, a measure and a level, written as `tf:renyi:size=3000`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, require_one_of, unknown
from headstart.profiles.profile import Profile
from headstart.ranking.measures.aggregation import (
    LEVELS,
    Aggregation,
    check_combination,
    compare,
    usual_level,
)
from headstart.ranking.measures.measure import MEASURES
from headstart.ranking.representations.representation import REPRESENTATIONS, Representation, View
from headstart.ranking.selectors.selector import SELECTORS, Selector

for _module in ("counted", "embedded", "topics", "dce"):
    import_module(f"headstart.ranking.representations.{_module}")  # each registers its own

_SIZES = {key.replace("_", "-"): key for key in asdict(Aggregation()) if key != "level"}
_HIGHER_IS_NEARER = ("coverage", "first-bin")
_IN_SIGNATURES = ("semb", "tf", "tfidf")


@dataclass(frozen=True)
class Feature:
    name: str
    representation: Representation
    options: tuple[tuple[str, Any], ...]
    measure: str
    aggregation: Aggregation
    width: float | None


def parse_feature(name: str, kernel_width: float | None = None) -> Feature:
    """After the representation come, in any order, choices by value and numbers as key=value."""
    first, *parts = name.split(":")
    chosen = REPRESENTATIONS[first]
    choices = {key: value for key, value in chosen.options.items() if isinstance(value, tuple)}
    choices["measure"] = chosen.summaries or tuple(MEASURES)
    numbers = [key for key in chosen.options if key not in choices]
    if not chosen.summaries:
        choices["level"] = LEVELS
        numbers += [*_SIZES, "width"]
    given: dict[str, Any] = {}
    for part in parts:
        key, equals, value = part.partition("=")
        if not equals:
            owners = {choice: option for option, values in choices.items() for choice in values}
            if part not in owners:
                raise _unknown_part(part, chosen, [*owners, *(f"{n}=N" for n in numbers)])
            key, value = owners[part], part
        require_one_of(f"option of {first}", key, [*choices, *numbers])
        if key in given:
            raise HeadstartError(f"'{name}' gives the {key} twice.")
        if key in choices:
            require_one_of(key, value, choices[key])
        given[key] = value if key in choices else _number(key, value)
    measure, aggregation = given.get("measure", chosen.measure), Aggregation()
    if not chosen.summaries:
        histograms = chosen.placed and measure.startswith("wasserstein")
        level = given.get("level", LEVELS[0] if histograms else usual_level(MEASURES[measure]))
        aggregation = Aggregation(level, **{v: given[k] for k, v in _SIZES.items() if k in given})
        check_combination(MEASURES[measure], level, counts=chosen.counts, placed=chosen.placed)
    defaults = {k: v[0] if isinstance(v, tuple) else v for k, v in chosen.options.items()}
    options = tuple((key, given.get(key, default)) for key, default in defaults.items())
    return Feature(name, chosen, options, measure, aggregation, given.get("width", kernel_width))


def _unknown_part(part: str, chosen: Representation, known: list[str]) -> HeadstartError:
    if chosen.summaries and (part in MEASURES or part in LEVELS):
        return HeadstartError(
            f"{part} makes no sense for {chosen.name}, which compares words and has no documents "
            f"to aggregate. Choose one of its summaries: {', '.join(chosen.summaries)}."
        )
    return unknown(f"option of {chosen.name}", part, known)


def _number(key: str, text: str) -> float:
    try:
        number = float(text) if key == "width" else int(text)
    except ValueError:
        number = 0
    if not 0 < number < float("inf"):
        raise HeadstartError(f"{key} takes a number above 0, not '{text}'.")
    return number


class Comparison:
    """One target beside its sources. Features with one representation share its view."""

    def __init__(self, target: Profile, sources: Sequence[Profile], seed: int) -> None:
        self._tasks, self._seed = [target, *sources], seed
        self._views: dict[object, View] = {}

    def view(self, feature: Feature) -> View:
        key = (feature.representation.name, feature.options)
        if key not in self._views:
            options = dict(feature.options)
            self._views[key] = feature.representation.view(self._tasks, options, self._seed)
        return self._views[key]

    def values(self, feature: Feature) -> Array:
        """One number a source."""
        view = self.view(feature)
        if view.summaries:
            return view.summaries[feature.measure]
        target, *sources = view.documents
        return np.array(
            compare(
                feature.measure,
                target,
                sources,
                feature.aggregation,
                counts=feature.representation.counts,
                bins=view.bins,
                width=feature.width,
                seed=self._seed,
            )
        )


class Nearest(Selector):
    """The nearest first: by similarities for cosine, and otherwise the feature's values negated."""

    def __init__(self, feature: Feature) -> None:
        self.feature, self.name = feature, feature.name
        self.needs, self.summary = feature.representation.needs, feature.representation.summary
        self.raw_data = self.name not in _IN_SIGNATURES

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        return nearness(self.feature, Comparison(target, sources, seed).values(self.feature))


def nearness(feature: Feature, values: Array) -> Array:
    if feature.measure in _HIGHER_IS_NEARER:
        return values
    return (feature.measure == "cosine") - values


# Every representation is also a selector.
for _name in REPRESENTATIONS:
    SELECTORS.add(_name, Nearest(parse_feature(_name)))
