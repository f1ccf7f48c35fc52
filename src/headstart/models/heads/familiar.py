"""What the texts that a model learnt from have in common, to tell a text that is unlike them all.

It holds their mean, their spread and their main directions, and nothing of any one row.
"""

from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Familiar:
    """A text is unfamiliar if the `directions` leave more than `limit` of its embedding."""

    centre: Array
    factors: Array
    directions: Array
    limit: Array

    @classmethod
    def of(cls, embeddings: Array, groups: Array) -> "Familiar | None":
        """Set the limit from rows that are held out, a whole group at a time."""
        folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
        if len(np.unique(embeddings, axis=0)) < _FEWEST_ROWS:
            return None
        held_out = [
            cls._fitted(embeddings[folds != fold]).strangeness(embeddings[folds == fold])
            for fold in np.unique(folds)
        ]
        limit = np.quantile(np.concatenate(held_out), [1 - FALSE_ALARMS], method="weibull")
        return replace(cls._fitted(embeddings), limit=limit)

    @classmethod
    def _fitted(cls, embeddings: Array) -> "Familiar":
        centre, variances = embeddings.mean(axis=0), embeddings.var(axis=0)
        factors = (variances + variances.mean() + 1e-12) ** -0.5
        axes = np.linalg.svd(unit((embeddings - centre) * factors), full_matrices=False)[2]
        return cls(centre, factors, axes[: min(len(axes) // 2, _MOST_DIRECTIONS)], np.ones(1))

    def strangeness(self, embeddings: Array) -> Array:
        along = unit((embeddings - self.centre) * self.factors) @ self.directions.T
        return 1 - (along**2).sum(axis=1)

    def unfamiliar(self, embeddings: Array) -> Array:
        return self.strangeness(embeddings) > self.limit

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
