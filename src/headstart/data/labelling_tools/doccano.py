"""doccano: JSON, JSON Lines and CSV, from a project of classes, of spans or of both.

Intents with slots are two questions, and relations are ignored.
"""

from collections import defaultdict
from typing import Any

from headstart.data.cells import as_list, clean_text
from headstart.data.dataset import Data
from headstart.data.kinds import Layout, may_read
from headstart.data.kinds.label_sets import HASH
from headstart.data.kinds.spans import CHARACTERS, DOCCANO, GRAPHEMES, UTF16, spans_in
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Export,
    Record,
    answers_of,
    identity,
    mappings,
    without,
)
from headstart.data.table import Table

_QUESTIONS = ("label", "labels", "cats", "entities")
_BOOKKEEPING = (
    "Comments",
    "relations",
    "annotation_approver",
    "annotations",
    "meta",
    "user",
    "label_name",
    "user_name",
)


def is_export(table: Table) -> bool:
    names = table.columns.keys()
    asked = [table.columns[name] for name in (*_QUESTIONS, "annotations") if name in names]
    if not (asked and names & {"text", "data"}):
        return False
    if "annotation_approver" in names or {"id", "entities", "relations"} <= names:
        return True
    # Where the comments are a list, or as good as unused, they are doccano's own.
    own = [c for c in table.columns.get("Comments", []) if isinstance(c, list) or c in ("", "[]")]
    if "id" in names and 2 * len(own) > len(table):
        return True
    first = next((cell for cell in asked[0] if as_list(cell)), None)
    if spans_in(first):  # spaCy's users keep theirs under `entities`
        offsets = any("start_offset" in span for span in mappings(first))
        return offsets or bool(names & {"label", "labels"})
    if first is not None and "cats" in names:
        return "entities" in names
    if list(names) in (["id", "text", "label"], ["id", "data", "label"]):
        joined = [parts for cell in asked[0] if len(parts := HASH.split(clean_text(cell))) > 1]
        return "data" in names or (bool(joined) and all(parts == sorted(parts) for parts in joined))
    return False


def read(table: Table, data: Data) -> Export | None:
    """An export does not tell a row with no label from one that nobody has seen."""
    if not is_export(table):
        return None
    found = []
    for number, row in enumerate(table.rows()):
        fields = without(row, _QUESTIONS + _BOOKKEEPING)
        if "text" not in fields:
            fields["text"] = fields.pop("data")
        key = identity(fields) if "id" in row else number
        for cells in _by_annotator(row):
            cells = {name: _parted(cell, data) for name, cell in cells.items()}
            answers = {name: answer for name, answer in answers_of(cells).items() if answer}
            found.append(Annotation(key, fields, answers, complete=bool(answers)))
    # A project may be set to count graphemes, and imported spans keep their own offsets. A file
    # with none of doccano's own keys may be anyone's.
    own = table.columns.keys() & {"Comments", "relations", "annotation_approver", "data"}
    units = (DOCCANO, GRAPHEMES, UTF16, CHARACTERS) if own else ()
    return Export("doccano's export", found, units=units)


def _by_annotator(row: Record) -> list[Record]:
    """Up to version 1.2, a row held everyone's labels, each with its user."""
    labels: dict[str, list[Any]] = defaultdict(list)
    for mark in mappings(row.get("annotations")):
        name = mark.get("label_name", mark.get("label"))
        labels[clean_text(mark.get("user"))].append(mark if spans_in([mark]) else name)
    own = {name: row[name] for name in _QUESTIONS if name in row}
    if "label_name" in row:
        own["label"] = row["label_name"]
    return [{"label": given} for given in labels.values()] or [own]


def _parted(cell: Any, data: Data) -> Any:
    joined = isinstance(cell, str) and as_list(cell) is None and may_read(data.kind, Layout.JOINED)
    return HASH.split(cell) if joined else cell
