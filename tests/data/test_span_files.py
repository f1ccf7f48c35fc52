import json

import pytest
from seqeval.metrics.sequence_labeling import get_entities

from headstart import Data, HeadstartError, inspect
from headstart.data.loading import load_task
from headstart.data.parts import reading_in_parts

TOKENS = ["Mira", "Holt", "left", "New", "York", "."]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "I-LOC", "O"]
TEXT = "Mira Holt left New York."
FOUND = [("Mira Holt", "PER"), ("New York", "LOC")]


def entities(source, **options):
    rows = load_task(Data(source, **options)).rows
    prefixed = [[t if t == "O" or "-" in t else f"I-{t}" for t in tags] for tags in rows.labels]
    return [
        [(" ".join(text.split(" ")[a : z + 1]), name) for name, a, z in get_entities(tags)]
        for text, tags in zip(rows.texts, prefixed, strict=True)
    ]


def objects(*spans, key="type"):
    return [{"start": start, "end": end, key: name} for start, end, name in spans]


@pytest.mark.parametrize(
    "record",
    [
        {"tokenized_text": TOKENS, "ner": [[0, 1, "PER"], [3, 4, "LOC"]]},
        {"tokens": TOKENS, "ner": [[0, 1, "PER"], [3, 4, "LOC"], [4, 4, "NESTED"]]},
        {"tokens": TOKENS, "entities": objects((0, 2, "PER"), (3, 5, "LOC"))},
        {"text": TEXT, "tokens": TOKENS, "entities": objects((0, 2, "PER"), (3, 5, "LOC"))},
        {"text": TEXT, "tokens": TOKENS, "label": [[0, 9, "PER"], [15, 23, "LOC"]]},
        {"text": TEXT, "mentions": objects((0, 9, "PER"), (15, 23, "LOC"), key="entity")},
    ],
)
def test_spans_by_token_or_by_character(record):
    assert entities([record]) == [FOUND]


@pytest.mark.parametrize(
    ("span", "cause"), [([0, 2, "X"], "include the token at their end"), ([4, 9, "X"], "Row 1")]
)
def test_unclear_token_positions_are_refused(span, cause):
    with pytest.raises(HeadstartError, match=cause):
        entities([{"tokens": TOKENS, "ner": [span]}])


def test_rasas_json(tmp_path):
    spans = objects((0, 9, "PER"), (15, 23, "LOC"), key="entity")
    examples = [{"text": TEXT, "intent": "go", "entities": spans}, {"text": "Hi", "intent": "hi"}]
    document = {"rasa_nlu_data": {"common_examples": examples, "entity_synonyms": []}}
    (path := tmp_path / "nlu.json").write_text(json.dumps(document))
    assert entities(path, label="entities") == entities(path, kind="tagging") == [FOUND, []]
    assert load_task(Data(path)).rows.labels == ("go", "hi")


def lines(pattern, sentences=3, gap=""):
    return gap.join(
        "".join(
            pattern.format(s=s, n=n, word=word, tag=tag, bare=tag[2:] or tag, first=first) + "\n"
            for n, (word, tag) in enumerate(zip(TOKENS, TAGS, strict=True), start=1)
            for first in [f"Sentence: {s}" * (n == 1)]
        )
        for s in range(1, sentences + 1)
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "sentence_id,words,labels\n" + lines("{s},{word},{bare}")),
        ("a.csv", "Sentence #,Word,POS,Tag\n" + lines("{first},{word},NN,{tag}")),
        ("a.csv", "id,text,label\n" + lines("{s},{word},{tag}")),
        ("a.tsv", "sentence\ttoken\tner\n" + lines("{s}\t{word}\t{tag}")),
        ("a.jsonl", lines('{{"sent_id": {s}, "token": "{word}", "tag": "{bare}"}}')),
        ("a.conll", lines("{n}\t{word}\t{bare}", gap="\n")),
        ("a.tsv", lines("{s}-{n}\t{word}\t{tag}", gap="\n")),
        ("a.txt", lines("{n} {word} {tag}")),
        ("a.txt", lines("{s} {word} {tag}")),
    ],
)
def test_one_token_a_line(name, text, tmp_path):
    (path := tmp_path / name).write_text(text)
    assert entities(path) == [FOUND] * 3
    with reading_in_parts(Data(path, kind="tagging")) as (parts, _):
        assert list(map(len, parts())) == [3]


def test_token_rows_are_sampled_by_sentence_and_may_be_classified(tmp_path):
    (path := tmp_path / "a.csv").write_text("sent_id,word,tag\n" + lines("{s},{word},{bare}", 30))
    assert entities(path, max_rows=10) == [FOUND] * 10
    assert len(load_task(Data(path, kind="classification", text="word", label="tag")).rows) == 180


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value
#T_RL=webanno.custom.Link|kind|BT_webanno.custom.Entity


#Text=😀 Mira Holt
#Text=left Oslofjord
1-1\t0-2\t😀\t_\t_\t_\t_\t
1-2\t3-7\tMira\t*[1]|*[2]\tPER[1]|FIRST\\_NAME[2]\t_\t_\t
1-3\t8-12\tHolt\t*[1]\tPER[1]\t_\t_\t
1-4\t13-17\tleft\t_\t_\t_\t_\t
1-5\t18-27\tOslofjord\t_\t_\t_\t_\t
1-5.1\t18-22\tOslo\tQ585\tBIG\\_CITY\tin\t1-2\t

#Text=Ada Bo_b
2-1\t28-31\tAda\t*\tPER\t_\t_\t
2-2\t32-36\tBo\\_b\t*\tPER\t_\t_\t

#Text=No
3-1\t37-39\tNo\t_\t_\t_\t_\t
"""


@pytest.mark.parametrize("stray_line", ["", "\n", " \t\n"])
def test_webanno(tmp_path, stray_line):
    text = WEBANNO.replace("\n1-2\t", f"\n{stray_line}1-2\t")
    (path := tmp_path / "a.tsv").write_text(text, encoding="utf-8")
    found = [
        [("Mira", "FIRST_NAME"), ("Mira Holt", "PER"), ("Oslo", "BIG_CITY")],
        [("Ada", "PER"), ("Bo_b", "PER")],
        [],
    ]
    assert [[(e.text, e.label) for e in row.entities] for row in inspect(path).head] == found
    path.write_text(WEBANNO.replace("32-36", "31-35"), encoding="utf-8")
    with pytest.raises(HeadstartError, match=r"Sentence 2 .* does not hold the token"):
        entities(path)
