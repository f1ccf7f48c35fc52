"""Argilla: version 2's records, nested or flat, and version 1's datasets of both generations.

Suggestions and predictions are a model's, and are never read.

Version 2 writes its records with `to_json`, `to_disk`, `to_list` or `to_datasets`. In the nested
form, responses to a `pending` record may be drafts, and count only with `--finished`.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from headstart.base.errors import counted
from headstart.data.cells import as_list, clean_text
from headstart.data.dataset import Data
from headstart.data.kinds.spans import CHARACTERS
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Export,
    Record,
    answers_of,
    as_mapping,
    is_true,
    mappings,
)
from headstart.data.labels import class_key
from headstart.data.table import Table

_OWN = re.compile(
    r".*[.-](responses|suggestion)([.-].*)?|vectors?(\..*)?|(annotation|prediction)(_agent)?"
    r"|fields|inputs|responses|suggestions|metadata|status|_server_id|(inserted|updated)_at"
    r"|multi_label|explanation|event_timestamp|metrics|search_keywords|tokens"
)
_VERSION_1 = {"annotation_agent", "prediction_agent", "multi_label"}


def read(table: Table, data: Data) -> Export | None:
    names = table.columns.keys()
    listed = [name for name, cells in table.columns.items() if _are_responses(cells)]
    nested = "fields" in names and names & {"responses", "suggestions"}
    flat = "_server_id" in names or any(name.endswith(".responses") for name in names)
    legacy = "annotation" in names and names & _VERSION_1
    if not (listed or nested or flat or legacy):
        return None
    rows, found, pending = list(table.rows()), [], 0
    for number, row in enumerate(rows):
        own = {n: cell for n, cell in row.items() if n not in listed and not _OWN.fullmatch(n)}
        if (inputs := as_mapping(row.get("inputs"))) and "text" not in inputs:
            own.pop("text", None)  # left empty
        fields = {
            **as_mapping(row.get("metadata")),
            **own,
            **inputs,
            **as_mapping(row.get("fields")),
        }
        found.append(Annotation(number, fields, None))
        for question, value, status in _responses(row, listed):
            # Nested records leave a response's status out, so only the record's own can tell.
            unsure = not status and row.get("status") == "pending" and not data.finished
            pending += unsure
            submitted = class_key(clean_text(status)) in ("", "submitted", "validated")
            if submitted and not unsure and (answers := answers_of({question: value})):
                found.append(Annotation(number, fields, answers))
    notes = [
        f"Ignored {counted(pending, 'response')} to pending records, since this form does not "
        "tell drafts from submitted ones. To count them, pass --finished."
    ] * bool(pending)
    several = any(is_true(row.get("multi_label")) for row in rows)
    return Export(
        "Argilla's export", found, frozenset(["annotation"] * several), notes, (CHARACTERS,)
    )


def _are_responses(cells: list[Any]) -> bool:
    first = next((cell for cell in cells if clean_text(cell) not in ("", "[]")), None)
    return any({"user_id", "value", "status"} <= each.keys() for each in mappings(first))


def _responses(row: Record, listed: list[str]) -> Iterator[tuple[str, Any, Any]]:
    """Each one's question, value and status."""
    by_question = {**as_mapping(row.get("responses")), **{name: row[name] for name in listed}}
    for question, given in by_question.items():
        yield from ((question, each.get("value"), each.get("status")) for each in mappings(given))
    for response in mappings(row.get("responses")):  # by annotator, as the server sends them
        for question, given in as_mapping(response.get("values")).items():
            yield question, as_mapping(given).get("value"), response.get("status")
    for name in (name for name in row if name.endswith(".responses")):
        given = as_list(row[name]) or [], as_list(row.get(f"{name}.status")) or []
        yield from ((name.removesuffix(".responses"), *each) for each in zip_longest(*given))
    if "annotation" in row:
        yield "annotation", row["annotation"], row.get("status")
