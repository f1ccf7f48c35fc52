"""Headstart against sentence-transformers: encoding, and ranking a whole pool.

The peer has its defaults on a CPU, and bfloat16 and large batches on a GPU.
"""

import argparse
import gzip
import json
import os
import random
import statistics
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

from benchmarks.machine import Run, record, timed
from benchmarks.speed.reviews import write_reviews
from headstart.data.examples import Examples
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, find_checkpoint
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSpec
from headstart.profiles.embedding import embed
from headstart.runtime.local import core_count

#: On a GPU the peer tries each, and its fastest counts.
PEER_BATCHES = (256, 1024) if torch.cuda.is_available() else (32,)


def pool_texts(pool: Path) -> list[list[str]]:
    """One text a row; the two sides of a pair are joined, as the peer takes no pairs."""
    texts = []
    for path in sorted(pool.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            rows = map(json.loads, file)
            texts.append([f"{row['text']} {row.get('text_pair', '')}".strip() for row in rows])
    return texts


def same_texts(peer: SentenceTransformer, texts: list[str], repeats: int) -> dict[str, object]:
    encoder = Encoder(EncoderSpec(find_checkpoint(DEFAULT_MODEL)))
    rows = Examples(tuple(texts), None, (None,) * len(texts))
    sides = {
        "headstart": lambda: next(embed(encoder, [rows], core_count()))["semb"],
    }
    peers = {
        f"peer, batches of {n}": partial(
            peer.encode, texts, batch_size=n, normalize_embeddings=True
        )
        for n in PEER_BATCHES
    }
    sides |= peers
    seconds, vectors = {side: [] for side in sides}, {}
    for _ in range(repeats):  # in turn, so that a noisy machine slows both alike
        for side, encode in sides.items():
            start = time.perf_counter()
            vectors[side] = encode()
            seconds[side].append(time.perf_counter() - start)
    medians = {side: statistics.median(times) for side, times in seconds.items()}
    best = min(peers, key=medians.get)
    return {
        "texts": len(texts),
        "seconds": seconds,
        "speed_up": medians[best] / medians["headstart"],
        "lowest_cosine": float((vectors["headstart"] * vectors[best]).sum(axis=1).min()),
    }


def rank(pool: Path, target: Path, scratch: str) -> Run:
    command = [sys.executable, "-m", "headstart", "rank", target, "--pool", pool, "--quiet"]
    return timed(command, {**os.environ, "HEADSTART_CACHE": f"{scratch}/cache"})


def second_target(data: Path) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        targets = [write_reviews(data, Path(scratch, str(n)), seed=n)[0] for n in range(4)]
        cold = rank(data / "mixed", targets[0], scratch).seconds
        warm, start_up = [], []
        for n, target in enumerate(targets[1:]):
            warm.append(rank(data / "mixed", target, scratch).seconds)
            # Start-up is what the same command takes with next to nothing to read or encode.
            tiny = [Path(scratch, f"{name}{n}.csv") for name in ("source", "target")]
            for path in tiny:
                path.write_text(f"text,label\ngood {path.stem},1\nbad {path.stem},0\n")
            start_up.append(rank(*tiny, scratch).seconds)
    return {
        "cold_seconds": cold,
        "later_target_seconds": warm,
        "start_up_seconds": start_up,
        "share_of_cold": (statistics.median(warm) - statistics.median(start_up)) / cold,
    }


def whole_pool(peer: SentenceTransformer, data: Path, texts: list[list[str]]) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        cold = rank(data / "mixed", write_reviews(data, Path(scratch))[0], scratch)
    start = time.perf_counter()
    for source in texts:
        peer.encode(source, batch_size=PEER_BATCHES[0])
    peer_seconds = time.perf_counter() - start
    return {
        "sources": len(texts),
        "rows": sum(map(len, texts)),
        "peer_seconds": peer_seconds,
        "cold_seconds": cold.seconds,
        "speed_up": peer_seconds / cold.seconds,
        "cold_peak_megabytes": cold.peak_megabytes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds mixed/ and topics/")
    parser.add_argument("--texts", type=int, default=1500)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["encoding", "second_target", "ranking"])
    given = parser.parse_args()
    peer, texts = SentenceTransformer(DEFAULT_MODEL), pool_texts(given.data / "mixed")
    if torch.cuda.is_available():
        peer.bfloat16()
    drawn = random.Random(0).sample([text for source in texts for text in source], given.texts)
    about = {"peer": f"sentence-transformers {version('sentence-transformers')}"}
    parts = {
        "encoding": lambda: about | same_texts(peer, drawn, given.repeats),
        "second_target": lambda: second_target(given.data),
        "ranking": lambda: about | whole_pool(peer, given.data, texts),  # the peer takes long
    }
    for name in [given.only] if given.only else parts:
        record(name, parts[name]())


if __name__ == "__main__":
    main()
