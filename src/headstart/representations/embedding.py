"""The encoder pass: everything that is kept from a task's hidden states."""

from collections.abc import Iterable, Iterator

import numpy as np
from torch.nn import functional

from headstart.base.arrays import Array, Arrays
from headstart.encoding.batches import Batch, Tokens
from headstart.encoding.encoder import Encoder
from headstart.tasks.examples import Examples


def embed(encoder: Encoder, datasets: Iterable[Examples], threads: int) -> Iterator[Arrays]:
    """The vectors of `Profile.vectors` for each dataset in turn."""
    pooling = encoder.spec.checkpoint.own_pooling()

    def work(_: Tokens, batch: Batch) -> tuple[Array, Arrays]:
        last = encoder.backbone.states(batch)[-1]
        mean = batch.pool(last, "mean")
        own = mean if pooling == "mean" else batch.pool(last, pooling)
        vectors = {"textemb": mean, "semb": functional.normalize(own)}
        return batch.rows, {name: rows.cpu().numpy() for name, rows in vectors.items()}

    for parts in encoder.map_batches(map(encoder.tokenize, datasets), work, threads):
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        yield {name: np.concatenate([p[name] for _, p in parts])[order] for name in parts[0][1]}
