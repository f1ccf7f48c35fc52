"""Label Studio: JSON, with a task a record; JSON-MIN, CSV and TSV, with an annotation a row.

It reads `Choices`, `Taxonomy` (as `a > b`), `Rating`, `Number` and `Labels`. Skipped tasks and
annotations that a review rejected are unlabelled. A text that was submitted with no span has none;
one with no choice, where rows may have several, has none only with `--finished`.
"""

from collections import defaultdict
from typing import Any

from headstart.base.errors import listing
from headstart.data import column_names
from headstart.data.cells import clean_text
from headstart.data.dataset import Data
from headstart.data.kinds.offsets import spans_in
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Answer,
    Export,
    Record,
    answer_of,
    as_mapping,
    identity,
    is_true,
    mappings,
    records,
    without,
)
from headstart.data.table import Table, column_key

BOOKKEEPING = (
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
    "history",
    "was_cancelled",
)
#: The keys under which the controls that give labels keep them.
_CONTROLS = {"choices", "taxonomy", "rating", "number", "labels"}


def read(table: Table, data: Data) -> Export | None:
    names = table.columns.keys()
    if "data" in names and any(map(as_mapping, table.columns["data"][:100])):
        return (
            _tasks(table)
            if names <= {"id", "data", "split"}
            or names & {"annotations", "completions", "predictions"}
            else None
        )
    if "annotation_id" in names and names & {"annotator", "lead_time"}:
        return _rows(table, data)
    return None


def _tasks(table: Table) -> Export:
    """`predictions` and `drafts` are nobody's answers, and are never read."""
    found, unread = [], set[str]()
    for row, task in enumerate(records(table)):
        own = {name: task[name] for name in ("id", "split") if name in task}
        fields = {**as_mapping(task["data"]), **own}
        found.append(Annotation(row, fields, None))
        for work in filter(_stands, mappings(task.get("annotations") or task.get("completions"))):
            values = defaultdict(list)
            for result in mappings(work.get("result")):
                if _answer([value := as_mapping(result.get("value"))]):
                    values[clean_text(result.get("from_name")) or "label"].append(value)
                elif not value.keys() & _CONTROLS or "start" in value:
                    unread.add(clean_text(result.get("type")))
            answers = {name: _answer(given) for name, given in values.items()}
            final = is_true(work.get("ground_truth"))
            found.append(Annotation(row, fields, answers, complete=True, final=final))
    notes = [f"Ignored results of the types {listing(sorted(unread))}."] if unread else []
    return Export("Label Studio's JSON", found, notes=notes)


def _stands(work: Record) -> bool:
    reviews = mappings(work.get("reviews"))
    latest = max(reversed(reviews), key=lambda r: clean_text(r.get("created_at")), default={})
    rejected = work.get("last_action") == "rejected" or latest.get("accepted") is False
    return not (rejected or is_true(work.get("was_cancelled")) or is_true(work.get("skipped")))


def _answer(values: list[Record]) -> Answer:
    """Of one control. A choice with offsets describes a span, not the text."""
    spans = [spans_in([value]) for value in values if "start" in value]
    classes: list[Any] = []
    for value in (value for value in values if "start" not in value):
        for name in value.keys() & _CONTROLS:
            chosen = value[name] if isinstance(value[name], list) else [value[name]]
            classes += [
                " > ".join(map(clean_text, c)) if isinstance(c, list) else c for c in chosen
            ]
    return frozenset[Any]().union(*filter(None, spans)) or answer_of(classes) or frozenset()


def _rows(table: Table, data: Data) -> Export:
    rows, found = records(table), []
    questions = _questions(table, rows, data)
    for number, row in enumerate(rows):
        fields = without(row, [*BOOKKEEPING, *questions])
        answers = {name: answer for name in questions if (answer := _cell(row[name]))}
        done = (answers or clean_text(row["annotation_id"])) and not is_true(
            row.get("was_cancelled")
        )
        key = identity(fields) if "id" in row else number
        found.append(Annotation(key, fields, answers if done else None, complete=True))
    return Export("Label Studio's JSON-MIN, CSV or TSV", found)


def _values(cell: Any) -> list[Record]:
    return [value for value in mappings(cell) or [as_mapping(cell)] if value.keys() & _CONTROLS]


def _cell(cell: Any) -> Answer | None:
    """One choice is written bare, and anything else as the control's value."""
    return _answer(values) if (values := _values(cell)) else answer_of(cell)


def _questions(table: Table, rows: list[Record], data: Data) -> list[str]:
    """These forms do not say which columns were imported, and which hold a single choice."""
    names = list(table.columns)
    texts = {name: list(map(clean_text, table.columns[name])) for name in names}
    free = [
        name
        for name in names
        if name not in BOOKKEEPING and not column_names.BOOKKEEPING.fullmatch(column_key(name))
    ]
    sure = [name for name in free if any(map(_values, table.columns[name]))]
    sure += [name for name in free if data.label and name == table.find(data.label)]
    plain = [name for name in free if name not in sure]
    longest = max(plain, key=lambda name: sum(map(len, texts[name])), default=None)
    untouched = [row for row, cell in enumerate(texts["annotation_id"]) if not cell]
    likely = [
        name
        for name in plain
        if name != longest
        and column_key(name) not in column_names.TEXTS
        and not any(texts[name][row] for row in untouched)
        and 0 < len(set(texts[name]) - {""}) <= max(10, 0.7 * len(rows))
    ]
    if "id" in names and names != sorted(names):  # JSON-MIN puts the imported keys before `id`
        later = [name for name in likely if names.index(name) > names.index("id")]
        likely = later if later or sure else likely
    named = [name for name in likely if column_key(name) in column_names.LABELS]
    varied = [name for name in likely if len(set(texts[name]) - {""}) > 1]
    return list(dict.fromkeys(sure + (named or varied or likely * (not sure))))
