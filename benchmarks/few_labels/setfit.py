"""SetFit on the same encoder and rows, beside the scores that few_labels/search.py has stored.

With --data it trains SetFit (and resumes); without, it gives the stored tables. With --timed, the
default `search` and SetFit have the machine in turn. The search is timed as a command, with an
empty cache; SetFit only while it trains. When it is not timed, its encoder skips the padding, which
is more than half of its tokens and changes no gradient.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import machine
from benchmarks.few_labels.plain import peer_scores, with_best_peer
from benchmarks.few_labels.targets import KEY, Draw, draws, measure_once, paired_lead, parser_for
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import Classification
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL
from headstart.models.encoding.devices import cpu_has_bfloat16
from headstart.models.encoding.spec import EncoderSettings


def setfit(
    draw: Draw, model: str, python: Path, *, skip_padding: bool
) -> tuple[dict[str, object], float]:
    """Its scores and seconds, with the encoder's prompt and our precision. Pairs are joined."""
    encoder, kind = EncoderSettings(model).spec, Classification.fit(draw.train.labels, draw.target)
    texts, test = ([encoder.prompt + t for t in r.documents()] for r in (draw.train, draw.test))
    job = {"texts": texts, "test": test, "labels": kind.matrix(draw.train).argmax(1).tolist()}
    job |= {"model": str(encoder.checkpoint.folder), "bfloat16": cpu_has_bfloat16()}
    script = Path(__file__).parents[1] / "peers" / "setfit_trainer.py"
    with tempfile.TemporaryDirectory() as scratch:
        request, answer = Path(scratch) / "request", Path(scratch) / "answer"
        request.write_text(json.dumps({**job, "seed": draw.seed, "skip_padding": skip_padding}))
        subprocess.run([python, script, request, answer], check=True, stdout=subprocess.DEVNULL)
        found = json.loads(answer.read_text())
    predicted = [kind.classes[index] for index in found["predicted"]]
    embedded = {draw.train.digest: found["texts"], draw.test.digest: found["test"]}
    scores = {"setfit": kind.score(draw.test.labels, predicted), "version": found["version"]}
    # Its own head does not balance the classes as ours does, so it also gets one that does.
    scores |= peer_scores(lambda rows: np.array(embedded[rows.digest]), draw)
    return scores, found["seconds"]


def scored(draw: Draw, model: str, python: Path) -> dict[str, object]:
    return setfit(draw, model, python, skip_padding=True)[0]


def timed(draw: Draw, model: str, python: Path) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_json_lines(train := folder / "train.jsonl", draw.train, Classification)
        command = [sys.executable, "-m", "headstart", "search", train, "--out", folder / "run"]
        environment = {**os.environ, "HEADSTART_CACHE": str(folder / "cache")}
        run = machine.timed([*command, "--seed", draw.seed, "--quiet"], environment)
    return {
        "search_seconds": run.seconds,
        "search_megabytes": run.peak_megabytes,
        "setfit_seconds": setfit(draw, model, python, skip_padding=False)[1],
    }


def score_table(runs: pl.DataFrame) -> Table:
    lines = []
    for (rows,), same in sorted(runs.group_by("rows")):
        for head, name in (("its own", "setfit"), ("balanced", "peer")):
            both = with_best_peer(same)
            means = [Number(100 * both[column].mean(), ".1f") for column in (name, "search")]
            ahead = (both["search"] > both[name]).sum()
            lines.append([rows, head, len(both), *means, *paired_lead(both, "search", name), ahead])
    header = ["rows", "SetFit's head", "runs", "SetFit", "search", "lead", "±", "ahead in"]
    return Table("Macro-F1", header, lines)


def time_table(runs: pl.DataFrame) -> Table:
    lines = [
        [
            target,
            Number(ours, ".1f"),
            Number(theirs, ".0f"),
            Number(ours / theirs, ".1%"),
            round(mb),
        ]
        for target, _, _, ours, mb, theirs in runs.rows()
    ]
    return Table("Seconds", ["target", "search", "SetFit", "share", "the search's MB"], lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--peer-python", type=Path, default=Path(".venv/setfit/bin/python"))
    parser.add_argument("--timed", action="store_true", help="measure time and memory instead")
    parser.set_defaults(seeds=[0])
    given = parser.parse_args()
    path = given.stored / ("setfit_time.csv" if given.timed else "setfit.csv")
    for draw in draws(given):
        measure = partial(
            timed if given.timed else scored, draw, CLASSIFIER_MODEL, given.peer_python
        )
        measure_once(path, draw.key, measure)
    runs = pl.read_csv(path)
    if given.timed:
        table = time_table(runs)
    else:
        searches = pl.read_csv(given.stored / "search.csv").filter(pool="default")
        table = score_table(runs.join(searches, on=KEY))
    print(as_markdown([table]))


if __name__ == "__main__":
    main()
