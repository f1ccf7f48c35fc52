"""What the built-in library costs in time, and how its commands grow with a library's sources.

Every command runs in a new process with an empty cache, in turn with its peer.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.few_labels.targets import shuffled
from benchmarks.machine import Run, record, timed
from headstart.data.formats.writing import write_json_lines
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, find_checkpoint
from headstart.pools.finding import built_in_libraries
from headstart.pools.library import ARRAYS_FOLDER, CATALOGUE, CATALOGUE_FILE

HEADSTART = [sys.executable, "-m", "headstart"]
MANY_SOURCES, FEW_SOURCES, TARGET_ROWS = 1000, 75, 100
LOAD = """
import sys, torch
from transformers import AutoModel, AutoTokenizer
AutoTokenizer.from_pretrained(sys.argv[1]), AutoModel.from_pretrained(sys.argv[1])
"""
FIT = """
import sys
from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, find_checkpoint
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Recipe
from headstart.runtime.jobs import target_job
from headstart.runtime.running import run_job
task, spec = load_task(Data(sys.argv[1])), EncoderSpec(find_checkpoint(DEFAULT_MODEL))
run_job(Encoder(spec), target_job(spec, Recipe(), task.rows, task.describe(task.rows), 0))
"""


def cold(command: list[object]) -> Run:
    with tempfile.TemporaryDirectory() as cache:
        return timed(command, {**os.environ, "HEADSTART_CACHE": cache})


def ratio(ours: list[object], peer: list[object], repeats: int) -> dict[str, object]:
    runs = [(cold(ours), cold(peer)) for _ in range(repeats)]
    seconds, peer_seconds = ([run.seconds for run in side] for side in zip(*runs, strict=True))
    return {
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "ratio": statistics.median(seconds) / statistics.median(peer_seconds),
        "peak_megabytes": max(run.peak_megabytes for run, _ in runs),
    }


def copies_of_built_in(folder: Path, count: int) -> Path:
    """Each copy's mean embedding is nudged, so that it has a file of its own."""
    built_in, rng, sources = built_in_libraries()[0], np.random.default_rng(0), []
    library, listings = replace(built_in, folder=folder), built_in.catalogue.sources
    shutil.copytree(built_in.folder / ARRAYS_FOLDER, folder / ARRAYS_FOLDER)
    for number in range(count):
        listing = listings[number % len(listings)]
        arrays = built_in.arrays(listing.signature)
        arrays["semb"] = arrays["semb"] * rng.normal(1, 0.1, arrays["semb"].shape).astype("float32")
        name, signature = f"{listing.name} {number}", library.store(arrays)
        sources.append(replace(listing, name=name, signature=signature))
    CATALOGUE.write(
        folder / CATALOGUE_FILE, replace(built_in.catalogue, sources=sources, start=None)
    )
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds topics/")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--growth", action="store_true", help="only print how the commands grow")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        target = scratch / "train.jsonl"
        write_json_lines(target, shuffled(given.data, "humaid").take(range(TARGET_ROWS)))
        rank = [*HEADSTART, "rank", target, "--quiet"]
        search = [*HEADSTART, "search", target, "--quiet", "--out", scratch / "run", "--overwrite"]
        by_folds = [*search, "--preset", "grid", "--ensemble"]  # it trains as the one fit does
        large, small = (
            copies_of_built_in(scratch / str(n), n) for n in (MANY_SOURCES, FEW_SOURCES)
        )
        encoder = find_checkpoint(DEFAULT_MODEL).folder
        growth = f"{MANY_SOURCES}_sources_against_{FEW_SOURCES}"
        pairs = {
            what: ([*command, "--pool", large], [*command, "--pool", small])
            for what, command in ((growth, rank), (f"search_of_{growth}", search))
        }
        if given.growth:
            print({what: ratio(*pair, given.repeats) for what, pair in pairs.items()})
            return
        pairs["rank_against_loading"] = (rank, [sys.executable, "-c", LOAD, encoder])
        pairs["search_against_one_fit"] = (by_folds, [sys.executable, "-c", FIT, target])
        record("library", {what: ratio(*pair, given.repeats) for what, pair in pairs.items()})


if __name__ == "__main__":
    main()
