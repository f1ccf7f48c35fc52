"""Awkward but real data, and damaged results, through the commands."""

import json
import pickle
import shutil

import pytest
import toy

import headstart
from headstart import HeadstartError

REVIEWS = toy.reviews(12)
TARGETS = {
    "200 classes": [
        {**row, "label": f"c{n % 200}"} for n, row in enumerate(toy.reviews(300, clues=1))
    ],
    "one text": [{"text": "so so", "label": label} for label in "ababab"],
    "a 1 MB text": [*REVIEWS, {"text": "great film " * 100_000, "label": "pos"}],
    "sorted, with a lone class": [
        *sorted(REVIEWS, key=lambda row: row["label"]),
        {"text": "goal", "label": "rare"},
    ],
}


@pytest.mark.parametrize("case", TARGETS)
@pytest.mark.slow
def test_an_awkward_target_is_ranked_and_searched(case, options, tmp_path):
    rows = TARGETS[case]
    target = toy.write(tmp_path / "target.csv", rows)
    pool = [toy.write(tmp_path / n / "train.csv", toy.reviews(20, toy.FOODS, n)) for n in "ab"]
    ranking = headstart.rank(target, pool, **options)
    assert {entry.source for entry in ranking.ranking} == {"a/train.csv", "b/train.csv"}
    json.dumps(ranking.to_json(), allow_nan=False)
    assert all(abs(entry.score) < 100 for entry in ranking.ranking)
    found = headstart.search(target, pool[:1], out=tmp_path / "run", top=1, **options)
    assert found.target.rows == len(rows)
    last = headstart.predict(tmp_path / "run", rows[-1:], workers=1, quiet=True).predictions[0]
    assert set(last.probabilities) == {row["label"] for row in rows}


def test_terms_of_other_scripts_tell_sources_apart():
    def task(words):
        return [{"text": "".join(words[n:]), "label": n % 2} for n in range(4)]

    pool = {
        "chinese": task("这个电影不好看"),
        "russian": task(["очень ", "плохой ", "новый ", "фильм"]),
        "english": REVIEWS,
    }
    for name, words in (("chinese", "我喜欢看电影"), ("russian", ["а ", "Это ", "мой ", "Фильм"])):
        assert headstart.rank(task(words), pool, method="tf", quiet=True).ranking[0].source == name


def test_an_edit_deep_in_a_class_folder_is_not_hidden_by_the_cache(target, tmp_path):
    def size():
        found = headstart.rank(target, tmp_path / "news", method="datasize", quiet=True)
        return found.ranking[0].rows

    for n, row in enumerate(toy.topics(5)):
        before = size() if n == 4 else None
        (tmp_path / "news" / "train" / row["label"]).mkdir(parents=True, exist_ok=True)
        (tmp_path / "news" / "train" / row["label"] / f"{n}.txt").write_text(row["text"])
    assert (before, size()) == (4, 5)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("saved") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(out.parent / "cache"))
        pool = {"foods": toy.reviews(20, toy.FOODS)}
        texts = [row["text"] for row in REVIEWS]  # without labels, the winner has an adapter
        headstart.search(texts, pool, out=out, model=tiny, workers=1, quiet=True)
    return out


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("fault", ["cut", "pickled", "nested"])
@pytest.mark.parametrize(
    "name",
    [
        "run.json",
        "model/headstart.json",
        "model/head.safetensors",
        "model/tuned/adapter.safetensors",
    ],
)
def test_a_damaged_file_says_so_and_runs_nothing(run, name, fault, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    faults = {"cut": (run / name).read_bytes()[:-20], "nested": b"[" * 10**5}
    (copy / name).write_bytes(faults.get(fault) or pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(HeadstartError, match="is damaged"):
        use(copy, name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["run.json", "model/headstart.json"])
def test_a_file_from_a_newer_version_asks_for_an_upgrade(run, name, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / name).write_text(
        json.dumps(json.loads((run / name).read_text()) | {"format_version": 99})
    )
    with pytest.raises(HeadstartError, match=r"version 99.*Upgrade"):
        use(copy, name)


def use(run, name):
    if name == "run.json":
        return headstart.report(run)
    return headstart.predict(run, REVIEWS, workers=1, quiet=True)


def test_a_models_own_code_is_never_run(tiny, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny, tmp_path / "encoder")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    (folder / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr("builtins.input", lambda _: "y")
    with pytest.raises(HeadstartError, match="Cannot load the model"):
        toy.load_encoder(folder)
    assert not (tmp_path / "ran").exists()
