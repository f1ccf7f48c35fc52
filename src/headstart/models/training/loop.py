"""The training loop: AdamW with warm-up, linear decay and clipping, and a task's losses for it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.windows import Windows
from headstart.models.heads.ridge import balanced_weights
from headstart.models.recipe import FROZEN, Schedule
from headstart.models.training.network import Network
from headstart.models.training.objectives import fit_linear_head
from headstart.models.training.trained import TrainingFailed

T = TypeVar("T")
_MAX_GRADIENT_NORM = 1.0
_WARM_UP = 0.1
# A head on frozen vectors holds them all in memory; this is ample for a linear model.
_MOST_FROZEN_READOUTS = 100_000
#: A step keeps every passage's activations, so it reads only this much of a rare long text.
_MOST_CHARACTERS = 2000


def descend(
    network: Network,
    loss_of: Callable[[T], Tensor],
    steps: Sequence[T],
    schedule: Schedule,
    check_in: Callable[[], None],
) -> list[float]:
    """Lower the loss of each of `steps` in turn, and give those losses.

    The head stays as it is where the schedule gives it no learning rate.
    `check_in` is called before each step, and may raise to stop.
    """
    tuned, encoder = list(network.tuning.parameters().values()), network.encoder
    head = list(network.head.parameters()) if schedule.head_learning_rate else []
    optimizer = torch.optim.AdamW([{"params": tuned}, {"params": head}], fused=True)
    peaks = schedule.learning_rate, schedule.head_learning_rate
    # Only float16 is narrow enough for gradients to underflow.
    scaler = torch.GradScaler(encoder.device.type, enabled=encoder.dtype == torch.float16)
    losses = []
    for number, step in enumerate(steps):
        check_in()
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * rate_share(number, len(steps))
        loss = loss_of(step)
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise TrainingFailed(f"the loss became {losses[-1]} at step {len(losses)}")
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(tuned + head, _MAX_GRADIENT_NORM)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    return losses


def rate_share(step: int, steps: int) -> float:
    """The share of the peak learning rate to use; never zero, so that no step is wasted."""
    rising = math.ceil(_WARM_UP * steps)
    return min((step + 1) / rising, (steps - step) / (steps - rising + 1))


def _shuffled(items: int, batch_size: int, epochs: int, seed: int) -> list[Array]:
    """List the items of each step."""
    rng, per_epoch = np.random.default_rng(seed), math.ceil(items / batch_size)
    orders = (rng.permutation(items) for _ in range(epochs))
    return [chosen for order in orders for chosen in np.array_split(order, per_epoch)]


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
    """Train the head, with whatever else is tuned. Give the loss at each step."""
    windows, targets = network.objective.training_windows(
        network.encoder, rows, schedule.max_length
    )
    if network.architecture.tuning == FROZEN:
        _fit_head(network, windows, targets)
        return []
    if new_head:
        network.head.bias.data.copy_(torch.from_numpy(network.objective.first_bias(targets)))
    steps = _shuffled(len(windows), schedule.batch_size, schedule.epochs_for(len(rows)), seed)
    device = network.encoder.device

    def loss(chosen: Array) -> Tensor:
        batch = Batch(windows.tokens, chosen, device)
        gold = torch.as_tensor(targets[windows.readouts(batch.rows)], device=device)
        logits = network.head(read(batch))
        return network.objective.losses(logits, gold, windows.counts[batch.rows]).mean()

    network.tuning.stack.set_dropout(dropout)
    try:
        read = network.reader(windows, repeated=True)
        return descend(network, loss, steps, schedule, check_in)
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


def tune_under_head(
    network: Network,
    rows: Examples,
    schedule: Schedule,
    check_in: Callable[[], None],
    seed: int,
) -> list[float]:
    """Tune a backbone's adapters under a head that stays as it is. Give the loss at each step.

    The units weigh as they do in the head's own fit.
    """
    kind, device = network.kind, network.encoder.device
    assert kind.head is not None
    targets = kind.matrix(rows)
    weights = balanced_weights(targets, kind.head.balance).astype(np.float32)
    if not kind.by_word:
        texts, pairs = (
            side and tuple(t[:_MOST_CHARACTERS] for t in side) for side in (rows.texts, rows.pairs)
        )
        rows = replace(rows, texts=texts or (), pairs=pairs)
    windows = network.windows(rows)
    read = network.reader(windows, repeated=True)

    def loss(chosen: Array) -> Tensor:
        batch = Batch(windows.tokens, windows.of_rows(chosen), device)
        units, logits = network.batch_logits(windows, batch, read(batch))
        gold, weight = (torch.as_tensor(a[units], device=device) for a in (targets, weights))
        losses = network.objective.losses(logits, gold, windows.counts[batch.rows])
        return (losses.flatten() * weight).mean()

    steps = _shuffled(len(rows), schedule.batch_size, schedule.epochs_for(len(rows)), seed)
    return descend(network, loss, steps, schedule, check_in)
