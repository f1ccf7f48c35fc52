"""Tuning every weight of the encoder."""

from pathlib import Path

from torch import nn

from headstart.models.encoding.encoder import Encoder, load_model, without_bars
from headstart.models.recipe import Architecture
from headstart.models.tunings.base import Tuning


class Full(Tuning):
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
