"""From a source's records to its prepared rows: cleaned, without repeats, shuffled and capped.

The hashes fix every rule here, also where a better one could be written.
"""

import html
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from benchmarks.public_data.reading import RARE, SEED, Entry, Record, letters, recorded_places

_OTHER_FIELDS = ("domain", "split", "priority", "source", "informativeness")
#: For a text that was saved on Windows and once read as Latin-1.
_WINDOWS = {code: bytes([code]).decode("cp1252", errors="ignore") for code in range(0x80, 0xA0)}
_CONTROLS = r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]"
_MAILBOX = r"(?<![\w.+-])[\w.+-]+@"


def _unescaped(found: re.Match[str]) -> str:
    return html.unescape(found[0])


def _repaired(found: re.Match[str]) -> str:
    """Undo a reading of UTF-8 as Windows-1252."""
    try:
        return found[0].encode("cp1252").decode()
    except UnicodeError:
        return found[0]


#: Whole entities only: `html.unescape` alone makes a degree sign of "&degradation".
_ENTITIES = (r"&#?\w+;", _unescaped)
_POOLED_MASKS = [
    (r"(?s)\A.*â€.*", _repaired),
    _ENTITIES,
    ("[\ufeff\ufffd]", " "),
    (r"""(?i)(https?://|www\.|pic\.twitter\.com/)[^\s"<>]+""", "http"),
    (_MAILBOX + r"[\w.-]+\.[A-Za-z]{2,}", "name@example.com"),
    (r"(?a)(?<!\w)@\w+", "@user"),
]
_DEVELOPMENT_MASKS = [
    (r"&(#\w+|[a-z]+);", _unescaped),
    (rf"{_CONTROLS}|[\u200b\ufeff\ufffd]", ""),
    (r"(https?://|www\.)[!-~]+|<url>|\[URL]", "http"),
    (_MAILBOX + r"[\w-]+(\.[\w-]+)+", "email"),
    (r"(?a)(?<!\w)@\w+([.-]\w+)*|\[USER(NAME)?]", "@user"),
]
_KINDS_MASKS = [
    _ENTITIES,
    ("â€.", _repaired),
    ("\ufffd", " "),
    (r"https?://[^\s)\]>]+", "http"),
    (_MAILBOX + r"[\w-]+(\.[\w-]+)+", "name@example.com"),
    (r"(?<!\w)@[\w-]+", "@user"),
]
_POOLED = {"masks": _POOLED_MASKS, "rare": RARE, "most_rows": 3000, "most_words": 200}
_KINDS = {"masks": _KINDS_MASKS, "most_rows": 2000}
#: What a folder's sources have unless they say otherwise. Those with `masks` pool their splits.
DEFAULTS: dict[str, Entry] = {
    "mixed": {"most_rows": 8000},
    "more": _POOLED,
    "languages": _POOLED,
    "development": {"masks": _DEVELOPMENT_MASKS, "rare": 15, "most_rows": 3000, "most_words": 120},
    "kinds/long": {**_KINDS, "rare_in_sample": True, "most_rows": 600},
    "kinds/multilabel": {**_KINDS, "rare_in_sample": True},
    "kinds/regression": {**_KINDS, "regression": True, "decimals": 3},
    "kinds/tagging": {**_KINDS, "spell_out": True},
}


def _tweet(text: str) -> str:
    text = re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), text)
    text = re.sub(r"https?:/\S*|\bwww\.\S+", "http", html.unescape(html.unescape(text)))
    return re.sub(r"[@\uff20]\w+", "@user", text)


def cleaned(source: Entry, text: str) -> str:
    for pattern, replacement in source.get("replace", ()):
        text = re.sub(pattern, replacement, text)
    if source.get("entities"):
        text = re.sub(*_ENTITIES, text)
    if source.get("windows_punctuation"):
        text = text.translate(_WINDOWS)
    if source.get("lower"):
        text = text.lower()
    if source.get("tweets"):
        text = _tweet(text)
    for pattern, mask in source.get("masks", [(_CONTROLS, "")]):
        text = re.sub(pattern, mask, text)
    return " ".join(text.split()[: source.get("most_words")])


def _name(source: Entry, value: Any) -> str:
    name = re.findall(source.get("label_part", "(?s).*"), str(value))[0].strip()
    if name in source.get("labels", {}):
        return source["labels"][name]
    for old, new in source.get("label_replace", {}).items():
        name = name.replace(old, new)
    if source.get("spell_out"):
        return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    return name


def _label(source: Entry, value: Any) -> Any:
    if source.get("regression"):
        return round(float(value), source["decimals"]) if "decimals" in source else float(value)
    if isinstance(value, list):
        names = [_name(source, each) for each in value]
        return sorted(set(names)) if "masks" in source else names
    return _name(source, value)


def _tags(source: Entry, tags: list[str]) -> list[str]:
    """Spell the types as labels, and begin each entity with `B-`."""
    types = [tag[2:] and _name(source, tag[2:]).replace(" ", "_") for tag in tags]
    return [
        f"{'I' if tag[0] == 'I' and name == before else 'B'}-{name}" if name else "O"
        for tag, name, before in zip(tags, types, ["", *types], strict=False)
    ]


def _wanted(source: Entry, record: Record) -> bool:
    same = len({_name(source, record[field]) for field in source.get("agreeing", ())}) < 2
    return same and all(re.fullmatch(p, str(record[f])) for f, p in source.get("keep", {}).items())


def rows_of(source: Entry, records: Iterable[Record]) -> Iterator[Record]:
    """`text`, `text_pair` and `label` name a record's fields; `joined` makes a text of several."""
    fields = {name: source.get(name, name) for name in ("text", "text_pair")}
    for record in records:
        if "tokens" in record:
            tokens = record["tokens"]
            if 3 <= len(tokens) <= 150 and _wanted(source, {"text": " ".join(tokens)}):
                yield {"tokens": tokens, "tags": _tags(source, record["tags"])}
        elif _wanted(source, record):
            joined = {"text": source["joined"].format_map(record)} if "joined" in source else {}
            texts = record | joined
            row = {name: cleaned(source, texts[f]) for name, f in fields.items() if f in texts}
            if len(row["text"].split()) >= source.get("least_words", 1):
                label = _label(source, record[source.get("label", "label")])
                others = () if "masks" in source else _OTHER_FIELDS
                yield {**row, "label": label, **{k: record[k] for k in others if k in record}}


def without_repeats(source: Entry, rows: Iterable[Record]) -> list[Record]:
    """Drop a text with conflicting classes; of one with several numbers or tags, keep the first."""
    copies, key = defaultdict(list), letters if source.get("repeats_by_letters") else str.casefold
    for row in rows:
        text = " ".join(row["tokens"]) if "tokens" in row else row["text"]
        copies[key(text), key(row.get("text_pair", ""))].append(row)
    return [
        first
        for first, *others in copies.values()
        if source.get("regression") or all(row.get("label") == first.get("label") for row in others)
    ]


def without_texts_of(other: bytes, rows: Iterable[Record]) -> list[Record]:
    """`other` is the content of a prepared source."""
    taken = {letters(json.loads(line)["text"]) for line in other.splitlines()}
    sides = ("text", "text_pair")
    return [row for row in rows if taken.isdisjoint(letters(row.get(s, "")) for s in sides)]


def _without_rare(rows: list[Record], least: int, counted: int | None = None) -> list[Record]:
    """Drop the labels that fewer than `least` of the first `counted` rows have."""
    listed = [row["label"] if isinstance(row["label"], list) else [row["label"]] for row in rows]
    counts = Counter(label for labels in listed[:counted] for label in labels)
    return [
        {**row, "label": common} if isinstance(row["label"], list) else row
        for row, labels in zip(rows, listed, strict=True)
        if (common := [label for label in labels if counts[label] >= least]) or not labels
    ]


def _without_rare_types(rows: list[Record]) -> list[Record]:
    counts = Counter(tag[2:] for row in rows for tag in row["tags"] if tag[0] == "B")
    return [
        {**row, "tags": [tag if counts[tag[2:]] >= RARE else "O" for tag in row["tags"]]}
        for row in rows
    ]


def sample_of(source: Entry, rows: list[Record]) -> list[Record]:
    rows, most = without_repeats(source, rows), source.get("most_rows")
    if "rare" in source:
        rows = _without_rare(rows, source["rare"])
    random.Random(SEED).shuffle(rows)
    if "rare" in source:
        rows = _without_rare(rows, source["rare"], most)
    return _without_rare(rows[:most], RARE) if source.get("rare_in_sample") else rows[:most]


def prepared(path: str, source: Entry, rows: list[Record]) -> bytes:
    """Give the sample as JSON lines."""
    if "drawn" in source:
        rows = [rows[place] for place in recorded_places(path) if place < len(rows)]
    else:
        rows = sample_of(source, rows)
    rows = _without_rare_types(rows) if rows and "tags" in rows[0] else rows
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
