"""Cutting a text into tokens, whatever its labels, and tagging those by its spans."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from headstart.base.errors import counted
from headstart.data.kinds import schemes
from headstart.data.kinds.spans import CharSpan, Spans
from headstart.data.labels import usual_spellings
from headstart.data.scripts import UNSPACED

# An export runs these patterns in `tokenizers`, so they keep to what both libraries read.
_WORDLY = r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d]"
_LETTERS, _POSSESSIVE = rf"(?:(?!{UNSPACED}){_WORDLY})+", rf"(?i:s)(?!{_WORDLY})"
#: As corpora of tokens are cut, with `U.S.`, `O'Neill` and `10kg` whole.
WORDS = regex.compile(
    rf"(?V1)(?i:https?://|www\.)\S*(?:{_WORDLY}|/)|(?:\p{{L}}\.){{2,}}|['’]{_POSSESSIVE}"
    rf"|[@#]?{_LETTERS}(?:(?:[-.@&/]|['’](?!{_POSSESSIVE})|(?<=\d)[,:](?=\d)){_LETTERS})*|(?!\s)\X"
)
#: Letters, a number, or one other character. Korean goes by the syllable, as its particles cling.
PIECES = regex.compile(
    rf"(?V1)(?:(?!{UNSPACED}|[\p{{Hangul}}ー])[\p{{L}}\p{{M}}\u200c])+|\d+(?:[.,]\d+)*|(?!\s)\X"
)
GIVEN_TOKENS = regex.compile("[^ ]+")
_NO_TEXT = "Found {} with offsets that mark no text; such rows are unlabelled."
_MISSED = "Found {} within a word or a longer span, which will count as missed."


class SpanTags(tuple[str, ...]):
    """Tags that were made from `spans`, of which they cannot express the `missed` ones."""

    spans: list[CharSpan]
    missed: list[CharSpan]


def tag_texts(
    texts: Sequence[str], spans: Sequence[Spans], cut: regex.Pattern[str]
) -> tuple[list[SpanTags | None], list[str]]:
    """Give each row's tags, and notes on what those leave out."""
    usual = usual_spellings(span.label for given in spans for span in given or ())
    faults, labels = Counter[str](), list[SpanTags | None]()
    for text, given in zip(texts, spans, strict=True):
        kept = [_trimmed(text, span, usual[span.label]) for span in given or ()]
        tags = None if given is None or None in kept else tagged(text, filter(None, kept), cut)
        faults.update({_NO_TEXT: kept.count(None), _MISSED: len(tags.missed if tags else ())})
        labels.append(tags or None)
    notes = [f"Read '{name}' as '{usual[name]}'." for name in usual if usual[name] != name]
    return labels, notes + [note.format(counted(n, "span")) for note, n in faults.items() if n]


def _trimmed(text: str, span: CharSpan, label: str) -> CharSpan | None:
    marked = text[span.start : span.end]
    if span.start < 0 or span.end > len(text) or not marked.strip():
        return None
    return CharSpan(span.end - len(marked.lstrip()), span.start + len(marked.rstrip()), label)


def tagged(text: str, given: Iterable[CharSpan], cut: regex.Pattern[str]) -> SpanTags:
    """Tag the spans that start and end with a token; of overlapping ones, the longest."""
    tokens, spans, missed = list(cut.finditer(text)), sorted(set(given)), []
    firsts = {token.start(): number for number, token in enumerate(tokens)}
    lasts = {token.end(): number for number, token in enumerate(tokens)}
    tags = [schemes.OUTSIDE] * len(tokens)
    for span in sorted(spans, key=lambda span: span.start - span.end):
        first, last = firsts.get(span.start), lasts.get(span.end)
        if first is None or last is None or set(tags[first : last + 1]) != {schemes.OUTSIDE}:
            missed.append(span)
        else:
            prefixes = "B" + "I" * (last - first)
            tags[first : last + 1] = [schemes.tag(prefix, span.label) for prefix in prefixes]
    label = SpanTags(tags)
    label.spans, label.missed = spans, missed
    return label


def bounds_of(tokens: Sequence[str], text: str) -> list[tuple[int, int]]:
    """Find each token's start and end in the text. If one is not there, give none."""
    bounds, spaced = [(0, 0)], re.sub(r"\s", " ", text)
    for token in (re.sub(r"\s", " ", token).strip() for token in tokens):
        if (start := spaced.find(token, bounds[-1][1])) < 0:
            return []
        bounds.append((start, start + len(token)))
    return bounds[1:]
