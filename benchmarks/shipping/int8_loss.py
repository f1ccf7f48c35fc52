"""What int8 costs in macro-F1, on development targets."""

import argparse
import statistics
import tempfile
from operator import ne
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

import headstart
from benchmarks.machine import record
from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL

#: Those with the shortest texts, and one of pairs.
TARGETS = "product_categories atis sms_spam liar global_warming_stance discourse_relations"
TRAIN_ROWS, TEST_ROWS = 100, 400


def compare(data: Path, target: str, model: str) -> dict[str, float]:
    task = load_task(Data(next(data.glob(f"*/{target}.jsonl*"))))
    order = np.random.default_rng(0).permutation(len(task.rows))
    test, train = task.rows.take(order[:TEST_ROWS]), task.rows.take(order[-TRAIN_ROWS:])
    with tempfile.TemporaryDirectory() as run:
        table = task.describe(train).columns(train)
        headstart.search(table, "none", model=model, effort="low", out=run, quiet=True)
        found = {
            precision: headstart.load(run, precision=precision).predict(test.texts, test.pairs)
            for precision in ("float32", "int8")
        }
    scores = {name: f1_score(test.labels, own, average="macro") for name, own in found.items()}
    figures = {**scores, "changed_share": statistics.fmean(map(ne, *found.values()))}
    print(target, figures, flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds mixed/ and more/")
    parser.add_argument("--model", default=CLASSIFIER_MODEL)
    parser.add_argument("--targets", nargs="+", default=TARGETS.split())
    given = parser.parse_args()
    targets = {target: compare(given.data, target, given.model) for target in given.targets}
    lost = statistics.fmean(100 * (own["float32"] - own["int8"]) for own in targets.values())
    record("int8_loss", {"encoder": given.model, "mean_points_lost": lost, "targets": targets})


if __name__ == "__main__":
    main()
