"""How a search is asked to choose."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headstart.base.errors import require_at_least, require_one_of
from headstart.models.encoding.checkpoint import (
    CLASSIFIER_MODEL,
    DEFAULT_MODEL,
    LARGE_CLASSIFIER_MODEL,
    LARGE_MULTILINGUAL_MODEL,
    MULTILINGUAL_MODEL,
    full_name,
)
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.recipe import Recipe
from headstart.pools.source_samples import Sampling
from headstart.ranking.selectors.selector import Selector

DEFAULT_FOLDS = 3
#: In gigabytes.
DEFAULT_DOWNLOAD_LIMIT = 1.5
LOW, NORMAL, HIGH = EFFORTS = ("low", "normal", "high")
_SHORTLISTED = 3
_SHORTLISTED_MODELS = {LOW: 0, NORMAL: 2, HIGH: 3}
_LARGER = {
    DEFAULT_MODEL: LARGE_CLASSIFIER_MODEL,
    CLASSIFIER_MODEL: LARGE_CLASSIFIER_MODEL,
    MULTILINGUAL_MODEL: LARGE_MULTILINGUAL_MODEL,
}


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """`encoder` is the preset's; `models` are those that the user named in its place."""

    encoder: EncoderSettings
    models: tuple[str | Path, ...]
    selector: Selector
    pipeline: str
    recipe: Recipe
    linear: bool
    sampling: Sampling
    effort: str
    top: int | None
    ensemble: bool
    folds: int
    task: str | None = None
    download_limit: float = DEFAULT_DOWNLOAD_LIMIT

    def __post_init__(self) -> None:
        require_one_of("effort", self.effort, EFFORTS)
        require_at_least(1, "--top", self.top)
        require_at_least(2, "--folds", self.folds)
        require_at_least(0, "--download-limit", self.download_limit)

    @property
    def shortlisted(self) -> int:
        """How many of the best-ranked sources are tried."""
        return self.top or (1 if self.effort == LOW else _SHORTLISTED)

    @property
    def shortlisted_models(self) -> int:
        """How many published models are tried, unless the user has named more."""
        return _SHORTLISTED_MODELS[self.effort]

    def pool_encoder(self, *, linear: bool) -> EncoderSettings:
        """For raw sources; a library has its own."""
        usual = CLASSIFIER_MODEL if linear else self.encoder.model
        return replace(self.encoder, model=self.models[0] if self.models else usual)

    def encoders(self, pools: EncoderSettings, *, linear: bool) -> list[EncoderSettings]:
        """List those that compete without transfer, first the one that sources are to improve.

        Under a linear head, the default library encoder is so much weaker than the search's own
        that its sources can only join that. An unusual library's encoder is left alone.
        """
        first, others = pools, list(self.models[1:])
        if not self.models and linear and full_name(pools.model) == DEFAULT_MODEL:
            first = replace(self.encoder, model=CLASSIFIER_MODEL)
        if not self.models and self.effort == HIGH and full_name(first.model) in _LARGER:
            others = [_LARGER[full_name(first.model)]]
        names = (
            name for name in dict.fromkeys(map(full_name, others)) if name != full_name(first.model)
        )
        return [first, *(replace(self.encoder, model=name) for name in names)]

    def for_record(self) -> dict[str, Any]:
        return {
            "method": self.selector.name,
            "effort": self.effort,
            "top": self.top,
            "ensemble": self.ensemble,
            "folds": self.folds,
            "sample": self.sampling.rank_rows,
            "source_rows": self.sampling.train_rows,
            "seed": self.sampling.seed,
            **({"task": self.task} if self.task else {}),
        }
