"""The toy runs themselves are in benchmarks/toy_runs, for `make benchmarks`."""

import importlib
import re
import sys
from pathlib import Path

import pytest

from headstart.ranking.selectors.gain_model import built_in_ranker

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def never_run(folder):
    """A script needs a toy run of its own; a module or a peer's half needs a user that has one."""
    texts = {path: path.read_text(encoding="utf-8") for path in folder.rglob("*.py")}
    runs = "".join(texts.pop(path) for path in list(texts) if path.parent.name == "toy_runs")
    started = set(re.findall(r'\.run\(\s*"(\w+)"', runs))
    reached = [path for path in texts if path.parent == folder and path.stem in started]
    parts = {p for p, text in texts.items() if p.parent != folder or "__main__" not in text}
    for user in reached:
        named = re.findall(r'(?m)^(?:from|import) (\w+)|(\w+)\.py"', texts[user])
        reached += [p for p in parts - set(reached) if p.stem in map("".join, named)]
    return sorted(path.name for path in texts.keys() - set(reached))


def test_every_script_has_a_toy_run():
    assert never_run(BENCHMARKS) == [], "add one to benchmarks/toy_runs"


def test_a_script_without_one_is_noticed(tmp_path):
    files = {
        "toy_runs/test_all.py": 'bench.run("old")',
        "old.py": 'from shared import x\nimport new\n"peer.py"\n__main__',
        "new.py": "import unused\n__main__",
        "peers/peer.py": "__main__",
        **dict.fromkeys(["shared.py", "unused.py"], ""),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert never_run(tmp_path) == ["new.py", "unused.py"]


def test_the_shipped_ranker_is_the_fit_and_has_seen_no_report_target_or_check(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    fit = importlib.import_module("fit_default_ranker")
    unseen = fit.fitted(
        lambda row: row["target"] != "financial_phrasebank" and row["grid"] != "newsgroups"
    )
    for setting, models in built_in_ranker().settings.items():
        assert models.cheap.weights == pytest.approx(unseen.settings[setting].cheap.weights)


def test_a_timed_command_gives_its_peak_memory_or_fails_the_benchmark(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    timed = importlib.import_module("machine").timed
    run = timed([sys.executable, "-c", "import time; held = b'x' * 10**8; time.sleep(1)"])
    assert run.seconds > 1
    assert 100 < run.peak_megabytes < 200
    with pytest.raises(SystemExit, match="exit code 3"):
        timed([sys.executable, "-c", "raise SystemExit(3)"])
