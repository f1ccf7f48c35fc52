"""WebAnno TSV 3, as INCEpTION writes it: a row a sentence, and a column of spans a feature."""

import re
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.kinds.spans import UTF16, CharSpan, positions_in
from headstart.data.table import Table, from_records

MARK = "#FORMAT=WebAnno TSV 3"
_SENTENCE = re.compile(r"(?:^#Text=.*\n?)++(?:^(?!#Text=).*\n?)*+", re.MULTILINE)
_TOKEN = re.compile(r"\d+-[\d.]+\t(\d{1,9})-(\d{1,9})\t(.*)")
#: A class, and the number that it shares with the other tokens of its span.
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def read_webanno(content: str, origin: str) -> Table:
    """Read the span layers, whose columns come before those of chains and relations."""
    names = [
        layer.rpartition(".")[2] + ("" if feature in ("value", "") else f".{feature}")
        for layer, features in re.findall(r"^#T_SP=([^|\n]+)\|?(.*?)\t*$", content, re.MULTILINE)
        for feature in features.split("|")
    ]
    sentences = [block.split("\n") for block in _SENTENCE.findall(content)]
    rows = [
        _sentence(lines, names, f"Sentence {n} of {origin}") for n, lines in enumerate(sentences, 1)
    ]
    return from_records(rows, origin)


def _sentence(lines: list[str], names: list[str], where: str) -> dict[str, Any]:
    text = "\n".join(_unescaped(line[6:].rstrip("\t")) for line in lines if line[:6] == "#Text=")
    spans: dict[str, dict[object, CharSpan]] = {n: {} for n in names if ".identifier" not in n}
    position, base = positions_in(text, UTF16), None
    for line in (line for line in lines if line.strip() and line[0] != "#"):
        if token := _TOKEN.fullmatch(line):
            base = int(token[1]) if base is None else base  # offsets count the whole document
            start, end = (position(int(offset) - base) for offset in token.group(1, 2))
            word, *cells = token[3].split("\t")
        if not token or text[start:end] not in (word, _unescaped(word)):
            raise HeadstartError(f"{where} does not hold the token {line[:40]!r}. Export it again.")
        for name, cell in zip(names, cells, strict=False):
            for label, number in _VALUE.findall(cell) if name in spans and cell != "_" else ():
                key = number or (start, end, label)
                first = spans[name].get(key, CharSpan(start, end, ""))
                low, high = min(first.start, start), max(first.end, end)
                label = name if label == "*" else _unescaped(label)
                spans[name][key] = CharSpan(low, high, label, text[low:high])
    return {"text": text} | {
        name: [s._asdict() for s in own.values()] for name, own in spans.items()
    }


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*tnrf-])", lambda found: _CONTROLS.get(found[1], found[1]), text)
