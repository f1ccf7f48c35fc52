import html
import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import toy
from awkward import SCRIPT

import headstart
from headstart import Data, HeadstartError
from headstart.searching import page, wording
from headstart.searching.evidence import gathering as evidence


def words(path):
    """What a reader sees, charts aside."""
    body = Path(path).read_text(encoding="utf-8").partition("<main>")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]*>", "", body)).split())


@pytest.fixture
def copy(searched, tmp_path):
    return shutil.copytree(Path(searched.report_file).parent, tmp_path / "copy")


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({}, "learnt from a and b, and then from your"),
        ({}, "Expected gain over no transfer: +3.0 points"),
        ({}, "Measured gain on the test rows: +12.5 (75.0 against 62.5)."),
        ({"test_score": 0.5}, "-12.5 (50.0 against 62.5). That does not confirm a gain."),
        ({"chosen": [], "cv_score": 0.9}, "none was expected to beat no transfer"),
        ({"chosen": [], "cv_score": 1.0}, "made no mistake"),
        ({"chosen": [], "trials": []}, "no source could be tried"),
    ],
)
def test_what_it_learnt_from(searched, changes, sentence):
    usual = {"chosen": ["a", "b"], "test_score": 0.75, "baseline_test_score": 0.625}
    result = replace(searched, gain=replace(searched.gain, expected=0.03), **usual | changes)
    assert sentence in wording.transfer(result)


def test_the_command_writes_the_same_file_again_without_torch(searched, gridded, copy, tmp_path):
    folders = [copy, shutil.copytree(gridded.folder, tmp_path / "grid")]
    before = [(folder / "report.html").read_bytes() for folder in folders]
    for folder in folders:
        (folder / "report.html").unlink()
    script = """
import sys
from headstart.cli.main import app
for folder in sys.argv[1:]:
    app(["report", folder], standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, *folders]).returncode == 0
    assert [(folder / "report.html").read_bytes() for folder in folders] == before


def test_it_opens_with_the_verdict_and_can_leave_out_the_texts(cli, searched, copy):
    quoted = searched.evidence.fits[0].neighbours[0].target_text
    assert quoted in words(copy / "report.html")
    _, written, _ = cli("report", copy, "--no-texts", "--json")
    assert words(written["file"]).startswith(written["verdict"])
    assert quoted not in Path(written["file"]).read_text(encoding="utf-8")
    assert "Shared terms" not in words(written["file"])


def test_a_report_without_texts_only_counts_the_warnings_which_may_quote_some(copy):
    record = json.loads((copy / "run.json").read_bytes())
    record["result"]["warnings"] = ["Skipped notes: row 3 quotes 'Jane Roe has'."]
    (copy / "run.json").write_text(json.dumps(record))
    assert "Jane Roe" in words(headstart.report(copy).file)
    bare = Path(headstart.report(copy, texts=False).file).read_text(encoding="utf-8")
    assert "Jane Roe" not in bare and "1 warning" in bare


def test_a_call_is_recorded_without_its_data(searched):
    assert f"headstart.search(target=headstart.Data(source=<list>, name='mine{SCRIPT}')" in words(
        searched.report_file
    )


def test_a_record_without_evidence_still_opens_and_a_damaged_one_is_named(cli, copy):
    record = json.loads((copy / "run.json").read_bytes())
    del record["invocation"], record["result"]["evidence"], record["result"]["report_file"]
    (copy / "run.json").write_text(json.dumps(record))
    assert "What it learnt from" in words(headstart.report(copy).file)
    del record["result"]["trials"]
    (copy / "run.json").write_text(json.dumps(record))
    with pytest.raises(HeadstartError, match=r"damaged \(result.trials"):
        headstart.report(copy)
    code, _, error = cli("report", copy / "model")
    assert code == 2
    assert "holds no run.json" in error


def test_an_unfinished_grid_says_so(gridded, tmp_path):
    folder = shutil.copytree(gridded.folder, tmp_path / "grid")
    cells = sorted((folder / "cells").iterdir())
    cells.pop().unlink()
    assert "1 of 10 cells still to measure" in words(headstart.report(folder).file)
    for cell in cells:
        cell.unlink()
    assert headstart.report(folder).verdict.startswith("No source has a score")


def test_a_librarys_sources_are_credited_and_the_command_is_exact(cli, target, tiny, tmp_path):
    credit = {"authors": "Toy & Co", "origin": "the tests", "licence": "CC0"}
    pool = [Data(toy.reviews(40, seed=8), name="reviews", **credit)]
    headstart.index(pool, out=tmp_path / "shelf", model=tiny, workers=1, quiet=True)
    arguments = ["search", target, "--pool", tmp_path / "shelf", "--out", tmp_path / "my run"]
    arguments += ["--model", tiny, "--workers", 1, "--json"]
    _, found, _ = cli(*arguments)
    (fit,) = found["evidence"]["fits"]
    assert (bool(fit["terms"]), bool(fit["labels"]), fit["neighbours"]) == (True, True, [])
    shown = words(found["report_file"])
    assert "By Toy & Co; from the tests; licence: CC0." in shown
    assert shlex.join(["headstart", *map(str, arguments)]) in shown


@pytest.mark.parametrize(
    "made",
    [
        lambda count, seed: toy.sentences(count, seed),
        lambda count, seed: toy.questions(count, seed),
        lambda count, seed: toy.label_sets(count, seed),
        lambda count, seed: [
            {"text": row["text"], "score": n % 2 + n / 97}
            for n, row in enumerate(toy.reviews(count, seed=seed))
        ],
        lambda count, seed: [{"text": row["text"]} for row in toy.reviews(count, seed=seed)],
    ],
    ids=["tagging", "questions", "label sets", "regression", "no labels"],
)
def test_every_kind_of_target_is_explained(made, options, tmp_path):
    pool = {"reviews": toy.reviews(20, toy.FOODS), "more": toy.reviews(20, toy.SPORTS)}
    if len((alike := made(20, 1))[0]) > 1:
        pool["more"] = alike
    found = headstart.search(made(12, 2), pool, out=tmp_path / "run", folds=2, **options)
    assert {fit.source for fit in found.evidence.fits} == set(pool)
    assert "The task map" in words(found.report_file)


def test_a_fault_in_explaining_never_costs_the_search(target, pool, options, tmp_path, monkeypatch):
    def broken(*_, **__):
        raise ValueError("broken")

    def search():
        return headstart.search(target, pool, top=1, out=tmp_path / "run", **options)

    monkeypatch.setattr(evidence, "source_fits", broken)
    assert "cannot say why the sources fit" in words(search().report_file)
    monkeypatch.setattr(page, "search_page", broken)
    found = search()
    assert found.report_file is None
    assert "Wrote no report" in found.warnings[-1]
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["model", "run.json"]


def test_explaining_runs_no_job(target, pool, options, jobs, tmp_path, monkeypatch):
    counts, real = [], evidence._explained

    def counting(*arguments):
        counts.append(len(jobs))
        return real(*arguments)

    monkeypatch.setattr(evidence, "_explained", counting)
    found = headstart.search(target, pool, out=tmp_path / "run", **options)
    assert found.evidence.fits
    assert counts == [len(jobs)]


def test_a_grids_files_are_inert_and_read_back_to_the_same_names(gridded, tiny, tmp_path):
    folder, table = Path(gridded.folder), tmp_path / "features.csv"
    headstart.features(folder, out=table, features="tf:l1", model=tiny, workers=1, quiet=True)
    for path in (folder / "scores.csv", folder / "costs.csv", table):
        names = {row[side] for row in toy.read_csv(path) for side in ("source", "target")}
        assert {"'=1+1", "''@home", "'-topics"} <= names
    found = headstart.evaluate(folder / "scores.csv", feature_table=table, quiet=True)
    assert found.gains == gridded.gains["10-shot"]
