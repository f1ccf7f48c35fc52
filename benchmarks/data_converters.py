"""From the original files of a source in data_sources.toml to its records."""

import ast
import csv
import gzip
import io
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import polars as pl

Entry = Record = dict[str, Any]
#: Each file's entry in the table, with its bytes.
Originals = list[tuple[Entry, bytes]]
csv.field_size_limit(2**30)  # a cell may hold a whole issue, or all the clauses of a contract
RARE = 20
SEED = 13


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


def issues(source: Entry, text: str) -> Iterator[Record]:
    return ({**row, "text": f"{row['title']} {row['body']}"} for row in table(source, text))


def certainty(source: Entry, text: str) -> Iterator[Record]:
    for row in json_lines(source, text):
        yield {"text": row["finding"], "label": row["aspect-level-certainty"]["Probability"]}


def annotated_turns(_: Entry, text: str) -> Iterator[Record]:
    for dialogue in json.loads(text):
        yield from ({"text": turn, "label": labels} for turn, labels in dialogue["annotations"])


def review_sentences(_: Entry, text: str) -> Iterator[Record]:
    return iter(json.loads(text)["review_sentences"])


def commented_intents(_: Entry, text: str) -> Iterator[Record]:
    for sentence, intent in re.findall(r"(?m)^# text = (.*)\n# intent = (.*)", text):
        yield {"text": sentence, "label": intent}


def likeliest_stance(source: Entry, text: str) -> Iterator[Record]:
    """The items that screened the annotators have no probabilities."""
    for row in table(source, text):
        if row["agree"]:
            stances = {name: float(row[name]) for name in ("disagree", "agree", "neutral")}
            yield {**row, "label": max(stances, key=stances.__getitem__)}


def well_formed(source: Entry, text: str) -> Iterator[Record]:
    for row in table(source, text):
        if not 0.2 < (rating := float(row["rating"])) < 0.8:
            yield {**row, "label": rating >= 0.8}


def clauses(source: Entry, text: str) -> Iterator[Record]:
    """A row is a contract, with a Python list of clauses in the column of each type."""
    others = ("Filename", "Document Name", "Parties", "Agreement Date", "Effective Date")
    for contract in table(source, text):
        for label, cell in contract.items():
            if label not in others and not label.endswith("Answer"):
                found = (clause.replace("<omitted>", " ") for clause in ast.literal_eval(cell))
                yield from ({"text": c, "label": label} for c in found if len(c.split()) >= 8)


def one_relation_a_sentence(source: Entry, text: str) -> Iterator[Record]:
    first: dict[str, Record] = {}
    for row in json_lines(source, text):
        first.setdefault(re.sub(r"<<|>>|\[\[|]]|\s", "", row["text"]), row)
    return iter(first.values())


def answer_candidates(source: Entry, text: str) -> Iterator[Record]:
    wrong = Counter[str]()
    for row in table(source, text):
        wrong[row["qtext"]] += row["label"] == "0"
        if row["label"] == "1" or wrong[row["qtext"]] <= 10:
            yield row


def technical_debt(source: Entry, text: str) -> Iterator[Record]:
    rows, none = list(table(source, text)), "WITHOUT_CLASSIFICATION"
    yield from (row for row in rows if row["classification"] != none)
    sound = [row for row in rows if row["classification"] == none]
    yield from random.Random(SEED).sample(sound, min(2000, len(sound)))


def comments_of_one_category(source: Entry, text: str) -> Iterator[Record]:
    """Every sentence has a row for every category, which says whether it belongs there."""
    rows = [row for row in table(source, text) if row["instance_type"] == "1"]
    categories = Counter(row["comment_sentence_id"] for row in rows)
    for row in rows:
        if categories[row["comment_sentence_id"]] == 1:
            yield {"text": row["comment_sentence"], "label": row["category"].lower()}


def formality(_: Entry, text: str) -> Iterator[Record]:
    for name, sentence in json.loads(text).items():
        if abs(score := sentence["score"]) >= 0.15:
            yield {**sentence, "name": name, "label": "formal" if score > 0 else "informal"}


def article(_: Entry, text: str) -> Iterator[Record]:
    headline, *paragraphs = lines_of(text)
    yield {"text": f"{headline.strip()}. {' '.join(paragraphs)}"}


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


def crisis_tweets(source: Entry, originals: Originals) -> Iterator[Record]:
    """A folder is an event. A tweet counts as English if it has one of a few stop words."""
    english = re.compile(r"(?i)\b(the|and|of|to|in|is|are|for|with|from|at|on|this|that|you)\b")
    for file, content in originals:
        for row in table(source, decoded(source, file, content)):
            if english.search(row["text"]):
                yield {**row, "domain": PurePosixPath(file["path"]).parent.name}


def one_of_each_pair(source: Entry, originals: Originals) -> Iterator[Record]:
    """The second file says which of a pair's two sentences is absurd."""
    pairs, answers = (decoded(source, *each) for each in originals)
    absurd, draws = dict(csv.reader(lines_of(answers))), random.Random(SEED)
    for name, *sentences in (row.values() for row in table(source, pairs)):
        drawn = draws.randrange(2)
        yield {"text": sentences[drawn], "label": drawn == int(absurd[name])}


def labelled_files(source: Entry, originals: Originals) -> Iterator[Record]:
    """A table of each file's name and, last, its label; then the files, with one text each."""
    labels = {row[0]: row[-1] for row in csv.reader(lines_of(decoded(source, *originals[0])))}
    for file, content in originals[1:]:
        label = labels[PurePosixPath(file["path"]).stem]
        yield {"text": decoded(source, file, content), "label": label}


def _while_labels_have_room(rows: list[Record]) -> Iterator[Record]:
    kept = Counter[str]()
    for row in rows:
        if all(kept[label] < 3000 for label in row["label"]):
            kept.update(row["label"])
            yield row


def emotions(source: Entry, originals: Originals) -> Iterator[Record]:
    rows = [
        {**row, "label": row["label"].split(","), "split": file["split"]}
        for file, content in originals
        for row in table(source, decoded(source, file, content))
    ]
    random.Random(SEED).shuffle(rows)
    return _while_labels_have_room(rows)


def _stems(text: str) -> list[str]:
    """Alike for a tweet and its lemmas, which lack its links, handles and hashtags."""
    words = re.findall(r"\b[a-z]{2,}\b", re.sub(r"https?://\S+|[@#]\S+", " ", text.lower()))
    return [re.sub(r"(?<=...)(ing|e[ds]?|s)$", "", word) for word in words]


def incident_tweets(source: Entry, originals: Originals) -> Iterator[Record]:
    """The tables hold labels beside lemmas and no id, so a tweet is known by its words.

    It takes the labels of a row that has nearly all of them, unless a row as near disagrees.
    """
    # These take seconds to import, and no other source needs them.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import NearestNeighbors

    labelled, tweets = [], []
    for file, content in originals:
        text = decoded(source, file, content)
        if file["path"].endswith(".csv"):
            labelled += table(source, text)
        else:
            posts = (tweet["allProperties"]["content"] for tweet in json_lines(source, text))
            tweets += ({"text": post, "domain": file["path"].split(".")[-3]} for post in posts)
    labels = [sorted(ast.literal_eval(row["categories"])) for row in labelled]
    words = TfidfVectorizer(analyzer=_stems, binary=True)
    words.fit([row["content"] for row in labelled] + [tweet["text"] for tweet in tweets])
    index = NearestNeighbors(radius=0.2, metric="cosine")
    index.fit(words.transform(row["content"] for row in labelled))
    near = index.radius_neighbors(words.transform(t["text"] for t in tweets), sort_results=True)[1]
    rows = [
        {**tweet, "label": labels[found[0]], "priority": labelled[found[0]]["priority"]}
        for tweet, found in zip(tweets, near, strict=True)
        if len({tuple(labels[row]) for row in found}) == 1
    ]
    counts = Counter(label for row in rows for label in row["label"])
    random.Random(SEED).shuffle(rows)
    rows.sort(key=lambda row: min(map(counts.get, row["label"]), default=0))
    return _while_labels_have_room(rows)


def posts(source: Entry, originals: Originals) -> Iterator[Record]:
    """A folder is a newsgroup. The subject and the opening of the author's own lines are kept."""
    for file, content in originals:
        head, _, body = decoded(source, file, content).replace("\r", "").partition("\n\n")
        subject = "".join(re.findall(r"(?m)^Subject: *(?:Re: *)*(.*)", head)[:1])
        unsigned = re.split(r"(?m)^-- ?$", body)[0]
        own = re.sub(r"(?m)^\s*[>|:].*|^In article.*|^.*(writes|wrote):.*|\S+@\S+", "", unsigned)
        group = PurePosixPath(file["path"]).parent.name
        text = f"{subject.strip()}. {' '.join(own.split()[:200])}"
        yield {"text": text, "label": group, "domain": group.split(".")[0], "split": file["split"]}


def workbook(_: Entry, originals: Originals) -> Iterator[Record]:
    for _file, content in originals:
        yield from pl.read_excel(content, infer_schema_length=0).fill_null("").iter_rows(named=True)


def retrieved_passages(source: Entry, originals: Originals) -> Iterator[Record]:
    """From the form of DPR to SQuAD's articles. An answer is taken at its first occurrence."""
    for file, content in originals:
        for number, row in enumerate(json.loads(decoded(source, file, content))):
            passage = row["ctxs"][0]
            answers = [{"text": a, "answer_start": passage["text"].find(a)} for a in row["answers"]]
            question = {"id": f"{file['split']}-{number}", "question": row["question"]}
            paragraph = {"context": passage["text"], "qas": [{**question, "answers": answers}]}
            yield {"title": passage["title"], "paragraphs": [paragraph]}


def review_questions(source: Entry, originals: Originals) -> Iterator[Record]:
    """From SubjQA's row for each annotator to SQuAD's articles, one a review."""
    no_answer, reviews = "ANSWERNOTFOUND", defaultdict[tuple[str, str], dict[str, Record]](dict)
    for file, content in originals:
        for row in table(source, decoded(source, file, content)):
            context, name = row["review"].removesuffix(no_answer).rstrip(), row["q_review_id"]
            asked = {"id": name, "question": row["question"], "answers": [], "split": file["split"]}
            answers = reviews[row["domain"], context].setdefault(name, asked)["answers"]
            start, end = ast.literal_eval(row["human_ans_indices"])
            answer = {"text": context[start:end], "answer_start": start}
            # The table's own copy of an answer is tokenised, so only its spaces may differ.
            agrees = "".join(answer["text"].split()) == "".join(row["human_ans_spans"].split())
            if agrees and all(answer["text"] != other["text"] for other in answers):
                answers.append(answer)
    for (domain, context), questions in reviews.items():
        qas = [{**asked, "is_impossible": not asked["answers"]} for asked in questions.values()]
        yield {"title": domain, "paragraphs": [{"context": context, "qas": qas}]}


_OF_A_FILE = (
    *(table, lines, json_lines, json_records),
    *(ag_news, sms_spam, abstract_sentences, climate_fever, aspects, noun_relations),
    *(issues, certainty, annotated_turns, review_sentences, commented_intents, likeliest_stance),
    *(well_formed, clauses, one_relation_a_sentence, answer_candidates, technical_debt),
    *(comments_of_one_category, formality, article),
)
FILE_CONVERTERS = {converter.__name__: converter for converter in _OF_A_FILE}
#: Those that join a source's files, or need their names or bytes.
_OF_A_SOURCE = (
    *(clinc, intents, key_points, crisis_tweets, one_of_each_pair, labelled_files),
    *(emotions, incident_tweets, posts, workbook, retrieved_passages, review_questions),
)
SOURCE_CONVERTERS = {converter.__name__: converter for converter in _OF_A_SOURCE}


def records(source: Entry, originals: Originals) -> Iterator[Record]:
    """A file's entry may give all its records a `split`, a `domain` or a `label`."""
    if source["converter"] in SOURCE_CONVERTERS:
        yield from SOURCE_CONVERTERS[source["converter"]](source, originals)
        return
    for file, content in originals:
        given = {key: file[key] for key in ("split", "domain", "label") if key in file}
        for record in FILE_CONVERTERS[source["converter"]](source, decoded(source, file, content)):
            yield record | given
