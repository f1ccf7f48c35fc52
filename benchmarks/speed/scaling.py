"""How a grid's time grows with rows, its memory with sources, and what energy tracking adds."""

import argparse
import csv
import os
import sys
import tempfile
import time
from pathlib import Path

import headstart
from benchmarks.machine import Run, record, timed
from headstart.base.cost import Stopwatch

# A lap is just long enough to take a new reading of the energy.
LAPS, LAP_SECONDS = 10, 1.05


def run_grid(sources: list[Path], target: Path, rows: int, energy: str = "on") -> tuple[Run, float]:
    """A cold grid; also the seconds booked to source training."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "headstart", "grid", "--quiet", "--out", f"{scratch}/out"]
        command += [word for source in sources for word in ("--pool", source)]
        command += ["--targets", target, "--source-rows", rows, "--test-rows", 50]
        settings = {"HEADSTART_CACHE": f"{scratch}/cache", "HEADSTART_ENERGY": energy}
        run = timed([*command, "--setting", "10-shot", "--max-length", 32], os.environ | settings)
        with Path(scratch, "out", "costs.csv").open() as file:
            costs = [row for row in csv.DictReader(file) if row["stage"] == "source training"]
    return run, sum(float(row["seconds"]) for row in costs)


def processor_seconds() -> float:
    return sum(os.times()[:4])


def metering() -> dict[str, float]:
    """The processor time that tracking takes, which is far below the noise of timing two grids."""
    before = processor_seconds()
    watch = Stopwatch()
    watch.lap()
    ready = processor_seconds()
    for _ in range(LAPS):
        time.sleep(LAP_SECONDS)
        watch.lap()
    return {
        "set_up_seconds": ready - before,
        "share_of_a_core": (processor_seconds() - ready) / (LAPS * LAP_SECONDS),
    }


def short_texts(data: Path) -> tuple[list[Path], Path]:
    """Two sources and a target."""
    *sources, target = (data / "mixed" / f"{name}.jsonl.gz" for name in ("snips", "cola", "trec"))
    return sources, target


def time_by_rows(data: Path) -> dict[str, object]:
    few, many = (run_grid(*short_texts(data), rows)[1] for rows in (200, 2000))
    return {"source_training_seconds": {"200 rows": few, "2000 rows": many}, "ratio": many / few}


def memory_by_sources(data: Path) -> dict[str, object]:
    """Sources of one size, so that only their number changes."""
    with tempfile.TemporaryDirectory() as scratch:
        headstart.split(data / "topics" / "huffpost.jsonl.gz", by="label", out=scratch, quiet=True)
        *sources, target = sorted(Path(scratch, "sources").iterdir())
        runs = {count: run_grid(sources[:count], target, 32)[0] for count in (4, 20, 40)}
    return {"peak_megabytes": {f"{n} sources": run.peak_megabytes for n, run in runs.items()}}


def tracking(data: Path) -> dict[str, object]:
    meter, wall = metering(), {"on": [], "off": []}
    for energy in ("on", "off", "off", "on"):
        wall[energy].append(run_grid(*short_texts(data), 300, energy)[0].seconds)
    return {**meter, "grid_seconds": wall}


def main() -> None:
    parts = {part.__name__: part for part in (tracking, time_by_rows, memory_by_sources)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds mixed/ and topics/")
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for name in [given.only] if given.only else parts:
        record(name, parts[name](given.data))


if __name__ == "__main__":
    main()
