"""What a command may run on."""

import re
from dataclasses import dataclass

from headstart.base.energy import WORLD, carbon_intensity
from headstart.base.errors import HeadstartError, require_at_least, require_extra
from headstart.runtime.local import core_count


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    workers: int | None = None
    region: str = WORLD
    ray: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise HeadstartError(
                f"Unknown device '{self.device}'. Choose auto, cpu, cuda, cuda:N or mps."
            )
        require_at_least(1, "--workers", self.workers)
        carbon_intensity(self.region)
        if self.ray:
            require_extra("ray", "ray")

    @property
    def threads(self) -> int:
        return self.workers or core_count()

    def require_device(self) -> None:
        """Before an encoder is downloaded for a device that is not there."""
        if self.device not in ("auto", "cpu") and not self.ray:
            from headstart.models.encoding.devices import choose_device

            choose_device(self.device)
