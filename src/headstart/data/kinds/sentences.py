"""From cells to tokenised sentences and their tags."""

import re
from itertools import chain
from typing import Any

from headstart.base.errors import HeadstartError, counted
from headstart.data import limits
from headstart.data.cells import HELD_SPACE, Cells, as_list, clean_text, encodable, joined
from headstart.data.examples import Examples, Label
from headstart.data.kinds import schemes
from headstart.data.kinds.offsets import GIVEN_TOKENS, PIECES, tag_texts
from headstart.data.kinds.spans import in_characters, spans_in
from headstart.data.scripts import is_unspaced


def tokens_of(text: str) -> list[str]:
    return [token.replace(HELD_SPACE, " ") for token in text.split(" ")]


def read_sentences(cells: Cells) -> tuple[Examples, list[str]]:
    if cells.pairs is not None:
        raise HeadstartError(f"{cells.origin} holds pairs of texts, and tagging takes one a row.")
    if any(map(spans_in, cells.labels)):
        return _from_offsets(cells)
    texts, labels, originals = [], [], []
    for row, (text, label) in enumerate(zip(cells.texts, cells.labels, strict=True), start=1):
        tags = _tags(label)
        tokens = as_list(text)
        originals.append(_untouched(text) if tokens is None else "")
        if tokens is None:
            # Tags were written against the spaces; an untagged text is prose, to be split here.
            tokens = tagged_tokens(text, len(tags)) if tags else PIECES.findall(originals[-1])
        if tags and len(tags) != len(tokens):
            raise HeadstartError(
                f"Sentence {row} of {cells.origin} has {counted(len(tokens), 'token')} and "
                f"{counted(len(tags), 'tag')}. Give each token one tag; for a set of classes a "
                "row, pass --kind multilabel."
            )
        texts.append(joined(tokens))
        labels.append(tags)
    if usual := schemes.respellings(list(filter(None, labels))):
        labels = [tags and tuple(usual.get(tag, tag) for tag in tags) for tags in labels]
    notes = [f"Read '{tag}' as '{usual[tag]}'." for tag in usual]
    rows = Examples(tuple(texts), None, tuple(labels), originals=tuple(originals))
    return rows, notes + _check(labels, cells.origin)


def _untouched(cell: Any) -> str:
    """Give a text with the white space at its start, which offsets count too."""
    return encodable(cell) if isinstance(cell, str) and cell.strip() else clean_text(cell)


def _from_offsets(cells: Cells) -> tuple[Examples, list[str]]:
    spans = list(map(spans_in, cells.labels))
    for row, cell in enumerate(cells.labels):
        if spans[row] is None and clean_text(cell):
            raise HeadstartError(
                f"Row {row + 1} of {cells.origin} is not a text with spans such as "
                '[[0, 6, "PLACE"]], which count its characters. Correct it.'
            )
    texts = list(map(_untouched, cells.texts))
    if listed := all(as_list(text) is not None for text in cells.texts if clean_text(text)):
        texts = [joined(as_list(text) or ()) for text in cells.texts]
    spans, counting = in_characters(texts, spans, cells.units, cells.origin)
    cut, originals = (GIVEN_TOKENS, None) if listed else (PIECES, tuple(texts))
    labels, notes = tag_texts(texts, spans, cut)
    cut_texts = tuple(joined(cut.findall(text)) for text in texts)
    rows = Examples(cut_texts, None, tuple(labels), originals=originals)
    return rows, counting + notes + _check(labels, cells.origin)


def tagged_tokens(cell: Any, tags: int) -> list[str]:
    """By the spaces or, as is usual in Chinese and Japanese, with a tag for each character."""
    tokens = _by_spaces(cell)
    letters = "".join(tokens)
    return list(letters) if len(letters) == tags and is_unspaced(letters) else tokens


def _by_spaces(cell: Any) -> list[str]:
    return re.findall(r"[^ \t\r\n]+", clean_text(cell))


def _tags(cell: Any) -> Label:
    listed = as_list(cell)
    tags = tuple(_by_spaces(cell) if listed is None else map(clean_text, listed))
    return tags or None


def _check(labels: list[Label], origin: str) -> list[str]:
    distinct = set(chain.from_iterable(filter(None, labels)))
    limits.check_classes(len(distinct), origin)
    odd = schemes.unprefixed(distinct) if schemes.has_prefixes(distinct) else distinct & {""}
    for row, tags in enumerate(labels, start=1):
        if found := odd.intersection(tags or ()):
            raise HeadstartError(
                f"Sentence {row} of {origin} has the tag '{min(found)[:40]}', which "
                + ("lacks the B- or I- that the others have." if min(found) else "is empty.")
                + " Correct it."
            )
    if distinct and all(text.isdecimal() for text in distinct):
        return [
            "The tags are numbers, so they are scored by accuracy. "
            "For span F1, write them as names such as B-PER."
        ]
    return []
