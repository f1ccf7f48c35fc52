"""Telling a pool's libraries from its raw data."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.dataset import Data
from headstart.data.hub.errors import hub_errors
from headstart.data.hub.snapshots import newest_snapshot
from headstart.data.hub_address import is_on_hub, without_scheme
from headstart.pools.library import ARRAYS_FOLDER, CATALOGUE_FILE, Library, is_library
from headstart.pools.raw_pool import list_pool

_MODELS = "models/"
BUILT_IN, NO_POOL = "built-in", "none"
BUILT_IN_FOLDER = Path(__file__).with_name("built_in")


@dataclass(frozen=True)
class PoolParts:
    libraries: list[Library]
    built_in: bool
    raw: list[Data]


def split_pool(pool: Any) -> PoolParts:
    """Without a pool, the library that comes with Headstart is the pool."""
    entries = _entries(pool)
    others = [entry for entry in entries if not _is(entry, BUILT_IN) and not _is(entry, NO_POOL)]
    found = [_library(entry) for entry in others]
    libraries = list({library.folder.resolve(): library for library in found if library}.values())
    if not libraries and len(others) == len(entries):
        return PoolParts([], False, list_pool(pool))
    rest = [entry for entry, library in zip(others, found, strict=True) if not library]
    return PoolParts(libraries, has_built_in(pool), list_pool(rest) if rest else [])


def has_built_in(pool: Any) -> bool:
    return any(_is(entry, BUILT_IN) for entry in _entries(pool))


def built_in_libraries() -> list[Library]:
    """One for each of the default encoders, first the one with an adapter for every source."""
    folders = sorted(folder for folder in BUILT_IN_FOLDER.iterdir() if is_library(folder))
    return [Library.open(folder, BUILT_IN) for folder in folders]


def refuse_libraries(pool: Any, command: str) -> None:
    if isinstance(pool, list | tuple):
        for entry in pool:
            refuse_libraries(entry, command)
    elif library := built_in_libraries()[0] if _is(pool, BUILT_IN) else _library(pool):
        raise HeadstartError(
            f"{library.name} is a library, which holds no text, and {command} needs raw data. "
            "Give it the datasets themselves."
        )


def _entries(pool: Any) -> list[Any]:
    pool = BUILT_IN if pool is None else pool
    return list(pool) if isinstance(pool, list | tuple) else [pool]


def _is(entry: Any, word: str) -> bool:
    """A file or folder of that name comes first."""
    return isinstance(entry, str | os.PathLike) and str(entry) == word and not Path(word).exists()


def _library(entry: Any) -> Library | None:
    if not isinstance(entry, str | os.PathLike):
        return None
    if is_on_hub(entry):
        address = without_scheme(entry)
        return _from_hub(address.removeprefix(_MODELS)) if address.startswith(_MODELS) else None
    folder = Path(entry).expanduser()
    return Library.open(folder) if is_library(folder) else None


def _from_hub(address: str) -> Library:
    name, _, revision = address.rstrip("/").partition("@")
    patterns = [CATALOGUE_FILE, f"{ARRAYS_FOLDER}/*.safetensors"]
    with hub_errors(f"the library {name}"):
        folder = newest_snapshot(name, revision or None, patterns)
    if not is_library(folder):
        raise HeadstartError(
            f"The Hub repository {name} has no {CATALOGUE_FILE}, so it is no library. "
            "Upload the whole folder that `headstart index` wrote."
        )
    return Library.open(folder, name)
