"""The code of docs/shipping.md, on a toy encoder."""

import re
import shlex
from pathlib import Path

import polars as pl
import toy
from hub import TOKEN
from saved_models import make
from service import call, serving

from headstart.data.kinds import Classification
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL

PAGE = Path(__file__).parents[2] / "docs" / "shipping.md"


def test_the_page_runs(cli, capsys, encoder, hub, remote_code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    for name in (CLASSIFIER_MODEL, DEFAULT_MODEL):  # a folder is taken before the Hub's model
        toy.build_encoder(Path(name))
    (expected,) = make(tmp_path / "run", encoder).labels(["It crashes all the time."])
    make(tmp_path / "earlier", encoder, Classification(("poor", "fine", "good")))
    for name in ("mine", "new", "held_out"):
        toy.write(tmp_path / f"{name}.csv", toy.reviews(20, names=("good", "bad")))
    printed = []
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text("utf-8"), re.S):
        if language == "python":
            capsys.readouterr()
            exec(block, {})
            printed.append(capsys.readouterr().out.splitlines()[0])
            continue
        if block.startswith("headstart serve"):
            (_, *arguments), (_, address, _, body) = map(shlex.split, block.splitlines())
            assert address == f"http://127.0.0.1:{arguments[-1]}/predict"
            with serving(cli, *arguments[:-1], 0) as port:
                printed.append(call(port, body)[1]["predictions"][0]["label"])
            continue
        for program, *arguments in map(shlex.split, block.splitlines()):
            code, _, err = cli(*arguments)
            assert (program, code) == ("headstart", 0), err
    loaded, fitted, with_onnx, with_pipeline, served = printed
    assert loaded == with_onnx == with_pipeline == served == expected
    assert fitted in ("['good']", "['bad']")
    assert len(pl.read_excel("labelled.xlsx")) == 20
