"""No command replaces a file that it did not write, or one that it reads."""

import json
import shutil
from pathlib import Path

import pytest
import saved_models
import toy
from killing import files

import headstart
from headstart import HeadstartError

STORED = Path(__file__).parent / "stored"
SIZES = {"source_rows": 20, "train_rows": 10, "test_rows": 10, "min_rows": 10}
READ = "what this command reads"


@pytest.fixture(scope="module")
def made(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("made") / "model"
    return saved_models.make(folder, encoder, tunings=("adapter", "full"))


def add_mine(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
    return dict.fromkeys(names, b"mine")


def drop_list(record):
    """As the releases that listed no files wrote it."""
    found = json.loads(record.read_bytes())
    del found["files"]
    record.write_text(json.dumps(found))


@pytest.mark.parametrize("listed", [True, False])
def test_export(listed, made, tmp_path):
    out = shutil.copytree(STORED / "2" / "export", tmp_path / "out")

    def export(format, run=made.folder, **options):
        found = headstart.export(run, format=format, out=out, overwrite=True, quiet=True, **options)
        if not listed:
            drop_list(out / "headstart.json")
        return found.files

    add_mine(out, "config.json", "tuned/config.json", "encoder/notes.md", "members/a.csv")
    before = files(out)
    with pytest.raises(HeadstartError, match="encoder is in the way"):
        export("headstart")
    assert files(out) == before
    for folder in ("encoder", "members", "tuned"):
        shutil.rmtree(out / folder)
    export("headstart")
    mine = add_mine(out, "config.json", "encoder/notes.md", "members/a.csv", "members/1/tuned/a")
    for options in ({"run": out}, {"run": out / "members" / "1"}, {"model": out / "encoder"}):
        with pytest.raises(HeadstartError, match=READ):
            export("onnx", **options)
    written = export("onnx")
    assert {name: body for name, body in files(out).items() if name not in written} == mine


def test_search(options, tmp_path):
    out = shutil.copytree(STORED / "1" / "run", tmp_path / "out")
    mine = add_mine(out, "model/members/notes.txt", "model/members/2/tuned/a", "model/a.json")

    def search(out, **changed):
        given = options | changed
        headstart.search(toy.reviews(8), "none", out=out, effort="low", overwrite=True, **given)

    search(out)
    search(tmp_path / "fresh")
    fresh = files(tmp_path / "fresh")
    assert {name: body for name, body in files(out).items() if name not in fresh} == mine
    with pytest.raises(HeadstartError, match=READ):
        search(out, model=out / "model")
    for command in (headstart.predict, headstart.suggest):
        command(out, saved_models.TEXTS, out=out / "answers.csv", overwrite=True, quiet=True)
    for name in ("run.json", "model/headstart.json"):
        with pytest.raises(HeadstartError, match=READ):
            headstart.suggest(out, saved_models.TEXTS, out=out / name, overwrite=True)


@pytest.mark.parametrize("listed", [True, False])
def test_split(listed, tmp_path):
    def split(data, out, **options):
        headstart.split(data, out=out, overwrite=True, quiet=True, **options)

    out, rows = tmp_path / "out", toy.collection(40)
    split(rows, out, by="domain", **SIZES)
    if not listed:
        drop_list(out / "run.json")
    own = sorted((out / "sources").glob("*/train.jsonl"))
    mine = add_mine(out, *(f"sources/{path.parent.name}/notes.md" for path in own))
    with pytest.raises(HeadstartError, match=READ):
        split(own[0], out, by="label", min_rows=2, source_rows=2, train_rows=2, test_rows=2)
    for folder in (out, tmp_path / "fresh"):
        split(rows, folder, by="domain", tasks=2, **SIZES)
    fresh = files(tmp_path / "fresh")
    assert {name: body for name, body in files(out).items() if name not in fresh} == mine


@pytest.mark.parametrize("command", ["predict", "suggest"])
def test_rows_are_not_written_over_their_source(command, made, cli, tmp_path):
    path = toy.write(tmp_path / "data" / "test.csv", [{"text": t} for t in saved_models.TEXTS])
    before = files(tmp_path / "data")
    for given in (path, path.parent):
        code, _, error = cli(command, made.folder, given, "--out", path, "--overwrite")
        assert (code, READ in " ".join(error.split())) == (2, True)
    assert files(tmp_path / "data") == before


@pytest.mark.parametrize(("command", "name"), [("features", "scores.csv"), ("learn", "tasks.json")])
def test_a_grid_is_not_written_over(command, name, tmp_path):
    grid = shutil.copytree(STORED / "1" / "grid", tmp_path / "grid")
    with pytest.raises(HeadstartError, match=READ):
        getattr(headstart, command)(grid, out=grid / name, overwrite=True)
