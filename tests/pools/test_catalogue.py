from pathlib import Path

import pytest

import headstart
from headstart import HeadstartError

STORED = Path(__file__).parents[1] / "stored" / "1"


def names(*words, **options):
    return [source.name for source in headstart.sources(*words, **options)]


def test_the_built_in_sources_are_all_described(cli):
    code, listed, _ = cli("sources", "--json")
    banking = next(source for source in listed if source["name"] == "banking77")
    assert (code, len(banking["classes"]), banking["licence"]) == (0, 77, "CC BY 4.0")
    assert all(source["area"] and source["language"] for source in listed)


def test_every_word_must_begin_one_of_a_sources_words(cli):
    assert "banking77" in names("FINANC intent")
    assert names(["casanueva", "card_arrival"]) == ["banking77"]
    assert names("anking77") == names("banking77 de") == names("(") == []
    code, shown, _ = cli("sources", "banking77")
    assert (code, "Casanueva et al. 2020" in shown, "pin_blocked" in shown) == (0, True, True)
    assert "sentiment" in cli("sources", "zoology")[1]


def test_a_match_by_area_comes_before_one_by_class():
    found = list(headstart.sources("music"))
    assert found[0].name == "crossner_music"
    assert len(found) > 1


def test_it_leaves_out_what_a_search_would():
    kept = names(commercial=True, exclude="banking77")
    assert "clinc150" in kept
    assert not {"banking77", "sst2", "isear"} & set(kept)
    with pytest.raises(HeadstartError, match="Did you mean 'banking77'"):
        names(exclude=["banking"])


def test_a_library_of_format_1_is_listed_and_raw_data_is_not():
    found = headstart.sources(pool=STORED / "library")
    assert [(s.area, s.language, s.commercial) for s in found] == [(None, None, False)] * 3
    with pytest.raises(HeadstartError, match="headstart index"):
        headstart.sources(pool=STORED / "pool")
