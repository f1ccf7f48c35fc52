"""Loading a fine-tuned model's own head, apart from the encoder below it."""

from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.models.encoding.encoder import Encoder, loading


class _GivenStates(nn.Module):
    """Stands in for the encoder under a head of any family, and hands it states that are ready."""

    def __init__(self, pooler: nn.Module | None) -> None:
        super().__init__()
        self.pooler = pooler

    def forward(self, *_: object, inputs_embeds: Tensor, **others: object) -> Any:
        return BaseModelOutputWithPoolingAndCrossAttentions(
            inputs_embeds, self.pooler(inputs_embeds) if self.pooler else None
        )


def row_head(encoder: Encoder) -> nn.Module:
    """Give the head that scores a row. It takes the last layer's states as `inputs_embeds`."""
    model, name = encoder.stack.model, encoder.spec.checkpoint.name
    with loading(name):
        with torch.device("meta"):
            head = AutoModelForSequenceClassification.from_config(model.config)
        setattr(head, head.base_model_prefix, _GivenStates(getattr(model, "pooler", None)))
        head.load_state_dict(_head_tensors(encoder), strict=False, assign=True)
    if missing := [key for key, weight in head.named_parameters() if weight.is_meta]:
        raise HeadstartError(f"The weights of '{name}' lack {missing[0]}. Save the model again.")
    return head.requires_grad_(False).eval().to(encoder.device)


def word_head(encoder: Encoder) -> tuple[Array, Array] | None:
    """Give the weight and bias of the head that scores each token, if it is one linear layer."""
    found = [own.numpy() for _, own in sorted(_head_tensors(encoder).items(), reverse=True)]
    return (found[0], found[1]) if [own.ndim for own in found] == [2, 1] else None


def _head_tensors(encoder: Encoder) -> dict[str, Tensor]:
    below = f"{encoder.stack.model.base_model_prefix}."
    found: dict[str, Tensor] = {}
    for file in encoder.spec.checkpoint.weight_files():
        if file.suffix == ".safetensors":
            with safe_open(file, "pt") as tensors:
                keys = tensors.keys()
                found |= {k: tensors.get_tensor(k) for k in keys if not k.startswith(below)}
        else:
            found |= torch.load(file, "cpu", weights_only=True)
    return {key: own.float() for key, own in found.items() if not key.startswith(below)}
