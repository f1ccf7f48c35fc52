"""What the files of a sentence-transformers model say about its embeddings; needs no torch.

A head that is trained reads the model's own pooling, before any `Dense` module, or the mean where
the model joins several poolings or has none. The default prompt goes before each text, except in
tagging and QA.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from headstart.base.digests import digest, file_digest
from headstart.base.errors import HeadstartError

#: Each pooling's flag in older files, in the order in which several are joined.
POOLINGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
_LIBRARY = "sentence_transformers."


@dataclass(frozen=True)
class SentenceConfig:
    """The defaults are for any other encoder.

    Attributes:
        modules: The class and the folder of each module beyond the encoder and its pooling.
        dimensions: How many leading columns of an embedding are kept, if not all.
    """

    prompt: str | None
    max_length: int | None
    lower_case: bool
    poolings: tuple[str, ...]
    pools_prompt: bool
    modules: tuple[tuple[str, Path], ...]
    dimensions: int | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        modules = [
            (_class_of(module["type"]), folder / module["path"])
            for module in read_json(folder / "modules.json")
        ]
        pooling = read_json(dict(modules).get("Pooling", folder / "1_Pooling") / "config.json")
        flagged = [name for name, flag in POOLINGS.items() if pooling.get(flag)]
        poolings = pooling.get("pooling_mode") or flagged or "mean"
        whole = read_json(folder / "config_sentence_transformers.json")
        default = whole.get("default_prompt_name")
        # Early models named this file after their family; recent ones leave the length out of it.
        inputs = read_json(min(folder.glob("sentence_*_config.json"), default=folder))
        length = read_json(folder / "tokenizer_config.json").get("model_max_length")
        length = inputs.get("max_seq_length") or (length if modules else None)
        modules = [module for module in modules if module[0] not in ("Transformer", "Pooling")]
        while modules and modules[-1][0] == "Normalize":  # every embedding ends at length one
            modules.pop()
        return cls(
            prompt=whole.get("prompts", {}).get(default) or "" if default else None,
            max_length=length and int(length),
            lower_case=bool(inputs.get("do_lower_case")),
            poolings=(poolings,) if isinstance(poolings, str) else tuple(poolings),
            pools_prompt=pooling.get("include_prompt", True),
            modules=tuple(modules),
            dimensions=whole.get("truncate_dim"),
        )

    @property
    def pooling(self) -> str:
        """For a head that is trained on this encoder."""
        first, *others = self.poolings
        return first if first in POOLINGS and not others else "mean"

    @property
    def only_pools(self) -> bool:
        """Whether an embedding is no more than `pooling`, at length one."""
        return self.poolings == (self.pooling,) and not self.modules and not self.dimensions

    @cached_property
    def fingerprint(self) -> str:
        """Of how an embedding is made, which a revision does not settle; empty for the mean."""
        if self.only_pools and self.pooling == "mean":
            return ""
        files = (path for _, folder in self.modules for path in folder.glob("*.safetensors"))
        older = (path for _, folder in self.modules for path in folder.glob("*.bin"))
        weights = list(map(file_digest, list(files) or older))
        return digest(self.poolings, self.dimensions, [name for name, _ in self.modules], weights)


def _class_of(path: str) -> str:
    """The library's own classes have moved between its versions. Others keep their full name."""
    return path.rpartition(".")[2] if path.startswith(_LIBRARY) else path


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise HeadstartError(f"{path} is not valid JSON. Download the model again.") from error
