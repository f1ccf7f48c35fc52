"""Giving no label where the model is unsure."""

from dataclasses import replace

from headstart.base.errors import HeadstartError
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction


def check_threshold(min_confidence: float | None, kind: Kind) -> None:
    if min_confidence is None:
        return
    if not 0 <= min_confidence <= 1:
        raise HeadstartError(f"--min-confidence is from 0 to 1, as in 0.8, not {min_confidence}.")
    if not kind.has_confidence:
        raise HeadstartError("A regression model has no confidence. Leave out --min-confidence.")


def if_confident(prediction: Prediction, min_confidence: float | None) -> Prediction:
    """A withheld prediction keeps its confidence, its probabilities and its surer entities."""
    if min_confidence is None or prediction.confidence is None:
        return prediction
    sure = [entity for entity in prediction.entities if entity.confidence >= min_confidence]
    if prediction.confidence >= min_confidence:
        return replace(prediction, entities=sure)
    return replace(prediction, label=None, spans=[], entities=sure)
