"""Files as people save them: each reads right, or stops with options that make it."""

import json
import re
import shlex

import pandas as pd
import pytest
import toy
import xlsxwriter

from headstart import Data, HeadstartError, inspect
from headstart.data.loading import load_task
from headstart.data.parts import reading_in_parts
from headstart.pools.raw_pool import list_pool

TEXTS = [f"Sales rose {n} % , the café said" + " , again" * (n % 3) for n in range(12)]
ROWS = list(zip(TEXTS, ["up", "down"] * 6, strict=True))


def lines(pattern, head=""):
    return head + "".join(
        pattern.format(text=text, label=label, n=n, code=n % 2, third=n // 6) + "\n"
        for n, (text, label) in enumerate(ROWS)
    )


@pytest.fixture
def read(tmp_path):
    def run(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_task(Data(tmp_path / name, **options))

    return run


def pairs(task):
    return list(zip(task.rows.texts, task.rows.labels, strict=True))


FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
SAME = {
    "fast.txt": lines("__label__{label} {text}"),
    "cooking.train": lines("__label__{label}\t{text}"),
    "commas.txt": lines("__label__{label} , {text}"),
    "last.txt": lines("{text} __label__{label}"),
    "titled.csv": lines('"{text}",{label}', "Sentiment,export of May\n\ntext,label\n"),
    "padded.csv": lines('{n},"{text}",{label},,', "ID, Text ,LABEL,,\n,,,,\n"),
    "unnamed.csv": pd.DataFrame(ROWS).to_csv(),
    "joined.csv": "\ufeff"
    + FRAME[:6].to_csv(index=False)
    + "\ufeff"
    + FRAME[6:].to_csv(index=False),
    "spilt.csv": "v1,v2,,\n"
    + "".join(
        f'{y},"{t}"\n'.replace(" , ", ' "," ') if t == TEXTS[1] else f'{y},"{t}",,\n'
        for t, y in ROWS
    ),
    "split.json": FRAME.to_json(orient="split"),
    "index.json": FRAME.to_json(orient="index"),
    "records.txt": FRAME.to_json(orient="records", lines=True),
    "cased.jsonl": FRAME.to_json(orient="records", lines=True).replace('"text"', '"Text"', 3),
}


@pytest.mark.parametrize("name", SAME)
def test_it_reads_as_the_clean_file(read, name):
    assert pairs(read(name, SAME[name])) == ROWS


@pytest.mark.parametrize(
    ("name", "pattern", "labels"),
    [
        ("phrases.txt", "{text}@{label}", {"up": 6, "down": 6}),
        ("coded.train", "DESC:{label} {text}", {"DESC:up": 6, "DESC:down": 6}),
        ("spaced.txt", "{text}, {label}", None),
        ("news.csv", '"{code}","{text}","More on it: {text}"', {"0": 6, "1": 6}),
        ("sourced.tsv", "gj0{third}\t{code}\t\t{text}", {"0": 6, "1": 6}),
        ("sets.tsv", "{text}\t{code}\tid{n}", {"0": 7, "1": 7, "13": 1}),
    ],
)
def test_an_ambiguous_file_names_options_that_read_it(cli, tmp_path, name, pattern, labels):
    content = lines(pattern) + "Both at once\t0,1,13\tx\n" * (name == "sets.tsv")
    (tmp_path / name).write_bytes(content.encode("cp1252"))
    code, _, message = cli("inspect", tmp_path / name)
    assert code == 2
    if labels is None:  # the texts hold the separator too, so only whole lines can be read
        options, labels = re.search(r"pass (--separator none)", message)[1], {}
    else:
        options = re.search(r": (--.*?)\. ", message)[1]
    code, found, _ = cli("inspect", tmp_path / name, *shlex.split(options), "--json")
    assert (code, found["labels"]) == (0, labels)
    assert found["head"][0]["text"].removesuffix(", up") == TEXTS[0]


@pytest.mark.parametrize(
    "texts",
    [
        ["Great film", "I hated it", "null", "12"],
        ["Good, really it was", "Bad, and she agreed", "So so, but fine in parts"],
        ['"Great" he said', '"fine', 'what a waste"'],
        ["这部电影很好看", "我不喜欢这个", "还可以吧"],
    ],
)
def test_one_text_a_line_loses_no_line_and_no_part_of_one(read, texts):
    assert pairs(read("a.txt", "\n".join(texts))) == [(text, None) for text in texts]


def test_fasttext_lines_with_several_labels(read):
    task = read("a.txt", "__label__a one\n__label__b __label__a two\nthree\n")
    assert pairs(task) == [("one", ("a",)), ("two", ("a", "b")), ("three", None)]


@pytest.mark.parametrize("inside", [[""], ["train", "test"]])
def test_one_folder_a_class(tmp_path, inside):
    for split in inside:
        for n, (text, label) in enumerate(ROWS):
            (tmp_path / "news" / split / label).mkdir(parents=True, exist_ok=True)
            (tmp_path / "news" / split / label / f"{n}.txt").write_text(f"{text}\n", "utf-8")
    task = load_task(Data(tmp_path / "news"))
    assert sorted(zip(task.training().texts, task.training().labels, strict=True)) == sorted(ROWS)
    assert (task.held_out() is not None) == ("test" in inside)
    assert [source.name for source in list_pool(tmp_path / "news")] == ["news"]


def test_folders_of_splits_are_still_a_pool(tmp_path):
    for name in ("a/train.txt", "a/test.txt", "b/train.txt", "b/test.txt"):
        toy.write(tmp_path / "pool" / name, toy.reviews(4))
    assert [source.name for source in list_pool(tmp_path / "pool")] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('Title\ntext\tlabel\n"Open\ta\nplain\tb\nshut"\ta\n', ['"Open', "plain", 'shut"']),
        ('text\tlabel\n"Open\ta\nshut"\tb\nno label\n', ['"Open', 'shut"', "no label"]),
        ('text\ttext_pair\tlabel\n"Open\tshut"\ta\nx\ty\tb\n', ['"Open', "x"]),
        ('text\tlabel\n"Whole"\ta\nsay "hi"\tb\n', ['"Whole"', 'say "hi"']),
        ('text\tlabel\n"say ""hi"""\ta\n5" nail\tb\n', ['say "hi"', '5" nail']),
        ('text,label\n"say ""hi"""\t,a\n"Bad" one,b\n', ['say "hi"', '"Bad" one']),
    ],
)
def test_quotes(read, content, texts):
    assert list(read("a.tsv", content).rows.texts) == texts


def test_valid_utf_8_is_never_taken_for_another_encoding(read):
    text = "a\u200b\ufeff\u200bb"
    task = read("a.csv", f"text,label\n{text},pos\u200b\nc,pos\nd,pos\ne,neg\n")
    assert pairs(task)[:2] == [(text, "pos"), ("c", "pos")]


def test_semicolons_win_over_the_commas_of_texts_and_decimals(read):
    task = read("a.csv", "good, yes;0,5\nbad, no;1,25\n", header=False, text="1", label="2")
    assert pairs(task) == [("good, yes", 0.5), ("bad, no", 1.25)]


@pytest.mark.parametrize(
    ("cells", "labels"), [(["50%", "12,5 %"], (0.5, 0.125)), (["-1", "-1.0", "NA"], (None,) * 3)]
)
def test_labels(cells, labels):
    assert load_task(Data([{"text": "a", "label": cell} for cell in cells])).rows.labels == labels


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("text,label\nужасно,a\n".encode("cp1251"), "Windows-1252. If .*óæàñíî.* --encoding"),
        ("text,label\ngood,a\nbroken\nline,b\n", "1 row with too few fields, first on line 3"),
        ("review,pos\nbad film,neg\nok,neu\n", "Took line 1 as the header .* --no-header"),
        ("text,label\na,pos\nb,neg\nc,#N/A\n", "'#N/A' as a class"),
        ("text,note\na,x\nb,y\nc,z\n", "Found no labels. If note holds them"),
    ],
)
def test_a_doubtful_reading_is_pointed_out(read, content, note):
    assert re.search(note, " ".join(read("a.csv", content).notes))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\na,b\n".encode("utf-16-le"), "--encoding utf-16-le"),
        ("text,label,\ngood,a,\nwell, no,b\nok,b,\nfine,a,\n", "Line 3 .* shifted"),
        ("good film,text\nbad film,image\nok,text\n", "no header"),
        ("<!DOCTYPE html>\n<p>Sign in</p>\n", "a web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 1\n", "Git LFS pointer"),
    ],
)
def test_what_would_be_misread_is_refused(read, content, message):
    with pytest.raises(HeadstartError, match=message):
        read("a.csv", content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ["What is this €1 fee?\nThere is an extra 1£ charge", "70 Î¼g/d", "😀", "\x1aé", "ужасно"],
)
def test_unicode_is_never_taken_for_windows_1252_however_odd_it_looks(read, text, encoding):
    task = read("a.txt", text.encode(encoding))
    assert (list(task.rows.texts), task.notes) == (text.split("\n"), ())


@pytest.mark.parametrize("layout", ["{0}\n{1}", "[{0},\n{1}]"])
def test_json_that_was_pasted_with_its_fence(read, layout):
    rows = [json.dumps({"text": text, "label": "x"}) for text in ("a", "```b```")]
    assert read("a.json", f"```json\n{layout.format(*rows)}\n```\n").rows.texts == ("a", "```b```")
    with pytest.raises(HeadstartError, match=r"Line 1 .* at '// exported'"):
        read("a.json", "// exported\n" + layout.format(*rows))


def test_the_commas_of_quoted_lists_do_not_hide_a_table_under_its_title(read):
    task = read(
        "a.csv",
        "# Exported today\ntext,entities\n" + 'in Rome,"[[3, 7, ""X""], [0, 2, ""Y""]]"\n' * 9,
    )
    assert task.rows.labels == (("B-Y", "B-X"),) * 9


def test_without_a_header_a_stray_separator_shifts_no_label(read):
    with pytest.raises(HeadstartError, match=r"Line 2 .* 3 fields"):
        read("a.txt", "a@x\nb@c.com@y\nd@x\n", separator="@", header=False, text="1", label="2")


@pytest.mark.parametrize("header", [("text", "label"), ("Words", "Trend")])
def test_a_cover_sheet_is_passed_over(tmp_path, header):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write_column(0, 0, ["Sales", "Exported in May"])
        sheet = book.add_worksheet("Rows")
        for n, row in enumerate([header, *ROWS]):
            sheet.write_row(n, 0, row)
    task = load_task(Data(tmp_path / "a.xlsx"))
    assert pairs(task) == ROWS
    assert "the sheet 'Rows'" in task.notes[-1]


@pytest.mark.parametrize("span", [[13, 16], [12, 15], [13.0, "16"], [None, 16]])
def test_an_mrqa_span_that_has_slipped_still_gives_its_answer(read, span):
    asked = {"question": "Where?", "detected_answers": [{"text": "Oslo", "char_spans": [span]}]}
    task = read("a.jsonl", json.dumps({"context": "Zoë lives in Oslo now", "qas": [asked]}))
    assert task.rows.labels == ((("Oslo", 13),),)


def test_rows_and_dropped_rows_add_up(tmp_path):
    rows = [{"text": "a", "label": 1}, {"label": 2}, {"text": " "}, {"text": "b", "label": 2}]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    found = inspect(tmp_path / "a.json", quiet=True)
    assert (found.rows, found.warnings) == (2, ["Dropped 2 rows with no text."])


def test_a_list_of_records_on_one_line_of_json_lines_is_answered_row_by_row(tmp_path):
    FRAME.to_json(tmp_path / "a.jsonl", orient="records")
    with reading_in_parts(Data(tmp_path / "a.jsonl")) as (parts, _):
        assert [part.columns["text"] for part in parts()] == [TEXTS]


def test_the_answers_of_a_lone_question_are_not_taken_for_the_rows(read):
    answers = [{"text": "Oslo", "answer_start": 13}]
    row = {"question": "Where?", "context": "Zoë lives in Oslo now", "answers": answers}
    assert pairs(read("a.jsonl", json.dumps(row) + "\n")) == [("Where?", (("Oslo", 13),))]


@pytest.mark.parametrize("key", ["data", "train", "tickets"])
def test_a_context_that_describes_the_file_leaves_its_rows_as_they_are(read, key):
    rows = [{"text": text, "label": f"class {n % 2}"} for n, text in enumerate(TEXTS)]
    found = read("a.json", json.dumps({"context": "support tickets", key: rows}))
    assert pairs(found) == [(row["text"], row["label"]) for row in rows]
