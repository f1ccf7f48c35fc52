"""Reading Parquet files by range: their footers, then some columns of some row groups."""

import io
import math
import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from headstart.base.errors import HeadstartError
from headstart.data.formats.parquet_files import parquet_errors, read_arrow
from headstart.data.hub.repository import Repository
from headstart.data.hub.spreading import evenly, likely_label, strata, with_needed_rows
from headstart.data.sampling import stratified_sample
from headstart.data.table import Table, stack

# Rows come in runs of one topic or date even where their labels are mixed.
_FEWEST_GROUPS = 8
# A row group with more bytes than this is read page by page, and only as far as its sample goes.
_LARGE_GROUP, _PAGE = 1 << 20, 1 << 17
_MEDIA = re.compile(r"(\w*list<\w+: )*((struct<bytes: )?\w*binary|\w*float>|double>)")
_MEDIA_BYTES = 256


class _File(io.BytesIO):
    """Keeps only a position, and fetches what is read."""

    def __init__(self, repository: Repository, path: str) -> None:
        self._repository, self._path = repository, path

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return super().seek(offset + (0, self.tell(), self._repository.sizes[self._path])[whence])

    def read(self, size: Any = -1) -> bytes:
        content = self._repository.read(self._path, self.tell(), size)
        self.seek(len(content), io.SEEK_CUR)
        return content


def read_parquet(
    repository: Repository, paths: list[str], wanted: int, label: str | None, *, media: bool
) -> Table:
    """Read at least `wanted` rows (0 for all). Without `media`, skip images, sound and vectors."""

    def is_large(index: int, rows: int) -> bool:
        return 2 * rows < sizes[index] and described[index].total_byte_size > _LARGE_GROUP

    def opened(index: int, *, by_page: bool = False) -> Any:
        path, footer, _ = groups[index]
        return pq.ParquetFile(
            _File(repository, path), metadata=footer, buffer_size=_PAGE * by_page, pre_buffer=False
        )

    @cache
    def labels_of(index: int) -> list[Any]:
        read = opened(index).read_row_group(groups[index][2], [label] if label else [], False)
        return read.to_pydict().get(label) or [None] * sizes[index]

    def spread(index: int, rows: int) -> list[int]:
        classes = strata(labels_of(index))
        kept = stratified_sample(classes, rows, seed=0)
        if is_large(index, rows):  # as many of each class, but the first ones
            counts = Counter(classes[kept]).items()
            kept = np.concatenate([np.flatnonzero(classes == c)[:n] for c, n in counts])
        return sorted(kept.tolist())

    def fetch(index: int, kept: list[int]) -> Table:
        path, _, number = groups[index]
        file = opened(index, by_page=is_large(index, len(kept)))
        batches = file.iter_batches(256, [number], columns, use_threads=False)
        read = pa.Table.from_batches(islice(batches, kept[-1] // 256 + 1))
        return read_arrow(read.take(kept), path)

    with ThreadPoolExecutor(8) as connections, parquet_errors(f"hf://datasets/{repository.name}"):
        footers = list(connections.map(pq.read_metadata, [_File(repository, p) for p in paths]))
        groups = [
            (path, footer, number)
            for path, footer in zip(paths, footers, strict=True)
            for number in range(footer.num_row_groups)
            if footer.row_group(number).num_rows
        ]
        schema = footers[0].schema.to_arrow_schema()
        header = Table(paths[0], {name: [] for name in schema.names})
        described = [footer.row_group(number) for _, footer, number in groups]
        sizes = [group.num_rows for group in described]
        columns = [c.name for c in schema if media or not _is_media(c, described[:1])]
        if not columns:
            raise HeadstartError(f"{paths[0]} has no column of text. Choose another dataset.")
        label = likely_label(header, label) or _emptiest(described, columns)
        bounds = [_bounds(group, label) for group in described]
        taken = _rows_by_group(sizes, bounds, wanted)
        chosen = dict(zip(taken, connections.map(spread, taken, taken.values()), strict=True))
        if label and 0 < wanted < sum(sizes):
            chosen = with_needed_rows(chosen, sizes, bounds, partial(connections.map, labels_of))
        parts = list(connections.map(fetch, chosen, chosen.values()))
    # The unread columns stay, empty, so that a column's position is the same as in the file.
    table = stack([(None, part) for part in (header, *parts)], paths[0])
    table.rows_unread = sum(sizes) - len(table)
    return table


def _is_media(column: Any, groups: list[Any]) -> bool:
    """Only its size tells an embedding from labels that are lists of numbers."""
    chunks = (group.column(n) for group in groups for n in range(group.num_columns))
    own = (c for c in chunks if f"{c.path_in_schema}.".startswith(f"{column.name}."))
    size, rows = sum(c.total_compressed_size for c in own), sum(g.num_rows for g in groups)
    return size > _MEDIA_BYTES * rows and bool(_MEDIA.match(str(column.type)))


def _emptiest(groups: list[Any], columns: list[str]) -> str | None:
    """Name the column that the fewest rows fill, as labels under an unusual name may."""
    nulls: Counter[str] = Counter()
    for chunk in (group.column(n) for group in groups for n in range(group.num_columns)):
        nulls[chunk.path_in_schema] += getattr(chunk.statistics, "null_count", 0) or 0
    rows = sum(group.num_rows for group in groups)
    return max((n for n in columns if 0 < nulls[n] < rows), key=nulls.__getitem__, default=None)


def _bounds(group: Any, label: str | None) -> tuple[Any, Any] | None:
    """Of classes only: scores differ in every group, and an even spread suits them."""
    chunks = map(group.column, range(group.num_columns))
    found = next((chunk.statistics for chunk in chunks if chunk.path_in_schema == label), None)
    return (found.min, found.max) if found and isinstance(found.min, int | str) else None


def _rows_by_group(sizes: list[int], bounds: list[Any], wanted: int) -> dict[int, int]:
    """In a file sorted by label, groups of the same bounds hold the same classes. Each such run
    is visited, and gives rows in proportion to its length."""
    in_order = all(a[1] <= b[0] for a, b in pairwise(sorted(set(filter(None, bounds)))))
    runs, taken = defaultdict(list), dict[int, int]()
    for group, ends in enumerate(bounds):
        runs[ends if ends and (in_order or ends[0] == ends[1]) else None].append(group)
    for run in runs.values():
        share = sum(sizes[group] for group in run) / sum(sizes)
        rows, count = share * (wanted or sum(sizes)), math.ceil(_FEWEST_GROUPS * share)
        while (held := sum(sizes[g] for g in evenly(run, count))) < rows and count < len(run):
            count = math.ceil(count * rows / held)
        taken |= {g: min(sizes[g], math.ceil(sizes[g] * rows / held)) for g in evenly(run, count)}
    return dict(sorted(taken.items()))
