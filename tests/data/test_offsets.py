import pytest
from hypothesis import given
from hypothesis import strategies as st

import headstart
from headstart import Data, HeadstartError
from headstart.data.loading import load_task

OTHER = {"text": "in Rome", "marks": [[3, 7, "OTHER"]]}


def marked(text, *spans):
    found = headstart.inspect(Data([{"text": text, "marks": list(spans)}, OTHER], label="marks"))
    assert found.head[0].text == text
    return [(entity.text, entity.label) for entity in found.head[0].entities], found.warnings


@given(
    st.lists(
        st.tuples(st.text("abé東😀.- \n", min_size=1, max_size=6), st.sampled_from(["X", "Y", ""])),
        max_size=6,
    )
)
def test_every_span_covers_its_own_characters(pieces):
    text, spans = " ", []
    for piece, name in [*pieces, ("end", "X")]:
        if name and piece.strip():
            spans.append(
                {"start": len(text), "end": len(text + piece), "label": name, "text": piece}
            )
        text += piece
    assert marked(text, *spans)[0] == [(span["text"].strip(), span["label"]) for span in spans]
    plain = load_task(Data([{"text": text}], kind="tagging")).rows
    assert load_task(Data([{"text": text, "label": spans}])).rows.texts == plain.texts


@pytest.mark.parametrize(
    ("text", "span", "note"),
    [
        ("😀😀 in Oslo now", [6, 10, "X"], ""),
        ("😀😀 in Oslo now", [8, 12, "X"], "in UTF-16 units"),
        ("👍🏽👍🏽 in Oslo now", [6, 10, "X"], "in graphemes"),
        ("one\r\ntwo\r\nin Oslo", [11, 15, "X"], "in graphemes"),
        ("in Oslo now", [2, 8, "X"], ""),
        ("😀 in Oslo", {"start": 6, "end": 10, "text": "Oslo", "labels": ["X"]}, "in UTF-16"),
        ("in Oslo", {"start": 3, "end": 7, "value": "Christiania", "entity": "X"}, ""),
        ("in Oslo", {"start": 3, "end": 7, "word": "oslo", "entity_group": "X"}, ""),
        ("in Oslo", {"start_char": 3, "end_char": 7, "type": "X"}, ""),
        ("in Oslofjord", [3, 7, "X"], "1 span within a word"),
    ],
)
def test_offsets_as_tools_count_them(text, span, note):
    found, notes = marked(text, span)
    assert found == [("Oslo", "X")]
    assert note in notes[0] if note else not notes


def test_a_span_that_misses_its_quote_is_refused_by_its_row():
    rows = [
        {"text": "in Oslo\nNord, Oslo", "marks": [[start, start + 9, "X", "Oslo\\nNord"]]}
        for start in (3, 1, 3, 4)
    ]
    with pytest.raises(HeadstartError, match=r"Row 2 .* misses its text.* So do rows 4\."):
        load_task(Data(rows, label="marks"))
    assert load_task(Data(rows[:1], label="marks")).rows.labels[0][:3] == ("O", "B-X", "I-X")


def test_the_pieces_that_transformers_pipeline_tags_are_joined():
    given = [("B", 0, 3), ("I", 4, 6), ("B", 6, 13), ("B", 14, 17)]
    pieces = [{"entity": f"{p}-PER", "word": "##", "start": a, "end": z} for p, a, z in given]
    assert marked("Jan Kowalczyk Ada", *pieces)[0] == [("Jan Kowalczyk", "PER"), ("Ada", "PER")]


def test_the_longer_of_two_overlapping_spans_is_learnt():
    spans = [[8, 12, "LOC"], [0, 12, "ORG"], [0, 12, "ORG"]]
    task = load_task(Data([{"text": "Bank of Oslo", "label": spans}]))
    assert task.rows.labels == (("B-ORG", "I-ORG", "I-ORG"),)
    assert "1 span within a word or a longer span" in task.notes[0]


@pytest.mark.parametrize(
    "parts",
    [
        ("", "10", "kg"),
        ("Lisbon-", "Oslo", ""),
        ("", "O'Neill", "'s"),
        ("at ", "Acme Inc.", "."),
        ("at ", "Acme Inc", "."),
        ("私は", "山田", "です"),
        ("", "서울", "에서"),
        ("ไป", "กรุงเทพ", "วันนี้"),
        ("#", "Oslo", "_trip"),
    ],
)
def test_a_text_is_cut_finely_enough(parts):
    span = [len(parts[0]), len(parts[0] + parts[1]), "X"]
    assert marked("".join(parts), span) == ([(parts[1], "X")], [])


@pytest.mark.parametrize("span", [[3, 99, "X"], [-2, 2, "X"], [5, 4, "X"], [2, 3, "X"]])
def test_a_span_that_marks_no_text_leaves_its_row_unlabelled(span):
    found, notes = marked("in Oslo", [0, 2, "X"], span)
    assert not found
    assert "1 span with offsets that mark no text" in notes[0]


@pytest.mark.parametrize("cell", [[[0, "x", "X"]], [[0, 2]], [{"start": 0, "end": 2}], "X"])
@pytest.mark.parametrize("column", ["marks", "label", "entities"])
def test_a_broken_span_is_refused(cell, column):
    rows = [{"text": "in Oslo", column: spans} for spans in ([[3, 7, "X"]], cell)]
    with pytest.raises(HeadstartError, match=r"Row 2 .* is not a text with spans"):
        load_task(Data(rows, label=column))


def test_spellings_of_one_class_are_joined():
    found, notes = marked("Oslo Rome Lima", [0, 4, "loc"], [5, 9, "LOC"], [10, 14, "LOC"])
    assert ({name for _, name in found}, notes) == ({"LOC"}, ["Read 'loc' as 'LOC'."])


def test_accents_that_were_parted_from_their_letters_move_no_span():
    span = {"start": 8, "end": 12, "text": "Jos\xe9", "label": "X"}
    assert marked("Zoe\u0308 met Jose\u0301 here", span)[0] == [("Jose\u0301", "X")]
