"""spaCy: what `Doc.to_json` writes, pairs of a text and its annotations, and training JSON.

It reads `cats` from 0.5 up, `ents`, `entities` and groups of `spans`. A single category gives two
classes, such as `DELIVERY` and `not DELIVERY`.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from headstart.data import column_names
from headstart.data.cells import as_list, clean_text
from headstart.data.dataset import Data
from headstart.data.kinds import schemes
from headstart.data.kinds.spans import spans_in
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Export,
    Record,
    answers_of,
    as_mapping,
    mappings,
    without,
)
from headstart.data.table import Table, as_number, column_key

_QUESTIONS = ("cats", "ents", "entities", "spans")
_BOOKKEEPING = ("tokens", "sents", "links", "_", "underscore_token", "underscore_span")


def read(table: Table, data: Data) -> Export | None:
    names = table.columns.keys()
    if "paragraphs" in names or {"raw", "sentences"} <= names:
        docs = [doc for row in table.rows() for doc in _paragraphs(row)]
    elif "text" in names and names & set(_QUESTIONS):
        # Beside a column of labels, entities are more likely extras, as those of tweets are.
        labelled = {*map(column_key, names)} & {*column_names.LABELS, *column_names.TAGS}
        docs = [] if labelled else list(table.rows())
    else:
        return None
    binary = len({name for doc in docs for name in as_mapping(doc.get("cats"))}) == 1
    # Other datasets have such columns too, of names or of counts.
    marked = [name for name in _QUESTIONS[1:] if any(spans_in(doc.get(name)) for doc in docs)]
    found = []
    for row, doc in enumerate(docs):
        cells = {name: doc.get(name) for name in marked} | {"cats": _classes(doc, binary)}
        if "spans" not in marked:
            cells |= {name: spans_in(own) for name, own in as_mapping(doc.get("spans")).items()}
        fields = without(doc, _QUESTIONS + _BOOKKEEPING)
        if as_list(doc.get("tokens")) and not mappings(doc["tokens"]):
            fields["tokens"] = doc["tokens"]  # not spaCy's, and the spans may count them
        found.append(Annotation(row, fields, answers_of(cells) or None))
    answered = any(any(each.answers.values()) for each in found if each.answers)
    return Export("spaCy's JSON", found) if answered else None


def _classes(doc: Record, binary: bool) -> list[str] | None:
    scores = {name: _score(value) for name, value in as_mapping(doc.get("cats")).items()}
    known = {name: score for name, score in scores.items() if score is not None}
    chosen = [name for name, score in known.items() if score >= 0.5]
    return (chosen or [f"not {name}" for name in known if binary]) if known else None


def _score(value: Any) -> float | None:
    return float(value) if isinstance(value, bool) else as_number(clean_text(value))


def _paragraphs(row: Record) -> Iterator[Record]:
    for paragraph in mappings(row.get("paragraphs")) or [row] * ("sentences" in row):
        tokens = [
            t for s in mappings(paragraph.get("sentences")) for t in mappings(s.get("tokens"))
        ]
        cats = {clean_text(c.get("label")): c.get("value") for c in mappings(paragraph.get("cats"))}
        doc = {"text": paragraph.get("raw"), "cats": cats}
        if "split" in row:
            doc["split"] = row["split"]
        words, tags = ([clean_text(token.get(key)) for token in tokens] for key in ("orth", "ner"))
        tagged = tokens and not {"", "-"} & set(tags)  # a dash is spaCy's "not annotated"
        if tagged or not doc["text"]:
            spaced = [
                word + " " * bool(token.get("space", True))
                for word, token in zip(words, tokens, strict=True)
            ]
            starts, doc["text"] = [0, *accumulate(map(len, spaced))], "".join(spaced)
            spans = [
                (starts[a], starts[z - 1] + len(words[z - 1]), name)
                for a, z, name in schemes.spans_of(tags)
            ]
            doc["ents"] = spans if tagged else None
        elif not tokens:
            doc["ents"] = paragraph.get("entities") or None
        yield doc
