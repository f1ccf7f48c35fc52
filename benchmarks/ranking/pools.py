"""Three pools with twenty small targets, cut from the public data, and their grids."""

import argparse
import shutil
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

import polars as pl

import headstart
from headstart.base.arrays import Array
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.formats.writing import write_json_lines
from headstart.data.loading import load_task
from headstart.data.overlap import Fingerprints, copies_of
from headstart.data.task import Task
from headstart.pools.source_samples import Sampling
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.research.grids.folder import GridFolder
from headstart.research.study import Study, StudySettings, open_study
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS
from headstart.runtime.scheduler import TARGET_RUNS
from headstart.runtime.store import Store

STORED, WORK = Path(__file__).parent / "scores", Path("runs/few_shot")
# The files hold only the rows to use, so the setting takes them all.
SETTING, SEEDS = "full-full", 3
SOURCE_ROWS, TEST_ROWS, FEW_ROWS = 1000, 300, 50
SECTIONS, SOURCE_EVENTS, TARGET_EVENTS = 16, 16, 5

#: Training rows by target. sst5, mr and subj share sentences with sst2, and are left out.
MIXED_TARGETS = {
    "trec": 100,
    "atis": 100,
    "goemotions_ekman": 100,
    "airline_sentiment": 80,
    "financial_phrasebank": 60,
    "sst2": 50,
    "disaster_tweets": 50,
    "scitail": 50,
}
MIXED_SOURCES = (
    *("ag_news", "amazon_stars", "banking77", "cola", "imdb", "isear", "mnli", "mrpc"),
    *("political_bias", "qnli", "qqp", "sms_spam", "snips", "snli", "stsb", "humaid"),
)


def mixed(data: Path, out: Path) -> None:
    """Unrelated tasks, each with labels of its own."""

    def read(name: str) -> Task:
        return load_task(Data(next(data.glob(f"*/{name}.jsonl.gz"), data / name)))

    targets = {name: _halves(read(name), rows) for name, rows in MIXED_TARGETS.items()}
    write_pool(out, {name: read(name) for name in MIXED_SOURCES}, targets)


def huffpost(data: Path, out: Path) -> None:
    """Sixteen news sections, each against the rest; seven of them are also targets."""
    sizes = {"source_rows": SOURCE_ROWS, "train_rows": FEW_ROWS, "test_rows": TEST_ROWS}
    collection = data / "topics" / "huffpost.jsonl.gz"
    headstart.split(collection, by="label", out=out, tasks=SECTIONS, unlabelled_rows=0, **sizes)
    for place, folder in enumerate(sorted((out / "targets").iterdir())):
        if place % 2 or place == 14:
            shutil.rmtree(folder)


def crisis(data: Path, out: Path) -> None:
    """One set of six labels over many events: the sixteen largest teach the next five."""
    rows = pl.read_ndjson(data / "topics" / "crisislex_t26.jsonl.gz")
    events = [
        name
        for name, _ in Counter(rows["domain"].sort()).most_common(SOURCE_EVENTS + TARGET_EVENTS)
    ]
    tasks = {
        name: load_task(Data(rows.filter(domain=name).select("text", "label"))) for name in events
    }
    targets = {name: _halves(tasks[name], FEW_ROWS) for name in events[SOURCE_EVENTS:]}
    write_pool(out, {name: tasks[name] for name in events[:SOURCE_EVENTS]}, targets)


POOLS = {"mixed": mixed, "huffpost": huffpost, "crisis": crisis}


def _halves(task: Task, rows: int) -> tuple[Examples, Examples]:
    train = task.sample(task.training(), rows, 0)
    rest = held_out[1] if (held_out := task.held_out()) else task.training()
    return train, task.sample(rest.where(~copies_of(train, rest)), TEST_ROWS, 0)


def write_pool(
    out: Path, sources: dict[str, Task], targets: dict[str, tuple[Examples, Examples]]
) -> None:
    """No source keeps a text of any target, so one model of each source serves them all."""
    taken = Fingerprints.union(Fingerprints.of(rows) for pair in targets.values() for rows in pair)
    for name, task in sources.items():
        rows = task.training()
        rows = task.sample(rows.where(~Fingerprints.of(rows).shared_with(taken)), SOURCE_ROWS, 0)
        write_json_lines(out / "sources" / f"{name}.jsonl", rows)
    for name, parts in targets.items():
        for split, rows in zip(("train", "test"), parts, strict=True):
            write_json_lines(out / "targets" / name / f"{split}.jsonl", rows)


def measure(name: str, data: Path, work: Path) -> None:
    """Three seeds for the targets, from one model of each source."""
    tasks, grid = work / name / "tasks", work / name / "grid"
    POOLS[name](data, tasks)
    headstart.grid(tasks, out=grid, setting=SETTING, seeds=SEEDS, source_seeds=1)
    if name == "crisis":
        headstart.grid(tasks, out=grid, setting="zero-shot")
    store(name, grid)


def store(name: str, grid: Path) -> None:
    (STORED / name).mkdir(parents=True, exist_ok=True)
    for file in ("scores.csv", "costs.csv"):
        shutil.copy(grid / file, STORED / name / file)


def study_of(
    grid: Path, setting: str = SETTING, workers: int | None = None
) -> AbstractContextManager[Study]:
    settings = StudySettings(
        setting=setting,
        sampling=Sampling(rank_rows=DEFAULT_SAMPLE),
        hardware=Hardware(workers=workers),
        model=None,
        pipeline=DEFAULT_PIPELINE,
        quiet=True,
    )
    return open_study(grid, settings)


def cell_outputs(grid: Path, setting: str) -> dict[tuple[str, str, int], Array]:
    """What each cell's model gave for the test rows, by target, source and seed, from the cache."""
    cells = [cell for place, cell in GridFolder(grid).cells().items() if place.setting == setting]
    entries = ((cell.place, Store().get(TARGET_RUNS, cell.key)) for cell in cells)
    return {
        (place.target, place.source, place.seed): entry.arrays[OUTPUTS]
        for place, entry in entries
        if entry and OUTPUTS in entry.arrays
    }


def save(rows: list[dict[str, object]], path: Path, figures: int = 5) -> None:
    table = pl.DataFrame(rows, infer_schema_length=None)
    table.with_columns(pl.col(pl.Float64).round_sig_figs(figures)).write_csv(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mixed/")
    parser.add_argument("--work", type=Path, default=WORK)
    given = parser.parse_args()
    for pool in POOLS:
        measure(pool, given.data, given.work)


if __name__ == "__main__":
    main()
