"""From the rows of a text file or a sheet to a table: find the header, drop what is not data."""

from collections import Counter

from headstart.base.errors import HeadstartError, counted
from headstart.tasks import column_names
from headstart.tasks.table import Table, as_number, column_key

Row = list[str]
_TITLE_ROWS = 10


def table_from_rows(numbered: list[tuple[int, Row]], origin: str, header: bool | None) -> Table:
    """`numbered` holds each row with its line in the file."""
    numbered = [(line, row) for line, row in numbered if _filled(row)]
    if not numbered:
        return Table(origin, {})
    notes = []
    if header is False:
        names = [""] * max(len(row) for _, row in numbered)
    else:
        start = _header_position([row for _, row in numbered[:200]])
        names = [name.strip() for name in numbered[start][1]]
        body = numbered[start + 1 :]
        numbered = [(line, row) for line, row in body if [c.strip() for c in row] != names]
        if header is None and _looks_like_data(names, [row for _, row in numbered]):
            raise _no_header(names, origin)
        if start:
            notes.append(f"Skipped {counted(start, 'row')} above the header.")
        if len(numbered) < len(body):
            notes.append(f"Skipped {counted(len(body) - len(numbered), 'repeated header row')}.")
    if numbered and _is_total(numbered[-1][1]):
        notes.append(f"Skipped the row of totals on line {numbered.pop()[0]}.")
    for line, row in numbered:
        if _filled(row[len(names) :]):
            raise HeadstartError(
                f"Line {line} of {origin} has {len(row)} fields, and its header {len(names)}. "
                "Put quotes around texts that hold the separator, or name it with --separator."
            )
    columns: dict[str, list[str]] = {}
    for position, name in enumerate(names):
        cells = [row[position] if position < len(row) else "" for _, row in numbered]
        filled = _filled(cells)
        if name in columns:
            raise HeadstartError(f"{origin} has two columns called '{name}'. Rename one of them.")
        if name or header is False or 2 * filled > len(cells):
            columns[name or str(position + 1)] = cells
        elif filled:
            notes.append(f"Ignored {counted(filled, 'cell')} in unnamed column {position + 1}.")
    return Table(origin, dict(columns), notes)


def _filled(cells: Row) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_total(row: Row) -> bool:
    first, *others = (cell.strip() for cell in row if cell.strip())
    return column_key(first) in ("total", "grand_total") and None not in map(as_number, others)


def _has_known_name(row: Row) -> bool:
    return any(column_key(cell) in column_names.KNOWN for cell in row)


def _header_position(rows: list[Row]) -> int:
    """The first row that names a known column or, failing that, is about as full as the data."""
    usual = Counter(_filled(row) for row in rows).most_common(1)[0][0]
    wide = [i for i, row in enumerate(rows[:_TITLE_ROWS]) if _filled(row) >= min(usual, 2)]
    for position in wide:
        others = [row for row in rows if row != rows[position]]
        if _has_known_name(rows[position]) and not _recurs(rows[position], others):
            return position
    return 0 if _has_known_name(rows[0]) or not wide else wide[0]


def _recurs(names: Row, rows: list[Row]) -> bool:
    return any(
        name and name == cell.strip()
        for row in rows
        for name, cell in zip(names, row, strict=False)
    )


def _looks_like_data(names: Row, rows: list[Row]) -> bool:
    if any(column_key(name) in ("text", "label") for name in names):
        return False
    if _recurs(names, rows):
        return True
    if _has_known_name(names):
        return False
    return any(as_number(name) is not None or len(name.split()) > 3 for name in names)


def _no_header(first: Row, origin: str) -> HeadstartError:
    longest = max(range(len(first)), key=lambda position: len(first[position]))
    shown = "; ".join(f"{i}: '{cell[:30]}'" for i, cell in enumerate(first[:8], start=1))
    label = " --label N" if len(first) > 1 else ""
    return HeadstartError(
        f"{origin} seems to have no header: its first row looks like data ({shown}). "
        f"Give columns by position, as in --no-header --text {longest + 1}{label}. "
        "If that row is the header, pass --header."
    )
