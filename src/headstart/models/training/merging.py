"""One model from several that were trained from the same initialisation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headstart.base.digests import digest
from headstart.data.kinds import Kind
from headstart.models.training.trained import TrainedModel


def merged(models: Sequence[TrainedModel], kind: Kind) -> TrainedModel:
    """The mean of their tuned weights, and of those heads that mean the same for `kind`."""
    heads = [model for model in models if kind.agrees_with(model.kind)] or [models[0]]
    order = kind.shared_outputs(heads[0].kind)
    heads = [model for model in heads if kind.shared_outputs(model.kind) == order]
    tensors = {
        name: np.mean([m.tensors[name] for m in (heads if "head." in name else models)], axis=0)
        for name in models[0].tensors
    }
    identity = digest([model.cache_identity for model in models], kind)
    return replace(heads[0], tensors=tensors, cache_identity=identity, costs={})
