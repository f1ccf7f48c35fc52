"""Parquet files, read a batch at a time."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError
from headstart.data import limits
from headstart.data.formats import reservoir
from headstart.data.formats.class_numbers import features_in, with_class_names
from headstart.data.formats.class_rows import label_columns
from headstart.data.formats.content import Content
from headstart.data.formats.stored_cells import table_from_arrow
from headstart.data.table import Table, chained

# Few, since a footer does not tell how long the texts are that a dictionary repeats.
_BATCH_ROWS = 128
_CELL_BYTES = 64


def read_parquet(content: Content) -> Table:
    if content.part_rows:
        return chained(_parts(content))
    with _opened(content) as parquet:
        rows, total = _rows(parquet, content)
        return replace(read_arrow(rows, content.origin), rows_unread=total - len(rows))


def read_arrow(rows: Any, origin: str) -> Table:
    """Read rows of a file, whose classes have names if `datasets` wrote it."""
    return with_class_names(table_from_arrow(rows, origin), features_in(rows.schema))


def _parts(content: Content) -> Iterator[Table]:
    with _opened(content) as parquet:
        if not parquet.metadata.num_rows:
            yield Table(content.origin, {})
        for batch in parquet.iter_batches(content.part_rows, use_threads=False):
            yield read_arrow(batch, content.origin)


@contextmanager
def _opened(content: Content) -> Iterator[Any]:
    import polars as pl
    import pyarrow.parquet as pq

    failures = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
    with content.open() as file, parquet_errors(content.origin, *failures):
        # The footer comes last, and a packed file cannot be read from its end.
        whole = io.BytesIO(content.whole()) if content.packed else file
        yield pq.ParquetFile(whole, buffer_size=1 << 20, pre_buffer=False)


@contextmanager
def parquet_errors(origin: str, *others: type[BaseException]) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, *others) as error:
        cause = str(error).strip().partition("\n")[0]
        raise HeadstartError(f"{origin} is not a readable Parquet file: {cause}") from error


def _rows(parquet: Any, content: Content) -> tuple[Any, int]:
    """An Arrow table of the kept rows, and how many the file has."""
    import pyarrow as pa

    footer, width = parquet.metadata, len(parquet.schema_arrow)
    total, chosen = footer.num_rows, None
    size = sum(footer.row_group(group).total_byte_size for group in range(footer.num_row_groups))
    if size > limits.FILE_BYTES or (content.most_rows is None and size > limits.WHOLE_BYTES):
        raise _too_large(content, limits.FILE_BYTES if content.most_rows else limits.WHOLE_BYTES)
    if content.most_rows and total:
        room = reservoir.MOST_BYTES * max(1, content.most_rows // reservoir.MOST_ROWS)
        fitting = room * total // (size + _CELL_BYTES * width * total + 1) + 1
        if (most := min(content.most_rows, fitting)) < total:
            chosen = np.array(reservoir.drawn_rows(_labels(parquet, content), most, content.label))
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
        if held > limits.WHOLE_BYTES or unpacked > limits.FILE_BYTES:
            raise _too_large(
                content, limits.WHOLE_BYTES if held > limits.WHOLE_BYTES else limits.FILE_BYTES
            )
    return pa.Table.from_batches(kept, parquet.schema_arrow), total


def _labels(parquet: Any, content: Content) -> Iterator[dict[str, Any]]:
    """Yield each row's cells in the label's columns or, if it has none, in the others."""
    schema, wanted = parquet.schema_arrow, label_columns(content.label or reservoir.USUAL_LABEL)
    if set(wanted) & set(schema.names):
        names = [name for name in schema.names if name in (*wanted, "split")]
    else:
        names = [f.name for f in schema if not re.search("binary|time|date|duration", str(f.type))]
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
        yield from batch.to_pylist()


def _too_large(content: Content, limit: int) -> HeadstartError:
    return HeadstartError(
        f"The rows to read of {content.origin} unpack to over the limit of "
        f"{limits.in_bytes(limit)}. Save fewer rows, or only the columns of texts and labels."
    )
