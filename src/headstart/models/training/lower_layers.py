"""The frozen layers below the first adapter, computed once for a set of rows."""

import hashlib
import tempfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch

from headstart.base.arrays import Array
from headstart.base.storage import writing
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.stacks import PackedStack
from headstart.models.encoding.tokens import Tokens

_MEMORY = 256 * 2**20
_SETS = 6  # the two sides of three folds

# Kept between jobs, since a worker meets the same target rows with one source after another.
# An entry is a whole set of rows, always batched alike, so a hit equals a miss bit for bit.
_recent: OrderedDict[tuple[object, ...], Array] = OrderedDict()


def fit_in_memory(tokens: Tokens, width: int) -> bool:
    return 4 * len(tokens.ids) * width <= _MEMORY


def lower_states(encoder: Encoder, stack: PackedStack, tokens: Tokens, layer: int) -> Array:
    """`below_norm` for every token, in the order of `tokens`."""
    content = hashlib.sha256(b"".join(map(bytes, (tokens.ids, tokens.types, tokens.lengths))))
    key = (encoder.spec, layer, content.digest())
    if key in _recent:
        _recent.move_to_end(key)
        return _recent[key]
    shape = (len(tokens.ids), stack.width)
    size = 4 * shape[0] * shape[1]
    states = np.empty(shape, np.float32) if size <= _MEMORY else _on_disk(shape, size)
    with torch.no_grad(), encoder.autocast():
        for batch in encoder.batches(tokens):
            states[batch.indices] = stack.below_norm(batch, layer).float().numpy()
    if size <= _MEMORY:
        _recent[key] = states
        while len(_recent) > _SETS or sum(kept.nbytes for kept in _recent.values()) > _MEMORY:
            _recent.popitem(last=False)
    return states


def _on_disk(shape: tuple[int, int], size: int) -> Array:
    elsewhere = "set TMPDIR to another folder"
    with writing(Path(tempfile.gettempdir()), elsewhere), tempfile.TemporaryFile() as file:
        # Real writes claim the space now. A sparse file on a full disk would crash the process.
        for start in range(0, size, 2**24):
            file.write(bytes(min(2**24, size - start)))
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r+", shape=shape))
