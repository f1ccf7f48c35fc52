"""What every way of tuning provides, and the way that tunes nothing."""

from collections.abc import Callable, Mapping
from pathlib import Path

from torch import Tensor, nn

from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.tokens import Tokens
from headstart.models.recipe import Architecture

Layers = Callable[[Batch], list[Tensor]]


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
