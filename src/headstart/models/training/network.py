"""A tuned encoder with a linear head."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from headstart.base.arrays import Array, Arrays
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.windows import Windows
from headstart.models.heads.ridge import Head
from headstart.models.recipe import FROZEN, LAYERS, PAIRED_LAYERS, Architecture
from headstart.models.training.layer_pooling import LayerPooling
from headstart.models.training.lower_layers import fit_in_memory
from headstart.models.training.objectives import objective_for
from headstart.models.training.points import Points, balanced_sample
from headstart.models.training.trained import TrainedModel
from headstart.models.training.tunings import Bottleneck, Full, Lora, Tuning

#: Gives `Network.token_vectors` for padded ids and their mask.
PaddedRead = Callable[[Tensor, Tensor], Tensor]
_HEAD = ("head.weight", "head.bias")
_TUNINGS: dict[str, type[Tuning]] = {
    FROZEN: Tuning,
    "adapter": Bottleneck,
    "lora": Lora,
    "full": Full,
}


class Network:
    #: How many tokens `reader` puts to each window.
    added_tokens = 0

    def __init__(self, encoder: Encoder, architecture: Architecture, kind: Kind) -> None:
        self.encoder, self.architecture, self.kind = encoder, architecture, kind
        # The tuning draws its random numbers first, so a seed starts every task's alike.
        self.tuning = _TUNINGS[architecture.tuning](encoder, architecture)
        self.objective = objective_for(kind)
        self.pooler = None
        if architecture.pooling in (LAYERS, PAIRED_LAYERS):
            paired = architecture.pooling == PAIRED_LAYERS
            separator = encoder.tokenizer.sep_token_id if paired else None
            self.pooler = LayerPooling(encoder.stack.depth, encoder.stack.width, separator)
            self.pooler.to(encoder.device)
        self.head = nn.Linear(self._columns(), kind.outputs)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        self.head.to(encoder.device)

    @property
    def width(self) -> int:
        """Of what the head reads at one readout."""
        return self.pooler.out_features if self.pooler else self.encoder.stack.width

    def tensors(self) -> Arrays:
        return {name: p.detach().cpu().numpy() for name, p in self._parameters().items()}

    def start_from(self, model: TrainedModel) -> bool:
        """Take the tuned parameters, and what of the head means the same for this task.

        Says whether any of the head did.
        """
        same = model.architecture.pooling == self.architecture.pooling
        for name, tensor in self._parameters().items():
            if name in model.tensors and name not in _HEAD and (same or "head." not in name):
                tensor.data.copy_(torch.tensor(model.tensors[name]))
        ours, theirs = self.kind.shared_outputs(model.kind) if same else ([], [])
        for name, parameter in self.head.named_parameters(prefix="head") if ours else ():
            parameter.data[ours] = torch.tensor(model.tensors[name][theirs]).to(parameter)
        return bool(ours)

    def set_head(self, head: Head, focus: Array) -> None:
        for parameter, values in zip(self.head.parameters(), vars(head).values(), strict=True):
            parameter.data.copy_(torch.from_numpy(values))

    def windows(self, rows: Examples, max_length: int | None = None) -> Windows:
        return self.objective.windows(self.encoder, rows, max_length)

    def reader(self, windows: Windows, *, repeated: bool) -> Callable[[Batch], Tensor]:
        """Give a function from batches of `windows` to what the head reads at their readouts."""
        resumed = repeated and not self._needs_lower_layers()
        layers = self.tuning.layers(windows.tokens, repeated=resumed)

        def read(batch: Batch) -> Tensor:
            with self.encoder.autocast():
                states = layers(batch)
            return self._read(states, batch, windows)

        return read

    def token_vectors(self, states: Sequence[Tensor]) -> Tensor:
        """Give what the head would read at every token, from each layer's padded states."""
        return self.objective.token_vectors(states[-1])

    def vectors(self, windows: Windows, *, repeated: bool = False, threads: int = 1) -> Array:
        """One row a readout."""
        vectors = np.empty((len(windows.unit), self.width), dtype=np.float32)
        keep_lower_layers = repeated and fit_in_memory(windows.tokens, self.encoder.stack.width)
        read = self.reader(windows, repeated=keep_lower_layers)

        def work(_: object, batch: Batch) -> None:
            vectors[windows.readouts(batch.rows)] = read(batch).cpu().numpy()

        list(self.encoder.map_batches([windows.tokens], work, threads, self.added_tokens))
        return vectors

    def outputs(self, rows: Examples, *, repeated: bool = False, threads: int = 1) -> Array:
        """One row a unit."""
        return self.read(rows, repeated=repeated, threads=threads)[0]

    def read(
        self, rows: Examples, *, repeated: bool = False, threads: int = 1
    ) -> tuple[Array, Array]:
        """Give the outputs, and each row's embedding: the mean of what the head reads of it."""
        outputs = [np.empty((0, self.kind.outputs))]
        embeddings: list[Array] = []
        for part in rows.in_parts():
            windows = self.windows(part)
            vectors = self.vectors(windows, repeated=repeated, threads=threads)
            outputs.append(self.outputs_of(windows, vectors))
            embeddings.extend(windows.mean_by_row(windows.mean_by_window(vectors), len(part)))
        return np.concatenate(outputs), np.array(embeddings)

    def outputs_of(self, windows: Windows, vectors: Array) -> Array:
        """Apply the head to the `vectors` of these windows' readouts."""
        weight, bias = (p.detach().cpu().double().numpy() for p in self.head.parameters())
        return vectors[windows.by_unit] @ weight.T + bias

    def batch_logits(self, windows: Windows, batch: Batch, vectors: Tensor) -> tuple[Array, Tensor]:
        """Give the units of a batch that holds whole rows, and their logits."""
        return windows.unit[windows.readouts(batch.rows)], self.head(vectors)

    def points(self, rows: Examples, *, repeated: bool = False, threads: int = 1) -> Points:
        windows, targets = self.objective.training_windows(self.encoder, rows)
        readouts = balanced_sample(targets) if self.kind.by_word else np.arange(len(targets))
        needed = np.unique(windows.window_of_readout[readouts])
        vectors = self.vectors(windows.take(needed), repeated=repeated, threads=threads)
        chosen = np.searchsorted(windows.readouts(needed), readouts)
        return Points(
            vectors[chosen], targets[readouts], windows.row[windows.window_of_readout[readouts]]
        )

    def _columns(self) -> int:
        return self.width

    def _needs_lower_layers(self) -> bool:
        """Whether the head reads a layer below the first adapter."""
        return False

    def _read(self, states: Sequence[Tensor], batch: Batch, windows: Windows) -> Tensor:
        if self.pooler:
            return self.pooler.vectors(self.pooler.means(states, batch))
        return self.objective.vectors(states[-1], batch, windows, self.architecture.pooling)

    def head_tensors(self) -> dict[str, Tensor]:
        """The live tensors of all that lies above the encoder."""
        return {**self.head.state_dict(), **(self.pooler.state_dict() if self.pooler else {})}

    def _parameters(self) -> dict[str, Tensor]:
        head = {f"head.{name}": tensor for name, tensor in self.head_tensors().items()}
        return {**self.tuning.parameters(), **head}
