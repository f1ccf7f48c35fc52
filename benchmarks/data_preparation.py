"""From a source's records to its prepared rows: cleaned, without repeats, shuffled and capped."""

import html
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from data_converters import RARE, SEED, Entry, Record

_MOST_ROWS = {"mixed": 8000, "more": 3000, "languages": 3000}
#: The groups whose splits are pooled, texts made anonymous, and rare classes dropped.
_POOLED = ("more", "languages")
_MOST_WORDS = 200
#: For a text that was saved on Windows and once read as Latin-1.
_WINDOWS = {code: bytes([code]).decode("cp1252", errors="ignore") for code in range(0x80, 0xA0)}
_URL = r"https?://\S+"


def _unescaped(text: str) -> str:
    """Only whole entities: `html.unescape` alone makes a degree sign of "&degradation"."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def _anonymous(text: str) -> str:
    text = re.sub(_URL, "http", _unescaped(text).replace("\N{REPLACEMENT CHARACTER}", ""))
    text = re.sub(r"[\w.+-]+@[\w.-]+\.[A-Za-z]{2,}", "name@example.com", text)
    return " ".join(re.sub(r"(?a)(?<!\w)@\w+", "@user", text).split()[:_MOST_WORDS])


def _tweet(text: str) -> str:
    return re.sub(r"@\w+", "@user", re.sub(_URL, "http", _unescaped(text)))


def cleaned(source: Entry, group: str, text: str) -> str:
    for pattern, replacement in source.get("replace", ()):
        text = re.sub(pattern, replacement, text)
    if source.get("entities"):
        text = _unescaped(text)
    if source.get("windows_punctuation"):
        text = text.translate(_WINDOWS)
    if source.get("lower"):
        text = text.lower()
    if source.get("tweets"):
        text = _tweet(text)
    text = _anonymous(text) if group in _POOLED else re.sub(r"[\x80-\x84\x86-\x9f]", "", text)
    return " ".join(text.split())


def _label(source: Entry, value: Any) -> Any:
    if source.get("regression"):
        return float(value)
    if isinstance(value, list):
        return [_label(source, each) for each in value]
    name = re.findall(source.get("label_part", "(?s).*"), str(value))[0].strip()
    if name in source.get("labels", {}):
        return source["labels"][name]
    for old, new in source.get("label_replace", {}).items():
        name = name.replace(old, new)
    if source.get("spell_out"):
        return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    return name


def _wanted(source: Entry, record: Record) -> bool:
    same = len({record[field] for field in source.get("agreeing", ())}) < 2
    return same and all(re.fullmatch(p, str(record[f])) for f, p in source.get("keep", {}).items())


def rows_of(source: Entry, group: str, records: Iterable[Record]) -> Iterator[Record]:
    """`text`, `text_pair` and `label` name the fields of the records, if called otherwise."""
    for record in records:
        if _wanted(source, record):
            fields = {name: source.get(name, name) for name in ("text", "text_pair")}
            row = {n: cleaned(source, group, record[f]) for n, f in fields.items() if f in record}
            if row["text"]:
                label = _label(source, record[source.get("label", "label")])
                others = () if group in _POOLED else ("domain", "split", "priority")
                yield {**row, "label": label, **{k: record[k] for k in others if k in record}}


def without_repeats(source: Entry, rows: Iterable[Record]) -> list[Record]:
    """A text with conflicting classes is dropped; of one with several numbers, the first stays."""
    copies = defaultdict(list)
    for row in rows:
        copies[row["text"].casefold(), row.get("text_pair", "").casefold()].append(row)
    return [
        found[0]
        for found in copies.values()
        if source.get("regression") or all(row["label"] == found[0]["label"] for row in found)
    ]


def without_texts_of(other: bytes, rows: Iterable[Record]) -> list[Record]:
    """`other` is the content of a prepared source."""
    taken = {json.loads(line)["text"].casefold() for line in other.splitlines()}
    sides = ("text", "text_pair")
    return [row for row in rows if taken.isdisjoint(row.get(s, "").casefold() for s in sides)]


def _first_of_each_class(rows: list[Record], most: int) -> Iterator[Record]:
    seen = Counter[str]()
    for row in rows:
        seen[row["label"]] += 1
        if seen[row["label"]] <= most:
            yield row


def _without_rare(rows: list[Record]) -> list[Record]:
    counts = Counter(row["label"] for row in rows)
    return [row for row in rows if counts[row["label"]] >= RARE]


def prepared(source: Entry, group: str, rows: list[Record]) -> bytes:
    """As JSON lines."""
    common = _without_rare if group in _POOLED else list
    rows = common(without_repeats(source, rows))
    random.Random(SEED).shuffle(rows)
    if "most_of_a_class" in source:
        rows = list(_first_of_each_class(rows, source["most_of_a_class"]))
    lines = (json.dumps(row, ensure_ascii=False) for row in common(rows[: _MOST_ROWS.get(group)]))
    return "".join(line + "\n" for line in lines).encode()
