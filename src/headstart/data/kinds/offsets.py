"""From spans given as character offsets to tokens and their tags."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import regex

from headstart.base.errors import counted
from headstart.data.kinds import schemes
from headstart.data.kinds.spans import LETTER, CharSpan, Spans, cuts_a_word
from headstart.data.labels import usual_spellings

TOKEN = regex.compile(
    rf"""(?V1xi)
    (?:https?://|www\.)\S*[\w/]
    | (?:\p{{L}}\.){{2,}}
    | ['’]s\b
    | [@\#]? {LETTER}+ (?: (?: [-.@&/] | ['’](?!s\b) | (?<=\d)[,:](?=\d) ) {LETTER}+ )*
    | (?!\s)\X"""
)
Tagged = tuple[list[str], tuple[str, ...] | None]
Cutter = Callable[[str], list[str]]


def tag_texts(
    texts: Sequence[str], spans: Sequence[Spans], cut: Cutter
) -> tuple[list[Tagged], list[str]]:
    """A row's tokens and tags, and notes. A token is cut where a span starts or ends inside it."""
    usual = usual_spellings(span.label for given in spans for span in given or ())
    spans = [given and [s._replace(label=usual[s.label]) for s in given] for given in spans]
    faults = Counter[str]()
    tagged = [_tagged(*row, cut, faults) for row in zip(texts, spans, strict=True)]
    notes = [f"Read '{name}' as '{usual[name]}'." for name in usual if usual[name] != name]
    return tagged, notes + [note.format(counted(n, "span")) for note, n in faults.items() if n]


def _tagged(text: str, given: Spans, cut: Cutter, faults: Counter[str]) -> Tagged:
    spans = given or []
    lost = [
        s for s in spans if s.start < 0 or s.end > len(text) or not text[s.start : s.end].strip()
    ]
    faults["Found {} with offsets that mark no text; such rows are unlabelled."] += len(lost)
    if given is None or lost:
        return cut(text), None
    kept: list[CharSpan] = []
    for span in sorted(set(spans), key=lambda span: (span.start - span.end, span)):
        if all(span.end <= other.start or other.end <= span.start for other in kept):
            kept.append(span)
    faults["Dropped {} overlapping a longer one."] += len(set(spans)) - len(kept)
    faults["Cut a word for {} starting or ending inside it."] += sum(
        cuts_a_word(text, span) for span in kept
    )
    labels = {span.start: span.label for span in kept}
    tokens, tags = list[str](), list[str]()
    for start, end in pairwise(sorted({0, len(text), *labels, *(span.end for span in kept)})):
        tokens += (words := cut(text[start:end]))
        name = labels.get(start)
        tags += [
            schemes.tag("I" if n else "B", name) if name else schemes.OUTSIDE
            for n in range(len(words))
        ]
    return tokens, tuple(tags) or None
