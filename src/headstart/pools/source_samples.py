"""All that ranking and searching need of a source, cached so that a file is parsed only once."""

import contextlib
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import cast

from headstart.base.digests import digest, file_digest
from headstart.base.errors import HeadstartError, require_at_least
from headstart.base.storage import from_plain, plain
from headstart.data.dataset import Data, path_of
from headstart.data.examples import Examples
from headstart.data.formats.folders import identity_of, visible
from headstart.data.hub.portion import of_source
from headstart.data.hub.reading import hub_version
from headstart.data.hub_address import is_on_hub
from headstart.data.kinds import StoredKind
from headstart.data.limits import FILE_BYTES
from headstart.data.loading import load_labelled_task
from headstart.data.overlap import HASH_NAME, Fingerprints
from headstart.pools.descriptions import describe
from headstart.runtime.jobs import SOURCE_SEED
from headstart.runtime.store import Entry, Store

_SECTION = "source samples"


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How many rows of a source to rank on and, where models are trained, to train on; 0 is all."""

    rank_rows: int
    train_rows: int | None = None
    seed: int = SOURCE_SEED

    def __post_init__(self) -> None:
        require_at_least(2, "--source-rows (or 0, for every row)", self.train_rows or None)
        require_at_least(0, "--seed", self.seed)
        require_at_least(2, "--sample (or 0, for every row)", self.rank_rows or None)


@dataclass(frozen=True)
class _Facts:
    name: str
    identity: str | None
    notes: tuple[str, ...]
    kind: StoredKind
    to_rank: Examples
    to_train: Examples
    rows_unread: int


@dataclass(frozen=True)
class SourceSamples(_Facts):
    #: Of every training row that was read, not only the sampled ones.
    texts: Fingerprints
    #: Has its credit, area and language, as far as anyone states them.
    description: Data

    @property
    def size(self) -> int:
        return len(self.texts.hashes) + self.rows_unread


def sample_source(data: Data, store: Store, sampling: Sampling) -> SourceSamples:
    key, description = _key(data, sampling), describe(data)
    if key and (entry := store.get(_SECTION, key)):
        facts, texts = from_plain(_Facts, entry.facts), Fingerprints(entry.arrays["texts"])
        return SourceSamples(**vars(facts), texts=texts, description=description)
    sizes = [size or None for size in (sampling.rank_rows, sampling.train_rows) if size is not None]
    task = load_labelled_task(data, of_source(sizes))
    rows = task.training()
    to_rank = to_train = task.sample(rows, sampling.rank_rows or None, sampling.seed)
    if sampling.train_rows is not None:
        to_train = task.sample(rows, sampling.train_rows or None, SOURCE_SEED)
    kind, texts = cast(StoredKind, task.describe(rows)), Fingerprints.of(rows)
    facts = _Facts(task.name, task.identity, task.notes, kind, to_rank, to_train, task.rows_unread)
    if key and key == _key(data, sampling):  # or the data changed while it was read
        with contextlib.suppress(HeadstartError):  # a full cache must not pass for a bad source
            store.put(_SECTION, key, Entry({"texts": texts.hashes}, {}, plain(facts)))
    return SourceSamples(**vars(facts), texts=texts, description=description)


def _key(data: Data, sampling: Sampling) -> str | None:
    """None for data in memory, and for files that cannot be read."""
    # Polars reads Parquet, and its Unicode tables fold the texts that are hashed.
    drawn = (sampling, SOURCE_SEED, HASH_NAME, version("headstart"), version("polars"))
    if is_on_hub(data.source):
        return digest(data, hub_version(data), drawn)
    path = path_of(data)
    if path is None:
        return None
    try:
        files = _files(path)
        if any(file.stat().st_size > FILE_BYTES for file in files):
            return None
        contents = [(file.relative_to(path.parent).as_posix(), file_digest(file)) for file in files]
    except OSError:
        return None
    return digest(replace(data, source=identity_of(path)), contents, drawn)


def _files(path: Path, depth: int = 3) -> list[Path]:
    """As deep as a text can lie: in the folder of its class, in that of its split."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    return [file for entry in visible(path) for file in _files(entry, depth - 1)] if depth else []
