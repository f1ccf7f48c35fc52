import contextlib
import gzip
import hashlib
import importlib
import io
import json
import random
import re
import subprocess
import tarfile
import tomllib
import zipfile
from itertools import groupby
from pathlib import Path

import polars as pl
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
commit = "first"
converter = "table"
separator = "\\t"
text = "review"
label = "stars"
keep = {{ stars = '\\d' }}
labels = {{ 0 = "bad", 1 = "good" }}
tweets = true
files = [{{ path = "all data/train.tsv", split = "train" }}]

["tagging/places"]
repository = "someone/places"
sha256 = "{tags}"
commit = "first"
converter = "unchanged"
files = [{{ path = "data/train.txt" }}]
"""
ORIGINAL = Path("origin/someone/reviews/raw/first/all data/train.tsv")
MADE = Path("data/mixed/reviews.jsonl.gz")


@pytest.fixture
def fetch(bench, capsys):
    """Runs the script on a table of two sources, whose origin is a folder."""
    rows = list(PREPARED)
    random.Random(13).shuffle(rows)
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    hashes = {n: hashlib.sha256(c).hexdigest() for n, c in {"reviews": lines, "tags": TAGS}.items()}
    Path("table.toml").write_text(TABLE.format(**hashes))
    tags = Path("origin/someone/places/raw/first/data/train.txt")
    for path, content in ((ORIGINAL, REVIEWS.encode()), (tags, TAGS)):
        path.parent.mkdir(parents=True)
        path.write_bytes(content)

    def run(*more):
        options = ("--out", "data", "--origin", Path("origin").resolve().as_uri(), *more)
        try:
            bench.run("public_data.fetch_data", *options, TABLE=Path("table.toml"))
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return run


def test_it_prepares_each_source_once(fetch):
    code, out = fetch()
    assert (code, out.splitlines()[-1]) == (0, "identical: 2")
    rows = list(map(json.loads, gzip.decompress(MADE.read_bytes()).splitlines()))
    assert sorted(rows, key=str) == sorted(PREPARED, key=str)
    assert Path("data/tagging/places/train.txt").read_bytes() == TAGS
    ORIGINAL.unlink()
    assert "already there" in fetch("reviews")[1]


def test_other_content_is_written_only_on_request(fetch):
    ORIGINAL.write_text(REVIEWS + "7\tNew\t1\n")
    code, out = fetch()
    assert (code, MADE.exists()) == (1, False)
    assert "different: not written" in out
    assert (fetch("--allow-different")[0], MADE.exists()) == (0, True)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "Cannot fetch"), ("a\n1", "cannot read"), ("", "no rows")]
)
def test_one_failure_does_not_stop_the_rest(fetch, content, message):
    ORIGINAL.unlink() if content is None else ORIGINAL.write_text(content)
    code, out = fetch()
    assert (code, out.splitlines()[-1]) == (1, "failed: 1; identical: 1")
    assert message in out


def commit(clone, path, content, tag):
    file = Path("clones", clone, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    git = ["git", "-C", f"clones/{clone}", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for command in ("init -q", "add .", "commit -q --no-gpg-sign -m Add", f"tag {tag}"):
        subprocess.run([*git, "-c", "core.autocrlf=false", *command.split()], check=True)


@pytest.mark.parametrize(
    ("original", "tag", "message"),
    [
        (REVIEWS, "first", None),
        (
            REVIEWS.replace("Ask", "Ask:"),
            "first",
            r"different: row \d is .*Ask: @user.*, not .*Ask @",
        ),
        ("a\n1", "first", "failed: Its converter cannot read"),
        (REVIEWS, "other", "failed: .*first"),
    ],
)
def test_a_converter_is_checked_at_the_pinned_commit(fetch, bench, capsys, original, tag, message):
    fetch()
    commit("someone/places", "data/train.txt", TAGS, "first")
    commit("someone/reviews", "all data/train.tsv", original.encode(), tag)
    commit("someone/reviews", "all data/train.tsv", b"changed since", "second")
    with pytest.raises(SystemExit) if message else contextlib.nullcontext():
        bench.run("public_data.check_converters", "--data", "data", "--clones", "clones")
    assert re.search(message or "identical: 2", capsys.readouterr().out)


def test_a_recorded_draw_picks_the_rows_and_is_counted_apart(fetch, bench, capsys):
    row = json.dumps(PREPARED[1]) + "\n"
    table = re.sub(
        "[0-9a-f]{64}",
        hashlib.sha256(row.encode()).hexdigest(),
        Path("table.toml").read_text(),
        count=1,
    )
    Path("table.toml").write_text(table.replace("tweets =", 'drawn = "why"\ntweets ='))
    Path("draws.json").write_text('{"mixed/reviews.jsonl.gz": "4"}')
    bench.shrink("public_data.reading", DRAWS=Path("draws.json"))
    assert fetch()[0] == 0
    assert gzip.decompress(MADE.read_bytes()).decode() == row
    commit("someone/reviews", "all data/train.tsv", REVIEWS.encode(), "first")
    bench.run("public_data.check_converters", "reviews", "--data", "data", "--clones", "clones")
    assert capsys.readouterr().out.splitlines()[-1] == "identical by a recorded draw: 1"


@pytest.fixture
def sources(bench):
    return importlib.import_module("benchmarks.public_data.fetch_data").read_sources()


def test_the_draws_are_only_places_and_the_table_names_each(bench, sources):
    draws = json.loads((bench.folder / "public_data" / "draws.json").read_bytes())
    assert set(draws) == {"trec_is matches", *(p for p in sources if "drawn" in sources[p])}
    assert all(re.fullmatch("[0-9 ]+", places) for places in draws.values())


def test_the_table_is_well_formed_and_names_the_libraries_sources(bench, sources, capsys):
    bench.run("public_data.fetch_data", "--list")
    assert re.search(r"mixed/banking77 +PolyAI-LDN/.*: CC BY 4.0", capsys.readouterr().out)
    converters = importlib.import_module("benchmarks.public_data.converters")
    known = {"unchanged", *converters.FILE_CONVERTERS, *converters.SOURCE_CONVERTERS}
    assert {source["converter"] for source in sources.values()} == known
    for source in sources.values():
        assert re.fullmatch("[0-9a-f]{64}", source["sha256"])
        assert re.fullmatch("[0-9a-f]{40}", source["commit"])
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
        ("more/sentence_difficulty.jsonl.gz", ["Hi\t1\t1\nOh\t1\t3\n"], ("Hi", "beginner level")),
        (
            "mixed/isear.jsonl.gz",
            ["".join(f"{'1|' * 36}joy|4|3|01|{t}|1|\n" for t in ("I á won", "[Same]", "a|b"))],
            ("I won", "joy", "train"),
        ),
        (
            "more/covid_question_topics.jsonl.gz",
            ["Category,Question\nHaving COVID - Care,what now\nOther - Jokes,why\n"],
            ("what now", "having covid"),
        ),
        (
            "more/peer_review_acts.jsonl.gz",
            [
                '{"review_sentences": [{"text": "Why?", "review_action": "arg_request"}, '
                '{"text": "(1)", "review_action": "none"}]}'
            ],
            ("Why?", "request"),
        ),
        (
            "more/technical_debt.jsonl.gz",
            ["projectname,classification,commenttext\nant,DESIGN,/** * Ugly hack @see X */\n"],
            ("Ugly hack see X", "design debt"),
        ),
        (
            "more/hedging.jsonl.gz",
            [
                '{"finding": "A", "split": "val", '
                '"aspect-level-certainty": {"Probability": "Uncertain"}}'
            ],
            ("A", "hedged"),
        ),
        (
            "more/contract_clauses.jsonl.gz",
            [
                "Filename,Parties,Non-Compete,Non-Compete-Answer\n"
                "a.pdf,['1 2 3 4 5 6 7 8'],\"['a b c d<omitted>e f g h', 'too short']\",Yes\n"
            ],
            ("a b c d e f g h", "non-compete"),
        ),
        (
            "more/chemprot.jsonl.gz",
            [
                '{"text": "<< A >> makes B, [[ C ]]", "label": "AGONIST"}\n'
                '{"text": "<< A >> makes [[ B ]], C", "label": "PRODUCT-OF"}\n'
            ],
            ("<< A >> makes B, [[ C ]]", "agonist"),
        ),
        (
            "more/customer_support_intents.jsonl.gz",
            [
                "<<<<<<< HEAD\nflags,utterance,category,intent\nB,stop it,ORDER,cancel_order\n"
                "=======\n"
            ],
            ("stop it", "cancel order"),
        ),
        (
            "more/discourse_relations.jsonl.gz",
            ["unit1_txt\tunit2_txt\tlabel\nA <*> is\twhich B\telab-addition\n"],
            ("A ... is", "which B", "elaboration"),
        ),
        (
            "more/global_warming_stance.jsonl.gz",
            ["sentence\tdisagree\tagree\tneutral\nIt snows\t0.2\t0.1\t0.7\nScreening\t\t\t\n"],
            ("It snows", "neutral"),
        ),
        (
            "more/issue_types.jsonl.gz",
            ['label,title,body\nbug,Crash,"<!-- say how -->On\n```\ntrace\n```\nstart"\n'],
            ("Crash On start", "bug report"),
        ),
        (
            "more/negotiation_strategies.jsonl.gz",
            ['[{"annotations": [["Hi", "small-talk"], ["Mine", "self-need,vouch-fair"]]}]'],
            ("Hi", "small talk"),
        ),
        (
            "more/code_comments.jsonl.gz",
            [
                "comment_sentence_id,comment_sentence,instance_type,category\n1,why,0,usage\n"
                "1,why,1,rational\n2,both,1,usage\n2,both,1,Expand\n3,by me,1,Ownership\n"
            ],
            ("why", "rationale"),
        ),
        (
            "more/bbc_news.jsonl.gz",
            ["Up\n\nIt rose.\n\nFast.\n"],
            ("Up. It rose. Fast.", "business"),
        ),
        (
            "more/reuters8.jsonl.gz",
            ["money-fx\tyen up \n"],
            ("yen up", "money and foreign exchange"),
        ),
        (
            "more/news_subjectivity.jsonl.gz",
            ['Sentence,Label\n"Bad\n",SUBJ\n'],
            ("Bad", "subjective"),
        ),
        ("mixed/goemotions_ekman.jsonl.gz", ['"""So"""\t3\tid\n'], ('"""So"""', "joy", "train")),
        ("more/puns.jsonl.gz", ["label, text\n-1,Be, Brief\n"], ("be, brief", "not humorous")),
        (
            "more/query_wellformedness.jsonl.gz",
            ["A ?\t0.8\nB\t0.6\n"],
            ("A ?", "well-formed question"),
        ),
        (
            "more/trec_answer_selection.jsonl.gz",
            ["qtext,label,atext\nWho ?,0,-LRB- He\n"],
            ("Who ?", "( He", "does not answer the question"),
        ),
        (
            "more/product_categories.jsonl.gz",
            ['{"Name": "Bone", "lvl1": "10000000_Pet Care/Food"}'],
            ("Bone", "pet care, food"),
        ),
        (
            "languages/de_formality.jsonl.gz",
            ['\tscore\ttext\nemails_1\t-0.15\t"""Na?"""\nnews_1\t0.125\tSo\ntweets_1\t-1\tEy\n'],
            ('"Na?"', "informal"),
        ),
        (
            "languages/tr_intents.jsonl.gz",
            ["# text-en = Play\n# text = Çal\n# intent = PlayMusic\n1\tÇal\tPlayMusic\tO\n"],
            ("Çal", "play music"),
        ),
        (
            "more/hedging.jsonl.gz",
            [
                '{"finding": "\ufeffSee\ufeffwww.a.example/b", '
                '"aspect-level-certainty": {"Probability": "Uncertain"}}'
            ],
            ("See http", "hedged"),
        ),
        (
            "mixed/airline_sentiment.jsonl.gz",
            ['[{"sentence1": "@Air late &amp;amp; lost www.a.example", "label": "negative"}]'],
            ("@user late & lost http", "negative", "test"),
        ),
        (
            "kinds/multilabel/cancer_hallmarks.jsonl.gz",
            [
                "Cells grow.\nThey die.",
                "< NULL < Inducing angiogenesis--x AND Cell death--y < Cell death",
            ],
            ("Cells grow. They die.", ["cell death", "inducing angiogenesis"]),
        ),
        (
            "kinds/multilabel/github_emotions.jsonl.gz",
            ["modified_comment,Anger,Love,Fear,Joy,Sadness,Surprise\nWow,0,,0,1.0,0,1\n"],
            ("Wow", ["joy", "surprise"]),
        ),
        (
            "kinds/regression/review_specificity.jsonl.gz",
            ["Good\n", "0.12345\n"],
            ("Good", 0.123),
        ),
        (
            "kinds/tagging/legal_filings.jsonl.gz",
            ["the,O\nTax,I-LEGISLATION/ACT\nAct,I-LEGISLATION/ACT\n,\nToo,O\nshort,O\n"],
            (["the", "Tax", "Act"], ["O", "B-legislation", "I-legislation"]),
        ),
        (
            "kinds/tagging/ml_papers.jsonl.gz",
            [
                '{"sentences": [["Hi"], ["On", "Big", "Set"]], '
                '"ner": [[], [[3, 3, "Task"], [2, 3, "Dataset"]]]}'
            ],
            (["On", "Big", "Set"], ["O", "B-dataset", "I-dataset"]),
        ),
        (
            "kinds/long/brown_genres.jsonl.gz",
            ["ca01 learned\n", "Half/nn is/bez 1/2/cd ./.\n"],
            ("Half is 1/2.", "academic"),
        ),
    ],
)
def test_converters_on_made_up_originals(sources, path, contents, expected):
    files = [{"path": "a/ca01", **file} for file in sources[path]["files"]]
    originals = list(zip(files, map(str.encode, contents), strict=False))
    rows = importlib.import_module("benchmarks.public_data.fetch_data").converted_rows(
        path, sources[path], originals
    )
    assert [values for values, _ in groupby(tuple(row.values()) for row in rows)] == [expected]


@pytest.fixture
def fetch_real(bench, sources):
    """Runs the real table on made-up originals; a dict stands for a zip. Gives what was written."""

    def run(path, *contents):
        for file, content in zip(sources[path]["files"], contents, strict=False):
            commit = sources[path]["commit"]
            place = f"raw/{commit}/{file['path']}" if "path" in file else f"archive/{commit}.zip"
            original = Path("origin", sources[path]["repository"], place)
            original.parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(content, dict):
                original.write_bytes(content.encode() if isinstance(content, str) else content)
                continue
            with zipfile.ZipFile(original, "w") as archive:
                for name, member in content.items():
                    archive.writestr(name, member)
        options = ("--out", "data", "--origin", Path("origin").resolve().as_uri())
        bench.run("public_data.fetch_data", path.partition(".")[0], *options, "--allow-different")
        written = Path("data", path).read_bytes()
        lines = (gzip.decompress(written) if path.endswith(".gz") else written).splitlines()
        return list(map(json.loads, lines))

    return run


def test_files_are_picked_from_a_repositorys_archive(fetch_real, capsys):
    labels = "".join(f"{n},7,{'hate' if n < 20 else 'noHate'}\n" for n in range(41))
    files = {f"repo-1a/sampled_{('train', 'test')[n % 2]}/{n}.txt": f"text {n}" for n in range(40)}
    rows = fetch_real("more/stormfront_hate.jsonl.gz", labels, {**files, "repo-1a/all/40.txt": "x"})
    assert {(row["text"], row["label"]) for row in rows} == {
        (f"text {n}", "hate speech" if n < 20 else "not hate speech") for n in range(40)
    }
    with pytest.raises(SystemExit):
        fetch_real("more/stormfront_hate.jsonl.gz", labels, {"repo-1a/README": ""})
    assert "holds no sampled_test/*.txt" in capsys.readouterr().out


def workbook(**columns):
    pl.DataFrame(columns).write_excel(content := io.BytesIO())
    return content.getvalue()


def test_a_workbook_is_read_from_a_zip(fetch_real):
    texts = [f"exam {n}" for n in range(21)]
    sheet = workbook(sentence=texts, is_stressor=[0] + [1] * 20, top_label="School")
    rows = fetch_real("more/stress_causes.jsonl.gz", {"SAD_v1.xlsx": sheet})
    assert {tuple(row.values()) for row in rows} == {(text, "school") for text in texts[1:]}


def test_a_workbooks_numbers_are_labels_and_its_empty_cells_are_none(fetch_real):
    sheets = (workbook(text=[f"{k} {n}" for n in range(10)], label=k % 2) for k in range(4))
    rows = fetch_real("more/numeric_claims.jsonl.gz", *sheets)
    assert {row["text"][0] for row in rows if row["label"] == "forecast or speculation"} == {*"13"}
    assert {row["text"][0] for row in rows if row["label"] == "established fact"} == {*"02"}
    sheet = workbook(Unit=[f"Hi {n}" for n in range(40)], er_label_1=["off-task", None] * 20)
    rows = fetch_real("more/persuasion_strategies.jsonl.gz", sheet)
    assert [row["label"] for row in rows] == ["off task"] * 20


def test_a_member_is_read_from_a_tar(fetch_real):
    path, packed = "kinds/regression/editorial_sentiment.jsonl.gz", io.BytesIO()
    Path("rated").write_text("1\t-0.5\tAlas\n")
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add("rated", "hutto_ICWSM_2014/nytEditorialSnippets_GroundTruth.txt")
    assert fetch_real(path, packed.getvalue()) == [{"text": "Alas", "label": -0.5}]


def test_a_tweet_takes_the_labels_of_its_recorded_match(fetch_real, bench):
    Path("draws.json").write_text('{"trec_is matches": "1 0"}')
    bench.shrink("public_data.reading", DRAWS=Path("draws.json"))
    posts = ["Good morning", "@Al Rivers flooded two bridges #storm http://x.example"]
    lines = "".join(json.dumps({"allProperties": {"content": post}}) + "\n" for post in posts)
    head = ",content,categories,priority\n"
    rows = fetch_real(
        "topics/trec_is.jsonl.gz",
        {"repo-1a/data/past.storm2013.json.gz": gzip.compress(lines.encode())},
        f"""{head}0,river flood two bridge,"['News', 'Location']",High\n""",
        f"{head}0,stay safe,['Sentiment'],Low",
    )
    text = "@user Rivers flooded two bridges #storm http"
    assert rows == [
        {"text": text, "label": ["Location", "News"], "domain": "storm2013", "priority": "High"}
    ]


def test_the_drawn_sentence_of_a_pair_has_its_own_label(fetch_real):
    pairs = "".join(
        f"{n},{('odd', 'fine')[n % 2]} {n},{('fine', 'odd')[n % 2]} {n}\n" for n in range(99)
    )
    answers = "".join(f"{n},{n % 2}\n" for n in range(99))
    rows = fetch_real("more/common_sense.jsonl.gz", f"id,sent0,sent1\n{pairs}", answers)
    assert len(rows) == 99
    assert {(row["text"].split()[0], row["label"]) for row in rows} == {
        ("odd", "against common sense"),
        ("fine", "makes sense"),
    }


def test_the_texts_of_another_source_are_left_out(fetch_real, capsys):
    advice = "label,sentence\n" + "".join(f"0,Rest {n}\n" for n in range(21))
    with pytest.raises(SystemExit):
        fetch_real("more/health_advice.jsonl.gz", advice)
    assert "Fetch more/causal_claims first" in capsys.readouterr().out
    claims = "sentence,label\n" + "".join(f"rest {n},0\n" for n in range(20, 40))
    fetch_real("more/causal_claims.jsonl.gz", claims)
    rows = fetch_real("more/health_advice.jsonl.gz", advice)
    assert {row["text"] for row in rows} == {f"Rest {n}" for n in range(20)}


def test_a_row_is_dropped_once_one_of_its_labels_is_full(fetch_real):
    calm = "".join(f"calm {n}\t27\tid\n" for n in range(3005))
    rows = fetch_real(
        "topics/goemotions.jsonl.gz", calm, "Ha\t1,17\tid\n", "Oh\t2\ta\noh\t2,3\tb\n"
    )
    assert len(rows) == 3001
    assert {"text": "Ha", "label": ["amusement", "joy"], "split": "validation"} in rows


def test_a_post_keeps_its_subject_and_its_authors_own_lines(fetch_real):
    post = (
        "To: a\nSubject: Re: Orbits\n\nAl writes:\n> Round\nOval, if you ask me c@d.org\n-- \nBye"
    )
    archive = {
        "repo-1a/20news-bydate/20news-bydate-test/sci.space/": "",
        "repo-1a/20news-bydate/20news-bydate-test/sci.space/1": post,
        "repo-1a/20news-bydate/20news-bydate-train/rec.autos/2": "Subject: Oil\n\nIt is as I said",
        "repo-1a/20news-bydate/20news-bydate-train/rec.autos/3": "Subject: Oil\n\nToo short",
    }
    assert {tuple(row.values()) for row in fetch_real("topics/newsgroups20.jsonl.gz", archive)} == {
        ("Orbits. Oval, if you ask me", "sci.space", "sci", "test"),
        ("Oil. It is as I said", "rec.autos", "rec", "train"),
    }


def test_the_answers_to_a_question_on_a_review_are_merged(fetch_real):
    head = "domain,q_review_id,question,review,human_ans_spans,human_ans_indices\n"
    given = [("a", "ANSWERNOTFOUND", 12, 26), ("a", "is n't", 3, 8), ("a", "isn't", 3, 8)]
    given += [("a", "other", 0, 2), ("b", "ANSWERNOTFOUND", 12, 26)]
    rows = "".join(
        f"""books,{name},Is it {name}?,It isn't so ANSWERNOTFOUND,{text},"({start}, {end})"\n"""
        for name, text, start, end in given
    )
    (squad,) = fetch_real("qa/subjqa_books.json.gz", head + rows, head)
    ((review,),) = (article["paragraphs"] for article in squad["data"])
    assert (squad["version"], review["context"]) == ("v2.0", "It isn't so")
    assert [(asked["answers"], asked["is_impossible"]) for asked in review["qas"]] == [
        ([{"text": "isn't", "answer_start": 3}], False),
        ([], True),
    ]


def test_retrieved_passages_become_squad(fetch_real):
    asked = {"question": "When?", "answers": ["ten"], "ctxs": [{"title": "Bed", "text": "At ten"}]}
    fetch_real("qa/sleepqa.json", json.dumps([asked]), "[]")
    (article,) = json.loads(Path("data/qa/sleepqa.json").read_bytes())["data"]
    assert article["paragraphs"][0]["qas"] == [
        {"id": "dev-0", "question": "When?", "answers": [{"text": "ten", "answer_start": 3}]}
    ]
