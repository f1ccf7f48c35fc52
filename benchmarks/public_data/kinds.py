"""The converters of the sources with several labels, numbers, tags or long texts."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, groupby, takewhile
from pathlib import PurePosixPath
from xml.etree import ElementTree

from benchmarks.public_data.reading import (
    Entry,
    Originals,
    Record,
    decoded,
    json_lines,
    letters,
    lines_of,
    table,
)

#: Its first place, the place after its last, and its type.
Span = tuple[int, int, str]
_TOKEN = re.compile(r"\w+(?:[./⁄]\d+)*|\S")


def hallmarks(source: Entry, originals: Originals) -> Iterator[Record]:
    """Join each abstract to the file of its sentences' labels."""
    half = len(originals) // 2
    for abstract, labels in zip(originals[:half], originals[half:], strict=True):
        named = re.split("<|AND", decoded(source, *labels))
        tops = {name.partition("--")[0].strip() for name in named} - {"", "NULL"}
        yield {"text": decoded(source, *abstract), "label": list(tops)}


def review_aspects(_: Entry, text: str) -> Iterator[Record]:
    for review, _mark, opinions in (line.partition("####") for line in lines_of(text)):
        yield {"text": review, "label": [aspect for aspect, _ in ast.literal_eval(opinions)]}


def flag_columns(source: Entry, originals: Originals) -> Iterator[Record]:
    """Read a column of ones and zeros for each of `labels`, and thin out the rows with none."""
    rows = (row for each in originals for row in table(source, decoded(source, *each)))
    for place, row in enumerate(rows):
        labels = [name for name in source["labels"] if float(row[name] or 0)]
        if labels or place % source.get("unlabelled_one_in", 1) == 0:
            yield {**row, "label": labels}


def citations(_: Entry, text: str) -> Iterator[Record]:
    for row in json.loads(text):
        context = row["x"] if isinstance(row["x"], str) else " ".join(row["x"])
        yield {"text": context, "label": row["y"].split()}


def readme_sections(source: Entry, originals: Originals) -> Iterator[Record]:
    """Find each labelled heading in its README. A section runs up to the next that is found."""
    readmes = {PurePosixPath(f["path"]).stem: decoded(source, f, c) for f, c in originals[1:]}
    for url, rows in groupby(table(source, decoded(source, *originals[0])), lambda r: r["url"]):
        text = readmes.get(".".join(url.split("/")[-2:]), "")
        lines, starts, place = text.splitlines(), [], 0
        for row in rows:
            heading = letters(row["heading"])
            later = (n for n in range(place, len(lines)) if letters(lines[n]) == heading)
            if (found := next(later, None)) is not None:
                starts.append((found, row["Codes with >= 2 votes"]))
                place = found + 1
        for (start, codes), (end, _) in zip(starts, [*starts[1:], (None, "")], strict=False):
            body = list(takewhile(lambda line: not line.startswith("#"), lines[start + 1 : end]))
            if labels := re.findall("[1-7]", codes):
                yield {"text": "\n".join([lines[start], *body]), "label": labels}


def graded_answers(_: Entry, text: str) -> Iterator[Record]:
    question = ElementTree.fromstring(text)
    for answer in question.iter("studentAnswer"):
        texts = {
            "text": "".join(answer.find("response").itertext()),
            "label": answer.findtext("score"),
        }
        yield {**texts, "text_pair": question.findtext(".//referenceAnswer")}


def parallel_lines(source: Entry, originals: Originals) -> Iterator[Record]:
    """Pair a file of texts with one of labels."""
    for text, label in zip(*(lines_of(decoded(source, *each)) for each in originals), strict=True):
        yield {"text": text, "label": label}


def tagged_sentences(source: Entry, text: str) -> Iterator[Record]:
    """Read a token and its tag from each row. A row without a token ends the sentence."""
    quoting = csv.QUOTE_MINIMAL if source.get("quotes", True) else csv.QUOTE_NONE
    rows = csv.reader(io.StringIO(text), delimiter=source.get("separator", ","), quoting=quoting)
    for is_sentence, sentence in groupby(rows, lambda row: bool(row and row[0].strip())):
        if is_sentence:
            tokens, tags = zip(*([*row, ""][:2] for row in sentence), strict=True)
            if all(re.fullmatch(source.get("tag", "O|[BI]-.+"), tag) for tag in tags):
                yield {"tokens": list(tokens), "tags": list(tags)}


def _tagged(tokens: Sequence[str], spans: Iterable[Span]) -> Record:
    """Of spans that overlap, keep the longest."""
    tags = ["O"] * len(tokens)
    for start, end, name in sorted(spans, key=lambda span: span[0] - span[1]):
        if set(tags[start:end]) == {"O"}:
            tags[start:end] = [f"B-{name}", *[f"I-{name}"] * (end - start - 1)]
    return {"tokens": list(tokens), "tags": tags}


def paper_entities(source: Entry, text: str) -> Iterator[Record]:
    for paper in json_lines(source, text):
        before = 0
        for tokens, spans in zip(paper["sentences"], paper["ner"], strict=True):
            row = _tagged(tokens, [(a - before, b + 1 - before, name) for a, b, name in spans])
            yield {key: list(compress(row[key], map(str.strip, tokens))) for key in row}
            before += len(tokens)


def attribute_values(source: Entry, text: str) -> Iterator[Record]:
    """Tag a value wherever a title has it, and leave out a title that lacks one of its own."""
    for offer in json_lines(source, text):
        tokens = _TOKEN.findall(re.sub(r'[\s",]*(\bNull\b|$)', "", offer["input_title"]))
        places = [
            [(n, n + len(run), name) for n in range(len(tokens)) if tokens[n : n + len(run)] == run]
            for name, values in offer["target_scores"].items()
            for run in (_TOKEN.findall(v) for v in values if v != "n/a" and 0 in values[v]["pid"])
        ]
        if all(places):
            yield _tagged(tokens, [span for spans in places for span in spans])


def ingredient_lines(source: Entry, text: str) -> Iterator[Record]:
    """Leave out a line with an entity that begins or ends within a token."""
    for recipe in table(source, text):
        entities = json.loads(recipe["ingredients_entities"])
        for line in re.finditer(".+", recipe["ingredients"]):
            tokens = list(_TOKEN.finditer(recipe["ingredients"], *line.span()))
            starts = {token.start(): place for place, token in enumerate(tokens)}
            ends = {token.end(): place + 1 for place, token in enumerate(tokens)}
            own = [e for e in entities if line.start() <= e["start"] < line.end()]
            if all(e["start"] in starts and e["end"] in ends for e in own):
                spans = [(starts[e["start"]], ends[e["end"]], e["type"]) for e in own]
                yield _tagged([token[0] for token in tokens], spans)


def brown_samples(source: Entry, originals: Originals) -> Iterator[Record]:
    """Drop each word's tag. The first file names the samples' genres."""
    genres = dict(map(str.split, lines_of(decoded(source, *originals[0]))))
    for file, content in originals[1:]:
        words = (word.rpartition("/")[0] for word in decoded(source, file, content).split())
        yield {"text": " ".join(words), "label": genres[PurePosixPath(file["path"]).name]}


def partisan_articles(_: Entry, originals: Originals) -> Iterator[Record]:
    articles, truths = (ElementTree.fromstring(content) for _file, content in originals)
    labels = {truth.get("id"): truth.get("hyperpartisan") for truth in truths}
    for article in articles:
        body = " ".join(article.itertext())
        if len(body.split()) >= 200:
            yield {"text": f"{article.get('title')}. {body}", "label": labels[article.get("id")]}


def proposal(_: Entry, text: str) -> Iterator[Record]:
    _start, header, body = text.split("---", 2)
    fields = {name: value.strip() for name, value in re.findall(r"(?m)^(\w+):(.*)", header)}
    if fields["status"] != "Moved" and len(body.split()) >= 200:
        label = fields.get("category") or fields["type"]
        yield {"text": f"{fields['title']}. {body}", "label": label}


def reading_levels(source: Entry, originals: Originals) -> Iterator[Record]:
    """Read articles whose columns are their levels. Some were saved on Windows, some on a Mac."""
    for _file, content in originals:
        mac, windows = (len(re.findall(q, content)) for q in (b"[\xd0-\xd5]", b"[\x91-\x97]"))
        text = content.decode("mac_roman" if mac > windows else "cp1252", errors="ignore")
        rows = list(table(source, text))
        for level in source["columns"]:
            yield {"text": " ".join(row.get(level, "") for row in rows), "label": level}


OF_A_FILE = (
    *(review_aspects, citations, graded_answers, tagged_sentences, paper_entities),
    *(attribute_values, ingredient_lines, proposal),
)
OF_A_SOURCE = (
    hallmarks,
    flag_columns,
    readme_sections,
    parallel_lines,
    brown_samples,
    partisan_articles,
    reading_levels,
)
