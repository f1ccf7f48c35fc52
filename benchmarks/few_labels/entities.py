"""The default `search` on raw text with offsets, beside spaCy's NER on the same sentences.

Both are scored here, from the entities that they give for the unlabelled test texts. The seconds
are the CPU's, for training alone. Without --data it gives the table from the stored rows.
"""

import os
import random
import re
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import polars as pl
import psutil
from seqeval.metrics.sequence_labeling import get_entities

import headstart
from benchmarks.few_labels.targets import Draw, draws, measure_once, parser_for
from headstart.data.examples import Examples
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown

FILE = "entities.csv"
#: spaCy's usual training stops by a development set, for which there are no labels to spare.
EPOCHS, DROPOUT, BATCH = 30, 0.1, 8


def as_raw(rows: Examples) -> list[dict]:
    """Join tokens as prose has them, with no space around a hyphen or before a stop."""
    records = []
    for spaced, tags in zip(rows.texts, rows.labels, strict=True):
        text, bounds, clings = "", [], True
        for token in spaced.split(" "):
            text += "" if clings or re.fullmatch(r"[-/.,;:!?%)\]]|['’]s|n't", token) else " "
            bounds.append((len(text), len(text := text + token)))
            clings = token in ("-", "/", "(", "[")
        spans = [[bounds[a][0], bounds[z][1], name] for name, a, z in get_entities(list(tags))]
        records.append({"text": text, "spans": spans})
    return records


def span_f1(test: list[dict], found: list[list[tuple]]) -> float:
    gold = {(number, *span) for number, row in enumerate(test) for span in row["spans"]}
    guessed = {(number, *span) for number, spans in enumerate(found) for span in spans}
    return 2 * len(gold & guessed) / (len(gold) + len(guessed))


def with_spacy(train: list[dict], test: list[dict], seed: int, pipeline: str) -> dict[str, float]:
    """Train the pipeline's own NER further, which does far better than a blank one."""
    import spacy
    from spacy.training import Example

    start, rng = time.process_time(), random.Random(seed)
    spacy.util.fix_random_seed(seed)
    nlp = spacy.load(pipeline, enable=["ner"])
    for label in sorted({label for row in train for *_, label in row["spans"]}):
        nlp.get_pipe("ner").add_label(label)
    examples = [Example.from_dict(nlp.make_doc(r["text"]), {"entities": r["spans"]}) for r in train]
    optimizer = nlp.resume_training()
    for _ in range(EPOCHS):
        for batch in spacy.util.minibatch(rng.sample(examples, len(examples)), BATCH):
            nlp.update(batch, drop=DROPOUT, sgd=optimizer)
    seconds, docs = time.process_time() - start, nlp.pipe(row["text"] for row in test)
    found = [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in docs]
    return {"spacy": span_f1(test, found), "spacy_seconds": seconds}


def measured(draw: Draw, work: Path, pipeline: str) -> dict[str, float]:
    train, test, out = as_raw(draw.train), as_raw(draw.test), work / f"{draw.target}-entities"
    options = {"seed": draw.seed, "out": out, "overwrite": True, "workers": 1, "quiet": True}
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, HEADSTART_CACHE=cache):
        start = sum(psutil.Process().cpu_times()[:4])
        headstart.search(train, **options)
        seconds = sum(psutil.Process().cpu_times()[:4]) - start
        reported = headstart.search(train, test=test, **options).test_score
        found = headstart.predict(out, [row["text"] for row in test], workers=1, quiet=True)
    spans = [[(e.start, e.end, e.label) for e in row.entities] for row in found.predictions]
    if abs((outside := span_f1(test, spans)) - reported) > 1e-9:
        raise SystemExit(f"{draw.target}: search reports {reported}, and predict gives {outside}.")
    ours = {"reported": reported, "search": outside, "search_seconds": seconds}
    return ours | with_spacy(train, test, draw.seed, pipeline)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--pipeline", default="en_core_web_md", help="spaCy's, once installed")
    parser.set_defaults(targets=["tagging-report"], seeds=[0])
    given = parser.parse_args()
    for draw in draws(given):
        measure = partial(measured, draw, given.work, given.pipeline)
        measure_once(given.stored / FILE, draw.key, measure)
    columns = (pl.col("reported", "search", "spacy") * 100, "search_seconds", "spacy_seconds")
    runs = pl.read_csv(given.stored / FILE).select("target", *columns)
    means = [*runs.group_by("target", maintain_order=True).mean().rows(), runs.mean().row(0)]
    rows = [[name or "mean", *(Number(n, ".1f") for n in numbers)] for name, *numbers in means]
    header = ["target", "reported", "from predict", "spaCy", "search, seconds", "spaCy, seconds"]
    print(as_markdown([Table("Span F1 from raw text", header, rows)]))


if __name__ == "__main__":
    main()
