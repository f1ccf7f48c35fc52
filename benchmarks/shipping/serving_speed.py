"""A shipped model against sentence-transformers with logistic regression, on the same encoder."""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

import headstart
from benchmarks.machine import record
from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings

#: Short requests and questions. The first also gives the rows to train on.
SOURCES = ("snips", "trec", "atis")
TRAIN_ROWS, SINGLE_TEXTS = 100, 60
PEER_START = """
import joblib
from sentence_transformers import SentenceTransformer

encoder = SentenceTransformer({folder!r}, device="cpu")
print(joblib.load("peer.joblib").predict(encoder.encode([{text!r}], prompt={prompt!r})))
"""


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def against_peer(measured: dict[str, float]) -> dict[str, object]:
    faster = {side: measured["peer"] / own for side, own in measured.items() if side != "peer"}
    return {"seconds": measured, "times_faster": faster}


def first_answer(script: str, folder: Path) -> float:
    start, environment = time.perf_counter(), {**os.environ, "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", script]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def compare(data: Path, model: str, count: int, work: Path) -> dict[str, object]:
    tasks = [load_task(Data(data / "mixed" / f"{name}.jsonl.gz")) for name in SOURCES]
    train = tasks[0].sample(tasks[0].rows, TRAIN_ROWS, seed=0)
    texts = random.Random(0).sample(sorted({t for task in tasks for t in task.rows.texts}), count)
    spec = EncoderSettings(model).spec
    encoder = SentenceTransformer(str(spec.checkpoint.folder), device="cpu")

    def embed(some: list[str]) -> np.ndarray:
        return encoder.encode(some, prompt=spec.prompt)

    if not (work / "peer.joblib").exists():
        table = {"text": train.texts, "label": train.labels}
        headstart.search(table, "none", model=model, effort="low", out=work / "run", quiet=True)
        for name in ("float32", "int8"):
            headstart.export(work / "run", out=work / name, int8=name == "int8", overwrite=True)
        head = LogisticRegression(max_iter=1000).fit(embed(list(train.texts)), train.labels)
        joblib.dump(head, work / "peer.joblib")
    head = joblib.load(work / "peer.joblib")
    sides = {
        "peer": lambda some: head.predict(embed(some)),
        "float32": headstart.load(work / "run", device="cpu").predict,
        "int8": headstart.load(work / "int8").predict,
    }
    # In turn, so that a noisy machine slows all alike. The first calls also warm each side up.
    single = [[seconds(side, [text]) for side in sides.values()] for text in texts[:SINGLE_TEXTS]]
    latency = dict(zip(sides, map(statistics.median, zip(*single, strict=True)), strict=True))
    whole = {name: seconds(side, texts) for name, side in sides.items()}
    card = (work / "float32" / "README.md").read_text().split("```python")[1].split("```")[0]
    peer = PEER_START.format(folder=str(spec.checkpoint.folder), text=texts[0], prompt=spec.prompt)
    starts = {
        "peer": first_answer(peer, work),
        "float32": first_answer(f"{card}\nprint(predict({texts[:1]!r}))", work / "float32"),
    }
    lengths = map(len, encoder.tokenizer([spec.prompt + text for text in texts])["input_ids"])
    return {
        "encoder": model,
        "peer": f"sentence-transformers {version('sentence-transformers')}",
        "onnxruntime": version("onnxruntime"),
        "texts": count,
        "tokens_a_text": statistics.fmean(lengths),
        "one_text": against_peer(latency),
        "all_texts": against_peer(whole),
        "new_process": against_peer(starts),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds mixed/")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--texts", type=int, default=10_000)
    parser.add_argument("--work", type=Path, help="a folder that keeps the trained models")
    given = parser.parse_args()
    name = Path(given.model).name
    with tempfile.TemporaryDirectory() as scratch:
        work = (given.work or Path(scratch)).resolve() / name
        record(f"serving_{name}", compare(given.data, given.model, given.texts, work))


if __name__ == "__main__":
    main()
