"""Returning memory to the system, so that a process does not grow with each model that it meets."""

import contextlib
import ctypes
import gc
import sys
from collections.abc import Iterator

import psutil

#: Less growth than this is not worth a collection, which takes a fifth of a second beside torch.
_NOTICEABLE = 16 * 2**20


@contextlib.contextmanager
def returning_memory() -> Iterator[None]:
    """Free what the block has left in reference cycles and in the allocator's reserve."""
    before = psutil.Process().memory_info().rss
    try:
        yield
    finally:
        if psutil.Process().memory_info().rss - before > _NOTICEABLE:
            gc.collect()  # Python counts objects, not bytes, so it lets a dead model lie for long
            if sys.platform == "linux" and (
                trim := getattr(ctypes.CDLL(None), "malloc_trim", None)
            ):
                trim(0)
