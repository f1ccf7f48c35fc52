"""Reading spans, however they are spelt, as character offsets into the untouched text."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import regex

from headstart.base.errors import HeadstartError, listing
from headstart.data.cells import as_list, clean_text, unpacked
from headstart.data.scripts import UNSPACED

_LETTER = rf"[\w--{UNSPACED}]"
_INSIDE_WORD = regex.compile(rf"(?V1)(?<={_LETTER}){_LETTER}")
_STARTS = ("start", "start_offset", "start_char", "begin")
_ENDS = ("end", "end_offset", "end_char")
_CLASSES = ("label_name", "label", "labels", "entity_group", "entity_type", "type", "entity", "tag")
#: A browser respaces what it quotes, and Label Studio spells a line break out.
_SPACING = re.compile(r"\s|\\n")

CHARACTERS, UTF16, GRAPHEMES = "characters", "UTF-16 units", "graphemes"
DOCCANO = "UTF-16 units, with CRLF as one"
_UTF16_UNIT = r"(?s:(?=[\U00010000-\U0010ffff])|.)"
#: What each way of counting takes for one. An empty match is the first half of a surrogate pair.
_UNITS = {
    CHARACTERS: r"(?s:.)",
    UTF16: _UTF16_UNIT,
    GRAPHEMES: r"\X",
    DOCCANO: rf"\r\n|{_UTF16_UNIT}",
}


class CharSpan(NamedTuple):
    """`text` is what was marked, where the file repeats it."""

    start: int
    end: int
    label: str
    text: str = ""


Spans = list[CharSpan] | None


def spans_in(cell: Any) -> Spans:
    """Read a cell as a list of spans, which may be empty. Give None if it is anything else."""
    cell = unpacked(cell)
    if isinstance(cell, Mapping) and as_list(_under(cell, _STARTS)) is not None:
        # `datasets` stores a sequence of objects as an object of lists.
        lists = {key: as_list(values) or [] for key, values in cell.items()}
        cell = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=False)]
    if (items := as_list(cell)) is None:
        return None
    spans: list[CharSpan] = []
    for item in items:
        if (span := _span(item)) is None:
            return None
        # Unless told to group them, transformers' pipeline gives a tag for each piece of a word.
        if isinstance(item, Mapping) and "word" in item and span.label[:2] in ("B-", "I-"):
            gap, span = int(span.label[0] == "I"), span._replace(label=span.label[2:])
            if spans and spans[-1].label == span.label and span.start <= spans[-1].end + gap:
                span = span._replace(start=spans.pop().start)
        spans.append(span)
    return spans


def _under(item: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _span(item: Any) -> CharSpan | None:
    if isinstance(item, Mapping):
        start, end, label = (_under(item, keys) for keys in (_STARTS, _ENDS, _CLASSES))
        # Rasa's `value` may be a synonym, and the pipeline's `word` is normalised: no quotes.
        label, quote = next(iter(as_list(label) or ()), label), item.get("text")
    elif len(parts := as_list(item) or []) in (3, 4):
        start, end, label = (*parts[1:3], parts[0]) if isinstance(parts[0], str) else parts[:3]
        if not isinstance(label, str):  # or else any matrix would pass
            return None
        quote = parts[3] if len(parts) == 4 else None
    else:
        return None
    # A data frame turns whole numbers into floats.
    start, end, name = map(clean_text, (start, end, label))
    if name in ("", "[]") or not all(re.fullmatch(r"-?\d{1,9}", n) for n in (start, end)):
        return None
    return CharSpan(int(start), int(end), name, quote if isinstance(quote, str) else "")


def in_characters(
    texts: Sequence[str], spans: Sequence[Spans], units: Sequence[str], origin: str
) -> tuple[list[Spans], list[str]]:
    """Convert offsets from the unit that fits best, the first on a tie, and check the quotes."""
    units = units or list(_UNITS)
    readings = {unit: list(map(partial(_converted, unit), texts, spans)) for unit in units}
    ranked = sorted(units, key=lambda unit: misfits(texts, readings[unit]))
    found, wrong = list[Spans](), []
    for row, text in enumerate(texts):
        own = [readings[unit][row] for unit in ranked]
        fitting = [given for given in own if all(is_quoted(text, s) for s in given or ())]
        found.append((fitting or own)[0])
        if not fitting:
            wrong.append(row)
    if wrong:
        text = texts[wrong[0]]
        span = next(span for span in found[wrong[0]] or () if not is_quoted(text, span))
        others = f" So do rows {listing([str(row + 1) for row in wrong[1:]], 8)}."
        raise HeadstartError(
            f"Row {wrong[0] + 1} of {origin} ({text[:30]!r}) has a span that misses its text: it "
            f"quotes {span.text[:40]!r}, and marks {text[span.start : span.end][:40]!r}."
            f"{others if wrong[1:] else ''} Correct the offsets, or remove the row."
        )
    note = f"Counted the offsets in {ranked[0]}, which fits the words best."
    return found, [] if ranked[0] == units[0] else [note]


def _converted(unit: str, text: str, spans: Spans) -> Spans:
    if not spans or unit == CHARACTERS or (text.isascii() and "\r" not in text):
        return spans
    position = positions_in(text, unit)
    return [span._replace(start=position(span.start), end=position(span.end)) for span in spans]


def positions_in(text: str, unit: str) -> Callable[[int], int]:
    """Give the function from an offset in `unit` to one in characters."""
    starts = [found.start() for found in regex.finditer(_UNITS[unit], text)]
    beyond = len(text) - len(starts)
    return lambda at: at if at < 0 else starts[at] if at < len(starts) else at + beyond


def is_quoted(text: str, span: CharSpan) -> bool:
    """Tell whether a span marks the text that it quotes, if it quotes any."""
    return not span.text or _letters(text[span.start : span.end]) == _letters(clean_text(span.text))


def _letters(text: str) -> str:
    """Drop the spacing, and join each accent to its letter, from which macOS may part it."""
    return unicodedata.normalize("NFC", _SPACING.sub("", text))


def misfits(texts: Sequence[str], spans: Sequence[Spans]) -> int:
    """Count the spans that miss their quotes or, having none, the bounds of words."""
    rows = zip(texts, spans, strict=True)
    return sum(_misfit(text, span) for text, given in rows for span in given or ())


def _misfit(text: str, span: CharSpan) -> bool:
    marked = text[span.start : span.end]
    if span.text:
        return unicodedata.normalize("NFC", marked) != unicodedata.normalize("NFC", span.text)
    return (
        not marked or marked != marked.strip() or span.end > len(text) or _cuts_a_word(text, span)
    )


def _cuts_a_word(text: str, span: CharSpan) -> bool:
    return any(_INSIDE_WORD.match(text, at) for at in (span.start, span.end))
