"""The toy runs themselves are in benchmarks/toy_runs, for `make benchmarks`."""

import importlib
import re
import sys
from functools import cache
from pathlib import Path

import pytest

from headstart.ranking.selectors.gain_model import built_in_ranker

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def never_run(folder):
    """A script needs a toy run of its own; a module or a peer's half needs a user that has one."""
    texts = {path: path.read_text(encoding="utf-8") for path in folder.rglob("*.py")}
    runs = "".join(texts.pop(path) for path in list(texts) if path.parent.name == "toy_runs")
    texts = {".".join(p.relative_to(folder).with_suffix("").parts): t for p, t in texts.items()}
    reached = [name for name in re.findall(r'\.run\(\s*"([\w.]+)"', runs) if name in texts]
    parts = {n for n, text in texts.items() if n.startswith("peers.") or "__main__" not in text}
    for text in (texts[user] for user in reached):
        named = {f"peers.{name}" for name in re.findall(r'(\w+)\.py"', text)}
        for module, names in re.findall(r"(?m)^from (\S+) import (.*)", text):
            each = [module, f"peers.{module}", *(f"{module}.{n}" for n in names.split(", "))]
            named |= {name.removeprefix("benchmarks.") for name in each}
        reached += named & parts - set(reached)
    return sorted(texts.keys() - set(reached))


def test_every_script_has_a_toy_run():
    assert never_run(BENCHMARKS) == [], "add one to benchmarks/toy_runs"


def test_a_script_without_one_is_noticed(tmp_path):
    files = {
        "toy_runs/test_all.py": 'bench.run("one.old")',
        "one/old.py": 'from benchmarks.shared import x\nfrom benchmarks.one import new\n"peer.py"',
        "one/new.py": "from benchmarks import unused\n__main__",
        "peers/peer.py": "__main__",
        **dict.fromkeys(["shared.py", "unused.py"], ""),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert never_run(tmp_path) == ["one.new", "unused"]


@pytest.fixture
def fit(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS.parent)
    return importlib.import_module("benchmarks.ranking.fit_default_ranker")


def test_the_shipped_ranker_is_the_fit_and_has_seen_no_report_target_or_check(fit):
    unseen = {*fit.TARGETS["report"].split(), "newsgroups"}
    found = fit.fitted(lambda row: not unseen & {row["target"], row.get("source"), row["grid"]})
    for setting, models in built_in_ranker().settings.items():
        for name in ("cheap", "with_adapters"):
            expected = getattr(found.settings[setting], name).weights
            assert getattr(models, name).weights == pytest.approx(expected)


def test_no_gain_of_a_target_reaches_its_own_stored_ranking(fit, monkeypatch):
    def scores(rows):
        return [
            float(r["score"]) for r in rows if (r["method"], r["target"]) == ("default", "liar")
        ]

    stored = scores(fit.read(fit.stored_grids()["library"].path / fit.RANKINGS_FILE))
    pairs = [
        row | {"gain": 1.0 if row["source"] == "trec" else 0.0} if row["target"] == "liar" else row
        for row in fit.read(fit.PREDICTORS)
    ]
    monkeypatch.setattr(fit, "read", lambda path: pairs if path == fit.PREDICTORS else [])
    # All the other targets share one fit here, which keeps the test short.
    without = cache(fit.without.__wrapped__)
    monkeypatch.setattr(fit, "without", lambda g, t: without(g, t if t == "liar" else "atis"))
    assert scores(fit.held_out_rankings("library")) == pytest.approx(stored, abs=1e-6)
    assert len(stored) == 19


def test_a_timed_command_gives_its_peak_memory_or_fails_the_benchmark(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS.parent)
    timed = importlib.import_module("benchmarks.machine").timed
    run = timed([sys.executable, "-c", "import time; held = b'x' * 10**8; time.sleep(1)"])
    assert run.seconds > 1
    assert 100 < run.peak_megabytes < 200
    with pytest.raises(SystemExit, match="exit code 3"):
        timed([sys.executable, "-c", "raise SystemExit(3)"])
