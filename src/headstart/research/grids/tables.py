"""Reading tables of scores, and of rankings made elsewhere."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data.dataset import as_data, with_defaults
from headstart.data.loading import load_table, name_of
from headstart.data.table import Table, cell_text
from headstart.research.grids.matrices import TableLayout, read_matrix
from headstart.research.grids.score_cells import Score, ScoreRow, as_score, is_missing
from headstart.research.grids.scores import ABOUT_TASKS, ByPair, Measurement

_SCORE_COLUMNS = ("score", "acc", "accuracy", "f1")


def _load(data: Any) -> Table:
    if hasattr(data, "iterrows") and data.index.inferred_type != "integer":
        data = data.reset_index()  # pandas keeps the row names of a matrix outside its columns
    return load_table(with_defaults(as_data(data), {"header": True}))[0]


def texts_of(table: Table, *names: str) -> Iterator[tuple[str, ...]]:
    """Each row's cells in the named columns. A column that the table lacks is blank."""
    columns = (table.columns[n] if n else [""] * len(table) for n in map(table.find, names))
    return zip(*(map(cell_text, cells) for cells in columns), strict=True)


def _number_column(table: Table, numbers: tuple[str, ...]) -> str:
    number = next(filter(None, map(table.find, numbers)), None)
    if not (table.find("source") and table.find("target") and number):
        raise HeadstartError(
            f"{table.origin} needs the columns source, target and {' or '.join(numbers[:2])}; "
            f"it has {listing(table.columns)}."
        )
    return number


def _rows(table: Table, number: str, *names: str) -> Iterator[tuple[Score | None, list[str]]]:
    """Each row's number, or None for an empty cell, and its cells in the other named columns."""
    for row, (text, *cells) in enumerate(texts_of(table, number, *names), start=1):
        value = as_score(text)
        if value is None and not is_missing(text):
            raise HeadstartError(
                f"The {number} '{text[:40]}' in row {row} of {table.origin} is not a number."
            )
        yield value, cells


def _read_long(table: Table, layout: TableLayout) -> tuple[list[ScoreRow], list[str]]:
    number = _number_column(table, _SCORE_COLUMNS)
    if layout.sources_in:
        raise HeadstartError(f"--sources-in is for a matrix; {table.origin} has a row a pair.")
    found = list(_rows(table, number, "source", "target", "seed", "setting", *ABOUT_TASKS))
    ignored = layout.ignored(dict.fromkeys(name for _, cells in found for name in cells[:2]))
    found = [(score, cells) for score, cells in found if ignored.isdisjoint(cells[:2])]
    rows = [ScoreRow(score, *cells) for score, cells in found if score]
    empty = len(found) - len(rows)
    return rows, [f"Left out {empty:,} rows with no score."] * bool(empty)


def read_scores(
    data: Any, layout: TableLayout
) -> tuple[dict[str, list[Measurement]], str, list[str]]:
    """From a row a pair or a matrix: the measurements by setting, the table's origin, and notes."""
    table = _load(data)
    if (table.find("source") and table.find("target")) or any(map(table.find, _SCORE_COLUMNS)):
        rows, notes = _read_long(table, layout)
    else:
        rows, notes = read_matrix(table, layout)
    if any(row.score.number > 100 for row in rows):
        raise HeadstartError(
            f"{table.origin} has scores above 100. Give fractions or percentages, and leave out "
            "anything else with --ignore."
        )
    scale = 100 if any(row.score.number > 1 and not row.score.percent for row in rows) else 1
    if scale > 1:
        notes.append("Read the scores as percentages, since some are above 1.")
        above = {row.target for row in rows if row.score.number > 1 or row.score.percent}
        if small := sorted({row.target for row in rows} - above):
            notes.append(f"If those of {listing(small)} are fractions, multiply them by 100.")
    settings = defaultdict(list)
    for row in rows:
        trivial = as_score(row.trivial_score)
        about = (row.source_class, row.target_class, trivial.fraction(scale) if trivial else None)
        settings[row.setting].append(
            Measurement(row.source, row.target, row.seed, row.score.fraction(scale), *about)
        )
    return dict(settings), table.origin, [*table.notes, *notes]


def read_rankings(data: Any, setting: str) -> dict[str, ByPair]:
    """Scores by method, higher first. A table without a method column is named by its file."""
    table = _load(data)
    number = _number_column(table, ("score", "rank"))
    sign = -1 if number == table.find("rank") else 1
    methods: dict[str, ByPair] = defaultdict(lambda: defaultdict(dict))
    rows = _rows(table, number, "setting", "method", "target", "source")
    for value, (row_setting, method, target, source) in rows:
        if value is not None and row_setting in ("", setting):
            ranked = methods[method or name_of(as_data(data))][target]
            if source in ranked:
                raise HeadstartError(f"{table.origin} ranks {source} for {target} twice.")
            ranked[source] = sign * value.number
    if not methods:
        raise HeadstartError(f"{table.origin} ranks nothing for the setting '{setting}'.")
    return methods
