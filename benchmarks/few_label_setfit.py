"""The default `search` against SetFit on the same encoder: score, time and memory.

Each has the whole machine in turn. The search is timed as a command, with an empty cache; SetFit
only while it trains. With --data it measures (and resumes); without, it gives the stored table.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import machine
import polars as pl
from few_label_targets import Draw, draws, measure_once, paired_lead, parser_for

import headstart
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.encoding.spec import EncoderSettings


def setfit(draw: Draw, kind: Classification, model: str, python: Path, folder: Path) -> dict:
    """With the encoder's prompt. It takes no pairs, so the two texts are joined."""
    encoder, request, answer = EncoderSettings(model).spec, folder / "ask", folder / "answer"
    texts, test = ([encoder.prompt + t for t in r.documents()] for r in (draw.train, draw.test))
    job = {"texts": texts, "test": test, "labels": kind.matrix(draw.train).argmax(1).tolist()}
    request.write_text(json.dumps({**job, "model": str(encoder.checkpoint.folder), "seed": 0}))
    script = Path(__file__).parent / "peers" / "setfit_trainer.py"
    subprocess.run([python, script, request, answer], check=True, stdout=subprocess.DEVNULL)
    return json.loads(answer.read_text())


def measured(draw: Draw, model: str, python: Path) -> dict[str, object]:
    kind = Classification.fit(draw.train.labels, draw.target)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_json_lines(train := folder / "train.jsonl", draw.train, Classification)
        write_json_lines(test := folder / "test.jsonl", draw.test, Classification)
        command = [sys.executable, "-m", "headstart", "search", train, "--out", folder / "run"]
        environment = {**os.environ, "HEADSTART_CACHE": str(folder / "cache")}
        run = machine.timed([*command, "--seed", draw.seed, "--quiet"], environment)
        ours = headstart.predict(folder / "run", test, quiet=True).score
        theirs = setfit(draw, kind, model, python, folder)
    return {
        "search": ours,
        "setfit": kind.score(draw.test.labels, [kind.classes[i] for i in theirs["predicted"]]),
        "search_seconds": run.seconds,
        "setfit_seconds": theirs["seconds"],
        "search_megabytes": run.peak_megabytes,
        "setfit_version": theirs["version"],
    }


def table(stored: pl.DataFrame) -> Table:
    lines = []
    for (rows,), runs in sorted(stored.group_by("rows")):
        means = [Number(100 * runs[name].mean(), ".1f") for name in ("setfit", "search")]
        share = Number(runs["search_seconds"].sum() / runs["setfit_seconds"].sum(), ".1%")
        memory = Number(runs["search_megabytes"].max(), ".0f")
        lead = paired_lead(runs, "search", "setfit")
        lines.append([rows, runs["target"].n_unique(), *means, *lead, share, memory])
    header = ["rows", "targets", "SetFit", "search", "lead", "±", "of its time", "most MB"]
    return Table("Macro-F1", header, lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--peer-python", type=Path, default=Path(".venv/peers/bin/python"))
    parser.set_defaults(seeds=[0])
    given = parser.parse_args()
    path = given.stored / "setfit.csv"
    for draw in draws(given):
        measure_once(path, draw.key, partial(measured, draw, given.model, given.peer_python))
    print(as_markdown([table(pl.read_csv(path))]))


if __name__ == "__main__":
    main()
