"""What `search` gains from the built-in library for tagging, QA, regression and several labels.

The default, which gives one model, is set beside the ensemble. With --data it searches (and
resumes); without, it gives the table from the stored rows.
"""

import argparse
from functools import partial
from pathlib import Path

import polars as pl
from few_label_targets import measure_once
from machine import RESULTS
from reproduce_vu import locate

import headstart
from headstart.data.dataset import Data
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import KINDS
from headstart.data.loading import load_task
from headstart.data.overlap import copies_of
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown

TARGETS = (
    *("tagging/conll2000_chunking", "tagging/wnut17", "qa/subjqa_grocery"),
    *("mixed/stsb", "topics/trec_is"),
)
#: A target that is in the library, or shares its texts with a source, does without that source.
LEFT_OUT = {"wnut17": ["wnut17"], "stsb": ["stsb"], "trec_is": ["crisislex_t26"]}
TRAIN_ROWS, TEST_ROWS = 100, 400
STORED = RESULTS / "library_gains.csv"


def write_target(data: Path, name: str, folder: Path, seed: int) -> Path:
    """The seed also draws the rows, so that runs differ as users' samples do."""
    task = load_task(Data(locate(data, name)))
    train = task.sample(task.training(), TRAIN_ROWS, seed)
    rest = held_out[1] if (held_out := task.held_out()) else task.training()
    test = task.sample(rest.where(~copies_of(train, rest)), TEST_ROWS, seed)
    for split, rows in (("train", train), ("test", test)):
        write_json_lines(folder / task.name / f"{split}.jsonl", rows, KINDS[task.kind])
    return folder / task.name


def searched(data: Path, name: str, work: Path, seed: int) -> dict[str, object]:
    target = write_target(data, name, work / str(seed), seed)
    options = {"out": work / "run", "overwrite": True, "seed": seed, "quiet": True}
    search = partial(headstart.search, target, exclude=LEFT_OUT.get(target.name, ()), **options)
    found, averaged = search(), search(preset="grid", ensemble=True)
    return {
        "metric": found.metric,
        "no_transfer": found.baseline_test_score,
        "search": found.test_score,
        "ensemble": averaged.test_score,
        "winner": found.winner,
    }


def table(rows: pl.DataFrame) -> Table:
    scores = ["no_transfer", "search", "ensemble"]
    means = pl.col(scores).mean()
    targets = rows.group_by("target", maintain_order=True).agg(means, pl.col("winner").first())
    lines = [*targets.rows(), ("mean", *targets.select(means).row(0), "")]
    return Table(
        "Test scores in points, as means over seeds",
        ["target", "no transfer", "search", "with an ensemble", "chosen with the first seed"],
        [[name, *(Number(100 * s, ".1f") for s in row), chosen] for name, *row, chosen in lines],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds mixed/, tagging/ and qa/")
    parser.add_argument("--work", type=Path, default=Path("runs/library_gains"))
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    for seed in range(given.seeds) if given.data else ():
        for name in TARGETS:
            measure = partial(searched, given.data, name, given.work, seed)
            measure_once(STORED, {"target": Path(name).name, "seed": seed}, measure)
    print(as_markdown([table(pl.read_csv(STORED))]))


if __name__ == "__main__":
    main()
