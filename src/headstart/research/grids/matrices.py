"""Transfer tables as papers print them: sources along one side, and targets along the other.

The sources lie on the side that has the baseline, or that the names' heading gives, as with `model`
or `target`; otherwise the user must say. Rows of one name are averaged, and `85.3 ± 0.4` reads as
85.3.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from headstart.base.errors import HeadstartError, counted, listing, require_one_of, unknown
from headstart.data.table import Table, cell_text, column_key
from headstart.research.grids.score_cells import ScoreRow, as_score, is_missing
from headstart.research.grids.scores import BASELINE

ROWS, COLUMNS = SIDES = ("rows", "columns")
_AVERAGE = re.compile(
    r"((macro|micro|row|column)_)?(avg|average|mean|median|overall|total)"
    r"(_(all|score|acc|accuracy|f1|gain))?"
)
#: In a target's name only, as in "GLUE avg": a model may well be called "average-embeddings".
_AVERAGE_AMONG_WORDS = re.compile(r"(.*_)?(avg|average|mean)(_.*)?")
_RULE = re.compile(r":?-{2,}:?")  # under the header of a Markdown table
_INDEX = re.compile(r"|\d+|unnamed_\d+|index|level_0|id|no|rank")
_SOURCES = {"source", "sources", "src", "intermediate", "model", "models", "from"}
_TARGETS = {"target", "targets", "tgt", "downstream", "to"}


@dataclass(frozen=True)
class TableLayout:
    """What the user says about a table of scores."""

    baseline: str = BASELINE
    ignore: Sequence[str] = ()
    sources_in: str | None = None

    def __post_init__(self) -> None:
        if self.sources_in is not None:
            require_one_of("value of --sources-in", self.sources_in, SIDES)

    def refuse_for_grid(self) -> None:
        if self.baseline != BASELINE:
            raise HeadstartError(
                f"--baseline is for bare tables; a grid's baseline is '{BASELINE}'."
            )
        if self.ignore or self.sources_in:
            raise HeadstartError("--ignore and --sources-in are for bare tables, not for a grid.")

    def ignored(self, names: Collection[str]) -> set[str]:
        """Commas part names, save in one that the table itself has."""
        found = set()
        for entry in self.ignore:
            found |= {entry} if entry in names else {part.strip() for part in entry.split(",")}
        for name in sorted(found - {""}):
            require_one_of("name in --ignore", name, names)
        return found


def read_matrix(table: Table, layout: TableLayout) -> tuple[list[ScoreRow], list[str]]:
    """The filled cells, and notes on how they were read. Rows of one name stand for seeds."""
    columns = {n: list(map(cell_text, cells)) for n, cells in table.columns.items()}
    ignored = layout.ignored(dict.fromkeys([*columns, *_row_names(columns)]))
    corner = _corner(columns, ignored)
    names = columns[corner]
    leading = list(columns)[: list(columns).index(corner)]
    indexes = [n for n, cells in columns.items() if _is_index(n, cells, leading=n in leading)]
    headings = [name for name in columns if name not in (corner, *indexes, *ignored)]
    averages = [n for n in [*headings, *names] if _AVERAGE.fullmatch(column_key(n))]
    averages = [name for name in averages if name not in (layout.baseline, *ignored)]
    rows = [row for row, name in enumerate(names) if not _RULE.fullmatch(name)]
    rows = [row for row in rows if names[row] not in (*averages, *ignored)]
    headings = [name for name in headings if name not in averages]
    remarks = _remarks({name: columns[name] for name in headings}, names, rows)
    headings = [name for name in headings if name not in remarks]
    if not any(as_score(columns[name][row]) for name in headings for row in rows):
        raise HeadstartError(
            f"{table.origin} needs the columns source, target and score, or else a column of names "
            f"and one of scores for each task; it has {listing(table.columns)}."
        )
    row_names = [names[row] for row in rows]
    if layout.baseline != BASELINE and not any(
        _is_baseline(name, layout) for name in (*row_names, *headings)
    ):
        raise unknown("--baseline", layout.baseline, dict.fromkeys([*row_names, *headings]))
    sources_in, reason = _side_of_sources(table, corner, row_names, headings, layout)
    targets = headings if sources_in == ROWS else row_names
    averages += [name for name in targets if _AVERAGE_AMONG_WORDS.fullmatch(column_key(name))]

    cells, repeats, empty = [], Counter[str](), 0
    for row in rows:
        texts = {heading: columns[heading][row] for heading in headings}
        if not any(texts.values()):
            continue  # the title of a group of rows
        if not names[row]:
            raise HeadstartError(
                f"Row {row + 1} of {table.origin} has no name in its column '{corner}'. "
                "Name it, or delete it."
            )
        for heading, text in texts.items():
            source, target = (names[row], heading)[:: 1 if sources_in == ROWS else -1]
            if source.casefold() == target.casefold() or target in averages:
                continue
            if score := as_score(text):
                source = layout.baseline if _is_baseline(source, layout) else source
                cells.append(ScoreRow(score, source, target, str(repeats[names[row]])))
            elif is_missing(text):
                empty += 1
            else:
                raise HeadstartError(
                    f"'{text[:40]}' in row '{names[row]}', column '{heading}' of {table.origin} is "
                    "not a number. Correct it, or leave out that row or column with --ignore."
                )
        repeats[names[row]] += 1
    repeated = [name for name, count in repeats.items() if count > 1]
    notes = [
        *[f"Read a matrix with the sources in its {sources_in}, since {reason}."] * bool(reason),
        *[f"Left out the averages: {listing(dict.fromkeys(averages))}."] * bool(averages),
        *[f"Left out the columns without a score: {listing(remarks)}."] * bool(remarks),
        *[f"Left out {counted(empty, 'empty cell')}."] * bool(empty),
        *[f"Averaged the rows of one name: {listing(repeated)}."] * bool(repeated),
    ]
    return cells, notes


def _holds_names(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(as_score(cell) is None for cell in filled) > len(filled)


def _remarks(columns: dict[str, list[str]], names: list[str], rows: list[int]) -> list[str]:
    """Columns of words alone. Where the rows' names recur, such a column may tell them apart."""
    if len({names[row] for row in rows}) < len(rows):
        return []
    return [
        heading
        for heading, cells in columns.items()
        if _holds_names(cells[row] for row in rows)
        and not any(as_score(cells[row]) for row in rows)
    ]


def _row_names(columns: dict[str, list[str]]) -> list[str]:
    return [cell for cells in columns.values() if _holds_names(cells) for cell in cells]


def _corner(columns: dict[str, list[str]], ignored: set[str]) -> str:
    """The heading of the column that names the rows; the first, where tasks go by numbers."""
    kept = [name for name in columns if name not in ignored] or list(columns)
    return next((name for name in kept if _holds_names(columns[name])), kept[0])


def _is_index(name: str, cells: Sequence[str], *, leading: bool) -> bool:
    """Before the names, either sign is enough. Among the scores, a task may go by a number."""
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    counts = len(numbers) == len(cells) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    named = bool(_INDEX.fullmatch(column_key(name)))
    return (counts or named) if leading else (counts and named)


def _is_baseline(name: str, layout: TableLayout) -> bool:
    return name.casefold() == layout.baseline.casefold()


def _side_of_sources(
    table: Table, corner: str, names: list[str], headings: list[str], layout: TableLayout
) -> tuple[str, str | None]:
    """Also the reason, unless the user said so. The shape is none: either side may be longer."""
    clues = {
        side: f"'{layout.baseline}' is one of its {side}"
        for side, along in ((ROWS, names), (COLUMNS, headings))
        if any(_is_baseline(name, layout) for name in along)
    }
    if len(clues) == len(SIDES):
        clues = {}
    if layout.sources_in:
        if clues and layout.sources_in not in clues:
            raise HeadstartError(
                f"--sources-in {layout.sources_in} does not fit {table.origin}: the baseline "
                f"{clues.popitem()[1]}. Give the other side, or leave that out with --ignore."
            )
        return layout.sources_in, None
    # In "source \ target", the first word is about the rows. "Target / source" goes either way.
    words = set(column_key(corner.partition("\\")[0]).split("_"))
    sides = [side for side, known in ((ROWS, _SOURCES), (COLUMNS, _TARGETS)) if words & known]
    if len(sides) == 1:
        clues.setdefault(sides[0], f"its rows are headed '{corner}'")
    if len(clues) == 1:
        return clues.popitem()
    cause = f": {', but '.join(clues.values())}" if clues else ""
    raise HeadstartError(
        f"Cannot tell whether the sources of {table.origin} are its rows ({listing(names, 3)}) or "
        f"its columns ({listing(headings, 3)}){cause}. Give --sources-in rows or --sources-in "
        "columns."
    )
