"""The training loop."""

from collections.abc import Callable

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.windows import Windows
from headstart.models.recipe import FROZEN, Schedule
from headstart.models.training.descent import descend
from headstart.models.training.network import Network
from headstart.models.training.objectives import fit_linear_head

# A head on frozen vectors holds them all in memory; this is ample for a linear model.
_MOST_FROZEN_READOUTS = 100_000


def train(
    network: Network,
    rows: Examples,
    schedule: Schedule,
    check_in: Callable[[], None],
    *,
    seed: int,
    dropout: bool,
    new_head: bool,
) -> list[float]:
    """Gives the loss at each step. `check_in` is called before each, and may raise to stop."""
    windows, targets = network.objective.training_windows(
        network.encoder, rows, schedule.max_length
    )
    if network.architecture.tuning == FROZEN:
        _fit_head(network, windows, targets)
        return []
    if new_head:
        network.head.bias.data.copy_(torch.from_numpy(network.objective.first_bias(targets)))
    device, epochs = network.encoder.device, schedule.epochs_for(len(rows))

    def loss(chosen: Array) -> Tensor:
        batch = Batch(windows.tokens, chosen, device)
        gold = torch.as_tensor(targets[windows.readouts(batch.rows)], device=device)
        logits = network.head(read(batch))
        return network.objective.losses(logits, gold, windows.counts[batch.rows]).mean()

    network.tuning.stack.set_dropout(dropout)
    try:
        read = network.reader(windows, repeated=True)
        return descend(network, loss, len(windows), epochs, schedule, check_in, seed)
    finally:
        network.tuning.stack.set_dropout(False)


def _fit_head(network: Network, windows: Windows, targets: Array) -> None:
    order = np.random.default_rng(0).permutation(len(windows))
    kept = np.sort(order[np.cumsum(windows.counts[order]) <= _MOST_FROZEN_READOUTS])
    windows, targets = windows.take(kept), targets[windows.readouts(kept)]
    vectors = network.vectors(windows)
    with threadpool_limits(1, user_api="blas"):
        fitted = fit_linear_head(vectors, targets, network.kind, windows.counts)
    for parameter, values in zip(network.head.parameters(), fitted, strict=True):
        parameter.data.copy_(torch.from_numpy(values))
