"""From the last layer's states to the embedding that sentence-transformers would give."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.examples import Examples
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder, loading
from headstart.models.encoding.sentence_config import POOLINGS, read_json
from headstart.models.encoding.tokens import Tokens

_Step = Callable[[Tensor], Tensor]
_EMBEDDING = "sentence_embedding"


class SentenceEmbedding:
    """What it cannot reproduce, it refuses by name."""

    def __init__(self, encoder: Encoder) -> None:
        self._name, self._device = encoder.spec.checkpoint.name, encoder.device
        self._config = config = encoder.spec.checkpoint.sentences
        for pooling in set(config.poolings) - set(POOLINGS):
            raise self._refusal(f"the pooling '{pooling}'")
        if encoder.spec.prompt and not config.pools_prompt:
            raise self._refusal("a prompt that is left out of the pooling (include_prompt)")
        if config.lower_case and encoder.tokenizer.tokenize("A") != encoder.tokenizer.tokenize("a"):
            raise self._refusal("do_lower_case with a cased tokenizer")
        self._steps = [self._step(name, folder) for name, folder in config.modules]

    def __call__(self, states: Tensor, batch: Batch) -> Tensor:
        """At length one."""
        vectors = torch.cat([batch.pool(states, name) for name in self._config.poolings], dim=1)
        with torch.autocast(self._device.type, enabled=False):
            for step in self._steps:
                vectors = step(vectors)
        return functional.normalize(vectors[:, : self._config.dimensions])

    def _step(self, name: str, folder: Path) -> _Step:
        about = read_json(folder / "config.json")
        wiring = {about.get(f"module_{end}_name") or _EMBEDDING for end in ("input", "output")}
        if name not in ("Dense", "Normalize", "Dropout") or wiring != {_EMBEDDING}:
            raise self._refusal(f"the module {name}")
        if name != "Dense":
            return functional.normalize if name == "Normalize" else nn.Identity()
        activation = about.get("activation_function", "torch.nn.Tanh")
        if not activation.startswith("torch.nn.") or about.get("use_residual"):
            what = "use_residual" if about.get("use_residual") else activation
            raise self._refusal(f"a Dense module with {what}")
        with loading(self._name):
            sizes = (about["in_features"], about["out_features"])
            linear = nn.utils.skip_init(nn.Linear, *sizes, about.get("bias", True))
            saved = (
                load_file(folder / "model.safetensors")
                if (folder / "model.safetensors").exists()
                else torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
            )
            linear.load_state_dict({k.removeprefix("linear."): v for k, v in saved.items()})
            dense = nn.Sequential(linear, getattr(nn, activation.rpartition(".")[2])())
        return dense.to(self._device)

    def _refusal(self, what: str) -> HeadstartError:
        return HeadstartError(
            f"The model '{self._name}' uses {what}, so Headstart would not give the embeddings "
            "that sentence-transformers gives. Choose another --model."
        )


def sentence_embeddings(encoder: Encoder, rows: Examples, threads: int) -> Array:
    embedding = SentenceEmbedding(encoder)

    def work(_: Tokens, batch: Batch) -> tuple[Array, Array]:
        return batch.rows, embedding(encoder.stack.states(batch)[-1], batch).cpu().numpy()

    (parts,) = encoder.map_batches([encoder.tokenize(rows)], work, threads)
    places, vectors = map(np.concatenate, zip(*parts, strict=True))
    return vectors[np.argsort(places)]
