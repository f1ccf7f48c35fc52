"""Tables from data in memory. Libraries are recognised by their methods, so none is imported."""

from collections.abc import Iterable, Mapping
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.formats.class_numbers import with_class_names, with_label_texts
from headstart.data.formats.parquet_files import table_from_arrow
from headstart.data.splits import split_named
from headstart.data.table import Table, from_records, stack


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
        features = source.features.to_dict() if source.features else {}
        return with_label_texts(with_class_names(table, features))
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
