"""From the rows of a text file or a sheet to a table: find the header, drop what is not data."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest

from headstart.base.errors import HeadstartError, counted, listing
from headstart.data import column_names, limits
from headstart.data.columns import reads_as_text
from headstart.data.formats.content import Content
from headstart.data.labels import may_be_lists_of_numbers
from headstart.data.scripts import is_unspaced, word_count
from headstart.data.table import Table, as_number, column_key

Row = list[str]
#: A row with its line in the file.
Numbered = tuple[int, Row]
#: The header lies among the first `TITLE_ROWS`, and is told from the first `HEADER_ROWS`.
TITLE_ROWS, HEADER_ROWS = 10, 200
_JUDGED_ROWS = 1000
#: Names that show a row to be the header.
_SURE = {"text", "annotation_id"}


def tables_from_parts(
    parts: Iterator[list[Numbered]], content: Content, separator: str | None
) -> Iterator[Table]:
    """With `blanks`, every row under the header stays, so that answers line up with the file."""
    first: list[Numbered] = []
    for part in parts:
        first += part
        if any(_filled(row) for _, row in part):
            break
    names, body, header_line = _take_header(first, content)
    if not content.blanks:
        if body and _is_total(body[-1][1]):
            content.notes.append(f"Skipped the row of totals on line {body.pop()[0]}.")
        yield _table(names, body, content, separator)
        return
    folded = _folded(names)

    def is_row(line: int, row: Row) -> bool:
        # Among several columns, an empty line is no record, and their names are no texts.
        apart = len(names) > 1 and (
            (len(row) < 2 and not _filled(row)) or (header_line and _folded(row) == folded)
        )
        return line > header_line and not apart

    for part in chain([first], parts):
        rows = [(line, row or [""]) for line, row in part if is_row(line, row)]
        yield _table(names, rows, content, separator)


def _table(names: Row, numbered: list[Numbered], content: Content, separator: str | None) -> Table:
    origin, header, notes = content.origin, content.options.header, []
    named = max((position for position, name in enumerate(names, 1) if name), default=len(names))
    for line, row in numbered:
        if len(row) > len(names) and _filled(row[len(names) :]):
            others = "the others" if header is False else "its header"
            raise _overflow(line, origin, f"{len(row)} fields, and {others} {len(names)}")
    if short := [line for line, row in numbered if len(row) < named]:
        notes.append(
            f"Kept {counted(len(short), 'row')} with too few fields, first on line {short[0]}. "
            "A text that holds a line break needs quotes around it."
        )
    if separator and named < len(names):
        notes += _mend_spills(numbered, named, separator, origin)
    columns: dict[str, list[str]] = {}
    for position, name in enumerate(names):
        cells = [row[position] if position < len(row) else "" for _, row in numbered]
        if name in columns:
            raise HeadstartError(f"{origin} has two columns called '{name}'. Rename one of them.")
        if name or header is False or 2 * _filled(cells) > (0 if content.blanks else len(cells)):
            number = str(position + 1)
            columns[name or (f"unnamed {number}" if number in names else number)] = cells
        elif filled := _filled(cells):
            notes.append(f"Ignored {counted(filled, 'cell')} in unnamed column {position + 1}.")
    return Table(origin, columns, notes)


def _take_header(numbered: list[Numbered], content: Content) -> tuple[Row, list[Numbered], int]:
    """Return the names, the filled rows under them, and the header's line or else 0."""
    numbered = [(line, row) for line, row in numbered if "".join(row).strip()]
    if not numbered:
        return [], [], 0
    widths, notes = Counter(len(row) for _, row in numbered), content.notes
    limits.check_shape(len(numbered), max(widths), content.origin)
    if content.options.header is False:
        return [""] * max(widths, key=lambda width: (width > 1, widths[width], width)), numbered, 0
    start = _header_position(numbered[:HEADER_ROWS])
    names, body = [name.strip() for name in numbered[start][1]], numbered[start + 1 :]
    folded = _folded(names)
    kept = [
        entry
        for entry in body
        if entry[1][0].strip().casefold() != folded[0] or _folded(entry[1]) != folded
    ]
    sure = content.options.header
    if not sure and looks_like_data(names, [row for _, row in kept]):
        raise _no_header([row for _, row in numbered], content.origin)
    if start:
        notes.append(f"Skipped {counted(start, 'row')} above the header.")
    if len(kept) < len(body) and (len(names) > 1 or not content.blanks):
        notes.append(f"Skipped {counted(len(body) - len(kept), 'repeated header row')}.")
    if not sure and known_names(names) < min(2, _filled(names)) and not _SURE & {*folded}:
        notes.append(
            f"Took line {numbered[start][0]} as the header ({listing(filter(None, names), 8)}). "
            "If it is data, pass --no-header."
        )
    return names, kept, numbered[start][0]


def _folded(row: Row) -> Row:
    return [cell.strip().casefold() for cell in row]


def _filled(cells: Row) -> int:
    return sum(1 for cell in cells if cell.strip())


def _overflow(line: int, origin: str, fault: str) -> HeadstartError:
    return HeadstartError(
        f"Line {line} of {origin} has {fault}. "
        "Put quotes around texts that hold the separator, or name it with --separator."
    )


def _mend_spills(numbered: list[Numbered], named: int, separator: str, origin: str) -> list[str]:
    """A spreadsheet pads its header to the longest row, which hides an unquoted separator."""
    spilt = [(line, row) for line, row in numbered if _filled(row[named : named + 1])]
    if not spilt or 2 * len(spilt) > len(numbered):
        return []
    last = [row[named - 1] for _, row in numbered if row[named - 1 :] and not _filled(row[named:])]
    if reads_as_text(last[:_JUDGED_ROWS]) and len(separator) == 1:
        for _, row in spilt:
            row[named - 1 :] = [separator.join(row[named - 1 :]).rstrip(separator)]
        return [f"Rejoined {counted(len(spilt), 'text')} that ran on into unnamed columns."]
    usual = set(last) - {""}
    for line, row in spilt:
        if row[named - 1] not in usual and usual.intersection(row[named:]):
            raise _overflow(line, origin, "its cells shifted past the last named column")
    return []


def _is_total(row: Row) -> bool:
    first, *others = (cell.strip() for cell in row if cell.strip())
    return column_key(first) in ("total", "grand_total") and None not in map(as_number, others)


def known_names(row: Row) -> int:
    return sum(column_key(cell) in column_names.KNOWN for cell in row if len(cell) < 40)


def likely_names(numbered: list[Numbered], header: bool | None) -> Row:
    """Name the columns from a file's first rows, as its table will, without checking them."""
    numbered = [entry for entry in numbered if _filled(entry[1])]
    if not numbered:
        return []
    widest = max(len(row) for _, row in numbered)
    names = [""] * widest if header is False else numbered[_header_position(numbered)][1]
    return [name.strip() or str(position) for position, name in enumerate(names, start=1)]


def _header_position(numbered: list[Numbered]) -> int:
    """The row that names the most known columns or, failing that, is about as full as the data."""
    rows = [row for _, row in numbered]
    usual = Counter(_filled(row) for row in rows).most_common(1)[0][0]
    wide = [i for i, row in enumerate(rows[:TITLE_ROWS]) if _filled(row) >= min(usual, 2)]
    known = {}
    for position in wide:
        others = [row for row in rows if _folded(row) != _folded(rows[position])]
        # In a table of scores, a task called "emotion" names a row, and not a column.
        figures = 2 * sum(cell.strip()[:1].isdigit() for cell in rows[position])
        lone = _recurrences(rows[position], others) or figures >= _filled(rows[position])
        if not lone or known_names(rows[position]) > 1:
            known[position] = known_names(rows[position])
    best = max(known, key=known.__getitem__, default=0)
    # Further down, one known word may as well be a text or a label.
    if known.get(best, 0) > (known_names(rows[0]) > 0 and 0 in wide):
        return best
    return 0 if known_names(rows[0]) or not wide else wide[0]


def _recurrences(names: Row, rows: list[Row]) -> int:
    """In how many rows a column repeats its name."""
    return sum(
        any(name and name == cell.strip() for name, cell in zip(names, row, strict=False))
        for row in rows
    )


def looks_like_data(names: Row, rows: list[Row]) -> bool:
    filled = list(filter(None, names))
    if len(filled) > 1 and filled == list(map(str, range(len(filled)))):
        return False  # a data frame whose columns were never named
    if known_names(names) >= min(2, len(filled)):
        return False
    if any(column_key(name) in ("text", "label") for name in names):
        return 20 * _recurrences(names, rows[:_JUDGED_ROWS]) > len(rows[:_JUDGED_ROWS])
    if _recurrences(names, rows):
        return True
    if known_names(names):
        return False
    # Words without spaces can only be estimated, so such a name may have one more.
    return any(
        as_number(name) is not None or word_count(name) > 3 + is_unspaced(name) for name in names
    )


def options_for(rows: list[Row]) -> str:
    """The likeliest columns, as options: the longest are the texts, the least varied the label."""
    judged = rows[:: max(1, len(rows) // _JUDGED_ROWS)]
    columns = [[cell.strip() for cell in cells] for cells in zip_longest(*judged, fillvalue="")]
    longest = sorted(range(len(columns)), key=lambda position: -sum(map(len, columns[position])))
    texts = sorted({longest[0], *(p for p in longest[1:2] if reads_as_text(columns[p]))})
    options = [f"{name} {p + 1}" for name, p in zip(("--text", "--text-pair"), texts, strict=False)]
    counts = {
        p: Counter(column) for p, column in enumerate(columns) if p not in texts and any(column)
    }
    if counts:
        label = min(counts, key=lambda position: _unlikeliness(counts[position]))
        options.append(f"--label {label + 1}")
        options += ["--kind multilabel"] * may_be_lists_of_numbers(counts[label])
    return " ".join(options)


def _unlikeliness(cells: Counter[str]) -> tuple[int, ...]:
    """As labels, which vary but recur, are rarely empty, and are often numbers."""
    unique = len(cells) > max(2, 0.7 * cells.total())
    return len(cells) < 2, "" in cells, unique, None in map(as_number, cells), len(cells)


def _no_header(rows: list[Row], origin: str) -> HeadstartError:
    shown = "; ".join(f"{i}: '{cell[:30]}'" for i, cell in enumerate(rows[0][:8], start=1))
    whole = "" if len(rows[0]) == 1 else " If each line is only a text, pass --separator none."
    return HeadstartError(
        f"{origin} seems to have no header: its first row looks like data ({shown}). "
        f"Give columns by position, most likely: --no-header {options_for(rows)}. "
        f"If that row is the header, pass --header.{whole}"
    )
