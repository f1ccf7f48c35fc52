"""Cut the review target that the benchmarks use: 100 labelled rows, and 400 others to test on."""

import gzip
import json
import random
from pathlib import Path


def write_reviews(data: Path, out: Path, seed: int = 0) -> tuple[Path, Path]:
    with gzip.open(data / "topics" / "amazon_fdu.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = random.Random(seed).sample([json.loads(line) for line in file], 500)
    out.mkdir(parents=True, exist_ok=True)
    paths = out / "reviews.jsonl", out / "reviews_test.jsonl"
    for path, part in zip(paths, (rows[:100], rows[100:]), strict=True):
        lines = (json.dumps({"text": row["text"], "label": row["label"]}) + "\n" for row in part)
        path.write_text("".join(lines), encoding="utf-8")
    return paths
