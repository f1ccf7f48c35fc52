"""The score against the number of labels: measured below it, and forecast above."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headstart.searching.diagnosis.estimate import Estimate

_MOST_HALVINGS, _FEWEST_ROWS = 3, 6
_FORECAST_DOUBLINGS = (1, 2)
#: On the development targets, a doubling of the labels removes this share of the errors, and
#: repeats this share of the gain of each of the last two.
_DECAY, _MOMENTUM = 0.06, 0.3
#: Of a forecast gain: the half-width of its own 80% interval.
_GAIN_MARGIN = 0.7


@dataclass(frozen=True)
class CurvePoint:
    """With an 80% interval."""

    rows: int
    score: float
    low: float
    high: float
    forecast: bool


def smaller_shares(rows: int) -> list[float]:
    """List the shares of so many rows that are worth measuring: a half, a quarter, an eighth."""
    return [0.5**n for n in range(1, _MOST_HALVINGS + 1) if rows >> n >= _FEWEST_ROWS]


def forecast_gain(score: float, losses: Sequence[float], doublings: float) -> float:
    """Foresee what more labels add to a score that has these `losses` at the `smaller_shares`."""
    errors, halvings = max(1 - score, 1e-3), min(len(losses), 2)
    lately = max(losses[halvings - 1], 0) / halvings if losses else 0.0
    return errors * (1 - (1 - min(_DECAY + _MOMENTUM * lately / errors, 0.4)) ** doublings)


def learning_curve(rows: int, losses: Sequence[float], now: Estimate) -> list[CurvePoint]:
    """Draw the curve through `now`."""
    margin = max(now.high - now.score, now.score - now.low)

    def point(count: int, score: float, doubt: float) -> CurvePoint:
        bounds = np.clip([score, score - doubt, score + doubt], 0, 1).tolist()
        return CurvePoint(count, bounds[0], bounds[1], bounds[2], forecast=count > rows)

    curve = [point(rows >> n, now.score - lost, margin) for n, lost in enumerate([0, *losses])][
        ::-1
    ]
    for doublings in _FORECAST_DOUBLINGS:
        gain = forecast_gain(now.score, losses, doublings)
        doubt = float(np.hypot(margin, _GAIN_MARGIN * gain))
        curve.append(point(rows << doublings, now.score + gain, doubt))
    return curve
