"""Learning which texts are familiar to a search's model, as its first backbone reads them."""

import numpy as np

from headstart.models.heads.familiar import Familiar
from headstart.runtime.backbones import LoadedBackbone
from headstart.searching.fitting.fitter import Fitted, Fitter

_MOST_ROWS = 500


def familiar_to(model: Fitted, fitter: Fitter) -> Familiar | None:
    """Go by the labelled rows or, if there are none, by the target's texts."""
    problem = fitter.problem
    rows = problem.train or problem.profile.examples
    groups = fitter.groups if problem.train else np.arange(len(rows))
    kept = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    if not (rows := rows.take(kept)):
        return None
    first = LoadedBackbone(fitter.scheduler, fitter.messages, model.first, model.kind, rows)
    held_out = np.full((len(groups), model.kind.outputs), np.nan)
    if model.kind.exclusive:
        held_out[model.positions] = model.held_out
    return Familiar.of(first.embeddings(rows), groups[kept], held_out[kept])
