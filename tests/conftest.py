import json
import os
import sys
from importlib.util import find_spec

import pytest
import toy
from browser import CHROMIUM
from hypothesis import settings

import headstart
from headstart.cli.main import main
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.runtime.local import ONE_THREAD
from headstart.runtime.scheduler import Scheduler

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # also for exports that run without Headstart
# pytest-xdist gives each core a process. With one core in sight, a command also runs its jobs
# itself, where by default it would start workers that each import torch.
os.environ.update(ONE_THREAD, LOKY_MAX_CPU_COUNT="1")

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    """Skip a test that lacks what it needs, unless just those tests were asked for."""
    present = {"chromium": CHROMIUM, "pipeline": find_spec(DEFAULT_PIPELINE)}
    for (need,) in (mark.args for mark in item.iter_markers("needs")):
        if not present[need]:
            stop = pytest.fail if item.config.option.markexpr == "needs" else pytest.skip
            stop(f"needs {need}; see `make test-needs`")


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def terminal_width(monkeypatch):
    """Tables wrap to it, and pytest-xdist would set a narrower one."""
    monkeypatch.setenv("COLUMNS", "100")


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
def hub(tmp_path, monkeypatch):
    from hub import serving

    with serving(tmp_path / "hf", monkeypatch) as served:
        yield served


@pytest.fixture
def by_range(monkeypatch):
    """Small Parquet files on the Hub are read as large ones are."""
    monkeypatch.setattr("headstart.data.hub.reading.SMALL", 0)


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


@pytest.fixture(scope="session")
def tasks_folder(tmp_path_factory):
    """Three one-vs-rest tasks, as `split` writes them."""
    out = tmp_path_factory.mktemp("split") / "tasks"
    sizes = {"source_rows": 48, "train_rows": 60, "test_rows": 40}
    headstart.split(toy.collection(), by="domain", out=out, min_rows=20, quiet=True, **sizes)
    return out


@pytest.fixture
def jobs(monkeypatch):
    """Every job that an in-process worker ran, less the trial that estimates time."""
    ran, real = [], Scheduler.run
    monkeypatch.setattr(Scheduler, "run", lambda self, job: ran.append(job) or real(self, job))
    return ran
