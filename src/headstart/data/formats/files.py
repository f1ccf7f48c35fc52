"""Reading one file into a table."""

import gzip
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from headstart.base.errors import HeadstartError, listing
from headstart.data import limits
from headstart.data.dataset import Data
from headstart.data.formats import delimited, lines
from headstart.data.formats.conll import looks_like_conll, read_conll
from headstart.data.formats.content import Content
from headstart.data.formats.json_files import read_json
from headstart.data.formats.parquet_files import read_parquet
from headstart.data.formats.reservoir import cut_to
from headstart.data.formats.token_rows import may_hold_tokens
from headstart.data.formats.workbooks import read_workbook
from headstart.data.kinds import Layout, reads
from headstart.data.splits import split_named
from headstart.data.table import Table

Reader = Callable[[Content, Data], Table]
_HEAD_BYTES = 64_000
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
#: What a failed download leaves under the name of the data.
_STAND_INS = {
    "a web page": re.compile(r"\s*<(!doctype html|html)\b", re.IGNORECASE),
    "a Git LFS pointer": re.compile(r"version https://git-lfs"),
}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    name = path.name[:-3] if _is_packed(path) else path.name
    return Path(name).stem if suffix_of(path) in READERS else name


def _is_packed(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


def is_data_file(path: Path) -> bool:
    """By its suffix, which may be a split as in `cooking.train`, or by its content."""
    return suffix_of(path) in READERS or bool(split_named(suffix_of(path))) or holds_conll(path)


def is_unicode(path: Path) -> bool:
    """Whether a file reads as UTF-8 or UTF-16 without being told to."""
    content = Content(path, str(path), _is_packed(path))
    try:
        return bool(content.head) and not content.notes
    except HeadstartError:
        return False


def read_file(
    path: Path, data: Data, most_rows: int | None = None, *, blanks: bool = False
) -> Table:
    """A file of over `most_rows` rows is sampled. A sample has no use for `blanks`."""
    blanks = blanks and most_rows is None
    content = Content(path, str(path), _is_packed(path), data.encoding, most_rows, blanks)
    return _read(replace(content, label=data.label), data)


def read_file_in_parts(path: Path, origin: str, data: Data, part_rows: int) -> Table:
    """Blank rows are kept. The later parts are in the table's `rest`."""
    packed = _is_packed(path)
    return _read(
        Content(path, origin, packed, data.encoding, blanks=True, part_rows=part_rows), data
    )


def _read(content: Content, data: Data) -> Table:
    path, origin = content.source, content.origin
    content.check_size()
    with content.open() as file:
        if not file.read(_HEAD_BYTES).strip() and not file.read(1):
            raise HeadstartError(f"{origin} is empty.")
    reader = READERS.get(suffix_of(path))
    told = data.separator or reads(data.kind, Layout.TOKENS)
    if reader is None and not (told or is_data_file(path) or not suffix_of(path)):
        raise HeadstartError(
            f"Cannot tell the format of {origin} from its name. Use one of {listing(READERS)} "
            "(each may be gzipped), or pass --separator for delimited text."
        )
    try:
        table = cut_to((reader or _text)(content, data), content.most_rows, data.label)
    except MemoryError as error:
        raise HeadstartError(
            f"There is too little memory to read {origin}. Give a part of its rows."
        ) from error
    table.notes[:0] = content.notes
    return table


def holds_conll(path: Path) -> bool:
    """Corpora in this format come under any name, such as `eng.train`."""
    if READERS.get(suffix_of(path), _text) not in (_text, _table):
        return READERS[suffix_of(path)] is _conll
    try:
        with (gzip.open if _is_packed(path) else open)(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error):
        return False
    # Only the layout matters here, and its marks are ASCII.
    return looks_like_conll(head.decode("ascii", errors="replace").replace("\r\n", "\n"))


def _conll(content: Content, data: Data) -> Table:
    tokens = data.text if isinstance(data.text, str) else None
    return read_conll(content.text(limits.CONLL_BYTES), content.origin, tokens)


def _text(content: Content, data: Data, *, maybe_prose: bool = True) -> Table:
    """Any layout that a text file may have, told from its start."""
    head = content.head
    if data.separator is None:
        for what, pattern in _STAND_INS.items():
            if pattern.match(head):
                raise HeadstartError(f"{content.origin} is {what}, not data. Download it again.")
        if _JSON_START.match(head):
            return read_json(content, named_as_lines=False)
        if not data.header and lines.looks_like_fasttext(head):
            return lines.read_fasttext(content)
        if data.header is None and may_hold_tokens(data) and looks_like_conll(head):
            return _conll(content, data)
    separator = delimited.find_separator(head, data.separator, maybe_prose=maybe_prose)
    if separator is None and maybe_prose and reads(data.kind, Layout.TOKENS) and " " not in head:
        return _conll(content, data)
    if separator is None:
        lines.refuse_hidden_labels(content)
    if separator == delimited.NONE or (separator is None and maybe_prose):
        return lines.read_lines(content, data.header)
    return delimited.read_delimited(content, separator, data.header)


_table = partial(_text, maybe_prose=False)
READERS: dict[str, Reader] = {
    ".csv": _table,
    ".tsv": _table,
    ".txt": _text,
    ".json": lambda content, _: read_json(content, named_as_lines=False),
    ".jsonl": lambda content, _: read_json(content, named_as_lines=True),
    ".ndjson": lambda content, _: read_json(content, named_as_lines=True),
    ".parquet": lambda content, _: read_parquet(content),
    ".xlsx": lambda content, data: read_workbook(content, data.header),
    **dict.fromkeys((".conll", ".conllu", ".bio", ".iob", ".iob2", ".bioes"), _conll),
}
