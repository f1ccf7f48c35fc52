"""A backbone's vectors, kept by the window that gave them, so a grown file costs its new rows."""

import contextlib
import hashlib
import sqlite3
import time
import zlib
from collections.abc import Callable

import numpy as np

from headstart.base.arrays import Array
from headstart.models.encoding.windows import Windows
from headstart.runtime.store import Store

_SECONDS_TO_WAIT = 60


def cached_vectors(
    store: Store, backbone: str, windows: Windows, compute: Callable[[Windows], Array]
) -> tuple[Array, float]:
    """Give one vector a readout, and `compute` only those of windows that are new to `backbone`.

    Also give the seconds that computing them took, whenever that was.
    """
    keys, found, seconds = _keys(windows), {}, {}
    # The cache is disposable, so one that cannot be read or written only costs time.
    with contextlib.suppress(sqlite3.Error, OSError), _opened(store, backbone) as table:
        for key in keys:
            row = table.execute("SELECT * FROM timed WHERE key = ?", [key]).fetchone()
            if row and zlib.crc32(row[1]) == row[2]:
                _, found[key], _, seconds[key] = row
    if missing := {key: window for window, key in enumerate(keys) if key not in found}:
        new, start = windows.take(np.array([*missing.values()])), time.perf_counter()
        bodies = map(np.ndarray.tobytes, np.split(compute(new), np.cumsum(new.counts)[:-1]))
        found |= zip(missing, bodies, strict=True)
        each = new.tokens.lengths * (time.perf_counter() - start) / len(new.tokens.ids)
        seconds |= zip(missing, each.tolist(), strict=True)
        with contextlib.suppress(sqlite3.Error, OSError), _opened(store, backbone) as table, table:
            rows = ((key, found[key], zlib.crc32(found[key]), seconds[key]) for key in missing)
            table.executemany("INSERT OR REPLACE INTO timed VALUES (?, ?, ?, ?)", rows)
    joined = np.frombuffer(bytearray().join(map(found.__getitem__, keys)), np.float32)
    return joined.reshape(len(windows.unit), -1), sum(map(seconds.__getitem__, keys))


def _keys(windows: Windows) -> list[bytes]:
    ids = np.split(windows.tokens.ids, windows.tokens.starts[1:])
    readouts = np.column_stack([windows.position, windows.pieces])
    return [
        hashlib.blake2b(b"%b %b" % (own.tobytes(), places.tobytes()), digest_size=16).digest()
        for own, places in zip(ids, np.split(readouts, np.cumsum(windows.counts)[:-1]), strict=True)
    ]


def _opened(store: Store, backbone: str) -> contextlib.closing[sqlite3.Connection]:
    path = store.path("features", backbone)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    table = sqlite3.connect(path, _SECONDS_TO_WAIT)
    try:
        table.execute(
            "CREATE TABLE IF NOT EXISTS timed "
            "(key BLOB PRIMARY KEY, body BLOB, sum INT, seconds REAL)"
        )
    except sqlite3.Error as error:
        table.close()
        if not isinstance(error, sqlite3.OperationalError):  # damaged, and not just busy
            path.unlink()
        raise
    return contextlib.closing(table)
