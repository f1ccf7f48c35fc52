"""Splitting CSV and TSV text into rows."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from headstart.base.errors import HeadstartError, counted
from headstart.base.text import restored
from headstart.data import column_names, limits
from headstart.data.formats.cell_values import GuardedCell
from headstart.data.formats.content import Content
from headstart.data.formats.header import (
    HEADER_ROWS,
    TITLE_ROWS,
    Numbered,
    known_names,
    likely_names,
    tables_from_parts,
)
from headstart.data.formats.reservoir import thinned
from headstart.data.table import Table, column_key, in_parts

#: As `--separator` spells them: every line whole, and a line parted at its first space only.
NONE, FIRST_SPACE = "none", "space"
_SEPARATORS = (",", "\t", ";", "|")
_SPELLED = {"tab": "\t", "\\t": "\t", " ": FIRST_SPACE}
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)
_HINT = re.compile(r"sep=(.)\n")  # Excel's own
_QUOTED = re.compile(r'(?<![^,;\n])"(?:[^"\n]|"")*+"(?![^,;\n])')
_ONE_COLUMN = "\x1f"
#: A writer that quotes would have quoted this field, and doubled the quote.
_BARE_QUOTE = re.compile(r'(?:^|\t) *[^"\t\n ][^"\t\n]*"', re.MULTILINE)
#: Spans count a text's line endings as they are, so a file with any must keep them.
_OFFSETS = re.compile(r"""start\w*["']+: ?\d|\[[\[(]\d+, ?\d+,|\bannotation_id\b""")
_CELL_BYTES, _ROW_BYTES = 57, 200

# The csv module's default would refuse any text longer than 131,072 characters.
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))


class _Reading:
    """The rows that were kept, each with its line; `widths` counts those that were not, too.

    `every` reads all the rows again, blank ones included.
    """

    def __init__(self, every: Callable[[], Iterable[Numbered]], content: Content) -> None:
        self.every, self.widths = every, Counter[int]()
        rows = self._filled()
        start = list(islice(rows, HEADER_ROWS))
        names = likely_names(start, content.options.header) if content.most_rows else []
        kept, self.unread = thinned(
            chain(start, rows),
            content.part_rows or content.most_rows,
            _size,
            lambda entry: dict(zip(names, entry[1], strict=False)),
            content.options.label,
            first=TITLE_ROWS,
        )
        self.rows = list(kept)

    def _filled(self) -> Iterator[Numbered]:
        for entry in self.every():
            if any(entry[1]):
                self.widths[len(entry[1])] += 1
                yield entry

    def ragged(self, width: int) -> int:
        return self.widths.total() - self.widths[width]


def _size(entry: Numbered) -> int:
    return _ROW_BYTES + _CELL_BYTES * len(entry[1]) + sys.getsizeof("".join(entry[1]))


def find_separator(head: str, given: str | None, *, maybe_prose: bool) -> str | None:
    """None for a single column. `maybe_prose` is for a file whose name promises no table."""
    if given is None:
        hint = _HINT.match(head)
        return hint[1] if hint else _best_separator(_unwrapped(head) or head, maybe_prose)
    separator = _SPELLED.get(given, given)
    if separator not in (NONE, FIRST_SPACE) and (len(separator) != 1 or separator in '"\r\n'):
        raise HeadstartError(
            f"--separator takes one character, 'tab', '{FIRST_SPACE}' or '{NONE}', not '{given}'."
        )
    return separator


def read_delimited(content: Content, separator: str | None) -> Iterator[Table]:
    reading = _split(content, separator or _ONE_COLUMN)
    parts = in_parts(reading.every() if content.blanks else reading.rows, content.part_rows)
    tables = map(_without_guards, tables_from_parts(parts, content, separator))
    table = next(tables)
    table.rows_unread = 0 if content.blanks else reading.unread
    if separator and (lines := _swallowing(reading.rows, separator)):
        table.notes.append(
            f"Other rows seem to be inside {counted(len(lines), 'quoted text')}, first on line "
            f"{lines[0]}. If a stray quote merged them, remove it."
        )
    return chain([table], tables)


def _without_guards(table: Table) -> Table:
    """Take off the apostrophes that keep a spreadsheet from running a CSV file's texts."""

    def read(cell: str) -> str:
        return GuardedCell(cell[1:]) if cell[:1] == "'" and restored(cell) != cell else cell

    columns = {read(name): list(map(read, cells)) for name, cells in table.columns.items()}
    if len(columns) == len(table.columns):
        table.columns = columns
    return table


def _swallowing(rows: list[Numbered], separator: str) -> list[int]:
    """The lines of rows with a line break beside what ends, or starts, another row.

    Two stray quotes make a valid text of all that lies between them, so this can only warn.
    """
    broken = [(line, row) for line, row in rows if "\n" in "".join(row)]
    if not broken:
        return []
    firsts, lasts = ({row[side].strip() for _, row in rows} - {""} for side in (0, -1))

    def holds_rows(cell: str) -> bool:
        lines = [[part.strip() for part in line.split(separator)] for line in cell.split("\n")]
        ends = any(len(parts) > 1 and parts[-1] in lasts for parts in lines[:-1])
        return ends or any(len(parts) > 1 and parts[0] in firsts for parts in lines[1:])

    return [line for line, row in broken if any(map(holds_rows, row))]


def _unwrapped(head: str) -> str | None:
    """A table that was pasted from a chat or a wiki, without its fence."""
    fenced = _FENCED.fullmatch(head)
    return fenced and "\n" + fenced[1]


def _lines(content: Content, *, exact: bool = False) -> Iterator[str]:
    if text := _unwrapped(content.head):
        return io.StringIO(text)
    if _HINT.match(content.head):
        return chain(["\n"], islice(content.lines(exact=exact), 1, None))
    return content.lines(exact=exact)


def _split(content: Content, separator: str) -> _Reading:
    def literal_rows() -> Iterator[Numbered]:
        cut = (None, 1) if separator == FIRST_SPACE else (separator, limits.COLUMNS)
        return enumerate((line.removesuffix("\n").split(*cut) for line in _lines(content)), start=1)

    def unquoted_rows() -> Iterator[Numbered]:
        return ((line, list(map(_unquoted, row))) for line, row in literal_rows())

    if separator == FIRST_SPACE or not any('"' in block for block in content.blocks()):
        return _Reading(literal_rows, content)
    # Spaces that open a cell are its own, unless the file also has them before opening quotes.
    mark = re.escape(separator)
    spaced = any(map(re.compile(rf'(^|{mark}) +"[^"\n{mark}]', re.M).search, content.blocks()))
    try:
        quoted = _Reading(lambda: _quoted(content, separator, spaced=spaced), content)
    except _Unbalanced:
        plain = _Reading(literal_rows, content)
        if separator == "\t":
            return plain
        if len(plain.widths) > 1:
            raise
        # Every line has the same separators, so no quote guards one, nor a line break.
        return _Reading(unquoted_rows, content)
    # Commas prove nothing: a quoted text may well hold one and then a line break.
    if separator != "\t" or not quoted.rows:
        return quoted
    # In files such as GLUE's a quote is text. Taken for a mark, it merges rows or columns.
    plain = _Reading(literal_rows, content)
    width = max(quoted.widths, key=lambda count: (quoted.widths[count], count))
    if plain.ragged(width) != quoted.ragged(width):
        return min(plain, quoted, key=lambda reading: reading.ragged(width))
    merged = plain.widths.total() != quoted.widths.total()
    return plain if merged or _never_escapes(content) else quoted


def _never_escapes(content: Content) -> bool:
    bare = any(map(_BARE_QUOTE.search, content.blocks()))
    return bare and not any('""' in block for block in content.blocks())


class _Unbalanced(HeadstartError):
    pass


def _quoted(content: Content, separator: str, *, spaced: bool) -> Iterator[Numbered]:
    exact = content.blanks or bool(_OFFSETS.search(content.head))
    lines, origin = _lines(content, exact=exact), content.origin
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise _Unbalanced(
            f"The row on line {line} of {origin} has an unbalanced quote ({error}). "
            'Inside a quoted text, write a quote twice: "".'
        ) from error


def _unquoted(cell: str) -> str:
    inner = cell.strip()[1:-1]
    whole = cell.strip() == f'"{inner}"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if whole else cell


def _best_separator(head: str, maybe_prose: bool) -> str | None:
    """The separator that gives the most rows one width."""
    best, best_fit = None, (0.5, True, sys.maxsize)
    bare = _QUOTED.sub("", head)  # the commas of a quoted text or list part no columns
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
        rows = [row for row in islice(reader, 200) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        headed = len(rows[0]) > 1
        named = headed and known_names(rows[0]) > 0
        named = named or any(known_names(row) > 1 for row in rows[:TITLE_ROWS])
        if not (headed or named) and column_key(rows[0][0]) in column_names.TEXTS:
            continue  # one column of texts, which happen to hold this character
        spaced = separator in ",;" and bare.count(f"{separator} ") > 0.8 * bare.count(separator)
        regular = count > 0.9 * len(rows)
        if spaced and not (named or (regular and not maybe_prose)):
            continue  # the punctuation of sentences
        # Ragged rows under a wide header are a fault to report, not a single column.
        share = max(count / len(rows), 0.51 * ((headed and widths.total() == len(rows)) or named))
        # Where both fit, the commas are in the texts and the decimals.
        if (fit := (share, separator in "\t;", width)) > best_fit:
            best, best_fit = separator, fit
    return best
