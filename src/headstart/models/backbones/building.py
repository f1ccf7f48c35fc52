"""Which network reads a task."""

from headstart.data.kinds import Kind
from headstart.models.backbones.networks import LayerNetwork, PassageNetwork
from headstart.models.backbones.published import AskingNetwork, ReaderNetwork
from headstart.models.encoding.encoder import Encoder
from headstart.models.recipe import UPPER_LAYERS, WORD_ENDS, Architecture, Asking, Passages
from headstart.models.training.network import Network


def network_for(
    encoder: Encoder,
    architecture: Architecture,
    kind: Kind,
    passages: Passages | None,
    asking: Asking | None = None,
) -> Network:
    if passages:
        return PassageNetwork(encoder, architecture, kind, passages)
    if asking and not kind.by_word:
        return AskingNetwork(encoder, architecture, kind, asking)
    by_pooling = {UPPER_LAYERS: LayerNetwork, WORD_ENDS: ReaderNetwork}
    return by_pooling.get(architecture.pooling, Network)(encoder, architecture, kind)
