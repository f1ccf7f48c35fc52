"""The peak memory of `rank` against one source of five million rows, in each streamed format.

Every command runs in a new process with an empty cache.
"""

import argparse
import gzip
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.machine import record, timed

TARGET = Path(__file__).parents[2] / "examples" / "app_feedback.csv"
FORMATS = ["csv", "tsv", "jsonl", "parquet", "csv.gz", "jsonl.gz"]


def source(rows: int) -> pl.DataFrame:
    """Distinct texts of about 100 characters, some with quotes and commas, sorted by label."""
    rng = np.random.default_rng(0)
    words = [*" ".join(pl.read_csv(TARGET)["text"]).split(), '"so"']
    phrases = pl.Series([" ".join(phrase) for phrase in rng.choice(words, (10_000, 9))])
    first, second = (phrases.gather(rng.integers(len(phrases), size=rows)) for _ in range(2))
    numbers = pl.int_range(rows, eager=True)
    text = first + " " + numbers.cast(pl.String) + " " + second
    return pl.DataFrame({"text": text, "label": numbers * 20 // rows})


def write(frame: pl.DataFrame, path: Path) -> None:
    if path.suffix == ".gz":
        plain = path.with_suffix("")
        write(frame, plain)
        with plain.open("rb") as read, gzip.open(path, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(read, packed)
    elif path.suffix in (".csv", ".tsv"):
        frame.write_csv(path, separator="," if path.suffix == ".csv" else "\t")
    else:
        (frame.write_ndjson if path.suffix == ".jsonl" else frame.write_parquet)(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    rows = parser.parse_args().rows
    frame, figures = source(rows), {}
    for suffix in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"large.{suffix}"
            write(frame, path)
            rank = [sys.executable, "-m", "headstart", "rank", TARGET, "--pool", path]
            run = timed(
                [*rank, "--workers", 1], {**os.environ, "HEADSTART_CACHE": f"{folder}/cache"}
            )
            figures[suffix] = {
                "file_megabytes": round(path.stat().st_size / 1e6),
                "peak_megabytes": round(run.peak_megabytes),
            }
    record("large_source", {"rows": rows, "formats": figures})


if __name__ == "__main__":
    main()
