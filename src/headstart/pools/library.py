"""A library on disk: `library.json`, and arrays in files that are named after their content."""

import hashlib
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import StringConstraints
from safetensors.numpy import load, save

from headstart.base.arrays import Arrays
from headstart.base.digests import cache_key
from headstart.base.errors import HeadstartError
from headstart.base.storage import Format, damaged, write_atomically, writing
from headstart.data.kinds import Classification, StoredKind
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, Checkpoint, differ_by_name
from headstart.models.encoding.spec import EncoderSettings, EncoderSpec
from headstart.models.recipe import Architecture
from headstart.models.training.trained import LOSSES, TrainedModel
from headstart.pools.descriptions import Credit

CATALOGUE_FILE, ARRAYS_FOLDER = "library.json", "arrays"
#: Also keeps a catalogue from naming a file outside its folder.
Content = Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]


@dataclass(frozen=True)
class StoredAdapter:
    """`kind` is that of the `rows` that it was trained on."""

    content: Content
    kind: StoredKind
    rows: int


@dataclass(frozen=True)
class Listing:
    """One source. `data` hashes the rows that were used, to tell when they have changed."""

    name: str
    credit: Credit
    kind: StoredKind
    paired: bool
    rows: int
    sampled: int
    data: str
    signature: Content
    adapter: StoredAdapter | None
    area: str | None = None
    #: ISO 639 codes, with commas between several.
    language: str | None = None

    def contents(self) -> list[str]:
        return [self.signature, *([self.adapter.content] if self.adapter else [])]


@dataclass(frozen=True)
class StoredStart:
    """One adapter, without a head, that learnt from `rows` rows of all these sources."""

    content: Content
    architecture: Architecture
    sources: list[str]
    rows: int
    #: A hash of those rows.
    data: str


@dataclass(frozen=True)
class Catalogue:
    """`weights` hashes the encoder's, so that a copy of it under another name is accepted."""

    encoder: str
    revision: str
    weights: str
    architecture: Architecture
    sources: list[Listing]
    prompt: str = ""
    start: StoredStart | None = None
    #: The encoder's `SentenceConfig.fingerprint`.
    embedding: str = ""
    #: Of only those sources of `start` whose licences allow commercial use.
    commercial_start: StoredStart | None = None

    @property
    def starts(self) -> list[StoredStart]:
        return [start for start in (self.start, self.commercial_start) if start]

    @property
    def has_adapters(self) -> bool:
        return any(source.adapter for source in self.sources)

    def contents(self) -> set[str]:
        listed = {content for listing in self.sources for content in listing.contents()}
        return listed | {start.content for start in self.starts}


CATALOGUE = Format("headstart library", 2, Catalogue)
_CHANGING = threading.Lock()


def is_library(folder: Path) -> bool:
    return (folder / CATALOGUE_FILE).is_file()


@dataclass
class Library:
    name: str
    folder: Path
    catalogue: Catalogue

    @classmethod
    def open(cls, folder: Path, name: str | None = None) -> Self:
        return cls(name or folder.resolve().name, folder, CATALOGUE.read(folder / CATALOGUE_FILE))

    def is_for(self, encoder: EncoderSettings) -> bool:
        made = self.catalogue
        if differ_by_name(encoder.model, made.encoder):
            return False
        checkpoint = encoder.spec.checkpoint
        return checkpoint.revision == made.revision or checkpoint.weights_digest() == made.weights

    def require_embeddings_of(self, checkpoint: Checkpoint) -> None:
        """The same weights give other embeddings under another pooling or further modules."""
        own, made = checkpoint.sentences, self.catalogue.embedding
        # Format 1 has no fingerprint, and followed an encoder's own pooling only for these.
        unmarked = not made and own.only_pools and own.pooling in ("cls", "max")
        if made != own.fingerprint and not unmarked:
            raise HeadstartError(
                f"The library {self.name} holds embeddings that were pooled otherwise than "
                f"{checkpoint.name} pools them. Make it again with `headstart index`."
            )

    def encoder(self, requested: EncoderSettings, *, named: bool) -> EncoderSettings:
        """The requested one as this library ran it or, if the user `named` none, its own."""
        made, folder = self.catalogue, Path(self.catalogue.encoder)
        if named:
            return replace(requested, prompt=made.prompt) if self.is_for(requested) else requested
        if folder.is_absolute() and not folder.is_dir():  # perhaps its maker's copy of the default
            return replace(requested, model=DEFAULT_MODEL, prompt=made.prompt)
        return replace(requested, model=made.encoder, revision=made.revision, prompt=made.prompt)

    def arrays(self, content: str) -> Arrays:
        path = self._path(content)
        try:
            body = path.read_bytes()
        except OSError as error:
            raise HeadstartError(
                f"Cannot read {path}: {error.strerror}. Copy the whole library, or make it again."
            ) from error
        if _digest(body) != content:
            raise damaged(path, "its content does not match its name")
        return load(body)

    def model(self, adapter: StoredAdapter | StoredStart, encoder: EncoderSpec) -> TrainedModel:
        tensors = {n: a.astype(np.float32) for n, a in self.arrays(adapter.content).items()}
        losses = tensors.pop(LOSSES)
        trained = (tensors, losses, cache_key(encoder, adapter.content))
        if isinstance(adapter, StoredStart):
            return TrainedModel(encoder, adapter.architecture, Classification(()), *trained)
        return TrainedModel(encoder, self.catalogue.architecture, adapter.kind, *trained)

    def store(self, arrays: Arrays) -> str:
        body = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        write_atomically(self._path(_digest(body)), body)
        return _digest(body)

    def store_model(self, model: TrainedModel) -> str:
        """In float16, which halves a library and is finer than the bfloat16 of most training."""
        return self.store(
            {n: a.astype(np.float16) for n, a in {**model.tensors, LOSSES: model.losses}.items()}
        )

    def add(self, *listings: Listing) -> None:
        """In place of any of the same names, and beside those that other threads have added."""
        with _CHANGING:
            kept = {entry.name: entry for entry in [*self.catalogue.sources, *listings]}
            self.save(replace(self.catalogue, sources=[kept[name] for name in sorted(kept)]))

    def save(self, catalogue: Catalogue) -> None:
        """Replace the catalogue. Unlike `add`, this is for one thread at a time."""
        CATALOGUE.write(self.folder / CATALOGUE_FILE, catalogue)
        self.catalogue = catalogue

    def remove_unlisted(self) -> None:
        """The arrays of replaced sources, and of those that a killed run never listed."""
        listed = self.catalogue.contents()
        with writing(self.folder):
            for path in self.folder.glob(f"{ARRAYS_FOLDER}/{'[0-9a-f]' * 32}.safetensors"):
                if path.stem not in listed:
                    path.unlink()

    def size(self) -> int:
        """In bytes."""
        files = [self.folder / CATALOGUE_FILE, *map(self._path, self.catalogue.contents())]
        return sum(file.stat().st_size for file in files)

    def _path(self, content: str) -> Path:
        return self.folder / ARRAYS_FOLDER / f"{content}.safetensors"


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]
