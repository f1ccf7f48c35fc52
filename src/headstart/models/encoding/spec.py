"""Which encoder to run: all that a worker needs to load it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from headstart.base.errors import require_at_least, require_one_of
from headstart.models.encoding.checkpoint import Checkpoint, find_checkpoint

PRECISIONS = ("auto", "float32", "bfloat16", "float16")
DEFAULT_MAX_LENGTH = 256


@dataclass(frozen=True)
class EncoderSpec:
    """It names no device, so that machines can share results."""

    checkpoint: Checkpoint
    precision: str = "auto"
    max_length: int = DEFAULT_MAX_LENGTH
    #: Goes before a row's first text. Heads that read single words do without it.
    prompt: str = ""

    @property
    def cache_identity(self) -> tuple[object, ...]:
        settings = (self.checkpoint.revision, self.precision, self.max_length, self.prompt)
        embedding = self.checkpoint.sentences.fingerprint
        return (*settings, embedding) if embedding else settings

    def for_record(self) -> dict[str, Any]:
        found = {"model": self.checkpoint.name, "revision": self.checkpoint.revision}
        found |= {"prompt": self.prompt} if self.prompt else {}
        return {**found, "precision": self.precision, "max_length": self.max_length}


@dataclass(frozen=True)
class EncoderSettings:
    """The encoder as a user names it. Nothing is downloaded until `spec` is asked for."""

    model: str | Path
    precision: str = "auto"
    #: None for the default or, if that is less, a sentence-transformers model's own.
    max_length: int | None = None
    revision: str | None = None
    #: None for the encoder's own. What was saved is used with the prompt that it was made with.
    prompt: str | None = None

    def __post_init__(self) -> None:
        require_one_of("precision", self.precision, PRECISIONS)
        require_at_least(8, "--max-length", self.max_length)

    @cached_property
    def spec(self) -> EncoderSpec:
        checkpoint = find_checkpoint(self.model, self.revision)
        prompt = checkpoint.own_prompt() if self.prompt is None else self.prompt
        own = min(checkpoint.sentences.max_length or DEFAULT_MAX_LENGTH, DEFAULT_MAX_LENGTH)
        return EncoderSpec(checkpoint, self.precision, self.max_length or own, prompt)
