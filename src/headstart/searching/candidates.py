"""The models that a search may choose among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np

from headstart.models.encoding.checkpoint import (
    CLASSIFIER_MODEL,
    DEFAULT_MODEL,
    LARGE_CLASSIFIER_MODEL,
    LARGE_MULTILINGUAL_MODEL,
    MULTILINGUAL_MODEL,
)
from headstart.models.encoding.spec import EncoderSpec
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.runtime.backbones import Backbone
from headstart.runtime.jobs import Trainable

#: The first's lead over the second on the development targets.
_ENCODER_LEADS = {
    (CLASSIFIER_MODEL, DEFAULT_MODEL): 0.04,
    (LARGE_CLASSIFIER_MODEL, CLASSIFIER_MODEL): 0.005,
    (LARGE_CLASSIFIER_MODEL, DEFAULT_MODEL): 0.045,
    (LARGE_MULTILINGUAL_MODEL, MULTILINGUAL_MODEL): 0.03,
}
_WIDER_GAIN, _ENCODER_DEVIATION = 0.01, 0.025
#: On the development targets, what a source's smaller encoder added beside the search's own.
_GAIN_BESIDE = GainPrior(-0.003, 0.016)


@dataclass(frozen=True)
class Candidate:
    """Backbones that have learnt from `sources`. Its `prior` gain is over the plain encoder.

    `clues` are what the ranker knew of its one source. `slowness` is its time over the plain
    encoder's, where a published model adds to that.
    """

    name: str
    backbones: tuple[Backbone, ...]
    prior: GainPrior = field(default_factory=GainPrior)
    sources: tuple[str, ...] = ()
    clues: Mapping[str, float] = field(default_factory=dict)
    is_ensemble: bool = False
    slowness: float = 1.0

    @property
    def encoder(self) -> EncoderSpec:
        return self.backbones[0].encoder

    @property
    def is_plain(self) -> bool:
        return not (self.sources or self.is_ensemble)

    @property
    def is_published(self) -> bool:
        return any(backbone.asking for backbone in self.backbones)

    def starting_from(
        self, name: str, start: Trainable, sources: Sequence[str], prior: GainPrior
    ) -> Self:
        """Put a source's adapters on the encoder or, if they are for another, beside it."""
        backbones: tuple[Backbone, ...] = (self.backbones[0].starting_from(start),)
        if start.encoder != self.encoder:
            backbones, prior = self.backbones + backbones, _GAIN_BESIDE
        return replace(self, name=name, backbones=backbones, prior=prior, sources=tuple(sources))


def ensemble_of(best: Sequence[Candidate], bonus: GainPrior) -> Candidate:
    """It is expected to have their mean gain, and a `bonus`."""
    backbones = [backbone for candidate in best for backbone in candidate.backbones]
    deviation = np.hypot(fmean(c.prior.deviation for c in best), bonus.deviation)
    return Candidate(
        " + ".join(candidate.name for candidate in best),
        tuple(own for n, own in enumerate(backbones) if own not in backbones[:n]),
        GainPrior(fmean(c.prior.mean for c in best) + bonus.mean, float(deviation)),
        tuple(dict.fromkeys(source for candidate in best for source in candidate.sources)),
        is_ensemble=True,
    )


def on_another_encoder(candidate: Candidate, encoders: Sequence[EncoderSpec]) -> Candidate:
    """Name it, and expect its gain over the first of `encoders`. The wider tends to be better."""
    ours, theirs = candidate.encoder.checkpoint, encoders[0].checkpoint
    if (ours.name, theirs.name) in _ENCODER_LEADS:
        gain = _ENCODER_LEADS[ours.name, theirs.name]
    elif (theirs.name, ours.name) in _ENCODER_LEADS:
        gain = -_ENCODER_LEADS[theirs.name, ours.name]
    else:
        gain = _WIDER_GAIN * np.sign(ours.width() - theirs.width()).item()
    name, short = candidate.name, short_name(candidate.encoder)
    if list(map(short_name, encoders)).count(short) > 1:
        name = f"{name} ({ours.name})"
    elif not name.startswith(short):
        name = f"{name} ({short})"
    return replace(candidate, name=name, prior=GainPrior(gain, _ENCODER_DEVIATION))


def short_name(encoder: EncoderSpec) -> str:
    return Path(encoder.checkpoint.name).name
