"""AdamW with warm-up, linear decay and clipping."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from headstart.base.arrays import Array
from headstart.models.recipe import Schedule
from headstart.models.training.network import Network
from headstart.models.training.trained import TrainingFailed

_MAX_GRADIENT_NORM = 1.0
_WARM_UP = 0.1


class Descent:
    """`head` stays as it is where the schedule gives it no learning rate."""

    def __init__(
        self, network: Network, head: Iterable[Tensor], schedule: Schedule, steps: int
    ) -> None:
        tuned = list(network.tuning.parameters().values())
        head = list(head) if schedule.head_learning_rate else []
        self._peaks = schedule.learning_rate, schedule.head_learning_rate
        groups: list[dict[str, Any]] = [{"params": tuned}, {"params": head}]
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        self._parameters, self._steps, encoder = [*tuned, *head], steps, network.encoder
        # Only float16 is narrow enough for gradients to underflow.
        self._scaler = torch.GradScaler(encoder.device.type, enabled=encoder.dtype == torch.float16)
        self.losses: list[float] = []

    def step(self, loss: Tensor) -> None:
        for group, peak in zip(self._optimizer.param_groups, self._peaks, strict=True):
            group["lr"] = peak * rate_share(len(self.losses), self._steps)
        self.losses.append(loss.item())
        if not math.isfinite(self.losses[-1]):
            raise TrainingFailed(f"the loss became {self.losses[-1]} at step {len(self.losses)}")
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()


def descend(
    network: Network,
    loss: Callable[[Array], Tensor],
    items: int,
    epochs: int,
    schedule: Schedule,
    check_in: Callable[[], None],
    seed: int,
) -> list[float]:
    """Step on the `loss` of random batches of so many items, and give each step's.

    `check_in` is called before each step, and may raise to stop.
    """
    rng, per_epoch = np.random.default_rng(seed), math.ceil(items / schedule.batch_size)
    descent = Descent(network, network.head.parameters(), schedule, epochs * per_epoch)
    for _ in range(epochs):
        for chosen in np.array_split(rng.permutation(items), per_epoch):
            check_in()
            descent.step(loss(chosen))
    return descent.losses


def rate_share(step: int, steps: int) -> float:
    """The share of the peak learning rate to use; never zero, so that no step is wasted."""
    rising = math.ceil(_WARM_UP * steps)
    return min((step + 1) / rising, (steps - step) / (steps - rising + 1))
