"""Source training against the `adapters` Trainer: same model, rows and epochs.

The peer has its default batches of 8 on a CPU, and bfloat16 and larger ones on a GPU.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch

from benchmarks.machine import record
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.loading import load_task
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, find_checkpoint
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.encoding.stacks import PaddedStack
from headstart.models.recipe import Recipe
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS, ApplyJob, TrainJob, source_job
from headstart.runtime.running import run_job
from headstart.runtime.scheduler import Scheduler

SOURCES = ("sst2", "trec")
PEER_SETTINGS = (
    {"bf16": True, "per_device_train_batch_size": 32} if torch.cuda.is_available() else {}
)
#: A training, and the rows on which to score its model.
Case = tuple[TrainJob, Examples]


def case_for(data: Path, spec: EncoderSpec, source: str, rows: int, seed: int) -> Case:
    task = load_task(Data(data / "mixed" / f"{source}.jsonl.gz"))
    train, test = task.sample(task.training(), rows, 0), task.sample(task.held_out()[1], 800, 0)
    return source_job(spec, Recipe(), train, task.describe(train), seed), test


def warm_up(job: TrainJob) -> TrainJob:
    return replace(job, rows=job.rows.take(range(8)))


def run_peer(python: Path, cases: list[Case], threads: int | None) -> list[dict]:
    described = [
        {
            "texts": job.rows.texts,
            "labels": job.kind.matrix(job.rows).argmax(axis=1).tolist(),
            "test": test.texts,
            "classes": job.kind.outputs,
            "seed": job.seed,
        }
        for job, test in cases
    ]
    with tempfile.TemporaryDirectory() as scratch:
        request, answer = Path(scratch, "request.json"), Path(scratch, "answer.json")
        model = str(cases[0][0].encoder.checkpoint.folder)
        asked = {"model": model, "jobs": described, "threads": threads, "settings": PEER_SETTINGS}
        request.write_text(json.dumps(asked))
        script = Path(__file__).parents[1] / "peers" / "adapters_trainer.py"
        subprocess.run([python, script, request, answer], check=True, stdout=subprocess.DEVNULL)
        return json.loads(answer.read_text())


def side_by_side(python: Path, cases: list[Case]) -> dict[str, object]:
    """Each side has the whole machine. Start-up and scoring are outside the timing on both."""
    jobs = [job for job, _ in cases]
    with Scheduler(Hardware(), Messages(quiet=True)) as scheduler:
        scheduler.map("Starting", scheduler.run, [warm_up(jobs[0])] * scheduler.executor.size)
        start = time.perf_counter()
        scheduler.map("Training", scheduler.run, jobs)  # `run` bypasses the cache
        seconds = time.perf_counter() - start
        applied = scheduler.map("Scoring", scheduler.run, [ApplyJob(*case) for case in cases])
    answers = run_peer(python, cases, None)
    scores = {"headstart": [], "peer": []}
    for (job, test), ours, theirs in zip(cases, applied, answers, strict=True):
        gold, kind = test.labels, job.kind
        scores["headstart"].append(kind.score(gold, kind.decode(ours.arrays[OUTPUTS], test)))
        scores["peer"].append(kind.score(gold, [kind.classes[i] for i in theirs["predicted"]]))
    peer_seconds = sum(answer["seconds"] for answer in answers)
    return {
        "peer": f"adapters {answers[0]['version']}",
        "peer_settings": PEER_SETTINGS,
        "seconds": {"headstart": seconds, "peer": peer_seconds},
        "speed_up": peer_seconds / seconds,
        "scores": scores,
        "points_above_peer": 100 * (fmean(scores["headstart"]) - fmean(scores["peer"])),
    }


def step_by_step(python: Path, tuned: TrainJob) -> dict[str, float]:
    """Seconds on one core as each change is added to the ones before it."""
    encoder = Encoder(tuned.encoder)
    packed, padded = encoder.stack, PaddedStack(encoder.stack.model)
    every_layer = replace(tuned, architecture=replace(tuned.architecture, first_layer=0))
    dropout = replace(every_layer, dropout=True)
    small = replace(dropout, schedule=replace(tuned.schedule, batch_size=8))
    steps = {
        "our loop with the peer's settings": (padded, small),
        "no padding": (packed, small),
        "batches of 16": (packed, dropout),
        "no dropout, so the first layer is computed once": (packed, every_layer),
        "no adapter in the first layer, so two are": (packed, tuned),
    }
    seconds = {"peer": run_peer(python, [(tuned, tuned.rows.take([]))], threads=1)[0]["seconds"]}
    run_job(encoder, warm_up(tuned))
    for name, (encoder.stack, job) in steps.items():
        seconds[name] = run_job(encoder, job).costs[job.stage].seconds
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mixed/")
    parser.add_argument("--peer-python", type=Path, required=True, help="has `adapters` installed")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    spec = EncoderSpec(find_checkpoint(DEFAULT_MODEL))
    seeds = range(given.seeds)
    cases = [case_for(given.data, spec, s, given.rows, seed) for s in SOURCES for seed in seeds]
    figures = side_by_side(given.peer_python, cases)
    if not torch.cuda.is_available():  # a GPU keeps no lower layers, so the steps do not apply
        short, _ = case_for(given.data, spec, SOURCES[0], 240, 0)
        figures["seconds_on_one_core"] = step_by_step(given.peer_python, short)
    about = {"sources": SOURCES, "rows": given.rows, "seeds": given.seeds}
    record("training", about | figures)


if __name__ == "__main__":
    main()
