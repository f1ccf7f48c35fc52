"""Folders with a sub-folder for each class and a file for each text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from headstart.base.errors import counted
from headstart.data import limits
from headstart.data.formats.content import Content
from headstart.data.formats.files import holds_conll
from headstart.data.formats.reservoir import thinned
from headstart.data.splits import UNLABELLED, split_named, without_split
from headstart.data.table import Table

_SUFFIXES = ("", ".txt", ".text", ".md", ".eml")


def is_document(path: Path) -> bool:
    """Newsgroup and mail corpora number their files, with no suffix or a hash for one."""
    return path.is_file() and (path.suffix.lower() in _SUFFIXES or path.stem.isdecimal())


def are_classes(folders: Mapping[Path, Sequence[Path]]) -> bool:
    """Whether these sub-folders, each with its entries, are classes rather than datasets."""
    entries = [path for children in folders.values() for path in children]
    documents = [path for path in entries if is_document(path)]
    if len(folders) < 2 or 2 * len(documents) <= len(entries):
        return False
    splits = any(split_named(path.stem) and not without_split(path.stem) for path in documents)
    return not splits and not holds_conll(documents[0])


def read_classes(
    folders: Mapping[Path, Sequence[Path]], origin: str, encoding: str | None, most_rows: int | None
) -> Table:
    entries = [path for children in folders.values() for path in children]
    documents = list(filter(is_document, entries))
    kept, unread = thinned(
        documents, most_rows, lambda path: path.stat().st_size, lambda p: {"label": _class_of(p)}
    )
    texts, doubts = [], []
    for path in kept:
        content = Content(path, str(path), encoding=encoding)
        texts.append(content.text(4 * limits.TEXT_CHARACTERS))
        doubts += [f"{path.name}: {note}" for note in content.notes]
    notes = doubts[:1]
    if others := len(entries) - len(documents):
        notes.append(f"Ignored {counted(others, 'item')} in the class folders: not a text file.")
    return Table(origin, {"text": texts, "label": list(map(_class_of, kept))}, notes, unread)


def _class_of(document: Path) -> str | None:
    name = document.parent.name
    return None if name == "unsup" or split_named(name) == UNLABELLED else name
