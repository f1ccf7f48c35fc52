"""The records in an original file of a common format."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

Entry = Record = dict[str, Any]
#: Each file's entry in the table, with its bytes.
Originals = list[tuple[Entry, bytes]]
csv.field_size_limit(2**30)  # a cell may hold a whole issue, or all the clauses of a contract
RARE = 20
SEED = 13
DRAWS = Path(__file__).with_name("draws.json")


def recorded_places(name: str) -> list[int]:
    """Give the places in an original of the rows that a lost rule once chose."""
    return list(map(int, json.loads(DRAWS.read_bytes())[name].split()))


def decoded(source: Entry, file: Entry, content: bytes) -> str:
    content = gzip.decompress(content) if file["path"].endswith(".gz") else content
    if not source.get("mixed_encoding"):
        return content.decode("utf-8-sig", errors="replace")
    return "\n".join(map(_either_encoding, content.split(b"\n")))


def _either_encoding(line: bytes) -> str:
    """The hashes are of data that was read so, line by line."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="ignore")


def lines_of(text: str) -> list[str]:
    """Not `splitlines`, which also parts a text at such characters as U+0085."""
    return [line.removesuffix("\r") for line in text.split("\n") if line.strip()]


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def table(source: Entry, text: str) -> Iterator[Record]:
    """Without a header, the fields are `columns`; with both, those replace the header's names."""
    quoting = csv.QUOTE_MINIMAL if source.get("quotes", True) else csv.QUOTE_NONE
    page, separator = io.StringIO(text, newline=""), source.get("separator", ",")
    rows = filter(None, csv.reader(page, delimiter=separator, quoting=quoting))
    header = next(rows, []) if source.get("header", "columns" not in source) else None
    return (dict(zip(source.get("columns", header), row, strict=False)) for row in rows)


def lines(source: Entry, text: str) -> Iterator[Record]:
    return (
        found.groupdict()
        for line in lines_of(text)
        if (found := re.fullmatch(source["pattern"], line))
    )


def json_lines(_: Entry, text: str) -> Iterator[Record]:
    return map(json.loads, lines_of(text))


def json_records(_: Entry, text: str) -> Iterator[Record]:
    records = json.loads(text)
    return iter(records.values() if isinstance(records, dict) else records)


def workbook(_: Entry, originals: Originals) -> Iterator[Record]:
    for _file, content in originals:
        yield from pl.read_excel(content, infer_schema_length=0).fill_null("").iter_rows(named=True)
