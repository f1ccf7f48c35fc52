"""Telling languages, and reading scripts without spaces."""

import foreign
import pytest
import toy

import headstart
from headstart import HeadstartError
from headstart.data.class_descriptions import read_classes
from headstart.data.kinds import Answering
from headstart.data.language import other_languages
from headstart.profiles.terms import count_terms

ENGLISH = {
    "queries": ["great film", "awful plot", "card lost", "reset password"],
    "products": ["Sony Bravia XR-55A80L OLED TV", "Nike Air Zoom Pegasus 40", "Kodak i30 Scanner"],
    "comments": ["TODO: fix drawXError", "FIXME null ptr deref", "// init UI", "noqa: E501"],
    "chat": ["lol ok c u l8r", "omg yesss", "brb gotta go", "yup", "u there?", "adiós amigo"],
    "tweets": ["@josé_garcía #viernes https://t.co/aB3 so tired", "#niño #españa best day ever"],
    "no words": ["😀😀😀😀😀😀", "12 13"],
}


def languages(*parts):
    return other_languages(*(toy.examples([{"text": t} for t in part]) for part in parts))


def texts(rows):
    return [row["text"] for row in rows]


@pytest.mark.parametrize("language", foreign.WORDS)
def test_a_language_is_told_with_its_share(language):
    theirs, english = texts(foreign.reviews(language, 300)), texts(toy.reviews(300))
    assert languages(theirs[:3]) == {language: 1}
    assert languages(english[:70] + theirs[:30]) == {language: pytest.approx(0.3, abs=0.02)}
    assert languages(english[:90] + theirs[:10]) == {}
    assert language in languages(english, theirs[:20])
    # Rows that take turns must not all be sampled from one side.
    assert language in languages([t for pair in zip(english, theirs, strict=True) for t in pair])


@pytest.mark.parametrize("name", ENGLISH)
def test_terse_english_is_english(name):
    assert languages(ENGLISH[name]) == {}


def test_short_texts_several_languages_and_one_side_of_a_pair():
    assert list(languages(["la película fue muy mala", "no me gusta este producto"])) == ["es"]
    mixed = texts(foreign.reviews("th", 10) + foreign.reviews("ar", 30))
    assert list(languages(mixed)) == ["ar", "th"]
    pairs = [{"text": "what is this", "text_pair": text} for text in texts(foreign.reviews("de"))]
    assert list(other_languages(toy.examples(pairs))) == ["de"]


def test_terms_are_whole_words_where_a_script_shows_them():
    (terms,) = count_terms(["It's B2B: 北京のスーパーで เที่ยวน้ำ हिन्दी"])
    expected = ["it", "s", "b2b", "北", "京", "の", "スーパー", "で", "เที่", "ย", "ว", "น้ำ", "हिन्दी"]
    assert list(terms) == expected


def test_columns_are_found_without_spaces_or_english_names(tmp_path):
    words = ["这部电影好看", "今天晚饭很差", "房间非常干净", "快递实在太慢"]
    rows = [{"店铺": "北京", "评论": t, "态度": "好差"[n % 2]} for n, t in enumerate(words)]
    columns = headstart.inspect(toy.write(tmp_path / "a.csv", rows), quiet=True).to_json()[
        "columns"
    ]
    assert (columns["text"], columns["label"]) == ("评论", "态度")


def test_names_that_differ_only_in_a_vowel_mark_stay_apart(tmp_path):
    with pytest.raises(HeadstartError, match="column"):
        headstart.inspect(headstart.Data([{"text": "so fine", "ดี": "a"}], label="ดู"))
    rows = [{**row, "kind": ("กีฬา", "ข่าว")[n // 40]} for n, row in enumerate(toy.reviews(80))]
    headstart.split(rows, by="kind", out=tmp_path / "cut", min_rows=4, quiet=True)
    assert {path.name for path in (tmp_path / "cut" / "sources").iterdir()} == {"กีฬา", "ข่าว"}


@pytest.mark.parametrize("language", ["zh", "ja", "th"])
def test_a_first_text_without_spaces_is_not_taken_for_a_header(language, tmp_path):
    (path := tmp_path / "a.csv").write_text("\n".join(texts(foreign.reviews(language))), "utf-8")
    with pytest.raises(HeadstartError, match="--no-header"):
        headstart.inspect(path)


def test_a_tag_for_each_character():
    rows = toy.examples([{"text": "我在北京", "tags": ["O", "O", "B-LOC", "I-LOC"]}] * 2)
    assert (rows.texts[0], rows.labels[0]) == ("我 在 北 京", ("O", "O", "B-LOC", "I-LOC"))


def test_an_answer_without_spaces_is_scored_by_the_character():
    kind = Answering(abstains=False, longest=30)
    assert kind.score([(("北京大学", 0),)], [(("北京。", 0),)]) == pytest.approx(2 * 2 / (4 + 2))


def test_classes_may_be_listed_with_the_commas_of_other_scripts():
    for listed in ("体育，财经", "体育、财经", "体育,财经"):
        assert list(read_classes(listed)) == ["体育", "财经"]
    assert list(read_classes("رياضة، اقتصاد")) == ["رياضة", "اقتصاد"]
    assert list(read_classes("衣、食,住")) == ["衣、食", "住"]
