import csv
import io

import numpy as np
import pytest
import toy
from scipy.stats import spearmanr

import headstart
from headstart import HeadstartError
from headstart.research.grids.rankings import through_regression
from headstart.research.grids.scores import Measurement, gather

MEASURED = {
    "x": {"none": 0.5, "a": 0.8, "b": 0.6, "c": 0.4, "x": 1.0},
    "y": {"none": 0.2, "a": 0.1, "b": 0.5, "c": 0.2},
}


def table(scores=MEASURED, column="score", **more):
    return [
        {"source": source, "target": target, column: score, **more}
        for target, by_source in scores.items()
        for source, score in by_source.items()
    ]


def named(result):
    return {method.name: method for method in result.methods}


def test_a_bare_table_by_hand(cli, tmp_path):
    _, found, _ = cli("evaluate", toy.write(tmp_path / "scores.csv", table()), "--json")
    assert (found["pairs"], found["pairs_helped"]) == (6, 3)
    assert [gain["relative_gain"] for gain in found["gains"]] == pytest.approx([0.6, 1.5])
    prior, random = sorted(found["methods"], key=lambda method: method["name"], reverse=True)
    # The prior offers each target the other's best: b for x, and a for y.
    assert prior["regret_at_1"] == pytest.approx((0.2 / 0.8 + 0.4 / 0.5) / 2)
    assert (prior["regret_at_3"], prior["rank_of_best"]) == (0, 2.5)
    gain, second = 2**0.5 - 1, 1 / np.log2(3)
    assert prior["targets"][0]["ndcg"] == pytest.approx((gain + 1 / 2) / (1 + gain * second))
    assert random["rank_of_best"] == pytest.approx(2, abs=0.25)


def test_rankings_made_elsewhere():
    perfect = table(
        {"x": {"a": 1, "b": 2, "c": 3}, "y": {"b": 1, "c": 2, "a": 3}}, "rank", method="perfect"
    )
    partial = table({"x": {"c": 9}}, method="partial")
    result = headstart.evaluate(table(), rankings=[perfect, partial], quiet=True)
    assert (result.methods[0].name, result.methods[0].ndcg, result.methods[0].top_1) == (
        "perfect",
        1,
        2,
    )
    assert [target.rank_of_best for target in named(result)["partial"].targets] == [2.5, 2]
    assert "omits 5 of 6 pairs" in result.warnings[0]
    (correlation,) = result.correlations
    expected = spearmanr([-1, -2, -3, -3, -1, -2], [0.8, 0.6, 0.4, 0.1, 0.5, 0.2])
    assert (correlation.pooled, correlation.p_value) == pytest.approx(expected)
    assert correlation.mean_per_target == pytest.approx(1)


def test_the_noise_ceiling_ranks_one_seed_against_the_rest():
    flipped = {
        t: {source: 1 - score for source, score in by_source.items()}
        for t, by_source in MEASURED.items()
    }
    nudged = {
        t: {source: score**2 for source, score in by_source.items()}
        for t, by_source in flipped.items()
    }
    assert headstart.evaluate(table()).noise_ceiling is None
    assert headstart.evaluate(table(seed=0) + table(seed=1)).noise_ceiling is None
    assert (
        headstart.evaluate(table(flipped, seed=0) + table(nudged, seed=1)).noise_ceiling.ndcg == 1
    )
    assert headstart.evaluate(table(seed=0) + table(nudged, seed=1)).noise_ceiling.rank_of_best == 3


def test_regression_never_sees_the_target_even_as_a_source():
    scores = {"a": {"b": 0.0, "c": 0.9}, "b": {"a": 0.9, "c": 0.1, "d": 0.2}}
    feature = {"a": {"b": 0, "c": 9}, "b": {"a": 9, "c": 1, "d": 0}}
    targets = gather([Measurement(**row, seed="") for row in table(scores)], "none", "")
    # Only b's rows for c and d remain, and they slope down.
    assert through_regression("m", feature, targets, {}).predicted["a"][0] == pytest.approx(
        [0, -0.9]
    )


def test_every_format_keeps_names_as_text():
    name = "=a_b & <i>|50%"
    result = headstart.evaluate(table(), rankings=table(method=name), quiet=True)
    rows = list(csv.DictReader(io.StringIO(result.render("csv"))))
    assert (rows[0]["method"], float(rows[0]["NDCG"]), len(rows)) == (f"'{name}", 1, 3)
    assert r"=a\_b \& \textless{}i\textgreater{}\textbar{}50\% & 1.000" in result.render("latex")
    assert r"| =a_b \& \<i\>\|50% | 1.000 |" in result.render("markdown")
    assert name in result.render("text", ["targets"])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (table() + table(), {}, "twice"),
        (table(column="value"), {}, "needs the columns"),
        (table({"x": {"a": "high"}}), {}, "'high' in row 1"),
        (table({"x": {"a": 0.5, "b": 0.5}}), {}, "score differently"),
        (table(setting="limited"), {"setting": "few-shot"}, "Choose from: limited"),
        (table(), {"method": "semb"}, "holds no texts"),
        (table(), {"rankings": table({"z": {"a": 1}})}, "none of the measured pairs"),
    ],
)
def test_bad_tables(rows, options, message):
    with pytest.raises(HeadstartError, match=message):
        headstart.evaluate(rows, **options)


def test_a_grid_with_its_selectors_and_costs(tasks_folder, options, tmp_path, cli):
    out, pool = tmp_path / "grid", [tasks_folder, toy.write(tmp_path / "t.csv", toy.topics(30))]
    headstart.grid(
        pool, tasks_folder, out=out, setting=["zero-shot", "10-shot"], seeds=2, **options
    )
    cold, warm = (headstart.evaluate(out, setting="10-shot", quiet=True) for _ in range(2))
    assert {"random", "static prior", "semb", "semb by regression", "probe"} <= set(named(cold))
    assert (cold.pairs, cold.noise_ceiling.name) == (9, "noise ceiling")
    bare = headstart.evaluate(out / "scores.csv", setting="10-shot")
    assert named(bare)["static prior"].ndcg == named(cold)["static prior"].ndcg

    first_encoding = headstart.rank(tasks_folder / "targets" / "films", pool, **options).cost.reused
    semb = next(found for found in warm.savings if found.name == "semb")
    assert semb.selection_seconds > 0.5 * first_encoding.seconds > 0
    top_three = semb.stops[1]  # here that is every source, so selecting is a pure loss
    assert top_three.seconds_saved == pytest.approx(-semb.selection_seconds)

    code, shown, _ = cli(
        "evaluate", out, "--setting", "zero-shot", "--format", "markdown", "--table", "curve"
    )
    assert (code, "| semb | 2 |" in shown, "probe" in shown) == (0, True, False)
