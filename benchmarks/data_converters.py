"""From the original files of a source in data_sources.toml to its records."""

import csv
import gzip
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

Entry = Record = dict[str, Any]
#: Each file's entry in the table, with its bytes.
Originals = list[tuple[Entry, bytes]]
RARE = 20


def decoded(source: Entry, file: Entry, content: bytes) -> str:
    content = gzip.decompress(content) if file["path"].endswith(".gz") else content
    if not source.get("mixed_encoding"):
        return content.decode("utf-8-sig", errors="replace")
    return "\n".join(map(_either_encoding, content.split(b"\n")))


def _either_encoding(line: bytes) -> str:
    """The hashes are of data that was read so, line by line."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="ignore")


def lines_of(text: str) -> list[str]:
    """Not `splitlines`, which also parts a text at such characters as U+0085."""
    return [line.removesuffix("\r") for line in text.split("\n") if line.strip()]


def table(source: Entry, text: str) -> Iterator[Record]:
    """Without a header, the fields are `columns`; with both, those replace the header's names."""
    quoting = csv.QUOTE_MINIMAL if source.get("quotes", True) else csv.QUOTE_NONE
    page, separator = io.StringIO(text, newline=""), source.get("separator", ",")
    rows = filter(None, csv.reader(page, delimiter=separator, quoting=quoting))
    header = next(rows) if source.get("header", "columns" not in source) else None
    return (dict(zip(source.get("columns", header), row, strict=False)) for row in rows)


def lines(source: Entry, text: str) -> Iterator[Record]:
    return (
        found.groupdict()
        for line in lines_of(text)
        if (found := re.fullmatch(source["pattern"], line))
    )


def json_lines(_: Entry, text: str) -> Iterator[Record]:
    return map(json.loads, lines_of(text))


def json_records(_: Entry, text: str) -> Iterator[Record]:
    records = json.loads(text)
    return iter(records.values() if isinstance(records, dict) else records)


def ag_news(source: Entry, text: str) -> Iterator[Record]:
    for row in table(source, text):
        yield {**row, "text": f"{row['title']}. {row['description']}"}


def sms_spam(_: Entry, text: str) -> Iterator[Record]:
    """Some texts run on into unnamed columns."""
    for label, *parts in list(csv.reader(io.StringIO(text, newline="")))[1:]:
        yield {"label": label, "text": ",".join(filter(None, parts))}


def abstract_sentences(source: Entry, text: str) -> Iterator[Record]:
    for abstract in json_lines(source, text):
        for sentence, label in zip(abstract["sentences"], abstract["labels"], strict=True):
            yield {"text": sentence, "label": label}


def climate_fever(source: Entry, text: str) -> Iterator[Record]:
    for claim in json_lines(source, text):
        yield from ({**claim, **evidence} for evidence in claim["evidences"])


def aspects(_: Entry, text: str) -> Iterator[Record]:
    for sentence in ElementTree.fromstring(text):
        for aspect in sentence.iter("aspectCategory"):
            yield {"text": sentence.findtext("text"), **aspect.attrib}


def noun_relations(_: Entry, text: str) -> Iterator[Record]:
    for sentence, relation in re.findall(r'(?m)^\d+\t"(.*)"\s*\n([A-Za-z-]+)', text):
        marked = re.sub(r"<e[12]>(.*?)</e[12]>", r"[\1]", sentence)
        yield {"text": marked, "label": relation.replace("-", " and ")}


def clinc(source: Entry, originals: Originals) -> Iterator[Record]:
    parts, domains = (json.loads(decoded(source, *original)) for original in originals)
    domain_of = {intent: domain for domain, intents in domains.items() for intent in intents}
    for part, split in (("train", "train"), ("val", "validation"), ("test", "test")):
        for text, intent in parts[part]:
            yield {"text": text, "label": intent, "domain": domain_of[intent], "split": split}


def intents(source: Entry, originals: Originals) -> Iterator[Record]:
    """A file of texts and then one of labels, for each split. Several intents are joined by #."""
    found = [
        {"text": text, "label": label.strip(), "split": texts[0]["split"]}
        for texts, labels in zip(originals[::2], originals[1::2], strict=True)
        for text, label in zip(
            lines_of(decoded(source, *texts)), lines_of(decoded(source, *labels)), strict=True
        )
    ]
    counts = Counter(row["label"] for row in found)
    return (row for row in found if "#" not in row["label"] and counts[row["label"]] >= RARE)


def key_points(source: Entry, originals: Originals) -> Iterator[Record]:
    arguments, points, pairs = (table(source, decoded(source, *each)) for each in originals)
    argument = {row["arg_id"]: row["argument"] for row in arguments}
    point = {row["key_point_id"]: row["key_point"] for row in points}
    for row in pairs:
        yield {**row, "text": argument[row["arg_id"]], "text_pair": point[row["key_point_id"]]}


_OF_A_FILE = (
    *(table, lines, json_lines, json_records),
    *(ag_news, sms_spam, abstract_sentences, climate_fever, aspects, noun_relations),
)
FILE_CONVERTERS = {converter.__name__: converter for converter in _OF_A_FILE}
#: Those that join a source's files.
SOURCE_CONVERTERS = {converter.__name__: converter for converter in (clinc, intents, key_points)}


def records(source: Entry, originals: Originals) -> Iterator[Record]:
    """A file's entry may give all its records a `split`, a `domain` or a `label`."""
    if source["converter"] in SOURCE_CONVERTERS:
        yield from SOURCE_CONVERTERS[source["converter"]](source, originals)
        return
    for file, content in originals:
        given = {key: file[key] for key in ("split", "domain", "label") if key in file}
        for record in FILE_CONVERTERS[source["converter"]](source, decoded(source, file, content)):
            yield record | given
