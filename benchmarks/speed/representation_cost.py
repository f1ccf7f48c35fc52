"""All the embedding representations together against SEmb alone, on the same rows, from cold."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.machine import record
from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.profiles.profile import Profile
from headstart.profiles.profiler import DEFAULT_SAMPLE, Profiler
from headstart.ranking.selectors.feature import Comparison
from headstart.ranking.selectors.feature_sets import parse_features
from headstart.research.features.command import needs_of
from headstart.runtime.hardware import Hardware
from headstart.runtime.scheduler import Scheduler

TASKS = (
    "amazon_stars",
    "ag_news",
    "airline_sentiment",
    "banking77",
    "isear",
    "rte",
    "sst2",
    "subj",
)
SIDES = {"semb": ["semb"], "all": ["static", "contextual", "pwe", "dce", "topics", "semb"]}


def seconds_for(names: list[str], rows: list[tuple]) -> float:
    """Encoding, caching and every feature; loading the encoder is left out on both sides."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HEADSTART_CACHE"] = scratch
        messages, encoder = Messages(quiet=True), EncoderSettings(DEFAULT_MODEL)
        with Scheduler(Hardware(), messages) as scheduler:
            scheduler.load(encoder.spec)
            start, features = time.perf_counter(), parse_features(names, None)
            profiles, profiler = [Profile(*task) for task in rows], Profiler(scheduler, encoder)
            target, *sources = profiler.complete(profiles, needs_of(features))
            comparison = Comparison(target, sources, seed=0)
            for feature in features:
                comparison.values(feature)
            return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mixed/")
    parser.add_argument("--repeats", type=int, default=2)
    given, rows = parser.parse_args(), []
    for name in TASKS:
        task = load_task(Data(given.data / "mixed" / f"{name}.jsonl.gz"))
        drawn = task.sample(task.training(), DEFAULT_SAMPLE if rows else 100, seed=0)
        rows.append((name, drawn, task.describe(drawn), len(drawn)))
    seconds = {side: [] for side in SIDES}
    for _ in range(given.repeats):
        for side, names in SIDES.items():
            seconds[side].append(seconds_for(names, rows))
    ratio = statistics.mean(seconds["all"]) / statistics.mean(seconds["semb"])
    record("representations", {"tasks": TASKS, "seconds": seconds, "ratio": ratio})


if __name__ == "__main__":
    main()
