"""Text files with one example a line and no columns: fastText's format, and bare texts."""

import csv
import io
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice

from headstart.base.errors import HeadstartError
from headstart.data import column_names
from headstart.data.formats.content import Content
from headstart.data.formats.header import looks_like_data, options_for
from headstart.data.formats.reservoir import Record, thinned
from headstart.data.table import Table, column_key, in_parts

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_MARK = r"[^\w\s.'’\"()?!-]"
_LABEL_LAST = re.compile(rf".*\S\s*({_MARK})\s*([-+]?\w[\w. -]{{0,30}})")
_LABEL_FIRST = re.compile(rf"([-+]?\w[\w.-]{{0,30}})\s*({_MARK})\s*\S.*")
_CODE = re.compile(r"[-+]?\d+|\w+([:_]\w+)+|pos(itive)?|neg(ative)?|neutral|ham|spam", re.I)
_JUDGED_LINES = 1000


def looks_like_fasttext(head: str) -> bool:
    """Under a header, such labels are the cells of an ordinary table."""
    lines = _first_lines(head)
    marked = [bool(_LABEL.search(line)) for line in lines]
    tabular = any(re.match(r"__label__[^\s,]+,\S", line) for line in lines)
    usual = any(marked[:1]) and 2 * sum(marked) > len(lines) and not tabular
    return usual or _is_doccanos(head)


def _is_doccanos(head: str) -> bool:
    """doccano quotes a line as in CSV, and starts one that has no label with a space."""
    rows = list(filter(None, csv.reader(io.StringIO(head)))) if "__label__" in head else []
    # It also ends each with a space, before the comments.
    ended = all(row[0].endswith(" ") or " __comment__" in row[0] for row in rows[:-1])
    return (
        bool(rows)
        and ended
        and all(len(row) == 1 and row[0].startswith((" ", "__label__")) for row in rows)
    )


def read_fasttext(content: Content) -> Iterator[Table]:
    every = map(str.strip, content.lines()) if content.blanks else _filled_lines(content)
    if _is_doccanos(content.head):
        rows = filter(None, csv.reader(content.lines()))
        every = (",".join(row).partition(" __comment__")[0] for row in rows)
    lines, unread = thinned(every, content.most_rows, sys.getsizeof, _labelled)
    for part in in_parts(lines, content.part_rows):
        labels = [[n.removesuffix(",") for n in _LABEL.findall(line)] or None for line in part]
        # fastText's own scripts put a comma between the labels and the text.
        texts = [_LABEL.sub("", line).removeprefix(", ") for line in part]
        yield Table(content.origin, {"text": texts, "label": labels}, rows_unread=unread)


def _labelled(line: str) -> Record:
    return {"label": _LABEL.findall(line) or None}


def read_lines(content: Content) -> Iterator[Table]:
    """Every line is a text, quotes and all, but for a first line that names the column."""
    first, header = next(_filled_lines(content), ""), content.options.header
    if header is None:
        header = column_key(first) in column_names.TEXTS
    name = first if header and first else "text"
    every = _filled_lines(content)
    if content.blanks:
        every = (line.removesuffix("\n") for line in content.lines())
    lines, unread = thinned(every, content.most_rows, sys.getsizeof, first=1)
    if header:
        lines = islice(dropwhile(lambda line: not line.strip(), lines), 1, None)
    for part in in_parts(lines, content.part_rows):
        yield Table(content.origin, {name: part}, rows_unread=unread)


def refuse_hidden_labels(content: Content) -> None:
    """Read as bare texts, lines such as `Profit rose@positive` would lose their labels."""
    lines = [line[:40] + line[40:][-200:] for line in _first_lines(content.head)]
    if not lines or column_key(lines[0]) in column_names.TEXTS:
        return
    for separator, rows in _ways_to_part(lines):
        header = " --no-header" * looks_like_data(rows[0], rows[1:])
        raise HeadstartError(
            f"The lines of {content.origin} seem to hold labels, set off by an unusual separator. "
            f"Read them with: --separator {shlex.quote(separator)}{header} {options_for(rows)}. "
            "If each line is only a text, pass --separator none."
        )


def _ways_to_part(lines: list[str]) -> Iterator[tuple[str, list[list[str]]]]:
    def are_labels(cells: list[str]) -> bool:
        return len(cells) >= 0.9 * len(lines) and 1 < len(set(cells)) <= 0.7 * len(cells)

    words = [row for line in lines if len(row := line.split(None, 1)) == 2]
    firsts = [first for first, _ in words]
    coded = sum(bool(_CODE.fullmatch(first)) for first in firsts) >= 0.9 * len(lines)
    if coded and are_labels(firsts):
        yield "space", words
    for pattern, mark_at, label_at in ((_LABEL_LAST, 1, 2), (_LABEL_FIRST, 2, 1)):
        found = list(filter(None, map(pattern.fullmatch, lines)))
        for mark, _ in Counter(match[mark_at] for match in found).most_common(1):
            marked = [match for match in found if match[mark_at] == mark]
            if are_labels([match[label_at] for match in marked]):
                part = str.rsplit if pattern is _LABEL_LAST else str.split
                yield mark, [[cell.strip() for cell in part(m[0], mark, 1)] for m in marked]


def _first_lines(head: str) -> list[str]:
    return list(filter(None, map(str.strip, head.split("\n"))))[:_JUDGED_LINES]


def _filled_lines(content: Content) -> Iterator[str]:
    return filter(None, map(str.strip, content.lines()))
