"""Making probabilities and thresholds of held-out scores, with priors that steady them."""

from collections.abc import Callable

import numpy as np

from headstart.base.arrays import Array

_LOG_DEVIATION, _LOG_RANGE = 0.7, (-2.7, 2.2)
#: The separation of all the classes together counts for this many of one class's rows.
_POOLED_ROWS = 10
_LEAST_SEPARATION, _MOST_CORRELATION = 0.3, 0.98
#: A class on every row has scores that differ only by rounding, which must not decide it.
_LEAST_SPREAD = 1e-4


def best_scale(log_likelihood: Callable[[float], float]) -> float:
    """Find the inverse temperature (Guo et al. 2017) under a log-normal prior around one."""
    from scipy.optimize import minimize_scalar

    def cost(log_scale: float) -> float:
        return (log_scale / _LOG_DEVIATION) ** 2 / 2 - log_likelihood(np.exp(log_scale))

    return float(np.exp(minimize_scalar(cost, bounds=_LOG_RANGE, options={"xatol": 1e-3}).x))


def logit_scale(logits: Array, targets: Array) -> float:
    """Find the factor with which a softmax of `logits` best explains one-hot `targets`."""
    from scipy.special import log_softmax

    return best_scale(lambda scale: float((log_softmax(scale * logits, axis=1) * targets).sum()))


def confidence_curve(chances: Array, right: Array) -> tuple[float, float]:
    """Find the slope and offset that calibrate these chances' log-odds (Platt 1999)."""
    from scipy.optimize import minimize
    from scipy.special import log_expit, logit

    odds, signs = logit(chances.clip(1e-6, 1 - 1e-6)), 2 * right - 1

    def cost(curve: Array) -> float:
        fit = log_expit(signs * (np.exp(curve[0]) * odds + curve[1])).sum()
        return float(((curve[0] / _LOG_DEVIATION) ** 2 + curve[1] ** 2) / 2 - fit)

    log_slope, offset = minimize(cost, [0, 0], bounds=[_LOG_RANGE, (None, None)]).x
    return round(float(np.exp(log_slope)), 3), round(float(offset), 3)


def log_odds_and_thresholds(scores: Array, targets: Array) -> tuple[Array, Array, Array]:
    """Give each class the scale and offset that make log-odds of its scores, and its threshold.

    A class's scores are taken as two Gaussians of one spread. The probability from which naming
    it pays is half of the best F1 that those allow (Lipton et al. 2014).
    """
    from scipy.special import ndtr

    rows, mean = targets.sum(axis=0), scores.mean(axis=0)
    spread = scores.std(axis=0).clip(_LEAST_SPREAD)
    share = (rows + 0.5) / (len(targets) + 1)
    variance = share * (1 - share)
    correlation = ((scores - mean) / spread * targets).mean(axis=0) / np.sqrt(variance)
    correlation = correlation.clip(-_MOST_CORRELATION, _MOST_CORRELATION)
    own = correlation / np.sqrt(variance * (1 - correlation**2))
    pooled = (rows @ own + 1) / (rows.sum() + 1)
    separation = (rows * own + _POOLED_ROWS * pooled) / (rows + _POOLED_ROWS)
    separation = separation.clip(_LEAST_SEPARATION)
    scale = separation * np.sqrt(1 + variance * separation**2) / spread
    offset = separation**2 * (share - 0.5) + np.log(share / (1 - share)) - scale * mean
    cuts = np.linspace(-3, 3 + separation, 200)
    hits = share * ndtr(separation - cuts)
    f1 = 2 * hits / (hits + (1 - share) * ndtr(-cuts) + share)
    return scale, offset, f1.max(axis=0) / 2
