"""From what a program passes to a model, to rows."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError, counted, listing
from headstart.data import column_names
from headstart.data.cells import Cells
from headstart.data.columns import Columns, find_columns
from headstart.data.dataset import Data, as_data, with_defaults
from headstart.data.examples import Examples
from headstart.data.formats.frames import table_from_memory
from headstart.data.known_task import require_known, with_columns, with_needed_options
from headstart.data.table import Table
from headstart.models.saved.manifest import Manifest

_ORIGIN = "the input"
_SEQUENCES = (list, tuple, np.ndarray)


def read_inputs(texts: Any, pairs: Any, manifest: Manifest) -> tuple[Examples, bool]:
    """Give the rows, blank ones too, and whether it was one text or pair without a list."""
    columns = manifest.columns
    if pairs is not None and not columns.text_pair:
        takes = f"rows of {listing(columns.texts)}" if columns.more_texts else "single texts"
        raise HeadstartError(f"This model takes {takes}, not pairs.")
    single = _is_scalar(texts)
    if pairs is not None:
        sides = [as_cells(texts), as_cells(pairs)]
        if len(sides[0]) != len(sides[1]):
            raise HeadstartError(
                f"Got {counted(len(sides[0]), 'first text')} and "
                f"{counted(len(sides[1]), 'second text')}. Give one of each for every pair."
            )
    elif _is_row(texts, columns.fields):
        sides, single = _unzipped([texts], columns.fields), True
    elif _is_table(texts):
        sides = _from_table(texts, columns)
    else:
        cells = as_cells(texts)
        if any(isinstance(cell, Mapping) for cell in cells):
            sides = _from_table([{} if cell is None else cell for cell in cells], columns)
        else:
            sides = _unzipped(cells, columns.fields)
    if columns.text_pair or not (manifest.kind.by_word or columns.more_texts):
        sides = list(map(_flat, sides))
    seconds = sides.pop() if columns.text_pair else None
    given = Cells(_ORIGIN, columns, sides[0], seconds, [None] * len(sides[0]), None, sides[1:])
    return manifest.kind.as_learnt(manifest.kind.read(given)[0]), single


def column_names_of(texts: Any) -> list[str]:
    """Give a data frame's names for its columns, if they are distinct strings."""
    names = list(texts.columns) if _is_table(texts) and hasattr(texts, "to_numpy") else []
    return names if len({name for name in names if isinstance(name, str)}) == len(names) else []


def as_sides(texts: Any, known: Sequence[str] = ()) -> list[list[Any]]:
    """Give the columns of a list, an array or a frame; of a frame, those `known` by name."""
    if _is_scalar(texts):
        raise ValueError("Expected a list of texts, and got a single value.")
    if names := column_names_of(texts):
        table = Table(_ORIGIN, {name: as_cells(texts[name]) for name in names})
        return [table.columns[name] for name in _matched(table, known or names, len(known) < 3)]
    cells = as_cells(texts.to_numpy() if _is_table(texts) and hasattr(texts, "to_numpy") else texts)
    count = max((len(cell) for cell in cells if isinstance(cell, _SEQUENCES)), default=1)
    return _unzipped(cells, count) if count > 2 else list(map(_flat, _unzipped(cells, count)))


def as_dataset(given: Any, manifest: Manifest) -> Data:
    """Whatever a command was given to answer, with the options that read it as the model's own."""
    data = with_defaults(as_data(given), {"kind": manifest.kind.name})
    data = replace(data, source=_as_records(data.source, manifest.columns))
    return with_needed_options(data, manifest.reading, manifest.columns)


def as_test_set(given: Any, manifest: Manifest) -> Data:
    """Rows to score are finished if the model's own were, unlike those to answer."""
    finished = manifest.reading.get("finished")
    return with_defaults(as_dataset(given, manifest), {"finished": finished})


def _as_records(source: Any, columns: Columns) -> Any:
    """A list or series of texts, pairs or tokens as records. Any other dataset stays as it is."""
    if isinstance(source, PathLike) or _is_scalar(source) or _is_table(source):
        return source

    def record(cell: Any) -> Any:
        if columns.text_pair and isinstance(cell, _SEQUENCES) and len(cell) == 2:
            return dict(zip(columns.texts, as_cells(cell), strict=True))
        return {columns.text: cell}

    cells = as_cells(source)
    if any(isinstance(cell, Mapping) for cell in cells):
        return [{} if cell is None else cell for cell in cells]
    if columns.more_texts:
        return dict(zip(columns.texts, _unzipped(cells, columns.fields), strict=True))
    return list(map(record, cells))


def has_text(rows: Examples) -> list[bool]:
    return [bool(text or last) for text, last in zip(rows.texts, rows.last_texts, strict=True)]


def blank_warning(count: int) -> str:
    return f"Gave no label to {counted(count, 'row')} with no text."


def input_warnings(rows: Examples, manifest: Manifest) -> list[str]:
    blanks = has_text(rows).count(False)
    return [w for w in (blanks and blank_warning(blanks), manifest.unread_warning(rows)) if w]


def as_cells(values: Any) -> list[Any]:
    """Plain Python values, with None for every library's missing value."""
    if _is_scalar(values):
        values = [values]
    elif isinstance(values, Set):
        raise HeadstartError("A set has no order for the answers to follow. Pass a list.")
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow; Polars and pandas; NumPy
        if hasattr(values, method):
            values = getattr(values, method)()
            break
    return [None if _is_missing(value) else value for value in values]


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return type(value).__name__ in ("NAType", "NaTType")


def _is_scalar(value: Any) -> bool:
    unsized = isinstance(value, np.ndarray) and not value.ndim
    return unsized or isinstance(value, str | bytes) or not isinstance(value, Iterable)


def _is_row(value: Any, count: int) -> bool:
    return isinstance(value, tuple) and len(value) == count > 1 and all(map(_is_scalar, value))


def _is_table(value: Any) -> bool:
    framed = any(hasattr(value, name) for name in ("iter_rows", "iterrows", "with_format"))
    return isinstance(value, Mapping) or (framed and not hasattr(value, "column_name"))


def _from_table(source: Any, known: Columns) -> list[list[Any]]:
    """By the names that the model was trained with, or else from the only columns of texts."""
    if isinstance(source, Mapping):
        source = {name: as_cells(cells) for name, cells in source.items()}
    table = table_from_memory(source, _ORIGIN)
    usual = any(set(pair) == table.columns.keys() for pair in column_names.PAIRS)
    if known.more_texts or (len(table.columns) == known.fields and not usual):
        found: Sequence[str] = _matched(table, known.texts, not known.more_texts)
    else:
        found = find_columns(table, with_columns(Data(source), known, table), labelled=False).texts
    if len(found) != known.fields:
        raise HeadstartError(f"Name the columns of texts as in training: {', '.join(known.texts)}.")
    return [as_cells(table.columns[name]) for name in found]


def _matched(table: Table, names: Sequence[str], may_stand_in: bool) -> list[str]:
    if not may_stand_in or len(table.columns) != len(names):
        return require_known(table, names)
    others = (name for name in table.columns if name not in map(table.find, names))
    return [table.find(name) or next(others) for name in names]


def _unzipped(cells: list[Any], count: int) -> list[list[Any]]:
    if count < 2:
        return [cells]
    rows = []
    for number, cell in enumerate(cells, start=1):
        if cell is None or (isinstance(cell, str) and not cell.strip()):
            cell = (None,) * count
        if not isinstance(cell, _SEQUENCES) or len(cell) != count:
            takes = "pairs" if count == 2 else f"rows of {count} columns"
            raise HeadstartError(
                f"This model takes {takes}, and item {number} is not one. "
                "Pass [(first, second, ...), ...] or a data frame."
            )
        rows.append(as_cells(cell))
    return [[row[place] for row in rows] for place in range(count)]


def _flat(cells: list[Any]) -> list[Any]:
    """A column of shape (n, 1), as scikit-learn's pipelines pass, holds one text a row."""
    flat = [as_cells(c)[0] if isinstance(c, _SEQUENCES) and len(c) == 1 else c for c in cells]
    for number, cell in enumerate(flat, start=1):
        if not isinstance(cell, str | int | float | np.number | None):
            raise HeadstartError(
                f"Item {number} of {_ORIGIN} is a {type(cell).__name__}, where this model takes "
                "one text. Pass a string for each."
            )
    return flat
