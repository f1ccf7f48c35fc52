import itertools
import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from killing import each_real_kill, files, litter, visible

from headstart import HeadstartError
from headstart.base import output
from headstart.base.storage import write_atomically
from headstart.base.written_files import written_in

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX permissions")


def run(mark, *names):
    """A run's files, with a record that lists them."""
    record = {"format": "headstart run", "mark": mark, "files": sorted(["run.json", *names])}
    listed = (json.dumps(record, indent=2) + "\n").encode()
    return {"run.json": listed} | dict.fromkeys(names, mark.encode())


OLD = run("1", "report.html", "model/head", "model/tuned/a", "model/gone/a")
NEW = run("2", "model/head", "model/members/1/a")
USERS = dict.fromkeys(["notes.txt", "model/plots/a.png", "model/tuned/notes.txt"], b"mine")


def write(folder, contents):
    for name, body in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body)


def change(out):
    with output.claim(out), output.replacing(out) as new:
        write(new, NEW)


@posix
@pytest.mark.parametrize("before", [{}, OLD | USERS])
def test_a_kill_at_any_write_leaves_the_old_run_or_the_new_one(before, tmp_path):
    out, after, outcomes = tmp_path / "out", NEW | (USERS if before else {}), []
    write(out, before)
    for _ in each_real_kill(out, lambda: change(out)):
        left = visible(out)
        assert not {b"1", b"2"} <= set(left.values())
        assert "run.json" not in left or left in (before, after)
        output.settle(out)
        outcomes.append([before, after].index(visible(out)))
        with output.claim(out):
            pass
        assert not litter(out)
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}
    assert files(out) == after
    assert not (out / "model" / "gone").exists()


def test_a_second_run_is_refused_and_disturbs_nothing(tmp_path):
    with output.claim(tmp_path / "out"), output.replacing(tmp_path / "out") as new:
        write(new, OLD)
        for _ in range(2):
            with pytest.raises(HeadstartError, match="Another run is writing"):
                change(tmp_path / "out")
    assert files(tmp_path / "out") == OLD


def test_a_run_in_a_sub_folder_is_left_alone(tmp_path):
    with output.claim(tmp_path / "inner"), output.replacing(tmp_path / "inner") as new:
        write(new, OLD)
        change(tmp_path)
    assert files(tmp_path / "inner") == OLD


def test_a_run_that_fails_leaves_no_folder(tmp_path):
    out = tmp_path / "runs" / "out"
    refused = pytest.raises(HeadstartError, match=r"runs.out: No space left")
    with refused, output.claim(out), output.replacing(out) as new:
        write(new, NEW)
        raise OSError(28, "No space left on device")
    assert not list(tmp_path.iterdir())


def test_the_working_directory_can_be_the_folder(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    monkeypatch.chdir(tmp_path)
    change(here := type(tmp_path)())
    assert files(here) == NEW


@posix
def test_files_follow_the_umask_and_links_stay_links(tmp_path):
    write(tmp_path, run("1", "model/tuned/a"))
    (tmp_path / "model" / "data").symlink_to("gone")
    before = os.umask(0o027)
    try:
        with output.claim(tmp_path), output.replacing(tmp_path) as new:
            write(new, NEW)
            (new / "model" / "head").chmod(0o600)
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "model" / "head").stat().st_mode) == 0o640
    assert (tmp_path / "model" / "data").is_symlink()


@posix
def test_a_replaced_file_or_folder_keeps_its_permissions(tmp_path):
    write(tmp_path, OLD | {"a.csv": b"1", "a.json": b"1"})
    modes = {"model": 0o700, "model/head": 0o400, "a.csv": 0o600, "a.json": 0o664}
    for name, mode in modes.items():
        (tmp_path / name).chmod(mode)
    change(tmp_path)
    put(tmp_path / "a.csv", "2")
    write_atomically(tmp_path / "a.json", "2")
    assert {name: stat.S_IMODE((tmp_path / name).stat().st_mode) for name in modes} == modes
    assert {(tmp_path / name).read_text() for name in list(modes)[1:]} == {"2"}


@pytest.mark.parametrize("name", ["model/members", "model/members/1/a", "model/members/mine"])
def test_a_users_file_in_the_way_stops_the_change(name, tmp_path):
    write(tmp_path, before := OLD | {name: b"mine"})
    with pytest.raises(HeadstartError, match="members is in the way"):
        change(tmp_path)
    assert files(tmp_path) == before


@posix
def test_a_record_reaches_nothing_outside_its_folder(tmp_path):
    write(tmp_path, {"mine": b"mine", "elsewhere/a": b"mine"})
    write(tmp_path / "out", {"run.json": run("1", "../mine", "link/a")["run.json"]})
    (tmp_path / "out" / "link").symlink_to(tmp_path / "elsewhere")
    change(tmp_path / "out")
    assert (tmp_path / "mine").exists()
    assert (tmp_path / "out" / "link" / "a").exists()


@pytest.mark.parametrize("sample", ["1/run", "2/run", "2/export"])
def test_the_files_of_an_earlier_release_are_told_from_the_users(sample, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored" / sample, tmp_path / "out")
    theirs = set(files(out))
    mine = ["config.json", "encoder/config.json", "members/a.csv", "model/tuned/notes.txt"]
    write(out, dict.fromkeys(mine, b"mine"))
    assert written_in(out) == theirs


def put(path, text, overwrite=True, inputs=()):
    with output.new_file(path, overwrite=overwrite, inputs=inputs) as built:
        built.write_text(text)


def test_of_two_writers_to_one_file_the_second_is_refused(tmp_path):
    with output.new_file(tmp_path / "a.csv", overwrite=False) as built:
        built.write_text("first")
        with pytest.raises(HeadstartError, match="Another run is writing"):
            put(tmp_path / "a.csv", "second")
        put(tmp_path / "b.csv", "beside it")
        with output.claim(tmp_path):
            pass
    assert files(tmp_path) == {"a.csv": b"first", "b.csv": b"beside it"}


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    refused = pytest.raises(HeadstartError, match="--overwrite")
    with refused, output.new_file(tmp_path / "a.csv", overwrite=False) as built:
        built.write_text("ours")
        (tmp_path / "a.csv").write_text("theirs")
    assert files(tmp_path) == {"a.csv": b"theirs"}


@posix
@pytest.mark.parametrize("following", ["a.csv", "b.csv"])
def test_the_next_writer_clears_up_after_a_killed_one(following, tmp_path):
    write(out := tmp_path / "out", {"a.csv": b"old"})
    littered = 0
    for _ in each_real_kill(out, lambda: put(out / "a.csv", "new")):
        assert visible(out) in ({"a.csv": b"old"}, {"a.csv": b"new"})
        littered += bool(litter(out))
        put(out / following, "next")
        assert not litter(out)
    assert littered


@posix
def test_an_input_is_known_under_any_name(tmp_path, monkeypatch):
    write(tmp_path, {"data/a.csv": b"mine", "other.csv": b"old"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("soft.csv").symlink_to("data/a.csv")
    Path("hard.csv").hardlink_to("data/a.csv")
    Path("folder").symlink_to("data")
    names = ["data/a.csv", "data/../data/a.csv", "soft.csv", "hard.csv", "folder/a.csv"]
    for out, given in itertools.product(names, [*names, "~/data/a.csv", "data", "folder"]):
        with pytest.raises(HeadstartError, match="what this command reads"):
            put(Path(out), "lost", inputs=[None, ["rows"], given])
    with pytest.raises(HeadstartError, match="what this command reads"):
        put(Path("new/../soft.csv"), "lost", inputs=["data"])
    put(Path("other.csv"), "new", inputs=["data"])
    put(Path("soft.csv"), "through")
    assert (Path("soft.csv").is_symlink(), Path("data/a.csv").read_text()) == (True, "through")
