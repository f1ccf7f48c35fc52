"""Telling a pool's libraries and published models from its raw data."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.dataset import Data
from headstart.data.hub.errors import hub_errors
from headstart.data.hub.snapshots import newest_snapshot
from headstart.data.hub_address import is_on_hub, without_scheme
from headstart.models.encoding.downloading import cached_snapshot
from headstart.pools.library import ARRAYS_FOLDER, CATALOGUE_FILE, Library, is_library
from headstart.pools.published import (
    CARD_FILE,
    CONFIG_FILE,
    Published,
    catalogue,
    is_model,
    named_model,
)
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


def split_models(pool: Any) -> tuple[list[Published], Any]:
    """Give the published models that a pool names, and the pool without them."""
    entries = _entries(pool)
    found = list(map(_model, entries))
    if not any(found):
        return [], pool
    rest = [entry for entry, model in zip(entries, found, strict=True) if not model]
    models = {
        (model.folder and model.folder.resolve()) or model.name: model for model in found if model
    }
    names = [model.name for model in models.values()]
    apart = (
        replace(model, name=str(place)) if names.count(model.name) > 1 else model
        for place, model in models.items()
    )
    return list(apart), rest or NO_POOL


def has_built_in(pool: Any) -> bool:
    return any(_is(entry, BUILT_IN) for entry in _entries(pool))


def has_catalogue(pool: Any, *, own_encoder: bool) -> bool:
    """An encoder that the user chose is joined by no published model unasked."""
    return has_built_in(pool) and (pool is not None or not own_encoder)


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


def _model(entry: Any) -> Published | None:
    if address := _hub_model(entry):
        name, _, revision = address.partition("@")
        known = (m for m in catalogue() if m.name == name and revision in ("", m.revision))
        if model := next(known, None):
            return replace(model, named=True)
        files = cached_snapshot(name, revision or None) or _snapshot(address)
        described = (files / CONFIG_FILE).is_file() and not is_library(files)
        return named_model(files, name) if described else None
    if isinstance(entry, str | os.PathLike) and is_model(folder := Path(entry).expanduser()):
        return named_model(folder)
    return None


def _library(entry: Any) -> Library | None:
    if address := _hub_model(entry):
        name, folder = address.partition("@")[0], _snapshot(address)
        if not is_library(folder):
            raise HeadstartError(
                f"The Hub repository {name} has no {CATALOGUE_FILE}, so it is no library. "
                "Upload the whole folder that `headstart index` wrote."
            )
        return Library.open(folder, name)
    if not isinstance(entry, str | os.PathLike) or is_on_hub(entry):
        return None
    folder = Path(entry).expanduser()
    return Library.open(folder) if is_library(folder) else None


def _hub_model(entry: Any) -> str | None:
    """Give the name and any revision of the model repository that an entry stands for."""
    if not (isinstance(entry, str | os.PathLike) and is_on_hub(entry)):
        return None
    address = without_scheme(entry)
    return address.removeprefix(_MODELS).rstrip("/") if address.startswith(_MODELS) else None


def _snapshot(address: str) -> Path:
    """Fetch all of a library, and of a model only what describes it."""
    name, _, revision = address.partition("@")
    patterns = [CATALOGUE_FILE, f"{ARRAYS_FOLDER}/*.safetensors", CONFIG_FILE, CARD_FILE]
    with hub_errors(f"the library or model {name}"):
        return newest_snapshot(name, revision or None, patterns)
