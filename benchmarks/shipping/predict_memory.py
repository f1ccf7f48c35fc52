"""Does `predict --out` need more memory for ten times the rows?"""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.machine import record, timed

ROWS = (20_000, 200_000)
WORDS = ("the", "app", "is", "slow", "great", "and", "crashes", "every", "day", "lovely", "so")


def write_rows(path: Path, count: int) -> Path:
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ([number, " ".join(rng.choices(WORDS, k=12))] for number in range(count))
        csv.writer(file).writerows([["id", "text"], *rows])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a saved model of single texts, or its export")
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl", "parquet", "xlsx"])
    given, peaks = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in ROWS:
            rows = write_rows(Path(scratch, f"{count}.csv"), count)
            for suffix in given.formats:
                command = [sys.executable, "-m", "headstart", "predict", given.run, rows, "--quiet"]
                run = timed([*command, "--out", Path(scratch, f"{count} answers.{suffix}")])
                peaks.setdefault(suffix, {})[count] = run.peak_megabytes
    record("predict_memory", {"peak_megabytes": peaks})


if __name__ == "__main__":
    main()
