"""The models that a search may train on the target."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np

from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.encoding.checkpoint import (
    CLASSIFIER_MODEL,
    DEFAULT_MODEL,
    LARGE_CLASSIFIER_MODEL,
    LARGE_MULTILINGUAL_MODEL,
    MULTILINGUAL_MODEL,
)
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.presets import TUNING_SCHEDULE, TUNINGS, shared_architecture, with_tuning
from headstart.models.recipe import FROZEN, LAYERS, PAIRED_LAYERS, Recipe
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.runtime.jobs import Trainable, TrainJob, target_job

#: The first's lead over the second on development targets; see docs/few-labels.md.
_ENCODER_LEADS = {
    (CLASSIFIER_MODEL, DEFAULT_MODEL): 0.04,
    (LARGE_CLASSIFIER_MODEL, CLASSIFIER_MODEL): 0.005,
    (LARGE_CLASSIFIER_MODEL, DEFAULT_MODEL): 0.045,
    (LARGE_MULTILINGUAL_MODEL, MULTILINGUAL_MODEL): 0.03,
}
_WIDER_GAIN, _ENCODER_DEVIATION = 0.01, 0.025
#: In benchmarks/few_shot_combining.py, merged adapters gained half of what an ensemble did.
_MERGED_SHARE = 0.5
#: The names of candidates whose predictions are averaged; often just one.
Ensemble = tuple[str, ...]


def name_of(ensemble: Ensemble) -> str:
    return " + ".join(ensemble)


@dataclass(frozen=True)
class Candidate:
    """`prior` is its gain over the recipe from scratch, as the ranker foresees from `features`.

    It takes on the adapters of `start`, which has learnt from `sources`.
    """

    name: str
    encoder: EncoderSpec
    recipe: Recipe
    prior: GainPrior = field(default_factory=GainPrior)
    start: Trainable | None = None
    sources: tuple[str, ...] = ()
    features: Mapping[str, float] = field(default_factory=dict)

    def starting_from(
        self, name: str, start: Trainable, sources: Sequence[str], prior: GainPrior
    ) -> Self:
        architecture = replace(start.architecture, pooling=self.recipe.architecture.pooling)
        recipe = replace(self.recipe, architecture=architecture)
        return replace(
            self, name=name, recipe=recipe, prior=prior, start=start, sources=tuple(sources)
        )

    def untuned(self) -> Self:
        """A closed-form head needs no training beyond its own fit."""
        architecture = self.recipe.architecture
        architecture = architecture if self.start else replace(architecture, tuning=FROZEN)
        schedule = replace(self.recipe.target, epochs=0)
        return replace(
            self, recipe=replace(self.recipe, architecture=architecture, target=schedule)
        )

    def job(self, rows: Examples, kind: Kind, seed: int) -> TrainJob:
        return replace(target_job(self.encoder, self.recipe, rows, kind, seed), start=self.start)


def no_transfer_candidates(
    encoder: EncoderSpec, recipe: Recipe, frozen_prior: GainPrior
) -> list[Candidate]:
    """A head on frozen embeddings, and the recipe from scratch, over which gains are counted."""
    frozen = Candidate("frozen embeddings", encoder, with_tuning(recipe, FROZEN), frozen_prior)
    return [frozen, Candidate(TUNINGS[recipe.architecture.tuning], encoder, recipe)]


def closed_form_candidate(encoder: EncoderSpec, *, paired: bool) -> Candidate:
    pooling = PAIRED_LAYERS if paired else LAYERS
    architecture = shared_architecture(encoder.checkpoint.depth(), pooling)
    return Candidate(
        f"{_short_name(encoder)} alone", encoder, Recipe(architecture, target=TUNING_SCHEDULE)
    )


def on_another_encoder(candidate: Candidate, encoders: Sequence[EncoderSpec]) -> Candidate:
    """Against the first of `encoders`. Of unknown ones, the wider tends to be better."""
    ours, theirs = candidate.encoder.checkpoint, encoders[0].checkpoint
    if (ours.name, theirs.name) in _ENCODER_LEADS:
        gain = _ENCODER_LEADS[ours.name, theirs.name]
    elif (theirs.name, ours.name) in _ENCODER_LEADS:
        gain = -_ENCODER_LEADS[theirs.name, ours.name]
    else:
        gain = _WIDER_GAIN * np.sign(ours.width() - theirs.width()).item()
    name, short = candidate.name, _short_name(candidate.encoder)
    if list(map(_short_name, encoders)).count(short) > 1:
        name = f"{name} ({ours.name})"
    elif not name.startswith(short):
        name = f"{name} ({short})"
    return replace(candidate, name=name, prior=GainPrior(gain, _ENCODER_DEVIATION))


def merged_candidate(best: Sequence[Candidate], start: Trainable, bonus: GainPrior) -> Candidate:
    """It has the mean gain of the `best`, and part of the `bonus` of averaging their answers."""
    priors, names = [c.prior for c in best], [c.name for c in best]
    prior = GainPrior(
        fmean(p.mean for p in priors) + _MERGED_SHARE * bonus.mean,
        math.hypot(*(p.deviation / len(best) for p in priors), bonus.deviation),
        tuple(map(fmean, zip(*(p.loadings for p in priors), strict=True))),
    )
    merged = best[0].starting_from(f"{', '.join(names)} (merged)", start, names, prior)
    return replace(merged, features={})


def _short_name(encoder: EncoderSpec) -> str:
    return Path(encoder.checkpoint.name).name
