"""Running a Hugging Face model on a packed batch, with adapters between its layers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from headstart.base.errors import HeadstartError
from headstart.models.encoding.batches import Batch

Adapters = Mapping[int, Callable[[Tensor], Tensor]]


class Stack(ABC):
    """An adapter joins a layer at its closing norm, as in Pfeiffer et al. (2021).

    Where the layer would give norm(z), it gives norm(z + adapter(norm(z))).
    """

    takes_adapters = True

    def __init__(self, model: Any) -> None:
        self.model = model
        self.width: int = model.config.hidden_size
        self.depth: int = model.config.num_hidden_layers
        self.has_token_types: bool = getattr(model.config, "type_vocab_size", 0) > 1

    @abstractmethod
    def states(self, batch: Batch, adapters: Adapters | None = None) -> list[Tensor]:
        """The output of each layer, as [tokens, width]."""

    def layer_outputs(self, batch: Batch, adapters: Adapters) -> list[Tensor]:
        """The very tensors that the next layers read, for taking gradients; perhaps padded."""
        return self.states(batch, adapters)

    def set_dropout(self, enabled: bool) -> None:
        self.model.train(enabled)


@dataclass(frozen=True)
class Layout:
    """Where a family of models keeps the parts of a layer."""

    layers: str
    query: str
    key: str
    value: str
    attention_out: str
    attention_norm: str
    expand: str
    activation: str
    contract: str
    norm: str


BERT_LAYOUT = Layout(
    layers="encoder.layer",
    query="attention.self.query",
    key="attention.self.key",
    value="attention.self.value",
    attention_out="attention.output.dense",
    attention_norm="attention.output.LayerNorm",
    expand="intermediate.dense",
    activation="intermediate.intermediate_act_fn",
    contract="output.dense",
    norm="output.LayerNorm",
)
_DISTILBERT = Layout(
    layers="transformer.layer",
    query="attention.q_lin",
    key="attention.k_lin",
    value="attention.v_lin",
    attention_out="attention.out_lin",
    attention_norm="sa_layer_norm",
    expand="ffn.lin1",
    activation="ffn.activation",
    contract="ffn.lin2",
    norm="output_layer_norm",
)
_LAYOUTS = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), BERT_LAYOUT),
    "distilbert": _DISTILBERT,
}


def first_position(model: Any) -> int:
    """RoBERTa and its kin count positions from just past the padding index."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


class PackedStack(Stack):
    """Calls the modules of a BERT-like model directly, so that no dense layer sees padding."""

    def __init__(self, model: Any, layout: Layout) -> None:
        super().__init__(model)
        self.layout = layout
        self._layers = attrgetter(layout.layers)(model)

    def states(self, batch: Batch, adapters: Adapters | None = None) -> list[Tensor]:
        return self.resume(batch, 0, self.below_norm(batch, 0), adapters or {})

    def below_norm(self, batch: Batch, layer: int) -> Tensor:
        """What enters the closing norm of `layer`; no adapter from there up can change it."""
        summed = self._block(0, self._embed(batch), batch)
        for index in range(layer):
            summed = self._block(index + 1, self._part(index, "norm")(summed), batch)
        return summed

    def resume(self, batch: Batch, layer: int, summed: Tensor, adapters: Adapters) -> list[Tensor]:
        """The outputs of `layer` and those above it, given `below_norm` for it."""
        outputs: list[Tensor] = []
        for index in range(layer, self.depth):
            if outputs:
                summed = self._block(index, outputs[-1], batch)
            norm = self._part(index, "norm")
            hidden = norm(summed)
            outputs.append(norm(summed + adapters[index](hidden)) if index in adapters else hidden)
        return outputs

    def attention_outputs(self) -> list[nn.Module]:
        """For each layer, the module that takes its attention heads' joined outputs."""
        return list(map(attrgetter(self.layout.attention_out), self._layers))

    def _part(self, layer: int, name: str) -> Callable[[Tensor], Tensor]:
        return attrgetter(getattr(self.layout, name))(self._layers[layer])

    def _embed(self, batch: Batch) -> Tensor:
        tables = self.model.embeddings
        summed = tables.word_embeddings(batch.ids)
        if hasattr(tables, "token_type_embeddings"):
            summed = summed + tables.token_type_embeddings(batch.types)
        summed = summed + tables.position_embeddings(batch.positions + first_position(self.model))
        return tables.dropout(tables.LayerNorm(summed))

    def _block(self, layer: int, hidden: Tensor, batch: Batch) -> Tensor:
        part, dropout = partial(self._part, layer), self.model.embeddings.dropout
        heads = (self.model.config.num_attention_heads, -1)
        parts = [part(name)(hidden).unflatten(-1, heads) for name in ("query", "key", "value")]
        attended = self._attend(layer, parts, batch, dropout.p if dropout.training else 0.0)
        hidden = part("attention_norm")(
            hidden + dropout(part("attention_out")(attended.flatten(-2)))
        )
        return hidden + dropout(part("contract")(part("activation")(part("expand")(hidden))))

    def _attend(self, layer: int, parts: list[Tensor], batch: Batch, drop: float) -> Tensor:
        """`parts` are the queries, the keys and the values."""
        attend = attend_by_length if parts[0].is_cpu and batch.runs else attend_padded
        return attend(parts[0], parts[1], parts[2], batch, drop)


def attend_by_length(
    query: Tensor, key: Tensor, value: Tensor, batch: Batch, drop: float
) -> Tensor:
    """One call for each run of equally long rows: no padding and no mask. Best on a CPU."""
    sizes = [rows * length for rows, length in batch.runs]
    # In bfloat16, the backward pass of torch's CPU kernel is several times slower.
    inputs = (t.float() for t in (query, key, value))
    attended = []
    with torch.autocast("cpu", enabled=False):
        for run, *parts in zip(batch.runs, *(t.split(sizes) for t in inputs), strict=True):
            q, k, v = (part.unflatten(0, run).transpose(1, 2) for part in parts)
            result = functional.scaled_dot_product_attention(q, k, v, dropout_p=drop)
            attended.append(result.transpose(1, 2).flatten(0, 1))
    return torch.cat(attended)


def attend_padded(query: Tensor, key: Tensor, value: Tensor, batch: Batch, drop: float) -> Tensor:
    """One masked call for the whole batch. Best on a GPU, where each call has a fixed cost."""
    q, k, v = (batch.pad(part).transpose(1, 2) for part in (query, key, value))
    bias = batch.bias.to(q.dtype)
    if drop and q.is_mps:  # torch's kernel there refuses dropout or, in older versions, ignores it
        scores = q @ k.mT / q.shape[-1] ** 0.5 + bias
        result = functional.dropout(scores.softmax(dim=-1), drop) @ v
    else:
        result = functional.scaled_dot_product_attention(q, k, v, attn_mask=bias, dropout_p=drop)
    return batch.unpad(result.transpose(1, 2))


class PaddedStack(Stack):
    """Any other encoder, through its own forward pass, with adapters attached by hooks."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        # Threads share the model, so its hooks stay in place and each pass names its own adapters.
        self._pass = threading.local()
        self._norms = _closing_norms(model, self.depth, self.width)
        self.takes_adapters = bool(self._norms)
        for norm in self._norms:
            norm.register_forward_hook(self._adapt)

    def set_dropout(self, enabled: bool) -> None:
        if enabled and next(self.model.parameters()).is_mps:  # see `attend_padded`
            self.model.set_attn_implementation("eager")
        super().set_dropout(enabled)

    def states(self, batch: Batch, adapters: Adapters | None = None) -> list[Tensor]:
        return list(map(batch.unpad, self.layer_outputs(batch, adapters or {})))

    def layer_outputs(self, batch: Batch, adapters: Adapters) -> list[Tensor]:
        inputs = {
            "input_ids": batch.pad(batch.ids, self.model.config.pad_token_id or 0),
            "attention_mask": batch.mask.long(),
        }
        if self.has_token_types:
            inputs["token_type_ids"] = batch.pad(batch.types)
        if adapters and not self.takes_adapters:
            raise HeadstartError(
                f"A {self.model.config.model_type} model has no place for adapters. "
                "Use --tuning lora or --tuning full, or choose another --model."
            )
        self._pass.adapters = map(adapters.get, range(self.depth))
        try:
            output = self.model(**inputs, output_hidden_states=True)
        finally:
            del self._pass.adapters
        return [*output.hidden_states[1:-1], output.last_hidden_state]

    def _adapt(self, norm: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        """Layers are told apart by their turn, since ALBERT's are all one module."""
        adapter = next(getattr(self._pass, "adapters", iter(())), None)
        # `forward`, or this hook would run again
        return norm.forward(inputs[0] + adapter(output)) if adapter else output


def _closing_norms(model: Any, depth: int, width: int) -> list[nn.Module]:
    """Each layer's last norm at the model's full width, or none where layers cannot be found."""

    def norms(layer: nn.Module) -> list[nn.Module]:
        found = (m for m in layer.modules() if type(m).__name__.endswith("Norm"))
        return [m for m in found if all(p.shape == (width,) for p in m.parameters())]

    if model.config.model_type == "albert":
        groups = model.encoder.albert_layer_groups
        return [group.albert_layers[-1].full_layer_layer_norm for group in groups]
    for layers in model.modules():
        if isinstance(layers, nn.ModuleList) and len(layers) == depth and all(map(norms, layers)):
            return [norms(layer)[-1] for layer in layers]
    return []


def stack_for(model: Any) -> Stack:
    config = model.config
    layout = _LAYOUTS.get(config.model_type)
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    if layout and absolute and not getattr(config, "is_decoder", False):
        return PackedStack(model, layout)
    return PaddedStack(model)
