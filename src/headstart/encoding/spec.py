"""Which encoder to run and where: all that a worker needs to load it."""

import re
from dataclasses import dataclass

from headstart.base.errors import HeadstartError, require_at_least, require_one_of
from headstart.encoding.checkpoint import Checkpoint

PRECISIONS = ("auto", "float32", "bfloat16", "float16")
DEFAULT_MAX_LENGTH = 256


def check_encoder_options(device: str, precision: str, max_length: int | None) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise HeadstartError(f"Unknown device '{device}'. Choose auto, cpu, cuda, cuda:N or mps.")
    require_one_of("precision", precision, PRECISIONS)
    require_at_least(8, "--max-length", max_length)


@dataclass(frozen=True)
class EncoderSpec:
    checkpoint: Checkpoint
    device: str = "auto"
    precision: str = "auto"
    max_length: int = DEFAULT_MAX_LENGTH

    @property
    def identity(self) -> tuple[str, str, int]:
        """What cache keys hold. The device is left out, so that machines can share results."""
        return self.checkpoint.revision, self.precision, self.max_length
