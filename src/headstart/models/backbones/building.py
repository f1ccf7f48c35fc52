"""Which network reads a task, and what a published model's own head can do for it."""

import numpy as np

from headstart.base.arrays import Array
from headstart.data.kinds import Kind
from headstart.models.backbones.asking import AskingNetwork
from headstart.models.backbones.networks import LayerNetwork, PassageNetwork
from headstart.models.backbones.reader import ReaderNetwork
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.own_weights import word_head
from headstart.models.heads.ridge import Head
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


def own_head_of(network: Network, asking: Asking) -> Head:
    """Give the head that passes on a published model's own answers, and else gives zero."""
    kind, own = network.kind, network.encoder.spec.checkpoint.own_head()
    weight: Array = np.zeros((kind.outputs, 0))
    bias: Array = np.zeros(kind.outputs)
    matching = own.matching(kind.output_names)
    if asking.hypotheses:
        asked = np.eye(kind.outputs)[:, list(map(bool, asking.hypotheses))]
        weight = np.kron(asked, own.entailing())
    elif own.scores_rows and not kind.by_word:
        weight = matching
    elif own.scores_words and kind.by_word and (linear := word_head(network.encoder)):
        weight, bias = matching @ linear[0], matching @ linear[1]
        if isinstance(network, ReaderNetwork):
            weight = np.hstack([weight * [[1], [0]], weight * [[0], [1]]])
            bias = np.zeros(2)  # that of no answer, from which a word's logits are measured
    before = network.head.in_features - weight.shape[1]
    return Head(np.pad(weight, ((0, 0), (before, 0))).astype(np.float32), bias.astype(np.float32))
