"""The cache: arrays and facts under a hash of all that produced them. It is disposable."""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load, save

from headstart.base.arrays import Arrays
from headstart.base.cost import Cost, Costs
from headstart.base.storage import PARTIAL_PATTERN, plain, write_atomically, writing

# Raise this when the same inputs come to give other numbers; older entries then go unused.
_GENERATION = 2
_FACTS = "__facts__"
_KEY = "[0-9a-f]" * 32
_ELSEWHERE = "set HEADSTART_CACHE to another folder (`headstart cache --clear` empties this one)"


@dataclass(frozen=True)
class Entry:
    """`costs` is what computing it first cost."""

    arrays: Arrays
    costs: Costs
    facts: dict[str, Any] = field(default_factory=dict)


class Store:
    def __init__(self) -> None:
        folder = os.environ.get("HEADSTART_CACHE") or platformdirs.user_cache_dir("headstart")
        self.folder = Path(folder).expanduser()

    def has(self, section: str, key: str) -> bool:
        return self.path(section, key).is_file()

    def get(self, section: str, key: str) -> Entry | None:
        """The entry, or None where it is missing or damaged."""
        path = self.path(section, key)
        try:
            content = path.read_bytes()
            checksum, body = content[:32], content[32:]
            if hashlib.sha256(body).digest() != checksum:
                return None
            arrays = load(body)
        except (OSError, SafetensorError):
            return None
        with contextlib.suppress(OSError):  # a read-only cache still serves
            path.touch()
        facts = json.loads(arrays.pop(_FACTS).tobytes())
        costs = {stage: Cost(**cost) for stage, cost in facts.pop("costs").items()}
        return Entry(arrays, costs, facts)

    def put(self, section: str, key: str, entry: Entry) -> None:
        facts = {**entry.facts, "costs": {stage: plain(c) for stage, c in entry.costs.items()}}
        arrays = {name: np.ascontiguousarray(array) for name, array in entry.arrays.items()}
        body = save({**arrays, _FACTS: np.frombuffer(json.dumps(facts).encode(), np.uint8)})
        write_atomically(self.path(section, key), hashlib.sha256(body).digest() + body, _ELSEWHERE)

    def obtain(
        self,
        section: str,
        key: str,
        compute: Callable[[], Entry],
        serves: Callable[[Entry], bool] = bool,
    ) -> tuple[Entry, bool]:
        """The entry, and whether it was cached. Runs that share the cache compute it only once."""
        if (entry := self.get(section, key)) and serves(entry):
            return entry, True
        # The operating system holds this lock, and frees it when its holder dies.
        lock = FileLock(self.path(section, key).with_suffix(".lock"))
        with writing(self.folder, _ELSEWHERE):
            Path(lock.lock_file).parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        try:
            if (entry := self.get(section, key)) and serves(entry):
                return entry, True
            entry = compute()
            self.put(section, key, entry)
            return entry, False
        finally:
            lock.release()

    def entries(self) -> list[Path]:
        """Only files that Headstart wrote: the folder may be one that holds other things."""
        return sorted(self.folder.glob(f"entries-*/*/{_KEY}.entry"))

    def prune(self, days: float) -> int:
        """Remove the entries that were not used in the last `days`, and count them."""
        removed, now = 0, time.time()
        leftovers = [f"entries-*/*/{name}" for name in (f"{_KEY}.lock", PARTIAL_PATTERN)]
        for path in self.entries() + [p for name in leftovers for p in self.folder.glob(name)]:
            with writing(path), contextlib.suppress(FileNotFoundError):
                if not days or now - path.stat().st_mtime > days * 86400:
                    path.unlink()
                    removed += path.suffix == ".entry"
        return removed

    def path(self, section: str, key: str) -> Path:
        return self.folder / f"entries-{_GENERATION}" / section / f"{key}.entry"
