"""Reading files whole, as from a disk. Only a large JSON Lines file is sampled by range."""

import contextlib
import json
import math

from headstart.base.errors import HeadstartError
from headstart.data.dataset import Data
from headstart.data.formats.files import read_file
from headstart.data.formats.reservoir import MOST_ROWS
from headstart.data.hub.card_options import as_loaded
from headstart.data.hub.layout import Layout
from headstart.data.hub.repository import Repository
from headstart.data.hub.spreading import evenly, likely_label
from headstart.data.table import Table, cell_text, from_records

_STRETCHES, _HEAD, _MOST_BYTES = 64, 1 << 15, 1 << 30
#: Up to this size a split is read whole, so that its rarest class is found.
_SMALL_BYTES = 1 << 26


def read_one_file(
    repository: Repository, path: str, wanted: int, total: int, data: Data, *, blanks: bool
) -> Table:
    """This file's share of `wanted` rows (0 for all), which are drawn from `total` bytes."""
    size = repository.sizes[path]
    by_line = path.endswith((".jsonl", ".ndjson", ".json")) and not data.encoding
    if wanted and by_line and total > _SMALL_BYTES:
        with contextlib.suppress(ValueError, RecursionError):  # its lines are not rows
            first = repository.read(path, 0, _HEAD).split(b"\n")[:-1]
            count = math.ceil(_STRETCHES * size / total)
            # Lines vary in length, and a stretch loses the two that its ends cut.
            lines = 1.25 * wanted * size / total / count + 2
            length = math.ceil(lines * len(b"\n".join(first)) / max(len(first), 1))
            if 2 * count * length < size and all(map(json.loads, first)) and length:
                parts = [repository.read(path, s, length) for s in evenly(range(size), count)]
                found = [line for part in parts for line in part.split(b"\n")[1:-1] if line.strip()]
                table = from_records(map(json.loads, found), path)
                table.rows_unread = round(len(table) * (size / (len(b"\n".join(found)) + 1) - 1))
                labels = table.columns.get(likely_label(table, data.label) or "", [None])
                # Where some rows have no label, only the whole file shows those that do.
                enough = total > _MOST_BYTES or all(map(cell_text, labels))
                if found and enough and not table.find("qas"):  # MRQA's lines hold several rows
                    return table
    most_rows = _most_rows(repository, wanted, total)
    return read_file(repository.download(path), data, most_rows, blanks=blanks)


def read_as_the_card_says(
    repository: Repository, layout: Layout, paths: list[str], wanted: int, data: Data
) -> Table:
    most_rows = _most_rows(repository, wanted, sum(repository.sizes[path] for path in paths))
    return read_file(as_loaded(repository, paths, layout.options, layout.features), data, most_rows)


def _most_rows(repository: Repository, wanted: int, total: int) -> int | None:
    if wanted and total > _MOST_BYTES:
        raise HeadstartError(
            f"{repository.name} cannot be fetched in parts, so a sample takes a download of "
            f"{total / 1e9:.1f} GB. Name one file in the address, or pass --max-rows 0 to read all."
        )
    return max(wanted, MOST_ROWS) if wanted else None
