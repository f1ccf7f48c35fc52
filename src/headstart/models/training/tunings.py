"""The ways to tune an encoder. Each saves itself in the format of its usual library."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from headstart.base.errors import require_extra
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.dense import Dense
from headstart.models.encoding.encoder import Encoder, load_model, without_bars
from headstart.models.encoding.stacks import PackedStack
from headstart.models.encoding.tokens import Tokens
from headstart.models.recipe import Architecture
from headstart.models.training.lower_layers import lower_states

Layers = Callable[[Batch], list[Tensor]]
_NAME = "headstart"


class Tuning:
    """As it stands, a frozen encoder; subclasses add parameters."""

    def __init__(self, encoder: Encoder, architecture: Architecture) -> None:
        self.encoder = encoder
        self.architecture = architecture
        self.stack = encoder.stack
        self.adapters: dict[int, nn.Module] = {}

    def parameters(self) -> dict[str, nn.Parameter]:
        return {}

    def fisher_parameters(self) -> dict[str, nn.Parameter]:
        """Those whose Fisher describes a task: the tuned ones or, if none are, the encoder's."""
        return self.parameters() or self._encoder_parameters()

    def modules(self) -> list[nn.Module]:
        return [m for part in (self.stack.model, *self.adapters.values()) for m in part.modules()]

    def layers(self, tokens: Tokens, *, repeated: bool) -> Layers:
        """A function from batches of `tokens` to the outputs of at least the tuned layers.

        `repeated` says that the rows will recur.
        """
        return lambda batch: self.stack.states(batch, self.adapters)

    def save(self, folder: Path) -> None:
        """Write the tuned parameters into `folder`."""

    def restore(self, folder: Path) -> None:
        """Read what `save` wrote."""

    def _encoder_parameters(self) -> dict[str, nn.Parameter]:
        """All but BERT's pooler, which the head does not read."""
        named = self.stack.model.named_parameters()
        return {name: parameter for name, parameter in named if not name.startswith("pooler.")}

    def _assign(self, tensors: Mapping[str, Tensor]) -> None:
        for name, parameter in self.parameters().items():
            parameter.data.copy_(tensors[name])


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
    """Adapters (Houlsby et al. 2019), one a layer as placed by Pfeiffer et al. (2021)."""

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


class Lora(Tuning):
    """LoRA (Hu et al. 2022), through PEFT."""

    def __init__(self, encoder: Encoder, architecture: Architecture) -> None:
        require_extra("peft", "lora")
        from peft import LoraConfig, get_peft_model

        super().__init__(encoder, architecture)
        # PEFT swaps modules in place, so it gets a copy and the shared encoder stays as it is.
        self.stack = stack = encoder.load_stack()
        targets: list[str] | str = "all-linear"
        if isinstance(stack, PackedStack):
            targets = [stack.layout.query, stack.layout.value]
        rank = architecture.width
        config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
        self._peft = get_peft_model(stack.model, config).eval()
        config.base_model_name_or_path = encoder.spec.checkpoint.name

    def parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self._peft.named_parameters() if p.requires_grad}

    def save(self, folder: Path) -> None:
        self._peft.save_pretrained(str(folder), save_embedding_layers=False)

    def restore(self, folder: Path) -> None:
        tensors = load_file(folder / "adapter_model.safetensors")
        # PEFT leaves the adapter's name out of the keys that it saves.
        self._assign({name: tensors[name.replace(".default", "")] for name in self.parameters()})


class Full(Tuning):
    """Tunes every weight of the encoder."""

    def __init__(self, encoder: Encoder, architecture: Architecture) -> None:
        super().__init__(encoder, architecture)
        self.stack = encoder.load_stack()
        for parameter in self.parameters().values():
            parameter.requires_grad_(True)

    def parameters(self) -> dict[str, nn.Parameter]:
        return self._encoder_parameters()

    def save(self, folder: Path) -> None:
        with without_bars():
            self.stack.model.save_pretrained(folder)
        self.encoder.tokenizer.save_pretrained(folder)

    def restore(self, folder: Path) -> None:
        self._assign(load_model(folder, str(folder)).state_dict())
