"""What training ends in: a model, or a failure."""

from dataclasses import dataclass, field

from headstart.base.arrays import Array, Arrays
from headstart.base.cost import Costs
from headstart.data.kinds import Kind
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Architecture, Asking, Passages

#: The name of the losses where they are stored beside the tensors.
LOSSES = "__losses__"


class TrainingFailed(Exception):
    """One run failed, for the cause in the message; other runs can go on."""


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The tuned parameters, with a head for `kind`. `losses` holds one a step."""

    encoder: EncoderSpec
    architecture: Architecture
    kind: Kind
    tensors: Arrays
    losses: Array
    #: The key of the job that trained it, or a hash of its content.
    cache_identity: str
    costs: Costs = field(default_factory=dict)
    passages: Passages | None = None
    asking: Asking | None = None
