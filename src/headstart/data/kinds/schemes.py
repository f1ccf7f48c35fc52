"""The ways in which tags mark spans."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal

from headstart.data.labels import usual_spellings

Scheme = Literal["IOB1", "IOB2", "BIOES", "BILOU", "IO"]
OUTSIDE = "O"
_PREFIXED = re.compile(r"([BIESLU]|[bieslu](?=[-_]))(?:[-_](.+))?", re.DOTALL)
#: The prefixes of a span's last token, and of a span of one token.
_CLOSING = {"BIOES": "ES", "BILOU": "LU"}
#: The class of the spans in a task whose tags are only B, I and O.
_UNNAMED = "span"


def tag(prefix: str, name: str) -> str:
    return prefix if name == _UNNAMED else f"{prefix}-{name}"


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, str]:
    if text == OUTSIDE:
        return OUTSIDE, ""
    found = _PREFIXED.fullmatch(text)
    return (found[1].upper(), found[2] or _UNNAMED) if found else ("I", text)


def classes_in(tags: Iterable[str]) -> set[str]:
    return {_parts(text)[1] for text in set(tags) - {OUTSIDE}}


def unprefixed(tags: Iterable[str]) -> set[str]:
    return {text for text in set(tags) - {OUTSIDE} if not _PREFIXED.fullmatch(text)}


def has_prefixes(tags: Iterable[str]) -> bool:
    """Whether most of the distinct tags carry one, so that a few misspelt ones do not decide."""
    distinct = set(tags) - {OUTSIDE}
    return 2 * len(unprefixed(distinct)) < len(distinct)


def scheme_of(sentences: Sequence[Sequence[str]]) -> Scheme | None:
    """None where the tags mark no spans, as with parts of speech."""
    counts = Counter(chain.from_iterable(sentences))
    if not has_prefixes(counts):
        # Tweet taggers use O for pronouns; as the mark of no entity, it is the commonest tag.
        return "IO" if counts and counts.most_common(1)[0][0] == OUTSIDE else None
    prefixes = {_parts(text)[0] for text in counts}
    for scheme in ("BIOES", "BILOU"):
        if prefixes & set(_CLOSING[scheme]):
            return scheme
    opening = Counter(
        _parts(sentence[start])[0] for sentence in sentences for start, *_ in spans_of(sentence)
    )
    return "IOB1" if opening["I"] > opening["B"] else "IOB2"


def respellings(sentences: Sequence[Sequence[str]]) -> dict[str, str]:
    """Give its usual spelling to each span tag that has another. Other tags may differ by case."""
    counts = Counter(chain.from_iterable(sentences))
    names = {text: _parts(text)[1] for text in counts if text != OUTSIDE}
    usual = usual_spellings(names[text] for text in counts.elements() if text in names)
    odd = {text: name for text, name in names.items() if usual[name] != name and name in text}
    found = {text: text.removesuffix(name) + usual[name] for text, name in odd.items()}
    if OUTSIDE.lower() in counts:
        found[OUTSIDE.lower()] = OUTSIDE
    return found if found and scheme_of(sentences) else {}


def spans_of(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """Start, end and class, in any scheme. As in conlleval, a stray I opens a span."""
    spans: list[tuple[int, int, str]] = []
    open_class = None
    for position, (prefix, name) in enumerate(map(_parts, tags)):
        if prefix in "IEL" and name == open_class:
            spans[-1] = (spans[-1][0], position + 1, name)
        elif prefix != OUTSIDE:
            spans.append((position, position + 1, name))
        open_class = name if prefix in "BI" else None
    return spans


def converted(tags: Sequence[str], scheme: Scheme) -> tuple[str, ...]:
    written, previous = [OUTSIDE] * len(tags), (-1, "")
    for start, end, name in spans_of(tags):
        prefixes = ["B"] + ["I"] * (end - start - 1)
        if scheme in _CLOSING:
            prefixes[-1] = _CLOSING[scheme][end - start == 1]
        elif scheme == "IOB1" and previous != (start, name):
            prefixes[0] = "I"
        written[start:end] = [name if scheme == "IO" else tag(p, name) for p in prefixes]
        previous = (end, name)
    return tuple(written)
