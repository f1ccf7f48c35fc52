"""From spans given as character offsets to tokens and their tags.

Offsets may count characters, UTF-16 units or graphemes; the count that puts the most spans of the
file at word boundaries is used. In a script without spaces that cannot be seen, and characters are
assumed.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import regex

from headstart.base.errors import counted
from headstart.data.cells import as_list, clean_text, unpacked
from headstart.data.kinds import schemes
from headstart.data.labels import usual_spellings
from headstart.data.scripts import UNSPACED

_LETTER = rf"[\w--{UNSPACED}]"
TOKEN = regex.compile(
    rf"""(?V1xi)
    (?:https?://|www\.)\S*[\w/]
    | (?:\p{{L}}\.){{2,}}
    | ['’]s\b
    | [@\#]? {_LETTER}+ (?: (?: [-.@&/] | ['’](?!s\b) | (?<=\d)[,:](?=\d) ) {_LETTER}+ )*
    | (?!\s)\X"""
)
_INSIDE_WORD = regex.compile(rf"(?V1)(?<={_LETTER}){_LETTER}")
Tagged = tuple[list[str], tuple[str, ...] | None]


class CharSpan(NamedTuple):
    """`text` is what was marked, where the file repeats it."""

    start: int
    end: int
    label: str
    text: str = ""


def spans_in(cell: Any) -> list[CharSpan] | None:
    """None unless the cell is a list of spans, which may be empty."""
    cell = unpacked(cell)
    if isinstance(cell, Mapping) and as_list(cell.get("start")) is not None:
        # `datasets` stores a sequence of objects as an object of lists.
        lists = {key: as_list(values) or [] for key, values in cell.items()}
        cell = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=False)]
    if (items := as_list(cell)) is None:
        return None
    spans = []
    for item in items:
        if (span := _span(item)) is None:
            return None
        spans.append(span)
    return spans


def _span(item: Any) -> CharSpan | None:
    quote = None
    if isinstance(item, Mapping):
        start, end = (item.get(key, item.get(f"{key}_offset")) for key in ("start", "end"))
        names = as_list(item.get("labels")) or [None]
        label, quote = item.get("label_name", item.get("label", names[0])), item.get("text")
    elif len(parts := as_list(item) or []) in (3, 4):
        start, end, label = (*parts[1:3], parts[0]) if isinstance(parts[0], str) else parts[:3]
        if not isinstance(label, str):  # or else any matrix would pass
            return None
        quote = parts[3] if len(parts) == 4 else None
    else:
        return None
    # A data frame turns whole numbers into floats.
    if not (
        clean_text(label) and all(re.fullmatch(r"-?\d{1,9}", clean_text(n)) for n in (start, end))
    ):
        return None
    return CharSpan(
        int(clean_text(start)),
        int(clean_text(end)),
        clean_text(label),
        quote if isinstance(quote, str) else "",
    )


def tag_texts(
    texts: Sequence[str], spans: Sequence[list[CharSpan] | None]
) -> tuple[list[Tagged], list[str]]:
    """A row's tokens and tags, and notes. A token is cut where a span starts or ends inside it."""

    usual = usual_spellings(span.label for given in spans for span in given or ())
    spans = [given and [s._replace(label=usual[s.label]) for s in given] for given in spans]

    def counted_in(unit: str) -> list[list[CharSpan] | None]:
        rows = zip(texts, spans, strict=True)
        return [given and _converted(text, given, _UNITS[unit]) for text, given in rows]

    def misfits(unit: str) -> int:
        rows = zip(texts, readings[unit], strict=True)
        return sum(_misfit(text, span) for text, given in rows for span in given or ())

    readings = {unit: counted_in(unit) for unit in _UNITS}
    unit, faults = min(readings, key=misfits), Counter[str]()
    tagged = [_tagged(*row, faults) for row in zip(texts, readings[unit], strict=True)]
    notes = [f"Counted the offsets in {unit}, which fits the words best."] * (unit != "characters")
    notes += [f"Read '{name}' as '{usual[name]}'." for name in usual if usual[name] != name]
    return tagged, notes + [note.format(counted(n, "span")) for note, n in faults.items() if n]


#: The positions in a text at which each unit starts. Browsers count in the last two.
_UNITS: dict[str, Callable[[str], Sequence[int]]] = {
    "characters": lambda text: range(len(text)),
    "UTF-16 units": lambda text: [
        at + half for at, letter in enumerate(text) for half in range(1 + (letter > "\uffff"))
    ],
    "graphemes": lambda text: [found.start() for found in regex.finditer(r"\X", text)],
}


def _converted(
    text: str, spans: list[CharSpan], starts_of: Callable[[str], Sequence[int]]
) -> list[CharSpan]:
    if text.isascii() and "\r" not in text:
        return spans
    starts = starts_of(text)

    def position(offset: int) -> int:
        beyond = offset - len(starts)
        return offset if offset < 0 else starts[offset] if beyond < 0 else len(text) + beyond

    return [span._replace(start=position(span.start), end=position(span.end)) for span in spans]


def _misfit(text: str, span: CharSpan) -> bool:
    marked = text[span.start : span.end]
    if span.text:
        return marked != span.text
    return marked != marked.strip() or span.end > len(text) or _cuts_a_word(text, span)


def _cuts_a_word(text: str, span: CharSpan) -> bool:
    return any(_INSIDE_WORD.match(text, at) for at in (span.start, span.end))


def _at_its_quote(text: str, span: CharSpan) -> CharSpan:
    if not span.text or text[span.start : span.end] == span.text:
        return span
    found = [match.start() for match in re.finditer(re.escape(span.text), text)]
    start = min(found, key=lambda at: abs(at - span.start), default=None)
    return span if start is None else span._replace(start=start, end=start + len(span.text))


def _tagged(text: str, given: list[CharSpan] | None, faults: Counter[str]) -> Tagged:
    spans = [_at_its_quote(text, span) for span in given or ()]
    faults["Moved {} to the text that the file quotes."] += len(set(spans) - set(given or ()))
    lost = [
        s for s in spans if s.start < 0 or s.end > len(text) or not text[s.start : s.end].strip()
    ]
    faults["Found {} with offsets that mark no text; such rows are unlabelled."] += len(lost)
    if given is None or lost:
        return TOKEN.findall(text), None
    kept: list[CharSpan] = []
    for span in sorted(set(spans), key=lambda span: (span.start - span.end, span)):
        if all(span.end <= other.start or other.end <= span.start for other in kept):
            kept.append(span)
    faults["Dropped {} overlapping a longer one."] += len(set(spans)) - len(kept)
    faults["Cut a word for {} starting or ending inside it."] += sum(
        _cuts_a_word(text, span) for span in kept
    )
    labels = {span.start: span.label for span in kept}
    tokens, tags = list[str](), list[str]()
    for start, end in pairwise(sorted({0, len(text), *labels, *(span.end for span in kept)})):
        tokens += (words := TOKEN.findall(text[start:end]))
        name = labels.get(start)
        tags += [
            schemes.tag("I" if n else "B", name) if name else schemes.OUTSIDE
            for n in range(len(words))
        ]
    return tokens, tuple(tags) or None
