"""The files of each split: as `datasets` resolves them, or else in the Hub's Parquet copy.

Folders that the card does not declare as configs are one dataset, unless the address names one. The
Parquet copy serves a dataset that is built by a script, is in a format that Headstart does not
read, or is large and not in Parquet.
"""

import contextlib
import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError, listing, unknown
from headstart.base.storage import write_atomically
from headstart.data.formats.files import READERS, suffix_of
from headstart.data.hub.card_options import options_of
from headstart.data.hub.errors import GATED, HubUnreachable, hub_errors
from headstart.data.hub.repository import Repository, find_repository, kept
from headstart.data.hub_address import CONVERTED, Address
from headstart.data.splits import TRAIN, split_named

#: Files up to this size in all are read whole, as their authors wrote them.
SMALL = 4 << 20
# As in CONFIG/partial-SPLIT-part0/0000.parquet or, in older copies, CONFIG/NAME-SPLIT.parquet.
_CONVERTED_FILE = re.compile(
    r"([^/]+)/(?:partial[-/])?(?:([^/]+?)(?:-part\d+)?/[^/]+|[^/]+?-([\w.]+)(?:-\d+-of-\d+)?)\.parquet"
)


@dataclass(frozen=True)
class Layout:
    """Each split's paths, with the columns' types and the card's options in `datasets`' terms."""

    config: str | None
    splits: dict[str, list[str]]
    features: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def locate(address: Address, config: str | None) -> tuple[Repository, Layout, list[str]]:
    """`config` is one that was given apart from the address. Also gives notes."""
    if config and address.path and config != address.path:
        raise HeadstartError(f"Give either {address} or the config '{config}', not both.")
    origin, name = str(replace(address, path=None)), config or address.path
    own = find_repository(address)
    if address.revision == CONVERTED:
        return own, _converted(own, name, origin), []
    scripted = f"{own.name.partition('/')[2]}.py".casefold() in map(str.casefold, own.sizes)
    layout = Layout(name, _matching(own, name)) if scripted else _resolved(own, name, origin)
    paths = [path for split in layout.splits.values() for path in split]
    readable = bool(paths) and all(suffix_of(Path(path)) in READERS for path in paths)
    large = sum(own.sizes[path] for path in paths if not path.endswith(".parquet")) > SMALL
    # The copy follows the main branch, so it cannot stand for a revision that was asked for.
    if (large or not readable) and not address.revision:
        copy = None
        try:
            copy = find_repository(Address(own.name, CONVERTED, None))
            copied = replace(_converted(copy, layout.config, origin), features=layout.features)
            partial = any("/partial" in paths[0] for paths in copied.splits.values())
            fault = "holds only the first rows" if partial else "may lag behind the dataset"
            return copy, copied, [f"Read the Hub's Parquet copy, which {fault}."]
        except HeadstartError as error:
            # A passing outage must not change which files, and so which rows, are read.
            outage = isinstance(error, HubUnreachable) and not own.remembered
            if outage or (copy and not readable):
                raise
    if readable:
        return own, layout, []
    cause = f"has no file in a format that Headstart reads ({listing(READERS)})"
    cause = "is built by a script, which Headstart never runs" if scripted else cause
    raise HeadstartError(
        f"{address} {cause}, and has no Parquet copy. Name one of its data files in the address, "
        "or load it yourself and pass or save the result."
    )


def _resolved(own: Repository, name: str | None, origin: str) -> Layout:
    """`name` is a config of the card, or else a folder, a file or a pattern."""
    saved = kept(own.name, own.commit, "layout and options", name)
    with contextlib.suppress(OSError, ValueError, TypeError):
        return Layout(**json.loads(saved.read_bytes()))
    try:
        with hub_errors(f"the dataset {origin}"):
            layout = _ask_datasets(own, name, origin)
    except HeadstartError:
        raise
    except Exception as error:  # a malformed card can raise anything
        raise HeadstartError(
            f"The `datasets` library cannot tell the files of {origin} ({error}). "
            "Name one of its files in the address, or tell its authors."
        ) from error
    write_atomically(saved, json.dumps(vars(layout)))
    return layout


def _ask_datasets(own: Repository, name: str | None, origin: str) -> Layout:
    from unittest.mock import patch

    import datasets
    from huggingface_hub import DatasetCardData
    from huggingface_hub.utils.tqdm import disable_progress_bars

    card = DatasetCardData(**own.card)
    configs = datasets.utils.metadata.MetadataConfigs.from_dataset_card_data(card)
    infos = datasets.info.DatasetInfosDict.from_dataset_card_data(card)
    in_folder = name not in configs and any(path.startswith(f"{name}/") for path in own.sizes)
    named = _matching(own, name) if name not in configs and not in_folder else {}
    if not (named or in_folder):
        name = _config(name or configs.get_default_config_name(), [*configs] or ["default"], origin)
    info = infos.get(name, next(iter(infos.values())) if len(infos) == 1 >= len(configs) else None)
    features = info.features.to_dict() if info and info.features else {}
    if named:
        return Layout(name, named, features)
    base = f"hf://datasets/{own.name}"
    where = {"data_dir": name} if in_folder else {"name": name if configs else None}
    # The count would be sent to a third host, even by those who use a mirror.
    with patch.object(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False), disable_progress_bars():
        try:
            found = datasets.load_dataset_builder(
                base, revision=own.commit, cache_dir=str(kept(own.name, "locks")), **where
            )
        except datasets.exceptions.DatasetNotFoundError as error:  # though the Hub listed it
            raise HeadstartError(f"Cannot get the dataset {origin}: {GATED}") from error
        except (datasets.exceptions.DataFilesNotFoundError, datasets.data_files.EmptyDatasetError):
            return Layout(name, _matching(own, f"{name}/**" if in_folder else "**"), features)
    splits = {
        str(split): [url.removeprefix(f"{base}@{own.commit}/") for url in urls]
        for split, urls in found.config.data_files.items()
    }
    if foreign := [path for paths in splits.values() for path in paths if path not in own.sizes]:
        raise ValueError(f"its card names {foreign[0]}, which is outside the repository")
    features = found.info.features.to_dict() if found.info.features else features
    declared = {key: value for config in configs.values() for key, value in config.items()}
    return Layout(name, splits, features, options_of(found, declared))


def _matching(own: Repository, pattern: str | None) -> dict[str, list[str]]:
    """By the split in each path, so that no pattern puts test rows into training."""
    from fsspec.utils import glob_translate

    matches, splits = re.compile(glob_translate(pattern or "/")).match, dict[str, list[str]]()
    for path in sorted(own.sizes):
        if (path == pattern or matches(path)) and suffix_of(Path(path)) in READERS:
            splits.setdefault(split_named(path) or "other", []).append(path)
    return {TRAIN: splits["other"]} if list(splits) == ["other"] else splits


def _converted(copy: Repository, name: str | None, origin: str) -> Layout:
    configs: dict[str, dict[str, list[str]]] = {}
    for file in filter(None, map(_CONVERTED_FILE.fullmatch, sorted(copy.sizes))):
        configs.setdefault(file[1], {}).setdefault(file[2] or file[3], []).append(file[0])
    if name not in configs and (files := _matching(copy, name)):
        return Layout(name, files)
    name = _config(name, list(configs) or ["default"], origin)
    return Layout(name, configs.get(name, {}))


def _config(name: str | None, configs: list[str], origin: str) -> str:
    if name is None and len(configs) > 1 and "default" not in configs:
        remedy = f"Name one, as in {origin}/{configs[0]}."
        raise HeadstartError(f"{origin} has several configs: {listing(configs)}. {remedy}")
    if name is not None and name not in configs:
        raise unknown("config", name, configs, origin)
    return name or ("default" if "default" in configs else configs[0])
