"""From the original files of a source in sources.toml to its records."""

import ast
import csv
import io
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from benchmarks.public_data import kinds
from benchmarks.public_data.reading import (
    RARE,
    SEED,
    Entry,
    Originals,
    Record,
    decoded,
    json_lines,
    json_records,
    letters,
    lines,
    lines_of,
    recorded_places,
    table,
    workbook,
)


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
    contracts = list(table(source, text))
    for label in contracts[0]:
        if label not in others and not label.endswith("Answer"):
            for contract in contracts:
                found = (c.replace("<omitted>", " ") for c in ast.literal_eval(contract[label]))
                yield from ({"text": c, "label": label} for c in found if len(c.split()) >= 8)


def comments_of_one_category(source: Entry, text: str) -> Iterator[Record]:
    """Every sentence has a row for every category, which says whether it belongs there."""
    rows = [row for row in table(source, text) if row["instance_type"] == "1"]
    categories = Counter(row["comment_sentence_id"] for row in rows)
    for row in rows:
        if categories[row["comment_sentence_id"]] == 1:
            yield {"text": row["comment_sentence"], "label": row["category"].lower()}


def formality(source: Entry, text: str) -> Iterator[Record]:
    for row in table(source, text):
        if abs(score := float(row["score"])) >= 0.15:
            yield {**row, "label": "formal" if score > 0 else "informal"}


def politeness(source: Entry, text: str) -> Iterator[Record]:
    """Keep the quarters with the lowest and the highest scores."""
    rows = sorted(table(source, text), key=lambda row: float(row["Normalized Score"]))
    quarter = len(rows) // 4
    yield from ({**row, "label": "impolite"} for row in rows[:quarter])
    yield from ({**row, "label": "polite"} for row in rows[-quarter:])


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
    """A folder is an event."""
    for file, content in originals:
        for row in table(source, decoded(source, file, content)):
            yield {**row, "domain": PurePosixPath(file["path"]).parent.name}


def one_relation_a_sentence(source: Entry, originals: Originals) -> Iterator[Record]:
    """Draw one of a sentence's rows, which differ in the entities that they mark."""
    rows = [row for each in originals for row in json_lines(source, decoded(source, *each))]
    random.Random(SEED).shuffle(rows)
    drawn: dict[str, Record] = {}
    for row in rows:
        drawn.setdefault(re.sub(r"<<|>>|\[\[|]]|\s", "", row["text"]), row)
    return iter(drawn.values())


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


def incident_tweets(source: Entry, originals: Originals) -> Iterator[Record]:
    """Join tweets to the tables' labels, which stand beside lemmas and have no id.

    They were once matched by their words. The record pairs each tweet's place with its row's.
    """
    labelled, tweets = [], []
    for file, content in originals:
        text = decoded(source, file, content)
        if file["path"].endswith(".csv"):
            labelled += table(source, text)
        else:
            posts = (tweet["allProperties"]["content"] for tweet in json_lines(source, text))
            tweets += ({"text": post, "domain": file["path"].split(".")[-3]} for post in posts)
    places = recorded_places("trec_is matches")
    for tweet, row in zip(places[::2], places[1::2], strict=True):
        labels = sorted(ast.literal_eval(labelled[row]["categories"]))
        yield {**tweets[tweet], "label": labels, "priority": labelled[row]["priority"]}


_QUOTING = re.compile(r"^\s*[>|:}]|^In article|^Quoted from|(writes|wrote|says|said):|writes in")


def posts(_source: Entry, originals: Originals) -> Iterator[Record]:
    """A folder is a newsgroup. The subject and the opening of the author's own lines are kept."""
    for file, content in originals:
        head, _, body = content.decode("latin-1").replace("\r", "").partition("\n\n")
        subject = "".join(re.findall(r"(?mi)^Subject: (?:Re: *)*(.*)", head)[:1])
        unsigned = re.split(r"(?m)\n-- ?$", body)[0]
        own = "\n".join(line for line in unsigned.split("\n") if not _QUOTING.search(line))
        for clutter in (r"(?<!\S)\S+@\S+", r"([^\w\s])\1{3,}", r"\S{40,}"):
            own = re.sub(clutter, " ", own)
        group = PurePosixPath(file["path"]).parent.name
        text = f"{subject.strip()}. {' '.join(own.split()[:200])}"
        fields = {"label": group, "domain": group.split(".")[0], "split": file["split"]}
        if len(own.split()) >= 5:
            yield {"text": text, **fields}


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
    fields, answerable = ("review", "human_ans_spans"), set()
    for file, content in originals:
        for row in table(source, decoded(source, file, content)):
            context, span = (row[n].removesuffix(no_answer).rstrip() for n in fields)
            new = {"id": row["q_review_id"], "question": row["question"], "answers": []}
            questions = reviews[row["domain"], context]
            asked = questions.setdefault(row["question"], {**new, "split": file["split"]})
            if span:
                answerable.add(asked["id"])
                start, end = ast.literal_eval(row["human_ans_indices"])
                # The table's own copy of an answer is tokenised, and may lack words.
                text = context[start:end].rstrip()
                text = text if letters(text) == letters(span) else span
                answer = {"text": text, "answer_start": start}
                if context.startswith(text, start) and answer not in asked["answers"]:
                    asked["answers"].append(answer)
    shuffled = list(reviews.items())
    random.Random(SEED).shuffle(shuffled)
    for (domain, context), questions in shuffled:
        kept = (q for q in questions.values() if q["answers"] or q["id"] not in answerable)
        if qas := [{**asked, "is_impossible": not asked["answers"]} for asked in kept]:
            yield {"title": domain, "paragraphs": [{"context": context, "qas": qas}]}


_OF_A_FILE = (
    *(table, lines, json_lines, json_records),
    *(sms_spam, abstract_sentences, climate_fever, aspects, noun_relations),
    *(certainty, annotated_turns, review_sentences, commented_intents, likeliest_stance),
    *(well_formed, clauses, comments_of_one_category, formality, article, politeness),
    *kinds.OF_A_FILE,
)
FILE_CONVERTERS = {converter.__name__: converter for converter in _OF_A_FILE}
#: Those that join a source's files, or need their names or bytes.
_OF_A_SOURCE = (
    *(clinc, intents, key_points, crisis_tweets, one_of_each_pair, labelled_files),
    *(emotions, incident_tweets, posts, workbook, retrieved_passages, review_questions),
    one_relation_a_sentence,
    *kinds.OF_A_SOURCE,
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
