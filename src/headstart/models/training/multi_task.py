"""One adapter learnt from many sources at once, as in ColD Fusion and tasksource.

A source's head is not trained by descent: a few dozen steps would leave it random, and its gradient
would scramble the encoder. It is a ridge head like the one that a target will get, fitted on the
source's other rows as they were last seen, so every step is a held-out prediction.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn import functional

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.data.kinds.calibration import logit_scale
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.tokens import Tokens
from headstart.models.heads.ridge import balanced_weights, ridge
from headstart.models.recipe import Schedule
from headstart.models.training.layer_pooling import LayerPooling
from headstart.models.training.loop import descend
from headstart.models.training.network import Network

#: A head is fitted at every step, so on no more rows than this.
_SUPPORT_ROWS = 256
#: Keeping the frozen layers' outputs saves a third of the time; this many numbers take 1.2 GB.
_MOST_LOWER_STATES = 300_000_000


class _Task:
    """A source, with the layer means that each of its rows had when it was last seen."""

    def __init__(
        self, network: Network, rows: Examples, kind: Kind, tokens: Tokens, *, keep_lower: bool
    ) -> None:
        encoder, stack = network.encoder, network.encoder.stack
        assert kind.head is not None
        self._network, self._settings, self._tokens = network, kind.head, tokens
        self._layers = network.tuning.layers(tokens, repeated=keep_lower)
        self._targets = kind.matrix(rows)
        self._labels = self._targets.argmax(axis=1)
        separator = None if rows.pairs is None else encoder.tokenizer.sep_token_id
        self._pooler = LayerPooling(stack.depth, stack.width, separator).to(encoder.device)
        order, means = [], []
        for batch in encoder.batches(self._tokens):
            with torch.no_grad(), encoder.autocast():
                states = self._layers(batch)
            order.append(batch.rows)
            means.append(self._pooler.means(states, batch))
        self._means = torch.cat(means)[np.argsort(np.concatenate(order))]

    def loss(self, chosen: Array, rng: np.random.Generator) -> Tensor:
        encoder, pooler = self._network.encoder, self._pooler
        batch = Batch(self._tokens, chosen, encoder.device)
        others = rng.permutation(np.setdiff1d(np.arange(len(self._labels)), chosen))
        support = others[:_SUPPORT_ROWS]
        weight, bias = self._head(support)
        with encoder.autocast():
            states = self._layers(batch)
        means = pooler.means(states, batch)
        # All rows drift together as the adapters change, which a head fitted now would ignore.
        means = means - (means - self._means[batch.rows]).mean(dim=0)
        self._means[batch.rows] = means.detach()
        gold = self._labels[batch.rows]
        counted = balanced_weights(self._targets)[batch.rows] * np.isin(gold, self._labels[support])
        logits = functional.linear(pooler.vectors(means), weight, bias)
        targets = torch.as_tensor(gold, device=encoder.device)
        losses = functional.cross_entropy(logits, targets, reduction="none")
        return (losses * losses.new_tensor(counted)).mean()

    def _head(self, support: Array) -> tuple[Tensor, Tensor]:
        """Calibrated, so that only better features lower the loss, and not larger ones."""
        pooler, means, targets = self._pooler, self._means[support], self._targets[support]
        pooler.centre_on(means)
        raw = pooler.vectors(means)
        vectors, factors = (t.cpu().double().numpy() for t in (raw, pooler.scales(raw)))
        weights, held = balanced_weights(targets), np.arange(len(support)) % 4 == 3
        with threadpool_limits(1, user_api="blas"):
            head, trial = (
                ridge(vectors, factors, targets, used, self._settings.penalty)
                for used in (weights, weights * ~held)
            )
        scale = self._settings.scale
        scale *= logit_scale(scale * trial(vectors[held]), targets[held])
        return raw.new_tensor(scale * head.weight), raw.new_tensor(scale * head.bias)


def train_on_all(
    network: Network,
    tasks: Sequence[tuple[Examples, Kind]],
    schedule: Schedule,
    check_in: Callable[[], None],
    seed: int,
) -> list[float]:
    """A step takes rows of one task, and at most half of them. Gives the losses."""
    rng, prepared, held = np.random.default_rng(seed), [], 0
    for rows, kind in tasks:
        check_in()
        tokens = network.encoder.tokenize(rows, schedule.max_length)
        held += len(tokens.ids) * network.encoder.stack.width
        prepared.append(_Task(network, rows, kind, tokens, keep_lower=held <= _MOST_LOWER_STATES))
    steps = []
    for _ in range(schedule.epochs):
        epoch = [
            (task, chosen)
            for task, (rows, _) in zip(prepared, tasks, strict=True)
            for chosen in np.array_split(
                rng.permutation(len(rows)), max(2, math.ceil(len(rows) / schedule.batch_size))
            )
        ]
        steps += [epoch[index] for index in rng.permutation(len(epoch))]

    def loss(step: tuple[_Task, Array]) -> Tensor:
        task, chosen = step
        return task.loss(chosen, rng)

    return descend(network, loss, steps, schedule, check_in)
