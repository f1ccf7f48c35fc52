"""Bottleneck adapters (Houlsby et al. 2019), one a layer as placed by Pfeiffer et al. (2021)."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from headstart.models.encoding.batches import Batch
from headstart.models.encoding.dense import Dense
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.stacks import PackedStack
from headstart.models.encoding.tokens import Tokens
from headstart.models.recipe import Architecture
from headstart.models.tunings.base import Layers, Tuning
from headstart.models.tunings.lower_layers import lower_states

_NAME = "headstart"


class Adapter(nn.Module):
    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.down, self.up = Dense(hidden, width), Dense(width, hidden)
        # With `up` at zero, training starts from exactly the pretrained encoder.
        nn.init.normal_(self.down.weight, std=0.02)
        for zero in (self.down.bias, self.up.weight, self.up.bias):
            nn.init.zeros_(zero)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.up(torch.relu(self.down(hidden)))


class Bottleneck(Tuning):
    def __init__(self, encoder: Encoder, architecture: Architecture) -> None:
        super().__init__(encoder, architecture)
        self._first = min(architecture.first_layer, self.stack.depth - 1)
        self.adapters = {
            layer: Adapter(self.stack.width, architecture.width).to(encoder.device)
            for layer in range(self._first, self.stack.depth)
        }

    def parameters(self) -> dict[str, nn.Parameter]:
        """Under the names that the `adapters` library gives them."""
        distilled = self.stack.model.config.model_type == "distilbert"
        prefix = "transformer.layer.{}.output_adapters" if distilled else "encoder.layer.{}.output"
        return {
            f"{prefix.format(layer)}.adapters.{_NAME}.{part}.{name}": parameter
            for layer, adapter in self.adapters.items()
            for part, module in zip(
                ("adapter_down.0", "adapter_up"), adapter.children(), strict=True
            )
            for name, parameter in module.named_parameters()
        }

    def layers(self, tokens: Tokens, *, repeated: bool) -> Layers:
        stack = self.stack
        # Dropout makes the lower layers differ at every pass, and a GPU redoes them faster than
        # they can be copied to it.
        reusable = repeated and not stack.model.training and self.encoder.device.type == "cpu"
        if not (reusable and isinstance(stack, PackedStack)):
            return super().layers(tokens, repeated=repeated)
        lower = lower_states(self.encoder, stack, tokens, self._first)

        def upper(batch: Batch) -> list[Tensor]:
            summed = torch.from_numpy(lower[batch.indices])
            return stack.resume(batch, self._first, summed, self.adapters)

        return upper

    def save(self, folder: Path) -> None:
        config = {
            "mh_adapter": False,
            "output_adapter": True,
            # The library rounds hidden / factor down; the half keeps that from losing a unit.
            "reduction_factor": self.stack.width / (self.architecture.width + 0.5),
            "non_linearity": "relu",
            "original_ln_before": True,
            "original_ln_after": True,
            "residual_before_ln": True,
            "leave_out": list(range(self._first)),
        }
        description = {
            "name": _NAME,
            "config": config,
            "hidden_size": self.stack.width,
            "model_name": self.encoder.spec.checkpoint.name,
            "model_type": self.stack.model.config.model_type,
        }
        folder.mkdir()
        (folder / "adapter_config.json").write_text(json.dumps(description, indent=2))
        tensors = {name: value.detach().cpu() for name, value in self.parameters().items()}
        save_file(tensors, folder / "adapter.safetensors")

    def restore(self, folder: Path) -> None:
        self._assign(load_file(folder / "adapter.safetensors"))
