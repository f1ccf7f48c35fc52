"""Arrow tables, and Parquet files, which are read a batch at a time."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError
from headstart.data import limits
from headstart.data.formats import reservoir
from headstart.data.formats.class_numbers import features_in, with_class_names
from headstart.data.formats.content import Content
from headstart.data.table import Table

# Few, since a footer does not tell how long the texts are that a dictionary repeats.
_BATCH_ROWS = 128
_CELL_BYTES = 64
#: The Arrow types that Polars, which is far quicker, turns into Python's without loss.
_PLAIN = re.compile(r"((large_)?list<\w+: )*((large_)?string(_view)?|u?int\d+|float|double|bool)>*")


def read_parquet(content: Content) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with content.open() as file, parquet_errors(content.origin):
        # The footer comes last, and a packed file cannot be read from its end.
        whole = io.BytesIO(content.whole()) if content.packed else file
        parquet = pq.ParquetFile(whole, buffer_size=1 << 20, pre_buffer=False)
        if content.part_rows and parquet.metadata.num_rows:
            for batch in parquet.iter_batches(content.part_rows, use_threads=False):
                yield read_arrow(batch, content.origin)
        else:
            table = read_arrow(_rows(parquet, content), content.origin)
            table.rows_unread = parquet.metadata.num_rows - len(table)
            yield table


def read_arrow(rows: Any, origin: str) -> Table:
    """Read rows of a file, whose classes have names if `datasets` wrote it."""
    return with_class_names(table_from_arrow(rows, origin), features_in(rows.schema))


def table_from_arrow(rows: Any, origin: str) -> Table:
    """Read an Arrow table or batch, with its types."""
    columns = dict(zip(rows.schema.names, map(_cells, rows.columns), strict=True))
    return Table(origin, columns, types={column.name: column.type for column in rows.schema})


def _cells(column: Any) -> list[Any]:
    import polars as pl

    if _PLAIN.fullmatch(str(column.type)):
        return pl.Series(column).to_list()
    if "time64[ns]" in str(column.type):  # Python has no time of day that fine
        return [cell if cell.is_valid else None for cell in column]
    return column.to_pylist(maps_as_pydicts="lossy")


@contextmanager
def parquet_errors(origin: str) -> Iterator[None]:
    import pyarrow as pa
    from polars.exceptions import PanicException, PolarsError

    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, PolarsError, PanicException) as error:
        cause = str(error).strip().partition("\n")[0]
        raise HeadstartError(f"{origin} is not a readable Parquet file: {cause}") from error


def _rows(parquet: Any, content: Content) -> Any:
    """An Arrow table of the kept rows."""
    import pyarrow as pa

    footer, width = parquet.metadata, len(parquet.schema_arrow)
    total, label, chosen = footer.num_rows, content.options.label, None
    size = sum(footer.row_group(group).total_byte_size for group in range(footer.num_row_groups))
    _check_size(content, size, limits.FILE_BYTES if content.most_rows else limits.WHOLE_BYTES)
    if content.most_rows and total:
        room = reservoir.MOST_BYTES * max(1, content.most_rows // reservoir.MOST_ROWS)
        fitting = room * total // (size + _CELL_BYTES * width * total + 1) + 1
        if (most := min(content.most_rows, fitting)) < total:
            chosen = np.array(reservoir.drawn_rows(_labels(parquet, label), most, label))
    limits.check_shape(total if chosen is None else len(chosen), width, content.origin)
    kept, start, held, unpacked = [], 0, 0, 0
    for batch in parquet.iter_batches(_BATCH_ROWS, use_threads=False):
        end = start + len(batch)
        unpacked += batch.nbytes
        if chosen is not None:
            first, last = np.searchsorted(chosen, [start, end])
            batch = batch.take(chosen[first:last] - start) if last > first else None
        start = end
        if batch is not None:
            kept.append(batch)
            held += batch.nbytes
        _check_size(content, held, limits.WHOLE_BYTES)
        _check_size(content, unpacked, limits.FILE_BYTES)
    return pa.Table.from_batches(kept, parquet.schema_arrow)


def _labels(parquet: Any, label: str | None) -> Iterator[dict[str, Any]]:
    """Yield each row's cells in the label's columns or, if it has none, in the others."""
    schema, wanted = parquet.schema_arrow, reservoir.label_columns(label)
    if set(wanted) & set(schema.names):
        names = [name for name in schema.names if name in (*wanted, "split")]
    else:
        names = [f.name for f in schema if not re.search("binary|time|date|duration", str(f.type))]
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
        yield from batch.to_pylist()


def _check_size(content: Content, size: int, limit: int) -> None:
    if size > limit:
        raise HeadstartError(
            f"The rows to read of {content.origin} unpack to over the limit of "
            f"{limits.in_bytes(limit)}. Save fewer rows, or only the columns of texts and labels."
        )
