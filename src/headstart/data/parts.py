"""Every row of a dataset, a part at a time, for commands that answer each one."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.base.storage import writing
from headstart.data.dataset import Data, path_of
from headstart.data.formats.files import read_file_in_parts
from headstart.data.formats.token_rows import sentence_column
from headstart.data.hub.portion import TO_ANSWER
from headstart.data.labelling_tools.exports import read_export
from headstart.data.loading import load_table
from headstart.data.table import Table

#: Enough rows for batches of like length, and few enough to bound the memory.
PART_ROWS = 4096
_STANDARD_INPUT = "standard input"

Parts = Callable[[], Iterator[Table]]


@contextlib.contextmanager
def reading_in_parts(data: Data) -> Iterator[tuple[Parts, Data]]:
    """Yields a function that reads the dataset from its start, and the dataset's options.

    The source `-` is standard input.
    """
    with contextlib.ExitStack() as stack:
        path = path_of(data)
        origin = str(path)
        if path and (str(data.source) == "-" or path.is_fifo() or path == Path("/dev/stdin")):
            # A pipe can be read only once, and telling a file's layout takes several passes.
            path, origin = stack.enter_context(_copied(path)), _STANDARD_INPUT
            data = replace(data, source=path, name=data.name or origin)
        if path and _stands_in_parts(path, origin, data):
            yield partial(_of_file, path, origin, data), data
        else:
            table, data = load_table(data, TO_ANSWER)
            yield partial(_cut, table), data


@contextlib.contextmanager
def _copied(pipe: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, pipe.name)
        source = contextlib.nullcontext(sys.stdin.buffer) if pipe.name == "-" else pipe.open("rb")
        with writing(copy), source as piped, copy.open("wb") as file:
            shutil.copyfileobj(piped, file)
        yield copy


def _stands_in_parts(path: Path, origin: str, data: Data) -> bool:
    """Tell whether each record is a row, as those of an export or of single tokens are not."""
    if not path.is_file() or path.suffix.lower() == ".zip":
        return False
    if data.max_rows or data.config or data.split:
        return False
    first = next(_of_file(path, origin, data))
    return not (sentence_column(first, data) or read_export(first, data)[0].export)


def _of_file(path: Path, origin: str, data: Data) -> Iterator[Table]:
    rows = 0
    for table in read_file_in_parts(path, origin, data, PART_ROWS):
        rows += len(table)
        yield from _cut(table)
    if not rows:
        raise HeadstartError(f"{origin} has no rows.")


def _cut(table: Table) -> Iterator[Table]:
    for start in range(0, len(table), PART_ROWS):
        part = table.take(range(start, min(start + PART_ROWS, len(table))))
        yield replace(part, notes=[] if start else table.notes)
