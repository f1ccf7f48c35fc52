"""Tuning a backbone's adapters under a head that stays as it is."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.backbones.networks import LayerNetwork
from headstart.models.encoding.batches import Batch
from headstart.models.heads.ridge import balanced_weights
from headstart.models.recipe import Schedule
from headstart.models.training.descent import descend

#: A step keeps every passage's activations, so it reads only this much of a rare long text.
_MOST_CHARACTERS = 2000


def tune_under_head(
    network: LayerNetwork,
    rows: Examples,
    schedule: Schedule,
    check_in: Callable[[], None],
    seed: int,
) -> list[float]:
    """Give the loss at each step. The units weigh as they do in the head's own fit."""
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

    return descend(
        network, loss, len(rows), schedule.epochs_for(len(rows)), schedule, check_in, seed
    )
