"""Folders that hold one task, as train, validation and test files or as a folder a class."""

import tomllib
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError, counted, listing
from headstart.data import limits
from headstart.data.dataset import Data
from headstart.data.formats.content import Content
from headstart.data.formats.files import holds_conll, is_data_file, read_file, stem_of
from headstart.data.formats.reservoir import cut_in_order, thinned
from headstart.data.labelling_tools import doccano
from headstart.data.splits import TRAIN, UNLABELLED, is_only_a_split, split_named, without_split
from headstart.data.table import Table, stack

#: The most rows to read of a split, or None for all.
RowsOf = Callable[[str], int | None]
OPTIONS_FILE = "task.toml"
SOURCES_FOLDER, TARGETS_FOLDER = "sources", "targets"
NOT_DATA = frozenset({"readme", "license", "licence", "dataset_info", "dataset_infos"})
_DOCUMENT_SUFFIXES = ("", ".txt", ".text", ".md", ".eml")


def visible(folder: Path) -> list[Path]:
    """A folder's entries, less hidden ones and the lock files that Office leaves."""
    try:
        return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$", "__")))
    except OSError as error:
        raise HeadstartError(f"Cannot read {folder}: {error.strerror}.") from error


def data_files(folder: Path) -> list[Path]:
    return [
        path
        for path in visible(folder)
        if not path.is_dir() and stem_of(path).lower() not in NOT_DATA and is_data_file(path)
    ]


def is_task_folder(folder: Path) -> bool:
    """True where the files are splits of one task rather than a pool of tasks."""
    files = data_files(folder)
    stems = list(map(stem_of, files))
    splits = {split_named(stem) for stem in stems}
    if not stems or None in splits:
        if (folder / OPTIONS_FILE).is_file() or _split_folders(folder):
            return True
        # Folders of one file each are as likely to be datasets.
        classes = [] if files else _in_sub_folders(folder)
        return any(len(entries) > 1 for entries in classes) and _are_classes(classes)
    one_name = all(without_split(stem) == without_split(stems[0]) for stem in stems)
    one_corpus = len(splits) == len(files) and all(map(holds_conll, files))
    return all(map(is_only_a_split, stems)) or ((one_name or one_corpus) and len(splits) > 1)


def is_split_folder(folder: Path) -> bool:
    """True for what `split` writes: the same tasks as sources and as targets."""
    return (folder / SOURCES_FOLDER).is_dir() and (folder / TARGETS_FOLDER).is_dir()


def identity_of(path: Path) -> str:
    """The same for a path under any spelling, and for the two sides of one task from `split`."""
    path = path.resolve()
    if path.parent.name == TARGETS_FOLDER and is_split_folder(path.parent.parent):
        path = path.parent.parent / SOURCES_FOLDER / path.name
    return str(path)


def read_folder(folder: Path, data: Data, rows: RowsOf, *, blanks: bool) -> Table:
    files, origin = data_files(folder), str(folder)
    parts = [(split, path) for path in files if (split := split_named(stem_of(path)))]
    if members := _of_annotators(files, data):
        table = stack([(None, member) for member in members], origin)
        if parts:
            table.notes.append(f"Took {parts[0][1].name} for a doccano member's file, not a split.")
        return table
    if not parts and (inner := _split_folders(folder)):
        read = [
            (split, read_folder(path, data, partial(_as_split, rows, split), blanks=blanks))
            for split, path in inner
        ]
        table = stack(read, origin)
    elif not parts and _are_classes(classes := _in_sub_folders(folder)):
        table = _read_classes(classes, origin, data, rows(TRAIN))
    elif not parts and len(files) == 1:
        return read_file(files[0], data, rows(TRAIN), blanks=blanks)
    elif not parts and files and all(map(holds_conll, files)):
        table = stack([(None, read_file(path, data)) for path in files], origin)
        named = listing(path.name for path in files)
        table.notes.append(f"Read {named} as one training set, since no file names a split.")
        return table
    elif not parts:
        raise HeadstartError(
            f"{folder} holds no file named train, validation or test, and no folder of text files "
            "for each class. Rename its files so, or give the path of one file."
        )
    else:
        shards = {split: [path for s, path in parts if s == split] for split, _ in parts}
        read = [(s, _read_shards(paths, data, rows(s), blanks)) for s, paths in shards.items()]
        table = stack(read, origin)
    if others := [path.name for path in files if not split_named(stem_of(path))]:
        table.notes.append(f"Ignored files that name no split: {listing(others)}.")
    return table


def read_archive(path: Path, data: Data, rows: RowsOf, *, blanks: bool) -> Table:
    """Read a zip archive as the folder that it holds. doccano hands out its exports so."""
    with TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.WHOLE_BYTES:
                    limit = limits.in_bytes(limits.WHOLE_BYTES)
                    raise HeadstartError(f"{path} unpacks to over {limit}. Unpack it yourself.")
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
            raise HeadstartError(f"Cannot unpack {path} ({error}). Unpack it yourself.") from error
        folder = Path(scratch)
        while len(inside := visible(folder)) == 1 and inside[0].is_dir():
            folder = inside[0]
        try:
            return replace(read_folder(folder, data, rows, blanks=blanks), origin=str(path))
        except HeadstartError as error:
            raise HeadstartError(str(error).replace(scratch, str(path))) from error


def _read_shards(paths: list[Path], data: Data, most: int | None, blanks: bool) -> Table:
    """Read the files of one split as one sample, holding no more than two samples at a time."""
    table, rng = read_file(paths[0], data, most, blanks=blanks), np.random.default_rng(0)
    for path in paths[1:]:
        sides = [table, read_file(path, data, most, blanks=blanks)]
        table = stack([(None, side) for side in sides], table.origin)
        if most and len(table) > most:
            # A row that stands for more unread ones is likelier to stay.
            weights = [1 + side.rows_unread / len(side) for side in sides for _ in range(len(side))]
            order = np.argsort(rng.random(len(table)) / weights)
            table = cut_in_order(table, order.tolist(), most, data.label)
    return table


def _of_annotators(files: list[Path], data: Data) -> list[Table]:
    """doccano writes a file for each member of a project, empty for one who confirmed nothing."""
    splits = {split_named(stem_of(path)) for path in files if stem_of(path) != "all"}
    # Split-named files go first, since others beside them may be no data at all.
    filled = [path for path in files if path.stat().st_size > len("[]\n")]
    filled.sort(key=lambda path: split_named(stem_of(path)) is None)
    if len(files) < 2 or (TRAIN in splits and None not in splits):
        return []
    tables: list[Table] = []
    for path in filled:
        if not tables and (holds_conll(path) or not doccano.is_export(read_file(path, data, 1000))):
            return []
        tables.append(read_file(path, data))
    # A member may be called `test` or `train`, and each one's file lists the same examples.
    same = len({str([table.columns.get(n) for n in ("id", "text")]) for table in tables}) == 1
    return tables if same or (None in splits and TRAIN not in splits) else []


def _as_split(rows: RowsOf, split: str, _: str) -> int | None:
    return rows(split)


def _in_sub_folders(folder: Path) -> list[list[Path]]:
    return [visible(path) for path in visible(folder) if path.is_dir()]


def _is_document(path: Path) -> bool:
    """Newsgroup and mail corpora number their files, with no suffix or a hash for one."""
    return path.is_file() and (path.suffix.lower() in _DOCUMENT_SUFFIXES or path.stem.isdecimal())


def _are_classes(folders: list[list[Path]]) -> bool:
    """Whether sub-folders with these entries are classes rather than datasets."""
    documents = list(filter(_is_document, chain(*folders)))
    if len(folders) < 2 or 2 * len(documents) <= sum(map(len, folders)):
        return False
    splits = any(split_named(path.stem) and not without_split(path.stem) for path in documents)
    return not splits and not holds_conll(documents[0])


def _read_classes(folders: list[list[Path]], origin: str, data: Data, most: int | None) -> Table:
    documents = list(filter(_is_document, chain(*folders)))
    kept, unread = thinned(
        documents, most, lambda path: path.stat().st_size, lambda path: {"label": _class_of(path)}
    )
    texts, labels, doubts = [], [], []
    for path in kept:
        content = Content(path, str(path), data.encoding)
        texts.append(content.text(4 * limits.TEXT_CHARACTERS))
        labels.append(_class_of(path))
        doubts += [f"{path.name}: {note}" for note in content.notes]
    notes = doubts[:1]
    if others := sum(map(len, folders)) - len(documents):
        notes.append(f"Ignored {counted(others, 'item')} in the class folders: not a text file.")
    return Table(origin, {"text": texts, "label": labels}, notes, unread)


def _class_of(document: Path) -> str | None:
    name = document.parent.name
    return None if name == "unsup" or split_named(name) == UNLABELLED else name


def _split_folders(folder: Path) -> list[tuple[str, Path]]:
    """The sub-folders with their splits, if that is all that each one's name says."""
    inner = [path for path in visible(folder) if path.is_dir()]
    named = [(s, p) for p in inner if (s := split_named(p.name)) and not without_split(p.name)]
    return named if len(named) == len(inner) else []


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise HeadstartError(f"Cannot read {path}: {error}.") from error
