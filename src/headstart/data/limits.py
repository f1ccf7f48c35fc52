"""The most that Headstart reads, so that a runaway file is refused before it fills the memory."""

from collections.abc import Iterable
from typing import Any

from headstart.base.errors import HeadstartError

FILE_BYTES = 20 * 10**9
#: For a format that cannot be streamed, and where every row is needed.
WHOLE_BYTES = 500 * 10**6
#: Each token of a CoNLL file costs many times its bytes.
CONLL_BYTES = 200 * 10**6
#: Past this size, a file may unpack to `PACKING` times its own. Real text stays under 20 times.
UNPACKED_BYTES, PACKING = 10**9, 100
TEXT_CHARACTERS, LINE_CHARACTERS = 10**7, 5 * 10**7
#: Of each text, a model that reads it whole reads this much: about a hundred pages.
READ_CHARACTERS = 250_000
NESTING = 100
COLUMNS, CELLS = 10_000, 50_000_000
CLASSES = 10_000


def in_bytes(size: int) -> str:
    return f"{size / 1e9:g} GB" if size >= 10**9 else f"{size / 1e6:g} MB"


def check_shape(rows: int, columns: int, origin: str) -> None:
    if columns > COLUMNS or rows * columns > CELLS:
        raise HeadstartError(
            f"{origin} has {rows:,} rows by {columns:,} columns, over the limit of {COLUMNS:,} "
            f"columns or {CELLS:,} cells. Save only the columns of texts and labels."
        )


def check_texts(texts: Iterable[Any], origin: str) -> None:
    for row, text in enumerate(texts, start=1):
        if isinstance(text, str) and len(text) > TEXT_CHARACTERS:
            raise HeadstartError(
                f"Row {row} of {origin} has a text of {len(text):,} characters, over the limit "
                f"of {TEXT_CHARACTERS:,}. Shorten it, or cut it into several rows."
            )


def check_classes(count: int, origin: str) -> None:
    if count > CLASSES:
        raise HeadstartError(
            f"{origin} has {count:,} classes, over the limit of {CLASSES:,}. Name the right "
            "column with --label or, if the labels are scores, pass --kind regression."
        )


def too_nested(origin: str) -> HeadstartError:
    return HeadstartError(
        f"{origin} is nested deeper than the limit of {NESTING} levels. "
        "Save it as one flat object a row."
    )


def check_nesting(values: list[Any], origin: str) -> None:
    level = [value for value in values if isinstance(value, list | dict)]
    for _ in range(NESTING):
        inside = (nested.values() if isinstance(nested, dict) else nested for nested in level)
        level = [
            value for container in inside for value in container if isinstance(value, (list, dict))
        ]
    if level:
        raise too_nested(origin)
