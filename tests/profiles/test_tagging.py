import pytest

import headstart
from headstart.profiles.tagging import DEFAULT_PIPELINE, Tagger


@pytest.mark.needs("pipeline")
def test_the_real_pipeline_counts_all_four_layers():
    tags = Tagger(DEFAULT_PIPELINE).count(["She visited Paris and London.", "Run!"])
    assert tags["upos"][0] == {"PRON": 1, "VERB": 1, "PROPN": 2, "CCONJ": 1, "PUNCT": 1}
    assert (tags["xpos"][0]["VBD"], tags["dep"][0]["nsubj"]) == (1, 1)
    assert tags["ner"] == [{"GPE": 2}, {}]


@pytest.mark.needs("pipeline")
def test_sentences_of_one_shape_rank_first_whatever_their_words():
    def rows(*texts):
        return [{"text": text, "label": index} for index, text in enumerate(texts)]

    pool = {
        "questions": rows("Who wrote the letter?", "Where is the station?"),
        "lists": rows("cats, dogs, horses, rivers", "old red cats, big dogs"),
    }
    for method in ("linguistic", "upos:cmd", "dep:mmd-gaussian"):
        ranking = headstart.rank(
            ["Who feeds the cats?", "Where are the dogs?"], pool, method=method
        )
        assert ranking.ranking[0].source == "questions"
    assert ranking.cost.reused.seconds > 0


def test_a_missing_pipeline_or_spacy_names_the_install_command(target, pool, monkeypatch):
    with pytest.raises(headstart.HeadstartError, match="python -m spacy download xx_none_sm"):
        headstart.rank(target, pool, method="ner", pipeline="xx_none_sm")
    monkeypatch.setattr("headstart.base.errors.find_spec", lambda _: None)
    with pytest.raises(headstart.HeadstartError, match=r'pip install "\.\[linguistic\]"'):
        headstart.rank(target, pool, method="linguistic")
