"""From what a program passes to a model, to rows."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError, counted
from headstart.data import column_names
from headstart.data.cells import Cells
from headstart.data.columns import Columns, find_columns
from headstart.data.dataset import Data, as_data, with_defaults
from headstart.data.examples import Examples
from headstart.data.formats.frames import table_from_memory
from headstart.data.kinds import Tagging
from headstart.data.known_task import with_columns, with_needed_options
from headstart.models.saved.manifest import Manifest

_ORIGIN = "the input"
_SEQUENCES = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Inputs:
    """`rows` holds the blank ones too. `single` is for one text or pair, given without a list."""

    rows: Examples
    single: bool


def read_inputs(texts: Any, pairs: Any, manifest: Manifest) -> Inputs:
    paired = manifest.columns.text_pair is not None
    if pairs is not None and not paired:
        raise HeadstartError("This model takes single texts, not pairs.")
    if paired and pairs is None and _is_pair(texts):
        texts, pairs = texts
    single = _is_scalar(texts)
    if pairs is None and _is_table(texts):
        firsts, seconds = _from_table(texts, manifest)
    else:
        firsts, seconds = as_cells(texts), None if pairs is None else as_cells(pairs)
        if any(isinstance(cell, Mapping) for cell in firsts):
            records: list[Any] = [{} if cell is None else cell for cell in firsts]
            firsts, seconds = _from_table(records, manifest)
        elif paired and seconds is None:
            firsts, seconds = _unzipped(firsts)
    if seconds is not None and len(seconds) != len(firsts):
        raise HeadstartError(
            f"Got {counted(len(firsts), 'first text')} and {counted(len(seconds), 'second text')}. "
            "Give one of each for every pair."
        )
    if not isinstance(manifest.kind, Tagging):
        firsts, seconds = _flat(firsts), seconds and _flat(seconds)
    cells = Cells(_ORIGIN, manifest.columns, firsts, seconds, [None] * len(firsts))
    return Inputs(manifest.kind.read(cells)[0], single)


def as_sides(texts: Any) -> tuple[list[Any], list[Any] | None]:
    """The first and any second texts of a list, an array or a frame of one or two columns."""
    if _is_scalar(texts):
        raise ValueError("Expected a list of texts, and got a single value.")
    cells = as_cells(texts.to_numpy() if _is_table(texts) and hasattr(texts, "to_numpy") else texts)
    if any(isinstance(cell, _SEQUENCES) and len(cell) == 2 for cell in cells):
        firsts, seconds = _unzipped(cells)
        return _flat(firsts), _flat(seconds)
    return _flat(cells), None


def as_dataset(given: Any, manifest: Manifest) -> Data:
    """Whatever a command was given to answer, with the options that read it as the model's own."""
    data = with_defaults(as_data(given), {"kind": manifest.kind.name})
    data = replace(data, source=_as_records(data.source, manifest.columns))
    return with_needed_options(data, manifest.reading, manifest.columns)


def _as_records(source: Any, columns: Columns) -> Any:
    """A list or series of texts, pairs or tokens as records. Any other dataset stays as it is."""
    if isinstance(source, PathLike) or _is_scalar(source) or _is_table(source):
        return source

    def record(cell: Any) -> Any:
        if columns.text_pair and isinstance(cell, _SEQUENCES) and len(cell) == 2:
            return dict(zip((columns.text, columns.text_pair), as_cells(cell), strict=True))
        return {columns.text: cell}

    cells = as_cells(source)
    if any(isinstance(cell, Mapping) for cell in cells):
        return [{} if cell is None else cell for cell in cells]
    return list(map(record, cells))


def has_text(rows: Examples) -> list[bool]:
    return [bool(text or last) for text, last in zip(rows.texts, rows.last_texts, strict=True)]


def blank_warning(count: int) -> str:
    return f"Gave no label to {counted(count, 'row')} with no text."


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


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and all(map(_is_scalar, value))


def _is_table(value: Any) -> bool:
    framed = any(hasattr(value, name) for name in ("iter_rows", "iterrows", "with_format"))
    return isinstance(value, Mapping) or (framed and not hasattr(value, "column_name"))


def _from_table(source: Any, manifest: Manifest) -> tuple[list[Any], list[Any] | None]:
    """By the names that the model was trained with, or else from the only columns of texts."""
    if isinstance(source, Mapping):
        source = {name: as_cells(cells) for name, cells in source.items()}
    table, known = table_from_memory(source, _ORIGIN), manifest.columns
    names = [name for name in (known.text, known.text_pair) if name]
    usual = any(set(pair) == table.columns.keys() for pair in column_names.PAIRS)
    if len(table.columns) == len(names) and not usual:
        others = (name for name in table.columns if name not in map(table.find, names))
        found = [table.find(name) or next(others) for name in names]
    else:
        guessed = find_columns(table, with_columns(Data(source), known, table), labelled=False)
        found = [name for name in (guessed.text, guessed.text_pair) if name]
    if len(found) != len(names):
        raise HeadstartError(f"Name the columns of texts as in training: {', '.join(names)}.")
    first, *second = (as_cells(table.columns[name]) for name in found)
    return first, second[0] if second else None


def _unzipped(cells: list[Any]) -> tuple[list[Any], list[Any]]:
    sides = []
    for number, cell in enumerate(cells, start=1):
        if cell is None or (isinstance(cell, str) and not cell.strip()):
            cell = (None, None)
        if not isinstance(cell, _SEQUENCES) or len(cell) != 2:
            raise HeadstartError(
                f"This model takes pairs, and item {number} is not one. "
                "Pass [(first, second), ...], or two lists."
            )
        sides.append(as_cells(cell))
    return [first for first, _ in sides], [second for _, second in sides]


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
