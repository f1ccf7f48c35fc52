"""Label Studio: JSON, with a task a record; JSON-MIN, CSV and TSV, with an annotation a row.

It reads `Choices`, `Taxonomy` (as `a > b`), `Rating`, `Number` and `Labels`. Skipped tasks and
annotations that a review rejected are unlabelled. A text that was submitted with no span has none;
one with no choice, where rows may have several, has none only with `--finished`.
"""

from collections import Counter, defaultdict
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data import column_names
from headstart.data.cells import clean_text
from headstart.data.dataset import Data
from headstart.data.kinds import Layout, reads
from headstart.data.kinds.spans import CharSpan, is_quoted, spans_in
from headstart.data.kinds.voting import Answer
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Export,
    Record,
    answer_of,
    as_mapping,
    identity,
    is_true,
    mappings,
    without,
)
from headstart.data.splits import UNLABELLED
from headstart.data.table import Control, Table, column_key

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
        answered = names & {"annotations", "completions", "predictions"}
        return _tasks(table, data) if answered or names <= {"id", "data", "split"} else None
    if "annotation_id" in names and names & {"annotator", "lead_time"}:
        return _rows(table, data)
    return None


def _tasks(table: Table, data: Data) -> Export:
    """`predictions` and `drafts` are nobody's answers, and are never read."""
    works, unread, marked = [], set[str](), defaultdict[str, set[str]](set)
    found, markup, controls = [], False, {}
    for row, task in enumerate(table.rows()):
        own: Record = {name: task[name] for name in ("id", "split") if name in task}
        fields = {**as_mapping(task["data"]), **own}
        found.append(Annotation(row, fields, None))
        for work in filter(_stands, mappings(task.get("annotations") or task.get("completions"))):
            values = defaultdict(list)
            for result in mappings(work.get("result")):
                if _answer([value := as_mapping(result.get("value"))]):
                    name = clean_text(result.get("from_name")) or "label"
                    field = clean_text(result.get("to_name")) if "start" in value else ""
                    values[name, field].append(value)
                    marked[name].add(field)
                    controls[name, field] = _control(name, value, clean_text(result.get("to_name")))
                elif not value.keys() & _CONTROLS or "start" in value:
                    unread.add(clean_text(result.get("type")))
                    markup |= "startOffset" in value
            works.append((row, fields, values, is_true(work.get("ground_truth"))))
    # A control that marks several fields is a question for each.
    names = {
        (n, f): f"{n}.{f}" if f and len(own) > 1 else n for n, own in marked.items() for f in own
    }
    for row, fields, values, final in works:
        answers = {names[key]: _answer(given) for key, given in values.items()}
        found.append(Annotation(row, fields, answers, complete=True, final=final))
    if markup:
        _refuse_markup(found, data, table.origin)
    notes = [f"Ignored results of the types {listing(sorted(unread))}."] if unread else []
    targets = _targets(found, {name: field for (_, field), name in names.items()})
    asking = {name: controls[key] for key, name in names.items()}
    return Export("Label Studio's JSON", found, notes=notes, targets=targets, controls=asking)


def _control(name: str, value: Record, to_name: str = "") -> Control:
    return Control(name, min(value.keys() & _CONTROLS, default="labels"), to_name)


def _refuse_markup(found: list[Annotation], data: Data, origin: str) -> None:
    """Refuse spans that are placed by XPath, unless other answers are wanted."""
    others = data.kind == UNLABELLED or any(each.answers for each in found)
    if reads(data.kind, Layout.SPANS) or not others:
        raise HeadstartError(
            f"{origin} has spans in HTML or in paragraphs, which are not read. Label the plain "
            "texts under a <Text> tag or, for the texts alone, pass --kind unlabelled."
        )


def _targets(found: list[Annotation], to_names: dict[str, str]) -> dict[str, str]:
    """Find each question's field by its quotes too, as `to_name` names the tag that shows one."""
    fits = defaultdict[str, Counter[str]](Counter)
    for each in found:
        texts = {field: cell for field, cell in each.fields.items() if isinstance(cell, str)}
        for name, answer in (each.answers or {}).items():
            for span in (span for span in answer if isinstance(span, CharSpan)):
                for field, text in texts.items():
                    quoted = bool(span.text) and is_quoted(text, span)
                    fits[name][field] += 2 * quoted + (field == to_names.get(name))
    best = {name: [*own.most_common(2), ("", 0)] for name, own in fits.items() if own}
    return {name: top[0][0] for name, top in best.items() if top[0][1] > top[1][1]}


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
    rows, found = list(table.rows()), []
    questions, overwritten = _questions(table, data)
    markup = [name for name, cells in table.columns.items() if "startOffset" in str(cells)]
    for number, row in enumerate(rows):
        fields = without(row, [*BOOKKEEPING, *questions, *markup])
        answers = {n: answer for n in questions if n not in markup and (answer := _cell(row[n]))}
        done = clean_text(row["annotation_id"]) or (answers and not overwritten)
        done = done and not is_true(row.get("was_cancelled"))
        key = identity(fields) if "id" in row else number
        found.append(Annotation(key, fields, answers if done else None, complete=True))
    if markup:
        _refuse_markup(found, data, table.origin)
    asking = {n: _control(n, value) for n in questions for row in rows for value in _values(row[n])}
    form = "Label Studio's JSON-MIN, CSV or TSV"
    return Export(form, found, targets=_targets(found, {}), controls=asking)


def _values(cell: Any) -> list[Record]:
    return [value for value in mappings(cell) or [as_mapping(cell)] if value.keys() & _CONTROLS]


def _cell(cell: Any) -> Answer | None:
    """One choice is written bare, and anything else as the control's value."""
    return _answer(values) if (values := _values(cell)) else answer_of(cell)


def _questions(table: Table, data: Data) -> tuple[list[str], bool]:
    """List the columns that may hold answers, and tell whether those replaced imported values.

    These forms do not mark them. But a task that nobody annotated has none, and JSON-MIN puts them
    after `id`, unless an imported key has the same name.
    """
    names = list(table.columns)
    texts = {name: list(map(clean_text, table.columns[name])) for name in names}
    free = [
        name
        for name in names
        if name not in BOOKKEEPING and not column_names.BOOKKEEPING.fullmatch(column_key(name))
        if not name.startswith("_data_")
    ]
    sure = [name for name in free if any(map(_values, table.columns[name]))]
    plain = [name for name in free if name not in sure]
    longest = max(plain, key=lambda name: sum(map(len, texts[name])), default=None)
    likely = [
        name
        for name in plain
        if name != longest and column_key(name) not in column_names.TEXTS
        if 0 < len(set(texts[name]) - {""}) <= max(10, 0.7 * len(table))
    ]
    untouched = [row for row, cell in enumerate(texts["annotation_id"]) if not cell]
    minimal = "id" in names[1:] and names != sorted(names) and len(untouched) < len(table)
    later = [name for name in free if not minimal or names.index(name) > names.index("id")]
    if not (overwritten := not later):
        likely = [n for n in likely if n in later and not any(texts[n][row] for row in untouched)]
    likely = [name for name in likely if sum(map(bool, texts[name])) > 1] or likely * (not sure)
    # A message advises the first, and these are the names in Label Studio's templates.
    likely.sort(key=lambda name: name not in ("choice", "label", "sentiment"))
    named = [name for name in free if data.label and name == table.find(data.label)]
    return list(dict.fromkeys(sure + named + likely)), overwritten
