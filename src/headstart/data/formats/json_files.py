"""JSON and JSON Lines alike, since each is often saved under the other's name."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data import limits
from headstart.data.formats.content import Content
from headstart.data.formats.reservoir import Record, thinned
from headstart.data.formats.squad import read_nested_questions
from headstart.data.splits import split_named
from headstart.data.table import Table, as_record, from_records, in_parts, stack

_DECODER = json.JSONDecoder()
#: What may stand between values, with the fence around those that were pasted from a chat.
_NEXT_VALUE = re.compile(r"(?:[\s\ufeff]|```\w*)*+(?=.)")
_TWO_OBJECT_LINES = re.compile(r"\s*\{.*\}[^\S\n]*\n\s*\{")
#: What parsing adds to the size of a line, for the line and for each string in it.
_RECORD_BYTES, _STRING_BYTES = 200, 64
#: The lists that belong to one sentence or context. Beside any other, those only describe the file.
_OF_A_RECORD = {"answers", "entities", "spans"}


def read_json(content: Content, *, named_as_lines: bool = False) -> Iterable[Table]:
    origin, head = content.origin, content.head
    # A head with no line break is the start of one long line, so only the name can tell.
    if not (_TWO_OBJECT_LINES.match(head) or (named_as_lines and "\n" not in head)):
        return [_table(list(_values(content.text(), 1, origin)), origin)]
    numbered = (entry for entry in enumerate(content.lines(), 1) if not entry[1].isspace())
    label, streamed = content.options.label, bool(content.part_rows)
    lines, unread = thinned(numbered, content.most_rows, _parsed_size, _record, label, first=1)
    values = (value for number, line in lines for value in _values(line, number, origin))
    return (_table(part, origin, unread, streamed) for part in in_parts(values, content.part_rows))


def _table(values: list[Any], origin: str, unread: int = 0, streamed: bool = False) -> Table:
    """A lone value is a whole document, but a lone object that is `streamed` is a record."""
    limits.check_nesting(values, origin)
    table = read_nested_questions(values, origin)
    if table is None:
        whole = len(values) == 1 and not (streamed and isinstance(values[0], dict))
        table = _document(values[0], origin) if whole else from_records(values, origin)
    table.rows_unread = unread and round(unread * len(table) / len(values))
    return table


def _record(entry: tuple[int, str]) -> Record:
    """A faulty line counts as one with no cells, and is reported if the sample holds it."""
    try:
        record = as_record(json.loads(entry[1]))
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _parsed_size(entry: tuple[int, str]) -> int:
    return sys.getsizeof(entry[1]) + _RECORD_BYTES + _STRING_BYTES * entry[1].count('"') // 2


def _values(text: str, line: int, origin: str) -> Iterator[Any]:
    text, position = text.rstrip(), 0
    try:
        while start := _NEXT_VALUE.match(text, position):
            value, position = _DECODER.raw_decode(text, start.end())
            yield value
    except json.JSONDecodeError as error:
        there = text[error.pos : error.pos + 20].partition("\n")[0]
        raise HeadstartError(
            f"Line {line + error.lineno - 1} of {origin} is not valid JSON: "
            f"{error.msg.removesuffix(' at')} at {repr(there) if there else 'its end'}. "
            "Fix that line."
        ) from error
    except RecursionError as error:
        raise limits.too_nested(origin) from error
    except ValueError as error:
        raise HeadstartError(f"{origin} is not usable JSON: {error}.") from error


def _document(document: Any, origin: str) -> Table:
    """A list of records, such lists under keys, a mapping of columns, or a layout of pandas."""
    if not isinstance(document, dict):
        several = isinstance(document, list) and not _is_record(document)
        return from_records(document if several else [document], origin)
    match document:
        case {"rasa_nlu_data": {"common_examples": list() as examples}}:
            whole = [{"entities": [], **e} if isinstance(e, dict) else e for e in examples]
            return from_records(whole, origin)
    task = "annotations" in document and isinstance(document.get("data"), dict)
    marked = not _OF_A_RECORD.isdisjoint(document) and any(
        isinstance(document.get(key), str) for key in ("sentence", "context")
    )
    if task or marked or isinstance(document.get("text"), str):
        return from_records([document], origin)  # one record, whatever lists it holds
    lists = {k: v for k, v in document.items() if isinstance(v, list) and v}
    filled = {k: [row for row in v if row is not None] for k, v in lists.items()}
    records = {k: v for k, v in filled.items() if v and _is_record(v[0])}
    if records and all(split_named(key) for key in records):
        return stack([(key, from_records(rows, origin)) for key, rows in records.items()], origin)
    if len(records) == 1:
        return from_records(next(iter(records.values())), origin)
    if {"columns", "data"} <= set(lists) and all(isinstance(row, list) for row in lists["data"]):
        names = list(map(str, lists["columns"]))
        return from_records([dict(zip(names, row, strict=False)) for row in lists["data"]], origin)
    if lists == document and len({len(cells) for cells in lists.values()}) == 1:
        return Table(origin, lists)
    if document and all(isinstance(cells, dict) for cells in document.values()):
        return _from_mappings(document, origin)
    return from_records([document], origin)


def _is_record(value: Any) -> bool:
    return not isinstance(value, str) and isinstance(as_record(value), dict)


def _from_mappings(document: dict[str, dict[str, Any]], origin: str) -> Table:
    """Columns by row, as pandas writes by default; or else records by their id."""
    inner = dict.fromkeys(key for cells in document.values() for key in cells)
    numbered = all(map(str.isdecimal, inner))
    if not numbered and (len(document) > len(inner) or all(map(str.isdecimal, document))):
        return from_records(document.values(), origin)
    limits.check_shape(len(inner), len(document), origin)
    return Table(origin, {k: [v.get(row) for row in inner] for k, v in document.items()})
