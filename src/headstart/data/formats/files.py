"""Reading one file into a table."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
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

#: Gives one table or, where `Content.part_rows` asks and the format allows, one for each part.
Reader = Callable[[Content], Iterable[Table]]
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
    name = re.sub(r"\.gz$", "", path.name, flags=re.IGNORECASE)
    return Path(name).stem if suffix_of(path) in READERS else name


def is_data_file(path: Path) -> bool:
    """By its suffix, which may be a split as in `cooking.train`, or by its content."""
    return suffix_of(path) in READERS or bool(split_named(suffix_of(path))) or holds_conll(path)


def is_unicode(path: Path) -> bool:
    """Whether a file reads as UTF-8 or UTF-16 without being told to."""
    content = Content(path, str(path))
    try:
        return bool(content.head) and not content.notes
    except HeadstartError:
        return False


def read_file(
    path: Path, data: Data, most_rows: int | None = None, *, blanks: bool = False
) -> Table:
    """A file of over `most_rows` rows is sampled. A sample has no use for `blanks`."""
    blanks = blanks and most_rows is None
    return next(_read(Content(path, str(path), data.encoding, data, most_rows, blanks)))


def read_file_in_parts(path: Path, origin: str, data: Data, part_rows: int) -> Iterator[Table]:
    """Blank rows are kept. The later parts are read on demand."""
    return _read(Content(path, origin, data.encoding, data, blanks=True, part_rows=part_rows))


def _read(content: Content) -> Iterator[Table]:
    path, origin, data = content.source, content.origin, content.options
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
        read = (reader or _text)(content)
        # A reader that has not run to its end still holds the raw rows.
        tables = iter(read if content.part_rows else list(read))
        table = cut_to(next(tables), content.most_rows, data.label)
    except MemoryError as error:
        raise HeadstartError(
            f"There is too little memory to read {origin}. Give a part of its rows."
        ) from error
    table.notes[:0] = content.notes
    return chain([table], tables)


def holds_conll(path: Path) -> bool:
    """Corpora in this format come under any name, such as `eng.train`."""
    if READERS.get(suffix_of(path), _text) not in (_text, _table):
        return READERS[suffix_of(path)] is _conll
    try:
        with Content(path, str(path)).open() as file:
            head = file.read(_HEAD_BYTES)
    except HeadstartError:
        return False
    # Only the layout matters here, and its marks are ASCII.
    return looks_like_conll(head.decode("ascii", errors="replace").replace("\r\n", "\n"))


def _conll(content: Content) -> list[Table]:
    tokens = content.options.text if isinstance(content.options.text, str) else None
    return [read_conll(content.text(limits.CONLL_BYTES), content.origin, tokens)]


def _text(content: Content, *, maybe_prose: bool = True) -> Iterable[Table]:
    """Any layout that a text file may have, told from its start."""
    head, data = content.head, content.options
    if data.separator is None:
        for what, pattern in _STAND_INS.items():
            if pattern.match(head):
                raise HeadstartError(f"{content.origin} is {what}, not data. Download it again.")
        if _JSON_START.match(head):
            return read_json(content)
        if not data.header and lines.looks_like_fasttext(head):
            return lines.read_fasttext(content)
        if data.header is None and may_hold_tokens(data) and looks_like_conll(head):
            return _conll(content)
    separator = delimited.find_separator(head, data.separator, maybe_prose=maybe_prose)
    if separator is None and maybe_prose and reads(data.kind, Layout.TOKENS) and " " not in head:
        return _conll(content)
    if separator is None:
        lines.refuse_hidden_labels(content)
    if separator == delimited.NONE or (separator is None and maybe_prose):
        return lines.read_lines(content)
    return delimited.read_delimited(content, separator)


_table = partial(_text, maybe_prose=False)
READERS: dict[str, Reader] = {
    ".csv": _table,
    ".tsv": _table,
    ".txt": _text,
    ".json": read_json,
    ".jsonl": partial(read_json, named_as_lines=True),
    ".ndjson": partial(read_json, named_as_lines=True),
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    **dict.fromkeys((".conll", ".conllu", ".bio", ".iob", ".iob2", ".bioes"), _conll),
}
