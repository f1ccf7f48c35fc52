"""Recording what the networks' own modules compute, as one ONNX graph."""

import math
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from headstart.base.errors import HeadstartError
from headstart.data.kinds import Answering, Kind, MultiLabel, Regression
from headstart.data.kinds.base import WordKind
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.tokens import Tokens
from headstart.models.encoding.windows import Windows
from headstart.models.saved.manifest import Manifest
from headstart.models.training.network import Network
from headstart.serving.graphs.layout import IDS, MASK, TYPES, output_names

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
    def __init__(self, networks: Sequence[Network], kind: Kind) -> None:
        super().__init__()
        self._networks, self._kind = networks, kind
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
        each = torch.stack([self._logits(network, batch) for network in self._networks])
        return _outputs(self._kind, each)

    def _logits(self, network: Network, batch: Batch) -> Tensor:
        if not isinstance(self._kind, WordKind):
            return network.head(network.reader(_NO_WINDOWS, repeated=False)(batch))
        states = network.tuning.layers(_NO_WINDOWS.tokens, repeated=False)(batch)[-1]
        return network.head(states - states[:, :1] if isinstance(self._kind, Answering) else states)


def _outputs(kind: Kind, each: Tensor) -> tuple[Tensor, ...]:
    """`Kind.combine` over the first axis, and then the answer; see `output_names`."""
    if isinstance(kind, Answering):
        return (each.mean(dim=0),)
    if isinstance(kind, Regression):
        return each.mean(dim=0) * kind.deviation + kind.mean, each.mean(dim=0)
    if isinstance(kind, MultiLabel):
        yes, no = ((-functional.softplus(sign * each)).logsumexp(dim=0) for sign in (-1, 1))
        return (yes - no).sigmoid(), yes - no
    logits = each.log_softmax(dim=-1).logsumexp(dim=0) - math.log(len(each))
    return logits.exp(), logits


def trace(networks: Sequence[Network], manifest: Manifest, path: Path) -> None:
    """The networks are in float32 on the CPU. A trace can be wrong, so check what it gives."""
    graph, tokenizer = _Graph(networks, manifest.kind).eval(), networks[0].encoder.tokenizer
    if sum(4 * weight.numel() for weight in graph.parameters()) > _MOST_BYTES:
        raise HeadstartError(
            "This model is over the 2 GB that one ONNX file holds. "
            "Use --format headstart, or search with a smaller --model."
        )
    inputs = [IDS, MASK, TYPES][: 3 if TYPES in tokenizer.model_input_names else 2]
    outputs = output_names(manifest)
    # With some padding, or transformers would leave the mask out.
    mask = torch.tensor([[1] * 7, [1] * 5 + [0] * 2])
    example = (torch.full_like(mask, len(tokenizer) - 1), mask, torch.zeros_like(mask))
    by_token = {0: "rows", 1: "tokens"}
    by_unit = by_token if isinstance(manifest.kind, WordKind) else {0: "rows"}
    try:
        # It warns that torch.export is preferred, which takes far too long to run at each load.
        with _tracing, torch.no_grad(), warnings.catch_warnings(action="ignore"):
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
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise HeadstartError(
            f"torch cannot turn this encoder into ONNX ({cause}). Use --format headstart."
        ) from error
