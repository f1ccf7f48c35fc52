import pytest
import toy
from hub import parquet

import headstart
from headstart import HeadstartError
from headstart.pools.raw_pool import list_pool

LIST = """# Reviews
hf://datasets/ada/foods  # the first

hf://datasets/ada/gone
hf://datasets/bob/topics?area=news
"""


def test_a_list_of_datasets_is_indexed_with_their_cards_and_resumed(hub, options, jobs, tmp_path):
    card = {"license": "mit", "language": ["fr"], "task_ids": ["sentiment-classification"]}
    hub.add("ada/foods", {"train.parquet": parquet(toy.reviews(20, toy.FOODS))}, card=card)
    card = {"license": ["mit", "cc-by-nc-4.0"], "language": ["de", "en"]}
    hub.add("bob/topics", {"train.parquet": parquet(toy.topics(20))}, card=card)
    listed, out = tmp_path / "datasets.txt", tmp_path / "shelf"
    listed.write_text(LIST)
    options |= {"out": out, "shared_start": False}

    assert headstart.index(listed, commercial=True, **options).added == ["foods"]
    assert not [path for _, path in hub.requests if "topics/resolve" in path]
    jobs.clear()
    rest = headstart.index(listed, **options)
    trained = [job for job in toy.trainings(jobs) if job.rows]
    assert (rest.added, len(trained)) == (["topics"], 1)
    assert [w for w in rest.warnings if w.startswith("Skipped the source gone")]
    foods, topics = headstart.sources(pool=out)
    assert (foods.authors, foods.origin) == ("published by ada", "hf://datasets/ada/foods")
    assert (foods.licence, foods.area, foods.language) == ("mit", "sentiment-classification", "fr")
    assert (topics.licence, topics.area, topics.language) == ("mit, cc-by-nc-4.0", "news", "en")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_is_read_as_editors_save_it(encoding, tmp_path):
    (tmp_path / "list.txt").write_text(LIST, encoding, newline="\r\n")
    assert [data.name for data in list_pool(tmp_path / "list.txt")] == ["foods", "gone", "topics"]


def test_a_line_that_is_no_address_is_named_and_other_text_files_are_data(tmp_path):
    (tmp_path / "list.txt").write_text("ada/films\n" + LIST)
    with pytest.raises(HeadstartError, match="'ada/films' is not one"):
        list_pool(tmp_path / "list.txt")
    (tmp_path / "posts.txt").write_text("__label__a see hf://datasets/ada/foods\n")
    assert [data.name for data in list_pool(tmp_path / "posts.txt")] == ["posts"]
