"""What the texts that a model learnt from have in common, to tell a text that is unlike them all.

It holds their mean, their spread and the space of their main directions, and no row's own vector.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from headstart.base.arrays import Array, unit
from headstart.base.storage import damaged

FAMILIAR_FILE = "familiar.safetensors"
#: The share of new texts like the model's own that are called unfamiliar all the same.
FALSE_ALARMS = 0.08
#: The mean of fewer would say too much of each.
_FEWEST_ROWS = 5
_MOST_DIRECTIONS, _FOLDS = 64, 20
#: The weight of the best class's lead beside the distance, each by its spread, for many classes.
#: The distance tells texts from elsewhere, and the lead those of a neighbouring class.
_LEAD_WEIGHT = 1.5
_SURPRISING = 0.01


@dataclass(frozen=True)
class Familiar:
    """A text is unfamiliar if its `strangeness` is over the `limit`, which so many `rows` set."""

    centre: Array
    factors: Array
    directions: Array
    lead_weight: Array
    limit: Array
    rows: Array

    @classmethod
    def of(cls, embeddings: Array, groups: Array, held_out: Array) -> "Familiar | None":
        """Set the limit from rows that are held out, a whole group at a time.

        `held_out` has each row's outputs, if it has one class and a model has not seen it, or NaN.
        """
        folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
        if len(np.unique(embeddings, axis=0)) < _FEWEST_ROWS or not folds.any():
            return None
        scores, weight = np.empty(len(folds)), 0.0
        for held in (folds == fold for fold in np.unique(folds)):
            scores[held] = cls._fitted(embeddings[~held])._distance(embeddings[held])
        if (known := ~np.isnan(held_out[:, 0])).sum() >= _FEWEST_ROWS:
            scores, leads = scores[known], _lead(held_out[known])
            share = _LEAD_WEIGHT * (1 - 1 / held_out.shape[1])
            weight = share * scores.std() / max(leads.std(), 1e-3)
            scores -= weight * leads
        # With this method, a new row passes the quantile as often as it says (Vovk et al. 2005).
        limit = np.quantile(scores, 1 - FALSE_ALARMS, method="weibull")
        whole, numbers = cls._fitted(embeddings), np.array([[weight], [limit], [len(scores)]])
        # A main direction may be nearly one odd row's, so they are turned within their space.
        rng, count = np.random.default_rng(zlib.crc32(embeddings.tobytes())), len(whole.directions)
        turned = np.linalg.qr(rng.normal(size=(count, count)))[0] @ whole.directions
        return cls(whole.centre, whole.factors, turned, *numbers)

    @classmethod
    def _fitted(cls, embeddings: Array) -> "Familiar":
        rows = np.array([*{row.tobytes(): row for row in embeddings}.values()], dtype=float)
        centre, variances = rows.mean(axis=0), rows.var(axis=0)
        factors = (len(centre) * (variances + 1e-3 * variances.mean() + 1e-12)) ** -0.5
        rows = unit((rows - centre) * factors)
        mixes = np.linalg.eigh(rows @ rows.T)[1].T[::-1]
        directions = unit(mixes[: min(min(rows.shape) // 2, _MOST_DIRECTIONS)] @ rows)
        return cls(centre, factors, directions, *np.zeros((3, 1)))

    def unexplained(self, embeddings: Array, share: float = 1.0) -> Array:
        """Scale these embeddings, and take out this share of what the main directions explain."""
        scaled = (embeddings - self.centre) * self.factors
        return scaled - share * (scaled @ self.directions.T) @ self.directions

    def _distance(self, embeddings: Array) -> Array:
        return np.log((self.unexplained(embeddings) ** 2).sum(axis=1) + 1e-9)

    def strangeness(self, embeddings: Array, outputs: Array) -> Array:
        distance = self._distance(embeddings)
        return distance - self.lead_weight * _lead(outputs) if self.lead_weight.any() else distance

    def warning(self, unfamiliar: int, texts: int) -> str | None:
        """Say so if far more are unfamiliar than chance and the limit's own error would make."""
        places = self.rows.item() + 1
        beyond = max(FALSE_ALARMS * places, 1)
        if unfamiliar <= 2 * texts * beyond / places:
            return None
        from scipy.stats import betabinom

        if betabinom.sf(unfamiliar - 1, texts, beyond, places - beyond) > _SURPRISING:
            return None
        return (
            f"{unfamiliar:,} of {texts:,} texts are unlike those that the model learnt from, where "
            f"about {beyond / places:.0%} would be usual. Its answers for them may be wrong; "
            "`headstart suggest` picks some to label."
        )

    def write(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(own, np.float32) for name, own in vars(self).items()}
        (folder / FAMILIAR_FILE).write_bytes(save(arrays))

    @classmethod
    def read(cls, folder: Path) -> "Familiar | None":
        """Give None for a model that was saved without one."""
        if not (path := folder / FAMILIAR_FILE).exists():
            return None
        try:
            return cls(**load_file(path))
        except (OSError, SafetensorError, TypeError) as error:
            raise damaged(path, str(error).partition("\n")[0]) from error


def _lead(outputs: Array) -> Array:
    return outputs.max(axis=1) - outputs.mean(axis=1)
