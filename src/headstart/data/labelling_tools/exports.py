"""Recognising a tool's export, and choosing which of its questions gives the labels."""

import shlex
from dataclasses import replace
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data.columns import reads_as_text
from headstart.data.dataset import Data
from headstart.data.labelling_tools import argilla, doccano, label_studio, prodigy, spacy
from headstart.data.labelling_tools.merging import merged
from headstart.data.span_columns import guessed_column
from headstart.data.table import Table

#: Those with the surest marks come first: the tools borrow one another's keys.
_READERS = (label_studio.read, prodigy.read, argilla.read, doccano.read, spacy.read)
_ANSWERS = ("annotations", "accept", "spans", "entities", "cats", "label", "labels", "responses")
_KEYS = ("id", "text", "label", "answer", *label_studio.BOOKKEEPING)


def read_export(table: Table, data: Data) -> tuple[Table, Data]:
    """Any other table comes back as it is."""
    # A position counts the file's columns, which merging changes.
    given = {role: str(getattr(data, role)) for role in ("text_pair", "label", "group")}
    names: dict[str, Any] = {role: table.require(n) for role, n in given.items() if n.isdecimal()}
    listed = data.text if isinstance(data.text, tuple) else str(data.text).split(",")
    if all(name.strip().isdecimal() for name in listed):
        names["text"] = table.require_all(data.text)
    named = replace(data, **names)
    # A spreadsheet's user may have respelt the header.
    keys = {found: key for key in _KEYS if (found := table.find(key))}
    keys[guessed_column(table, data) or "predicted_entities"] = "predicted_entities"
    tidy = replace(table, columns={keys.get(n, n): cells for n, cells in table.columns.items()})
    export = next(filter(None, (read(tidy, named) for read in _READERS)), None)
    return (table, data) if export is None else (merged(export, table, named), named)


def answer_columns(raw: Table, export: Table) -> list[str]:
    """List the columns of an export's file that are filled only where a row was answered."""
    keys = {*_ANSWERS, *export.questions, *(f"{name}.responses" for name in export.questions)}
    return [name for name in raw.columns if name in keys]


def with_one_question(table: Table, data: Data, *, labelled: bool) -> tuple[Table, Data]:
    """The export without its other questions, and options that name the chosen one."""
    questions = {name: asked for name, asked in table.questions.items() if name in table.columns}
    if data.label:
        chosen = [table.require(data.label)]
    else:
        fitting = [name for name, question in questions.items() if question.kind == data.kind]
        chosen = (fitting or list(questions)) if labelled else []
        chosen = [name for name in chosen if not _is_free_text(table.columns[name])] or chosen
    if len(chosen) > 1:
        raise HeadstartError(
            f"{table.origin} holds several sets of labels: "
            f"{listing(f'{name} ({questions[name].kind})' for name in chosen)}. "
            f"Name one, as in --label {shlex.quote(chosen[0])}."
        )
    label = chosen[0] if chosen else None
    columns = {n: cells for n, cells in table.columns.items() if n == label or n not in questions}
    asked = {name: question for name, question in questions.items() if name == label}
    notes = [*table.notes, *(note for question in asked.values() for note in question.notes)]
    kind = data.kind or next((question.kind for question in asked.values()), None)
    if field := next((question.field for question in asked.values()), None):
        if table.require_all(data.text) not in ([], [field]):
            raise HeadstartError(
                f"The spans of {table.origin} mark its field '{field}'. "
                f"Pass --text {shlex.quote(field)}."
            )
        data = replace(data, text=field)
    table = replace(table, columns=columns, questions=asked, notes=notes)
    return table, replace(data, label=label, kind=kind)


def _is_free_text(cells: list[Any]) -> bool:
    return reads_as_text([cell for cell in cells if isinstance(cell, str)])
