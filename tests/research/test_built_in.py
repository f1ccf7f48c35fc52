import csv
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import headstart
from headstart import HeadstartError, Need
from headstart.ranking.selectors.catalogue import find_selector
from headstart.research.built_in.stored import FOLDER, stored_grids

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
LIBRARIES = Path(headstart.__file__).parent / "pools" / "built_in"


class MeanCosine(headstart.Selector):
    name, raw_data = "mine", False

    def score(self, target, sources, seed):
        ours, *theirs = (task.vectors["semb"].mean(axis=0) for task in (target, *sources))
        return [ours @ mean / np.linalg.norm(ours) / np.linalg.norm(mean) for mean in theirs]


def selector(score=None, **attributes):
    return type("Mine", (MeanCosine,), {**attributes, **({"score": score} if score else {})})()


def named(result):
    return {method.name: method for method in result.methods}


def test_a_selector_meets_every_method_on_the_targets_that_both_rank():
    grids = ["crisis", "huffpost", "huffpost-distilbert"]
    found = headstart.evaluate("built-in", method=MeanCosine(), grid=grids, quiet=True)
    methods = named(found)
    assert "cannot run on huffpost-distilbert" in found.warnings[0]
    assert (len(methods["semb"].targets), methods["semb"].paired.targets) == (19, 12)
    assert found.reference == "mine"
    assert abs(methods["semb"].paired.difference) < 0.002
    ours = {target.target: target.ndcg for target in methods["mine"].targets}
    leads = [t.ndcg - ours[t.target] for t in methods["esm"].targets if t.target in ours]
    paired = methods["esm"].paired
    assert (paired.targets, paired.difference) == (len(leads), pytest.approx(np.mean(leads)))
    half_width = 1.96 * np.std(leads) / len(leads) ** 0.5
    assert (paired.high - paired.low) / 2 == pytest.approx(half_width, rel=0.1)
    assert "lead over 'mine'" in " ".join(str(found).split())


@pytest.mark.parametrize(
    ("pool", "name"),
    [("huffpost", "semb"), ("huffpost", "tfidf"), ("crisis", "semb"), ("crisis", "probe")],
)
def test_descriptions_give_the_scores_that_the_rows_gave(pool, name):
    grid = stored_grids()[pool]
    scores = {
        (tasks.target.name, source.name): score
        for tasks in grid.with_sources("few-shot", grid.targets("few-shot"))
        for source, score in zip(
            tasks.sources, find_selector(name).score(tasks.target, tasks.sources, 0), strict=True
        )
    }
    with (BENCHMARKS / "ranking" / "scores" / pool / "rankings.csv").open(encoding="utf-8") as file:
        expected = {
            (row["target"], row["source"]): float(row["score"])
            for row in csv.DictReader(file)
            if row["method"] == name
        }
    assert scores == pytest.approx(expected, abs=2e-3)


def test_a_rows_vector_is_shipped_only_under_a_permissive_licence():
    sources = tomllib.loads(
        (BENCHMARKS / "public_data" / "sources.toml").read_text(encoding="utf-8")
    )
    assert sources["topics/crisislex_t26.jsonl.gz"]["licence"] == "MIT"
    with_rows = {
        path.parts[-2]
        for path in (*FOLDER.glob("*/*.safetensors"), *LIBRARIES.glob("*/*/*.safetensors"))
        for key, array in load_file(path).items()
        if key.endswith(("semb", "words")) and len(np.atleast_2d(array)) > 1
    }
    assert with_rows == {"crisis"}


@pytest.mark.parametrize(
    "read",
    [
        lambda target: target.vectors["semb"][0],
        lambda target: target.vectors["semb"].max(axis=0),
        lambda target: target.vectors["semb"].mean(axis=1),
        lambda target: np.median(target.vectors["semb"].astype(float), axis=0),
        lambda target: np.ones(50) @ target.vectors["semb"],
        lambda target: 2 * target.vectors["semb"],
        lambda target: list(target.vectors["semb"]),
        lambda target: target.points().vectors.mean(axis=0),
        lambda target: np.asarray(target.signature.probe),
    ],
)
@pytest.mark.slow
def test_a_selector_that_reads_withheld_vectors_is_told_what_is_left_out(read):
    mine = selector(lambda _, target, sources, __: np.arange(len(sources)) + np.sum(read(target)))
    found = headstart.evaluate("built-in", method=mine, grid=["crisis", "huffpost"], quiet=True)
    assert {target.target.split("/")[0] for target in named(found)["mine"].targets} == {"crisis"}
    assert re.search("cannot run on huffpost.*licence.*restore_grids", found.warnings[0])


def test_the_command_takes_a_ranking_from_elsewhere(cli, tmp_path):
    (target, *_) = stored_grids()["crisis"].targets("zero-shot")
    lines = [
        f"crisis/{target.name},{s},{x}" for s, x in zip(target.sources, target.scores, strict=True)
    ]
    (tmp_path / "oracle.csv").write_text("\n".join(["target,source,score", *lines]))
    chosen = ("--setting", "zero-shot", "--grid", "crisis", "--rankings", tmp_path / "oracle.csv")
    code, found, _ = cli("evaluate", "built-in", *chosen, "--json")
    best = found["methods"][0]
    assert (code, found["reference"], best["ndcg"]) == (0, "oracle", pytest.approx(1))
    assert {method["paired"]["targets"] for method in found["methods"]} == {1}


def test_the_command_takes_a_file_of_selectors(cli, tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "from headstart import Selector\n"
        "class Largest(Selector):\n"
        "    name, raw_data, needs = 'largest', False, frozenset()\n"
        "    def score(self, target, sources, seed):\n"
        "        return [source.size for source in sources]\n"
    )
    code, found, _ = cli("evaluate", "built-in", "--grid", "vu", "--method", file, "--json")
    ndcg = {method["name"]: method["ndcg"] for method in found["methods"]}
    assert (code, found["reference"], ndcg["largest"]) == (0, "largest", ndcg["datasize"])
    file.write_text("from headstart import Selector\n")
    assert "defines no subclass" in cli("evaluate", "built-in", "--method", file)[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": selector(raw_data=True)}, "needs raw rows.*fetch_data.*raw_data = False"),
        ({"method": selector(needs=frozenset({Need.WORDS}))}, "needs word vectors.*fetch_data"),
        ({"method": selector(lambda _, t, *__: t.examples.documents())}, "no rows.*fetch_data"),
        ({"method": selector(lambda _, t, *__: t.vectors["textemb"])}, "only 'semb'"),
        ({"method": selector(lambda _, t, *__: t.vectors["semb"][0])}, "only the mean.*fetch_data"),
        ({"method": selector(name="semb")}, "Two methods"),
        ({"method": MeanCosine(), "rows": "nowhere"}, "nowhere has no folder"),
        ({"method": "absent.py"}, "no file absent.py"),
        ({"setting": "zero-shot"}, "setting of huffpost"),
        ({"grid": "hufpost"}, "Did you mean 'huffpost'"),
        ({"learner": "linear"}, "no text for --features"),
    ],
)
def test_what_it_cannot_do_is_explained(options, message):
    with pytest.raises(HeadstartError, match=message):
        headstart.evaluate("built-in", **{"grid": "huffpost", **options})


def test_every_published_method_is_stored_and_the_grids_stay_small():
    grids = stored_grids()
    stored = {
        name
        for grid in ("mixed", "vu", "thesis-huffpost")
        for name in grids[grid].rankings("few-shot")
    }
    assert {"taskemb", "curvegrad", "tupate", "logme", "esm", "dce", "pwe", "lambdamart"} < stored
    assert sum(path.stat().st_size for path in FOLDER.glob("*/*")) < 15 * 2**20


def test_a_grid_of_one_setting_needs_none_named():
    assert headstart.evaluate("built-in", grid="models", quiet=True).setting == "models"
