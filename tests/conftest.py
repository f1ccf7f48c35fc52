import json
import sys

import pytest
import toy
from hypothesis import settings

from headstart.cli.main import main

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return toy.build_encoder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def encoder(tiny):
    return toy.load_encoder(tiny)


@pytest.fixture
def options(tiny):
    return {"model": tiny, "workers": 1, "quiet": True}


@pytest.fixture
def pool(tmp_path):
    toy.write(tmp_path / "pool" / "food_reviews.csv", toy.reviews(80, toy.FOODS, names="+-"))
    toy.write(tmp_path / "pool" / "topics.jsonl", toy.topics(90))
    return tmp_path / "pool"


@pytest.fixture
def target(tmp_path):
    return toy.write(tmp_path / "films.csv", toy.reviews(24))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process; gives the exit code, stdout (parsed if JSON) and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["headstart", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return stop.value.code, json.loads(out) if out and "--json" in arguments else out, err

    return run
