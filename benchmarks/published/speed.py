"""A winner that joins a published model, against transformers' pipelines on the same checkpoints.

The peer runs the published model's own pipeline and the small encoder's feature extraction, on
texts sorted by length, at the best of its batch sizes. Both sides are in float32, but for `int8`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import transformers

import headstart
from benchmarks.few_labels.targets import shuffled, task_named
from benchmarks.machine import record
from benchmarks.published.peers import NLI, folder_of
from headstart.data.kinds import KINDS
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, find_checkpoint
from headstart.models.saved.manifest import STUDENT_FOLDER

#: By target, the model and its pipeline.
CASES = {
    "gold_price_direction": (NLI, "zero-shot-classification"),
    "causal_claims": ("MoritzLaurer/deberta-v3-large-zeroshot-v2.0", "zero-shot-classification"),
    "chemicals_diseases": ("dslim/bert-base-NER", "token-classification"),
}
TRAIN_ROWS, UNLABELLED, BATCH_SIZES = 100, 60, (8, 32)


def address_of(name: str) -> str:
    return f"hf://models/{name}"


def seconds(work: Callable[[list[str]], object], texts: list[str]) -> float:
    work(texts[:2])
    start = time.perf_counter()
    work(texts)
    return time.perf_counter() - start


def peer_seconds(task: str, folder: str, texts: list[str], **options: object) -> float:
    pipeline = transformers.pipeline(task, folder, device="cpu", dtype="float32")
    ordered = sorted(texts, key=len)
    return min(seconds(partial(pipeline, batch_size=n, **options), ordered) for n in BATCH_SIZES)


def measured(data: Path, target: str, count: int, work: Path) -> dict[str, object]:
    (name, task), rows = CASES[target], shuffled(data, target)
    kind, texts = KINDS[task_named(data, target).kind], list(rows.texts[:count])
    train = rows.take(range(count, count + TRAIN_ROWS))
    train += rows.take(range(len(rows) - UNLABELLED, len(rows))).without_labels()
    given, run = headstart.Data(kind.columns(train), kind=kind.name), work / "run"
    found = headstart.search(given, address_of(name), out=run, quiet=True)
    if not found.chosen:
        return {"winner": found.winner}
    exported = headstart.export(run, out=work / "int8", int8=True, quiet=True).out
    ours = {"float32": run, "int8": exported, "student": run / STUDENT_FOLDER}
    headstart.search(given, "none", out=work / "small", quiet=True)
    each = {}
    for side, folder in {**ours, "small encoder": work / "small"}.items():
        model = headstart.load(folder, device="cpu")
        each[side] = min(seconds(model.predict, texts) for _ in BATCH_SIZES)  # as often as the peer
    classes = {"candidate_labels": list(model.classes_)} if kind.exclusive else {}
    small = str(find_checkpoint(CLASSIFIER_MODEL).folder)
    peer = peer_seconds(task, folder_of(name), texts, **classes)
    peer += peer_seconds("feature-extraction", small, texts, return_tensors=True)
    return {
        "winner": found.winner,
        "classes": len(model.classes_),
        "texts_a_second": {side: count / own for side, own in {**each, "peer": peer}.items()},
        "times_faster": {side: peer / each[side] for side in ("float32", "int8")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--texts", type=int, default=32)
    given, found = parser.parse_args(), {}
    for target in CASES:
        with tempfile.TemporaryDirectory() as work:
            found[target] = measured(given.data, target, given.texts, Path(work))
    record("published_speed", found)


if __name__ == "__main__":
    main()
