"""LoRA (Hu et al. 2022), through PEFT."""

from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from headstart.base.errors import require_extra
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.stacks import PackedStack
from headstart.models.recipe import Architecture
from headstart.models.tunings.base import Tuning


class Lora(Tuning):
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
