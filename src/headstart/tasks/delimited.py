"""Splitting CSV and TSV text into rows."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from headstart.base.errors import HeadstartError
from headstart.tasks import column_names
from headstart.tasks.header import Row
from headstart.tasks.table import column_key

_SEPARATORS = (",", "\t", ";", "|")
_SPELLED = {"tab": "\t", "\\t": "\t"}
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)
_NO_SEPARATOR = "\x1f"

# The csv module's default would refuse any text longer than 131,072 characters.
csv.field_size_limit(2**31 - 1)


def split_rows(text: str, origin: str, separator: str | None) -> list[tuple[int, Row]]:
    """Each row with the line on which it starts."""
    if fenced := _FENCED.fullmatch(text):  # pasted from a chat or a wiki
        text = "\n" + fenced[1]
    first, _, rest = text.partition("\n")
    if first.startswith("sep=") and len(first) == 5:  # Excel's own hint
        separator, text = separator or first[4], "\n" + rest
    separator = _SPELLED.get(separator or "", separator) or _find_separator(text)
    if len(separator) != 1 or separator in '"\r\n':
        raise HeadstartError(f"--separator takes one character or 'tab', not '{separator}'.")
    literal = [(n, line.split(separator)) for n, line in enumerate(text.split("\n"), 1) if line]
    if '"' not in text:
        return literal
    regular = len({len(row) for _, row in literal}) == 1
    try:
        quoted = _quoted_rows(text, separator, origin)
    except HeadstartError:
        if regular or separator == "\t":
            return literal
        raise
    # Where every line has the same tabs, a quote that spans lines is part of a text, as in GLUE's
    # files. Commas prove nothing: a quoted text may well hold one and then a line break.
    return literal if separator == "\t" and regular and len(quoted) != len(literal) else quoted


def _quoted_rows(text: str, separator: str, origin: str) -> list[tuple[int, Row]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    rows, line = [], 1
    try:
        for row in reader:
            if row:
                rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise HeadstartError(
            f"The row on line {line} of {origin} has an unbalanced quote ({error}). "
            'Inside a quoted text, write a quote twice: "".'
        ) from error
    return rows


def _find_separator(text: str) -> str:
    """The separator that gives the most rows one width; none for a single column."""
    best, best_fit = _NO_SEPARATOR, (0.5, 0)
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[:200_000]), delimiter=separator, skipinitialspace=True)
        rows = [row for row in islice(reader, 200) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        headed = len(rows[0]) > 1
        if not headed and column_key(rows[0][0]) in column_names.TEXTS:
            continue  # one column of texts, which happen to hold this character
        # Ragged rows under a wide header are a fault to report, not a single column.
        share = max(count / len(rows), 0.51 * (headed and widths.total() == len(rows)))
        if (share, width) > best_fit:
            best, best_fit = separator, (share, width)
    return best
