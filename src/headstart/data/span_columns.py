"""Finding a table's column of spans, and reading spans that count its tokens."""

import shlex
from dataclasses import replace
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data import column_names
from headstart.data.cells import as_list, clean_text, joined
from headstart.data.columns import possible_labels
from headstart.data.dataset import Data
from headstart.data.kinds import Layout, may_read
from headstart.data.kinds.offsets import bounds_of
from headstart.data.kinds.spans import Spans, misfits, spans_in
from headstart.data.table import Table, column_key


def with_spans(table: Table, data: Data) -> tuple[Table, Data]:
    """Name the column of spans, if those are the labels, and make its offsets count characters."""
    if not may_read(data.kind, Layout.SPANS) or not (label := _span_column(table, data)):
        return table, data
    data, named = replace(data, label=label), table.require_all(data.text)
    candidates = [*named, *filter(None, map(table.find, column_names.TOKENS))]
    listed = next((name for name in candidates if any(map(_tokens, table.columns[name]))), None)
    if listed is None:
        return table, data
    plain = (name for name in table.columns if column_key(name) in column_names.TEXTS)
    text = next(iter(named), None) or next(plain, listed)
    tokens = list(map(_tokens, table.columns[listed]))
    spans = list(map(spans_in, table.columns[label]))
    texts = [joined(_tokens(cell)) or str(cell or "") for cell in table.columns[text]]
    ends = [(s, len(own)) for own, given in zip(tokens, spans, strict=True) for s in given or ()]
    # GLiNER's triples include the last token, and objects, as SpERT writes them, do not.
    objects = "{" in str(table.columns[label])
    gliner = column_key(listed) == "tokenized_text" and not objects
    included = gliner or any(span.start == span.end for span, _ in ends)
    moved = [_placed(*row, included) for row in zip(texts, tokens, spans, strict=True)]
    lost = [row for row, given in enumerate(spans) if given and moved[row] is None]
    data = replace(data, text=data.text or text)
    if text != listed and (lost or misfits(texts, moved) >= misfits(texts, spans)):
        return table, data
    if lost:
        raise HeadstartError(
            f"Row {lost[0] + 1} of {table.origin} has a span outside its tokens. Count tokens from "
            "0 or, if the spans count characters, name the column of plain text with --text."
        )
    if not (included or objects or any(span.end == count for span, count in ends)):
        raise HeadstartError(
            f"Cannot tell whether the spans of {table.origin} include the token at their end. If "
            f"so, rename the column '{listed}' to tokenized_text, as GLiNER has it. If not, write "
            'each span as {"start": 0, "end": 2, "type": "PER"}.'
        )
    cells = [new or old for new, old in zip(moved, table.columns[label], strict=True)]
    return replace(table, columns=table.columns | {label: cells}), data


def guessed_column(table: Table, data: Data) -> str | None:
    """Name the column of a model's own entities, which are no labels unless the user says so."""
    written = "predicted_tokens" in table.columns and not data.label
    return table.find("predicted_entities") or "entities" if written else None


def _span_column(table: Table, data: Data) -> str | None:
    names = [table.find(data.label)] if data.label else [] if table.export else list(table.columns)
    names = [name for name in names if name != guessed_column(table, data)]
    found = [name for name in names if name and _holds_spans(table.columns[name])]
    texts = [name for name in table.columns if column_key(name) in column_names.TEXTS]
    if not found or (not (data.label or data.kind) and possible_labels(table, found + texts)):
        return None
    found = [name for name in found if column_key(name) in column_names.LABELS] or found
    if len(found) > 1:
        raise HeadstartError(
            f"{table.origin} holds several sets of spans: {listing(found)}. "
            f"Name one, as in --label {shlex.quote(found[0])}."
        )
    return found[0]


def _holds_spans(cells: list[Any]) -> bool:
    return bool(spans_in(next((c for c in cells if clean_text(c) not in ("", "[]")), None)))


def _tokens(cell: Any) -> list[str]:
    return list(map(clean_text, as_list(cell) or ()))


def _placed(text: str, tokens: list[str], spans: Spans, included: bool) -> Spans:
    """Turn token positions into offsets. Give None if a span or a token is not in the text."""
    bounds = bounds_of(tokens, text)
    if not spans or not all(0 <= s.start < s.end + included <= len(bounds) for s in spans):
        return None
    marks = [(bounds[span.start][0], bounds[span.end + included - 1][1], span) for span in spans]
    return [s._replace(start=a, end=z, text=s.text or text[a:z]) for a, z, s in marks]
