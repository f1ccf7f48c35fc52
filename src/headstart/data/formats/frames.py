"""Tables from data in memory. Libraries are recognised by their methods, so none is imported."""

from collections.abc import Iterable, Mapping
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.formats.stored_cells import table_from_arrow
from headstart.data.splits import split_named
from headstart.data.table import Table, cell_text, from_records, stack


def holds_splits(source: Any) -> bool:
    """True for a `DatasetDict` or a dict such as {"train": frame, "test": frame}."""
    return (
        isinstance(source, Mapping)
        and bool(source)
        and all(split_named(str(key)) for key in source)
    )


def table_from_memory(source: Any, origin: str) -> Table:
    if holds_splits(source):
        return stack([(str(k), table_from_memory(v, origin)) for k, v in source.items()], origin)
    if hasattr(source, "features") and hasattr(source, "with_format"):
        table = from_records(source.with_format(None), origin)
        name_classes(table, source.features.to_dict() if source.features else {})
        return table
    if hasattr(source, "iter_rows"):  # Polars
        if any(kind.is_object() for kind in source.dtypes):  # which Arrow cannot hold
            return Table(origin, source.to_dict(as_series=False))
        return table_from_arrow(source.to_arrow(), origin)
    if hasattr(source, "iterrows"):  # pandas
        cells = source.astype(object).where(source.notna(), None)
        return Table(origin, {str(name): column.tolist() for name, column in cells.items()})
    if isinstance(source, Mapping):
        columns = {str(name): list(cells) for name, cells in source.items()}
        if len({len(cells) for cells in columns.values()}) > 1:
            raise HeadstartError(f"The columns of {origin} differ in length.")
        return Table(origin, columns)
    if isinstance(source, Iterable):
        return from_records(source, origin)
    raise HeadstartError(
        f"Cannot read a {type(source).__name__} as a dataset. "
        "Pass a path, a data frame, a list of dicts or a `datasets` object."
    )


def name_classes(table: Table, features: Mapping[str, Any]) -> None:
    """Names for class numbers, from features as `datasets` writes them, or from `label_text`."""
    for column in features.keys() & table.columns.keys():
        feature, cells = features[column], table.columns[column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        names = feature.get("names") if isinstance(feature, dict) else None
        # A text file may hold the names themselves, and those may be numbers, as stars are.
        if isinstance(names, list) and not all(cell in ("", *names) for cell in cells):
            table.columns[column] = [_named(cell, names) for cell in cells]
    if {"label", "label_text"} <= table.columns.keys():  # as SetFit's and MTEB's datasets have
        numbers, names = (list(map(cell_text, table.columns[c])) for c in ("label", "label_text"))
        pairs = {pair for pair in zip(numbers, names, strict=True) if pair[1] and pair[0]}
        spelt = dict(pairs)
        one_to_one = len(pairs) == len(spelt) == len(set(spelt.values()))
        named = all(n.lstrip("-").isdecimal() for n in spelt) and not {*numbers} - {
            *spelt,
            "",
            "-1",
        }
        if one_to_one and named and spelt.keys() - {"-1"}:
            table.columns["label"] = list(map(spelt.get, numbers))


def _named(cell: Any, classes: list[str]) -> Any:
    """A ClassLabel stores positions in `classes`, and -1 for a hidden label."""
    if isinstance(cell, list):
        names = [_named(number, classes) for number in cell]
        return None if names and all(name is None for name in names) else names
    number = cell_text(cell)
    if not number or number.startswith("-"):
        return None
    return classes[int(number)] if number.isdecimal() and int(number) < len(classes) else cell
