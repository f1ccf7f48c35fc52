import conllu
import numpy as np
import pandas as pd
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.scheme import BILOU, IOB1, IOB2, IOBES, Tokens

import headstart
from headstart import Data, HeadstartError
from headstart.data.formats.writing import RowFolder, write_json_lines
from headstart.data.kinds import Tagging, schemes
from headstart.data.loading import load_task

SENTENCES = [
    [("Ada", "NNP", "B-PER"), ("King", "NNP", "I-PER"), ("left", "VBD", "O")],
    [("#", "#", "O"), ("#tag", "NN", "O"), ('"', "``", "O"), ("Oslo", "NNP", "B-LOC")],
    [("null", "NN", "O"), ("12", "CD", "O"), ("Zoë", "NNP", "B-PER")],
]
TEXTS = tuple(" ".join(token for token, *_ in sentence) for sentence in SENTENCES)
TAGS = tuple(tuple(tag for *_, tag in sentence) for sentence in SENTENCES)


def conll(line, gap="\n"):
    return gap.join(
        "".join(line.format(*token) + "\n" for token in sentence) for sentence in SENTENCES
    )


def read(path, content, encoding="utf-8", **options):
    path.write_bytes(content.encode(encoding))
    return load_task(Data(path, **options))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.conll", conll("{0}\t{2}")),
        ("a.txt", conll("{0} {1} {2}")),
        ("a.bio", conll("{2}\t{0}")),
        ("eng.train", "-DOCSTART- -X- O\n\n" + conll("{0}  {1} {2} ")),
        ("a.tsv", "token\ttag\n" + conll("{0}\t{2}", gap="\t\n")),
        ("a.iob2", "# sent_id = 1\n" + conll("7\t{0}\t{2}\t-", gap="\n# text = a b\n")),
        ("a.txt", "\ufeff" + conll("{0}\t{2}", gap="\n\n\n").replace("\n", "\r\n").rstrip()),
    ],
)
def test_every_layout_of_columns_gives_the_same_sentences(tmp_path, name, text):
    task = read(tmp_path / name, text)
    assert (task.kind, task.rows.texts, task.rows.labels) == ("tagging", TEXTS, TAGS)


def test_any_column_can_be_the_label(tmp_path):
    task = read(tmp_path / "a.txt", conll("{0} {1} {2}"), "utf-16", label="2")
    assert task.rows.labels[0] == ("NNP", "NNP", "VBD")
    assert task.describe(task.rows).metric == "accuracy"


UD = """# sent_id = 1
# text = I can't go
1\tI\tI\tPRON\tPRP\tCase=Nom\t4\tnsubj\t_\t_
2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\t_
2\tca\tcan\tAUX\tMD\t_\t4\taux\t_\t_
3\tn't\tnot\tPART\tRB\t_\t4\tadvmod\t_\t_
4\tgo\tgo\tVERB\tVB\t_\t0\troot\t_\t_
4.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t4:conj\t_

1\t10 000\t10 000\tNUM\tCD\t_\t0\troot\t_\t_
2\t#\t#\tSYM\tNN\t_\t1\tpunct\t_\t_
"""


@pytest.mark.parametrize("column", [None, "xpos", "deprel", "lemma", "head"])
def test_conllu_agrees_with_the_conllu_package(tmp_path, column):
    task = read(tmp_path / "a.conllu", UD, label=column)
    words = [[t for t in sentence if isinstance(t["id"], int)] for sentence in conllu.parse(UD)]
    assert Tagging.columns(task.rows) == {
        "tokens": [[word["form"] for word in sentence] for sentence in words],
        "tags": [tuple(str(word[column or "upos"]) for word in sentence) for sentence in words],
    }


def test_a_conllu_column_of_underscores_is_no_labels(tmp_path):
    assert read(tmp_path / "a.conllu", UD, label="misc").kind == "unlabelled"


def test_token_lists_in_json_frames_and_saved_frames(tmp_path):
    import datasets

    records = [
        {"id": i, "tokens": text.split(), "pos_tags": ["X"] * len(tags), "ner_tags": list(tags)}
        for i, (text, tags) in enumerate(zip(TEXTS, TAGS, strict=True))
    ]
    names = datasets.List(datasets.ClassLabel(names=["O", "B-PER", "I-PER", "B-LOC"]))
    hub = datasets.Dataset.from_list(records).cast_column("ner_tags", names)
    pd.DataFrame(records).to_csv(tmp_path / "lists.csv")
    datasets.Dataset.from_list(records).to_pandas().to_csv(tmp_path / "arrays.csv")
    spaced = [
        {"text": t, "tags": " ".join(row_tags)} for t, row_tags in zip(TEXTS, TAGS, strict=True)
    ]
    for source in (toy.write(tmp_path / "a.jsonl", records), hub, spaced, *tmp_path.glob("*.csv")):
        rows = load_task(Data(source)).rows
        assert (rows.texts, rows.labels) == (TEXTS, TAGS)
    assert "numbers" in load_task(Data(hub.to_list())).notes[0]


def test_a_folder_is_one_corpus_however_its_files_are_named(tmp_path):
    for name in ("x17train.conll", "emerging.test.annotated"):
        (tmp_path / name).write_text(conll("{0}\t{2}"), encoding="utf-8")
    assert headstart.inspect(tmp_path).splits == {"train": 3, "test": 3}
    for number, path in enumerate(list(tmp_path.iterdir())):
        path.rename(tmp_path / f"part{number}.txt")
    assert headstart.inspect(tmp_path, quiet=True).labels == {"PER": 4, "LOC": 2}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.conll", "a\tO\nb\nc\tB-X\n", "Line 2 .* 1 column, where the others have 2"),
        ("a.conll", "a\tB-X\nb\tI-X\nc\tB-Y\n\nd\tX\n", "Sentence 2 .* 'X', which lacks"),
        ("a.jsonl", '{"tokens":["a"],"tags":["O","B-X"]}', "1 token and 2 tags"),
        ("a.csv", "word,tag\n" + "Ada,B-PER\nleft,O\nus,O\n" * 2, "one token a row"),
    ],
)
def test_faults_are_named(tmp_path, name, text, cause):
    options = {"text": "word"} if name == "a.csv" else {}
    with pytest.raises(HeadstartError, match=cause):
        read(tmp_path / name, text, **options)


def test_short_texts_with_empty_lines_are_not_taken_for_tokens(tmp_path):
    task = read(tmp_path / "a.tsv", "text\tlabel\n" + "good\tA\nbad\tB\nfine\tA\n\n" * 4)
    assert (task.kind, len(task.rows)) == ("classification", 12)


def test_prose_is_split_into_words_for_a_tagger_of_whole_words():
    text = "Ada's U.S. firm (see www.a.org/b), didn't pay $1,200.50. 好吗"
    rows = Tagging(("X",), "IOB2").as_learnt(load_task(Data([text], kind="tagging")).rows)
    assert rows.texts == ("Ada 's U.S. firm ( see www.a.org/b ) , didn't pay $ 1,200.50 . 好 吗",)


def test_written_rows_read_back(tmp_path):
    rows = read(tmp_path / "a.conllu", UD).rows
    write_json_lines(tmp_path / "a.jsonl", rows, Tagging)
    assert toy.examples(tmp_path / "a.jsonl") == rows
    assert RowFolder(tmp_path).get(RowFolder(tmp_path).put(rows)) == rows


def any_tags(prefixes):
    tag = st.sampled_from(["O", *(f"{p}-{name}" for p in prefixes for name in ("A", "B-c"))])
    return st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=8), min_size=1, max_size=4)


@pytest.mark.filterwarnings("ignore")
@given(any_tags("BI") | any_tags("BIES"))
def test_span_f1_is_seqevals_even_for_ill_formed_tags(pairs):
    gold, predicted = ([[pair[side] for pair in sentence] for sentence in pairs] for side in (0, 1))
    kind = Tagging(("A", "B-c"), "IOB2")
    assert kind.score(gold, predicted) == pytest.approx(seqeval.f1_score(gold, predicted))
    plain = Tagging(("A",), None).score(gold, predicted)
    assert plain == pytest.approx(seqeval.accuracy_score(gold, predicted))
    if found := kind.per_class(gold, predicted):
        report = seqeval.classification_report(gold, predicted, output_dict=True)
        for scored in found:
            expected = tuple(report[scored.label].values())
            assert (scored.precision, scored.recall, scored.f1, scored.rows) == pytest.approx(
                expected
            )


@pytest.mark.parametrize(
    ("scheme", "peer"), [("IOB1", IOB1), ("IOB2", IOB2), ("BIOES", IOBES), ("BILOU", BILOU)]
)
def test_each_scheme_is_recognised_and_predicted_in(scheme, peer):
    iob2 = ("B-A", "I-A", "I-A", "O", "B-A", "I-A", "B-A", "O", "B-Z")
    tags = schemes.converted(iob2, scheme)
    strict = [(e.start, e.end, e.tag) for e in Tokens(list(tags), peer).entities]
    assert strict == [(0, 3, "A"), (4, 6, "A"), (6, 7, "A"), (8, 9, "Z")]
    rows = toy.examples([{"tokens": list("abcdefghi"), "tags": tags}])
    kind = Tagging.fit(rows.labels, "it")
    assert (kind.scheme, kind.decode(kind.matrix(rows), rows)) == (scheme, [tags])
    assert kind.agrees_with(Tagging.fit([iob2], "it"))


def test_bare_entity_types_are_scored_as_spans():
    gold = [("O", "PER", "PER", "O", "O")]
    kind = Tagging.fit(gold, "it")
    assert (kind.metric, kind.score(gold, [("O", "PER", "O", "O", "O")])) == ("span F1", 0)


def test_decoding_finds_the_best_well_formed_path():
    from itertools import product

    kind, names = Tagging(("A", "Z"), "IOB2"), ["O", "B-A", "I-A", "B-Z", "I-Z"]
    rows = toy.examples([{"tokens": list("abcd"), "tags": ["O", "O", "O", "B-A"]}])
    paths = [p for p in product(names, repeat=4) if schemes.converted(p, "IOB2") == p]
    for logits in np.random.default_rng(0).normal(size=(20, 4, 5)):
        best = max(
            paths, key=lambda p, logits=logits: logits[range(4), list(map(names.index, p))].sum()
        )
        assert kind.decode(logits, rows) == [best]


def test_the_token_column_that_was_named_holds_for_the_test_file(tmp_path):
    from headstart.data.held_out import read_test
    from headstart.display.progress import Messages

    text = "u1\tAda\tB-PER\nu2\tleft\tO\n\nu3\tAda\tB-PER\nu4\tleft\tO\nu5\tleft\tO\n"
    for name in ("a.conll", "b.conll"):
        (tmp_path / name).write_text(text)
    target = Data(tmp_path / "a.conll", text="2")
    _, rows = read_test(load_task(target), target, Data(tmp_path / "b.conll"), Messages(quiet=True))
    assert rows.texts == ("Ada left", "Ada left left")


@pytest.mark.parametrize("inner", ["B-LOC", "O"])
def test_of_nested_spans_the_outer_are_read(inner, tmp_path):
    path = tmp_path / "nested.conll"
    path.write_text(f"FC\tB-ORG\tO\nOslo\tI-ORG\t{inner}\nwon\tO\tO\n\nin\tO\tO\nRome\tB-LOC\tO\n")
    assert load_task(Data(path)).rows.labels == (("B-ORG", "I-ORG", "O"), ("O", "B-LOC"))


@pytest.mark.parametrize(("begin", "inside"), [("B_PER", "I_PER"), ("b-per", "i-per")])
def test_half_an_entity_is_wrong_however_its_prefix_is_spelt(begin, inside):
    gold = [(begin, inside, "O")]
    kind = Tagging.fit(gold, "")
    assert (kind.scheme, len(kind.classes)) == ("IOB2", 1)
    assert kind.score(gold, [(begin, "O", "O")]) == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("B-PER I-per O B-PER o O", "B-PER I-PER O B-PER O O"),
        ("PER per. O O o PER O", "PER PER O O O PER O"),
        ("Ng ng o O v v", "Ng ng o O v v"),  # parts of speech
    ],
)
def test_span_tags_that_differ_only_in_spelling_are_one(typed, meant):
    task = load_task(Data([{"tokens": ["a"] * len(typed.split()), "tags": typed.split()}]))
    assert task.rows.labels == (tuple(meant.split()),)
    assert bool(task.notes) == (typed != meant)
