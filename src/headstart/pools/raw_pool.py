"""Listing the sources of a pool, without reading them."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.errors import HeadstartError
from headstart.data.dataset import Data, as_data, checked_options, path_of
from headstart.data.formats.content import Content
from headstart.data.formats.folders import (
    SOURCES_FOLDER,
    TARGETS_FOLDER,
    data_files,
    is_split_folder,
    is_task_folder,
    read_toml,
    visible,
)
from headstart.data.formats.frames import holds_splits
from headstart.data.hub.reading import hub_name
from headstart.data.hub_address import is_on_hub, parse_address
from headstart.data.loading import name_of


def list_targets(pool: Any) -> list[Data]:
    return list_pool(pool, TARGETS_FOLDER)


def list_pool(pool: Any, side: str = SOURCES_FOLDER) -> list[Data]:
    """Every dataset once, under a name of its own. `side` picks one half of a `split` folder."""
    sources: list[Data] = []
    seen = set()
    for source in _expand(pool, side):
        identity = replace(source, source=_location(source))
        if identity not in seen:
            seen.add(identity)
            sources.append(source)
    if not sources:
        raise HeadstartError(
            "The pool is empty. Give --pool a data file, a folder of them, or a TOML file."
        )
    return _named_apart(sources)


def _location(source: Data) -> object:
    if is_on_hub(source.source):
        return parse_address(source.source)
    path = path_of(source)
    return path.resolve() if path else id(source.source)


def _expand(pool: Any, side: str) -> Iterator[Data]:
    if pool is None:
        return
    if isinstance(pool, Mapping) and not holds_splits(pool):
        for name, source in pool.items():
            yield replace(as_data(source), name=str(name))
    elif isinstance(pool, list | tuple) and not (pool and _is_record(pool[0])):
        for entry in pool:
            yield from _expand(entry, side)
    elif isinstance(pool, str | os.PathLike) and not is_on_hub(pool):
        path = Path(pool).expanduser()
        output.settle(path)
        yield from _expand_path(path / side if is_split_folder(path) else path)
    else:
        yield as_data(pool)


def _is_record(entry: Any) -> bool:
    return isinstance(entry, Mapping) and any(isinstance(cell, str) for cell in entry.values())


def _expand_path(path: Path) -> Iterator[Data]:
    if not path.exists():
        raise HeadstartError(f"There is no file or folder {path}. Check the path.")
    if path.suffix.lower() == ".toml":
        yield from _from_toml(path)
    elif path.suffix.lower() == ".txt" and _lists_addresses(content := Content(path, str(path))):
        yield from _from_list(content)
    elif path.is_dir() and not is_task_folder(path):
        folders = [entry for entry in visible(path) if entry.is_dir()]
        yield from map(Data, sorted(data_files(path) + folders))
    else:
        yield Data(path)


def _entries(text: str) -> list[str]:
    """A line each, without comments."""
    return [
        entry for line in text.splitlines() if (entry := re.split(r"(?:^|\s)#", line)[0].strip())
    ]


def _lists_addresses(content: Content) -> bool:
    try:
        return any(map(is_on_hub, _entries(content.head)))
    except HeadstartError:
        return False  # its reader will say what is wrong


def _from_list(content: Content) -> Iterator[Data]:
    for entry in _entries(content.text()):
        if not is_on_hub(entry):
            raise HeadstartError(
                f"{content.origin} lists Hub datasets, and '{entry[:60]}' is not one. "
                "Write hf://datasets/OWNER/NAME on each line, or give --pool a TOML file."
            )
        yield as_data(entry)


def _from_toml(path: Path) -> Iterator[Data]:
    sources = read_toml(path).get("sources")
    if not isinstance(sources, dict) or not all(
        isinstance(entry, dict) and "path" in entry for entry in sources.values()
    ):
        raise HeadstartError(f'{path} needs a [sources.NAME] table with path = "..." per source.')
    for name, entry in sources.items():
        given = str(entry.pop("path"))
        location = given if is_on_hub(given) else path.parent / Path(given).expanduser()
        yield as_data(Data(location, **{"name": name, **checked_options(entry, path)}))


def _named_apart(sources: list[Data]) -> list[Data]:
    """Sources that share a name get their owner, or folder and suffix, in it; then a number."""
    uses = Counter(map(name_of, sources))
    uses["none"] += 1  # score tables call the baseline so
    taken: Counter[str] = Counter()
    named = []
    for source in sources:
        name, path = name_of(source), path_of(source)
        if uses[name] > 1 and is_on_hub(source.source):
            name = hub_name(source, with_owner=True)
        elif uses[name] > 1:
            name = f"{path.resolve().parent.name}/{path.name}" if path else f"{name} (frame)"
        taken[name] += 1
        named.append(replace(source, name=name if taken[name] == 1 else f"{name} {taken[name]}"))
    return named
