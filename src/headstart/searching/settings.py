"""How a search is asked to choose."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError, require_at_least, require_one_of
from headstart.data.kinds import Classification, Kind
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
from headstart.searching.posterior import MOST_MODELS

DEFAULT_FOLDS = 3
LOW, NORMAL, HIGH = EFFORTS = ("low", "normal", "high")
#: A closed-form head is cubic in the rows, and past this many, training gets more from them.
_MOST_CLOSED_FORM_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """`encoder` is the preset's; `models` are those that the user named in its place."""

    encoder: EncoderSettings
    models: tuple[str | Path, ...]
    selector: Selector
    pipeline: str
    recipe: Recipe
    closed_form: bool
    sampling: Sampling
    effort: str
    top: int | None
    ensemble: bool
    folds: int

    def __post_init__(self) -> None:
        require_one_of("effort", self.effort, EFFORTS)
        require_at_least(1, "--top", self.top)
        require_at_least(2, "--folds", self.folds)
        if self.ensemble and (len(self.models) > 1 or self.effort == HIGH):
            raise HeadstartError(
                "An ensemble shares one encoder. Leave out --ensemble, or give one --model "
                "without --effort high."
            )

    @property
    def most_models(self) -> int:
        return MOST_MODELS if self.ensemble else 1

    @property
    def merges(self) -> bool:
        """Whether the mean of the best sources' adapters stands in for their ensemble."""
        return self._usual and not self.ensemble

    @property
    def _usual(self) -> bool:
        """Another --tuning or --preset asks for its own training."""
        return self.closed_form and self.recipe == Recipe()

    def fits_in_closed_form(self, kind: Kind, rows: int) -> bool:
        return self._usual and isinstance(kind, Classification) and rows <= _MOST_CLOSED_FORM_ROWS

    def pool_encoder(self, *, closed_form: bool) -> EncoderSettings:
        """For raw sources; a library has its own."""
        usual = CLASSIFIER_MODEL if closed_form else self.encoder.model
        return replace(self.encoder, model=self.models[0] if self.models else usual)

    def other_encoders(self, pools: EncoderSettings, *, closed_form: bool) -> list[EncoderSettings]:
        """Those that compete without transfer. An unusual library's encoder is left alone."""
        first, models = full_name(pools.model), self.models[1:]
        if not (self.models or self.ensemble) and first in (DEFAULT_MODEL, CLASSIFIER_MODEL):
            models = (CLASSIFIER_MODEL,) * closed_form
            models += (LARGE_CLASSIFIER_MODEL,) * (self.effort == HIGH)
        elif not self.models and first == MULTILINGUAL_MODEL:
            models = (LARGE_MULTILINGUAL_MODEL,) * (self.effort == HIGH)
        others = (name for name in dict.fromkeys(map(full_name, models)) if name != first)
        return [replace(self.encoder, model=name) for name in others]

    def for_record(self) -> dict[str, Any]:
        return {
            "method": self.selector.name,
            "effort": self.effort,
            "top": self.top,
            "single": not self.ensemble,
            "folds": self.folds,
            "sample": self.sampling.rank_rows,
            "source_rows": self.sampling.train_rows,
            "seed": self.sampling.seed,
        }
