"""Recording what the networks' own modules compute, as one ONNX graph."""

import threading
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from headstart.base.errors import HeadstartError
from headstart.models.backbones.networks import PassageNetwork
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.tokens import Tokens
from headstart.models.encoding.windows import Windows
from headstart.models.saved.manifest import Manifest
from headstart.models.training.network import Network
from headstart.serving.graphs.engine import EMBEDDING, IDS, MASK, TYPES
from headstart.serving.kinds import served

_OPSET = 17  # the first with LayerNormalization
_MOST_BYTES = 2 * 10**9  # of one protobuf message
_NO_WINDOWS = Windows.whole(Tokens(*[np.empty(0, dtype=int)] * 3))
_tracing = threading.Lock()  # the exporter keeps its state in globals


class _PaddedBatch(Batch):
    """A batch whose tensors stay [rows, tokens, ...] throughout, so that any size fits a trace."""

    def __init__(self, ids: Tensor, mask: Tensor, types: Tensor) -> None:
        self.ids, self.types, self.mask, self.runs = ids, types, mask.bool(), []
        self.positions = torch.arange(ids.shape[1]).expand_as(ids)

    def pad(self, packed: Tensor, fill: float = 0) -> Tensor:
        return packed

    def unpad(self, padded: Tensor) -> Tensor:
        return padded

    def pool(self, states: Tensor, pooling: str) -> Tensor:
        return _FilledBatch(self.ids, self.mask, self.types).pool(states, pooling)


class _FilledBatch(_PaddedBatch):
    """Attention masks the padding by itself; a plain sum or maximum needs it filled."""

    def pad(self, packed: Tensor, fill: float = 0) -> Tensor:
        return packed.masked_fill(~self.mask[..., None], fill)

    pool = Batch.pool


class _Graph(nn.Module):
    def __init__(self, networks: Sequence[Network], joined: bool) -> None:
        super().__init__()
        self._networks, self._joined = networks, joined
        # Registered, a weight that an ensemble's members share is written once.
        self.parts = nn.ModuleList(
            part
            for network in networks
            for part in (network.tuning.stack.model, *network.tuning.adapters.values())
        )
        self.parts.extend(network.head for network in networks)

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor | None = None) -> tuple[Tensor, ...]:
        if types is None:
            types = torch.zeros_like(ids)
        elif not self._networks[0].encoder.stack.has_token_types:
            # The exporter would drop an unused input, and the tokenizer gives this one.
            types = types * 0
            ids = ids + types
        batch = _PaddedBatch(ids, mask, types)
        found = [_read(network, batch) for network in self._networks]
        each = torch.stack([logits for logits, _ in found])
        each = each.sum(dim=0, keepdim=True) if self._joined else each
        return *self._networks[0].objective.graph_outputs(each), found[0][1]


def _read(network: Network, batch: _PaddedBatch) -> tuple[Tensor, Tensor]:
    """Give the logits and the embeddings."""
    layers = network.tuning.layers(_NO_WINDOWS.tokens, repeated=False)
    if isinstance(network, PassageNetwork):

        def read(ids: Tensor, mask: Tensor) -> Tensor:
            return network.token_vectors(layers(_PaddedBatch(ids, mask, torch.zeros_like(ids))))

        return network.padded_logits(batch.ids, batch.mask.long(), read)
    if network.kind.by_word:
        vectors = network.token_vectors(layers(batch))
    else:
        vectors = network.reader(_NO_WINDOWS, repeated=False)(batch)
    return network.head(vectors), vectors


def trace(networks: Sequence[Network], manifest: Manifest, path: Path) -> None:
    """The networks are in float32 on the CPU. A trace can be wrong, so check what it gives."""
    graph, tokenizer = _Graph(networks, manifest.joined).eval(), networks[0].encoder.tokenizer
    if sum(4 * weight.numel() for weight in graph.parameters()) > _MOST_BYTES:
        raise HeadstartError(
            "This model is over the 2 GB that one ONNX file holds. "
            "Use --format headstart, or search with a smaller --model."
        )
    if any(other.encoder.tokenizer.get_vocab() != tokenizer.get_vocab() for other in networks[1:]):
        raise HeadstartError(
            "This model's encoders cut text differently, and an ONNX export has one tokenizer. "
            "Use --format headstart."
        )
    typed = TYPES in tokenizer.model_input_names and not manifest.passages
    inputs = [IDS, MASK, TYPES][: 3 if typed else 2]
    outputs = [*served(manifest.kind).outputs, EMBEDDING]
    # With some padding, or transformers would leave the mask out.
    mask = torch.tensor([[1] * 7, [1] * 5 + [0] * 2])
    example = (torch.full_like(mask, len(tokenizer) - 1), mask, torch.zeros_like(mask))
    by_token = {0: "rows", 1: "tokens"}
    by_unit = by_token if manifest.kind.by_word else {0: "rows"}
    try:
        # It warns that torch.export is preferred, which takes far too long to run at each load.
        with _tracing, torch.no_grad(), warnings.catch_warnings(action="ignore"):
            graph(*example[: len(inputs)])  # so that what a network keeps is traced as a constant
            torch.onnx.export(
                graph,
                example[: len(inputs)],
                path,
                dynamo=False,
                opset_version=_OPSET,
                input_names=inputs,
                output_names=outputs,
                dynamic_axes=dict.fromkeys(inputs, by_token) | dict.fromkeys(outputs, by_unit),
            )
    except Exception as error:  # a torch without this exporter may fail in any way
        cause = str(error).strip().partition("\n")[0]
        raise HeadstartError(
            f"torch cannot turn this encoder into ONNX ({cause}). Use --format headstart."
        ) from error
