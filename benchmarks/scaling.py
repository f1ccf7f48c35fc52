"""How a grid's time grows with rows, its memory with sources, and what energy tracking adds."""

import argparse
import csv
import os
import sys
import tempfile
import time
from pathlib import Path

from machine import Run, record, timed

from headstart.base.cost import Stopwatch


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
    for _ in range(10):
        time.sleep(1.05)  # just long enough for every lap to take a new reading
        watch.lap()
    return {
        "set_up_seconds": ready - before,
        "share_of_a_core": (processor_seconds() - ready) / 10.5,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mixed/")
    mixed = parser.parse_args().data / "mixed"
    target, short = mixed / "trec.jsonl.gz", [mixed / f"{n}.jsonl.gz" for n in ("snips", "cola")]
    others = [path for path in sorted(mixed.glob("*.jsonl.gz")) if path != target]
    meter = metering()
    (_, few_rows), (_, many_rows) = (run_grid(short, target, rows) for rows in (200, 2000))
    few, many = (run_grid(others[:count], target, 32)[0] for count in (4, 28))
    wall = {"on": [], "off": []}
    for energy in ("on", "off", "off", "on"):
        wall[energy].append(run_grid(short, target, 300, energy)[0].seconds)
    figures = {
        "source_training_seconds": {"200 rows": few_rows, "2000 rows": many_rows},
        "time_ratio": many_rows / few_rows,
        "peak_megabytes": {"4 sources": few.peak_megabytes, "28 sources": many.peak_megabytes},
        "tracking": {**meter, "grid_seconds": wall},
    }
    record("scaling", figures)


if __name__ == "__main__":
    main()
