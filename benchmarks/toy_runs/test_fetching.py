import gzip
import hashlib
import importlib
import json
import random
import re
import tomllib
from pathlib import Path

import pytest

REVIEWS = (
    "id\treview\tstars\n1\tFine  food &amp; wine\t1\n2\tfine food &amp; WINE\t1\n3\tSo so\t0\n"
    "4\tso so\t1\n5\tAsk @chef at https://x.example/menu\t0\n6\tUnrated\t?\n"
)
PREPARED = [
    {"text": "Fine food & wine", "label": "good", "split": "train"},
    {"text": "Ask @user at http", "label": "bad", "split": "train"},
]
TAGS = b"Rome\tB-LOC\r\n"
TABLE = """
["mixed/reviews.jsonl.gz"]
repository = "someone/reviews"
sha256 = "{reviews}"
rows_read = 5
checked = "format"
converter = "table"
separator = "\\t"
text = "review"
label = "stars"
keep = {{ stars = '\\d' }}
labels = {{ 0 = "bad", 1 = "good" }}
tweets = true
files = [{{ path = "all data/train.tsv", commit = "first", split = "train" }}]

["tagging/places"]
repository = "someone/places"
sha256 = "{tags}"
checked = "whole"
converter = "unchanged"
files = [{{ path = "data/train.txt" }}]

["more/secret.jsonl.gz"]
checked = "no converter"
"""
ORIGINAL = Path("origin/someone/reviews/first/all data/train.tsv")
MADE = Path("data/mixed/reviews.jsonl.gz")


@pytest.fixture
def fetch(bench, capsys):
    """Runs the script on a table of three sources, whose origin is a folder."""
    rows = list(PREPARED)
    random.Random(13).shuffle(rows)
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    hashes = {n: hashlib.sha256(c).hexdigest() for n, c in {"reviews": lines, "tags": TAGS}.items()}
    Path("table.toml").write_text(TABLE.format(**hashes))
    tags = Path("origin/someone/places/HEAD/data/train.txt")
    for path, content in ((ORIGINAL, REVIEWS.encode()), (tags, TAGS)):
        path.parent.mkdir(parents=True)
        path.write_bytes(content)

    def run(*more):
        options = ("--out", "data", "--origin", Path("origin").resolve().as_uri(), *more)
        try:
            bench.run("fetch_data", *options, TABLE=Path("table.toml"))
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return run


def test_it_prepares_each_source_once(fetch):
    code, out = fetch()
    assert (code, out.splitlines()[-1]) == (0, "identical: 2; skipped: 1")
    rows = list(map(json.loads, gzip.decompress(MADE.read_bytes()).splitlines()))
    assert sorted(rows, key=str) == sorted(PREPARED, key=str)
    assert Path("data/tagging/places/train.txt").read_bytes() == TAGS
    ORIGINAL.unlink()
    assert "already there" in fetch("reviews")[1]


def test_other_content_is_written_only_on_request(fetch):
    ORIGINAL.write_text(REVIEWS + "7\tNew\t1\n")
    code, out = fetch()
    assert (code, MADE.exists()) == (1, False)
    assert "read 6 rows, where 5 are expected; its converter was only written from" in out
    assert (fetch("--allow-different")[0], MADE.exists()) == (0, True)


@pytest.mark.parametrize(("content", "message"), [(None, "Cannot fetch"), ("a\n1", "cannot read")])
def test_one_failure_does_not_stop_the_rest(fetch, content, message):
    ORIGINAL.write_text(content) if content else ORIGINAL.unlink()
    code, out = fetch()
    assert (code, out.splitlines()[-1]) == (1, "failed: 1; identical: 1; skipped: 1")
    assert message in out


def test_the_table_is_well_formed_and_names_the_libraries_sources(bench, capsys):
    bench.run("fetch_data", "--list")
    assert re.search(r"mixed/trec +checked against the first 300", capsys.readouterr().out)
    sources = tomllib.loads((bench.folder / "data_sources.toml").read_text(encoding="utf-8"))
    converters = importlib.import_module("data_converters")
    known = {"unchanged", *converters.FILE_CONVERTERS, *converters.SOURCE_CONVERTERS}
    assert {source["converter"] for source in sources.values() if "files" in source} == known
    for source in sources.values():
        assert re.fullmatch("[0-9a-f]{64}", source["sha256"])
        assert ("converter" in source) == (source["checked"] != "no converter")
    for pool in (Path(__file__).parents[2] / "library").glob("*.toml"):
        entries = tomllib.loads(pool.read_text(encoding="utf-8"))["sources"].values()
        assert {entry["path"].removeprefix("data/") for entry in entries} <= set(sources)


@pytest.mark.parametrize(
    ("path", "contents", "expected"),
    [
        (
            "mixed/ag_news.jsonl.gz",
            ['"3","Rates","The bank #39;s\\loan of \\$5 is  quot;safe quot;"\n'],
            ('Rates. The bank\'s loan of $5 is "safe "', "business", "test"),
        ),
        ("mixed/sms_spam.jsonl.gz", ["v1,v2,,\nham,Hi,you,\n"], ("Hi,you", "ham", "train")),
        (
            "mixed/qqp.jsonl.gz",
            ['{"0": {"text_a": "Why?", "text_b": "How?", "label": "0"}}'],
            ("Why?", "How?", "not_duplicate", "train"),
        ),
        ("mixed/snips.jsonl.gz", ["a\n" * 20 + "b\n", "X\n" * 20 + "Y\n"], ("a", "X", "train")),
        (
            "topics/clinc150.jsonl.gz",
            ['{"train": [], "val": [["hi", "greet"]], "test": []}', '{"talk": ["greet"]}'],
            ("hi", "greet", "talk", "validation"),
        ),
        (
            "more/support_strategies.jsonl.gz",
            ["0.0 1 1 [Other] Hi  EOS 1.0 0 2 Sad. EOS 1.0 1 3 [Questions] Why, me@a.org? \n"],
            ("Why, name@example.com?", "question"),
        ),
        (
            "more/noun_relations.jsonl.gz",
            ['1\t"A <e1>lid</e1> of a <e2>jar</e2>."\r\nComponent-Whole(e1,e2)\r\nComment:\r\n'],
            ("A [lid] of a [jar].", "component and whole"),
        ),
        (
            "more/mams_aspect_sentiment.jsonl.gz",
            [
                "<sentences><sentence><text>Slow.</text><aspectCategories><aspectCategory "
                'category="staff" polarity="negative"/></aspectCategories></sentence></sentences>'
            ],
            ("Slow.", "staff", "negative"),
        ),
        (
            "more/climate_fever.jsonl.gz",
            ['{"claim": "A", "evidences": [{"evidence": "B", "evidence_label": "REFUTES"}]}'],
            ("A", "B", "refutes"),
        ),
        (
            "more/abstract_roles.jsonl.gz",
            ['{"sentences": ["We ask."], "labels": ["objective"]}'],
            ("We ask.", "objective"),
        ),
        (
            "more/key_point_matching.jsonl.gz",
            [
                "arg_id,argument\na,Dear\n",
                "key_point_id,key_point\nk,Cost\n",
                "arg_id,key_point_id,label\na,k,1\n",
            ],
            ("Dear", "Cost", "makes the same point"),
        ),
        ("more/sentence_difficulty.jsonl.gz", ["Hi\t1\t1\nOh\t1\t2\n"], ("Hi", "beginner level")),
    ],
)
def test_converters_on_made_up_originals(bench, path, contents, expected):
    source = tomllib.loads((bench.folder / "data_sources.toml").read_text(encoding="utf-8"))[path]
    originals = list(zip(source["files"], map(str.encode, contents), strict=False))
    records = importlib.import_module("data_converters").records(source, originals)
    rows = importlib.import_module("data_preparation").rows_of(source, path.split("/")[0], records)
    assert {tuple(row.values()) for row in rows} == {expected}
