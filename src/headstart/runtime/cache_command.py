"""`cache`: show, prune or clear the cache.

It also lists the encoders and datasets from the Hub. Other programs share those, so it never
removes them.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from headstart.base.errors import HeadstartError, counted
from headstart.data.hub.repository import kept_folder
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.result import Result
from headstart.runtime.store import Store


@dataclass(frozen=True)
class CacheSection:
    name: str
    entries: int
    bytes: int


@dataclass(frozen=True)
class Download:
    """`kind` is `model` or `dataset`, or `parts` for what was read of a dataset's files."""

    name: str
    kind: str
    bytes: int
    folder: str


@dataclass(frozen=True, repr=False)
class CacheSummary(Result):
    """What the cache holds, after any removal, and what has been downloaded from the Hub.

    Example:
        >>> held.removed
        0
    """

    folder: str
    sections: list[CacheSection]
    removed: int
    downloads: list[Download]

    def _blocks(self) -> list[Block]:
        rows: list[list[Cell]] = [
            [part.name, part.entries, Number(part.bytes / 1e6, ",.1f")] for part in self.sections
        ]
        blocks: list[Block] = [f"Removed {counted(self.removed, 'file')}."] * bool(self.removed)
        if rows:
            blocks.append(Table(f"Cache in {self.folder}", ["holds", "entries", "MB"], rows))
        else:
            blocks.append(f"The cache in {self.folder} is empty.")
        if self.downloads:
            rows = [[d.name, d.kind, Number(d.bytes / 1e6, ",.1f")] for d in self.downloads]
            folders = " and ".join(
                dict.fromkeys(str(Path(d.folder).parent) for d in self.downloads)
            )
            blocks += [
                Table("Downloads from the Hugging Face Hub", ["name", "kind", "MB"], rows),
                f"These are in {folders}. Other programs share them, so --clear and --prune leave "
                "them. HF_HOME moves them, and a folder that you delete is fetched again.",
            ]
        return blocks


def cache(*, clear: bool = False, prune: float | None = None) -> CacheSummary:
    """Show what the cache holds.

    Args:
        clear: First remove everything.
        prune: First remove what has not been used for this many days.

    Example:
        >>> held = headstart.cache(prune=30)
    """
    if prune is not None and not prune >= 0:
        raise HeadstartError(f"--prune takes a number of days from 0 up, not {prune}.")
    store = Store()
    removed = store.prune(0 if clear else prune or 0) if clear or prune is not None else 0
    sizes = defaultdict(list)
    for path in store.entries():
        sizes[path.parent.name].append(path.stat().st_size)
    sections = [CacheSection(name, len(found), sum(found)) for name, found in sizes.items()]
    return CacheSummary(str(store.folder), sections, removed, _downloads())


def _downloads() -> list[Download]:
    from huggingface_hub import constants, scan_cache_dir

    shared = Path(constants.HF_HUB_CACHE).expanduser()
    found = [
        Download(repo.repo_id, repo.repo_type, repo.size_on_disk, str(repo.repo_path))
        for repo in (scan_cache_dir(shared).repos if shared.is_dir() else ())
    ]
    for folder in kept_folder().glob("*"):
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        found.append(Download(folder.name.replace("--", "/"), "parts", size, str(folder)))
    return sorted(found, key=lambda download: (-download.bytes, download.name))
