"""`serve` against a plain FastAPI handler around sentence-transformers, on the same encoder.

Sixteen clients on loopback each send one text at a time. The peer's handler is written in three
ways. Every answer of `serve` is checked against `predict`.
"""

import argparse
import asyncio
import contextlib
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import psutil
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

import headstart
from benchmarks.machine import record
from benchmarks.shipping.serving_speed import SOURCES, TRAIN_ROWS
from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL
from headstart.models.encoding.spec import EncoderSettings

CLIENTS, TEXTS, WARM_UP, PARTS = 16, 500, 32, 10
PEER = Path(__file__).parents[1] / "peers" / "plain_service.py"
PEER_ROUTES = ("/def", "/async", "/def-one-thread")


@contextlib.contextmanager
def running(*arguments: object) -> Iterator[tuple[psutil.Popen, int]]:
    """Start a service, whose last argument is its port, and wait until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, *map(str, arguments), str(port)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    try:
        while not any(found.status == psutil.CONN_LISTEN for found in process.net_connections()):
            if process.poll() is not None:
                raise SystemExit(f"{command} stopped")
            time.sleep(0.1)
        yield process, port
    finally:
        process.terminate()
        process.wait()


async def ask(port: int, route: str, texts: list[str]) -> tuple[list[str | None], list[float]]:
    """Give each text's label, or None if it was lost, and how long it took.

    The clients speak HTTP by hand, since a library would take the cores from the service.
    """
    labels, waits, jobs = [None] * len(texts), [], enumerate(texts)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            for number, text in jobs:
                body, start = json.dumps({"texts": [text]}), time.perf_counter()
                head = (
                    f"Host: here\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                )
                writer.write(f"POST {route} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
                head = await reader.readuntil(b"\r\n\r\n")
                reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                waits.append(time.perf_counter() - start)
                if head.startswith(b"HTTP/1.1 200"):
                    labels[number] = json.loads(reply)["predictions"][0]["label"]

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return labels, waits


def measure(
    service: tuple[psutil.Popen, int], route: str, texts: list[str], count: int, parts: int = 1
) -> tuple[dict, list[str | None]]:
    (process, port), asked = service, [texts[n % len(texts)] for n in range(count)]
    asyncio.run(ask(port, route, texts[-WARM_UP:]))
    labels, waits, memory = [], [], []
    start, used = time.perf_counter(), sum(process.cpu_times()[:2])
    for part in np.array_split(np.array(asked, dtype=object), parts):
        found, took = asyncio.run(ask(port, route, part.tolist()))
        labels, waits = labels + found, waits + took
        memory.append(round(process.memory_info().rss / 1e6, 1))
    figures = {
        "requests": count,
        "a_second": count / (time.perf_counter() - start),
        "cpu_ms_each": 1000 * (sum(process.cpu_times()[:2]) - used) / count,
        "median_and_99th_ms": (1000 * np.quantile(waits, [0.5, 0.99])).tolist(),
        "lost": labels.count(None),
        "megabytes_as_it_went": memory,
    }
    return figures, labels


def compare(data: Path, model: str, requests: int, fewer: int, work: Path) -> dict[str, object]:
    tasks = [load_task(Data(data / "mixed" / f"{name}.jsonl.gz")) for name in SOURCES]
    train, spec = tasks[0].sample(tasks[0].rows, TRAIN_ROWS, seed=0), EncoderSettings(model).spec
    texts = random.Random(0).sample(sorted({t for task in tasks for t in task.rows.texts}), TEXTS)
    if not (head := work / "peer.joblib").exists():
        table = {"text": train.texts, "label": train.labels}
        headstart.search(table, "none", model=model, effort="low", out=work / "run", quiet=True)
        headstart.export(work / "run", out=work / "shipped", overwrite=True)
        encoder = SentenceTransformer(str(spec.checkpoint.folder), device="cpu")
        vectors = encoder.encode(list(train.texts), prompt=spec.prompt)
        joblib.dump(LogisticRegression(max_iter=1000).fit(vectors, train.labels), head)
    with running(PEER, spec.checkpoint.folder, spec.prompt, head) as service:
        peers = {route: measure(service, route, texts, fewer)[0] for route in PEER_ROUTES}
    with running("-m", "headstart", "serve", work / "shipped", "--quiet", "--port") as service:
        ours, labels = measure(service, "/predict", texts, requests, PARTS)
    expected = headstart.load(work / "shipped").predict(texts)
    ours["unlike_predict"] = sum(one != expected[n % TEXTS] for n, one in enumerate(labels))
    ours["times_faster"] = {r: ours["a_second"] / peer["a_second"] for r, peer in peers.items()}
    versions = {name: version(name) for name in ("fastapi", "uvicorn", "sentence-transformers")}
    return {"encoder": model, "clients": CLIENTS, **versions, "peer": peers, "serve": ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds mixed/")
    parser.add_argument("--model", default=CLASSIFIER_MODEL)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--peer-requests", type=int, default=250, help="for each of its handlers")
    parser.add_argument("--work", type=Path, help="a folder that keeps the trained models")
    given = parser.parse_args()
    name = Path(given.model).name
    with tempfile.TemporaryDirectory() as scratch:
        work = (given.work or Path(scratch)).resolve() / name
        found = compare(given.data, given.model, given.requests, given.peer_requests, work)
        record(f"service_{name}", found)


if __name__ == "__main__":
    main()
