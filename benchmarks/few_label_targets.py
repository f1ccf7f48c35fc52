"""The targets of the few-label benchmarks, their random rows, and how results are compared."""

import argparse
import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

from headstart.base.arrays import Array
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.loading import load_task
from headstart.data.task import Task
from headstart.display.document import Cell, Number
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL

#: Designs and constants are chosen on development sets. A report set is for a finished design.
TARGETS = {
    "development": (
        "ag_news atis chemprot climate_fever covid_fake_news discourse_relations "
        "global_warming_stance health_advice humaid liar logical_fallacies numeric_claims "
        "product_categories sms_spam trec_answer_selection yahoo_topics"
    ),
    "report": (
        "causal_claims check_worthiness covid_question_topics environmental_claims "
        "financial_phrasebank gold_price_direction media_bias medical_question_pairs meld_emotion "
        "peer_review_acts suggestions support_strategies switchboard_acts technical_debt"
    ),
    # Neither set above has such tasks. These two are for development.
    "long-texts": "bbc_news newsgroups20 reuters8",
    "many-classes": "banking77 clinc150",
    "language-development": (
        "de_formality it_subjectivity ja_nli ko_hate ru_acceptability sw_sentiment th_topics "
        "tr_intents"
    ),
    "language-report": (
        "ar_abuse es_nli hi_discourse_modes pt_offensive vi_constructive zh_news_topics"
    ),
}
STORED = Path(__file__).with_name("few_labels")
KEY = ["target", "rows", "seed"]
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Draw:
    """One user's sample. All the draws of a target share their test rows, and `rest` is unused."""

    target: str
    seed: int
    train: Examples
    test: Examples
    rest: Examples

    @property
    def key(self) -> dict[str, object]:
        return {"target": self.target, "rows": len(self.train), "seed": self.seed}


def parser_for(description: str | None, rows: list[int]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the folder that holds the targets' folders")
    parser.add_argument("--targets", nargs="+", default=["report"], help="names, or of their sets")
    parser.add_argument("--rows", type=int, nargs="+", default=rows)
    parser.add_argument("--pool-rows", type=int, default=500, help="the rows to draw from")
    parser.add_argument("--test-rows", type=int, default=400)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--stored", type=Path, default=STORED, help="the folder for the scores")
    parser.add_argument("--work", type=Path, default=Path("runs/few_labels"))
    parser.add_argument("--model", default=CLASSIFIER_MODEL)
    return parser


def draws(given: argparse.Namespace) -> Iterable[Draw]:
    """At random and not balanced, as a user's rows would be. There are none without --data."""
    targets = [target for name in given.targets for target in TARGETS.get(name, name).split()]
    for target in targets if given.data else ():
        rows = shuffled(given.data, target)
        test = rows.take(range(given.test_rows))
        others = np.arange(given.test_rows, len(rows))[: given.pool_rows]
        for count in given.rows:
            for seed in given.seeds:
                order = np.random.default_rng(seed).permutation(others)
                yield Draw(target, seed, rows.take(order[:count]), test, rows.take(order[count:]))


@cache
def task_named(data: Path, name: str) -> Task:
    return load_task(Data(next(data.glob(f"*/{name}.jsonl*"), data / name)))


def shuffled(data: Path, target: str) -> Examples:
    rows = task_named(data, target).rows
    return rows.take(np.random.default_rng(0).permutation(len(rows)))


def measure_once(path: Path, key: dict[str, object], measure: Callable[[], dict]) -> None:
    """Appends a row to the table unless it has one with this key, so a stopped run resumes."""
    if path.exists() and pl.read_csv(path).filter(**key).height:
        return
    found = {n: round(v, 4) if isinstance(v, float) else v for n, v in measure().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [[*key, *found]] * (file.tell() == 0) + [[*key.values(), *found.values()]]
        )


def calibration_error(confidences: Array, right: Array) -> float:
    bins = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def paired_lead(scores: pl.DataFrame, ours: str, theirs: str) -> Sequence[Cell]:
    """In points, with the half-width of its 95% interval over targets."""
    lead = (100 * (pl.col(ours) - pl.col(theirs))).mean().alias("lead")
    leads = scores.group_by("target").agg(lead)["lead"].drop_nulls().to_numpy()
    if len(leads) < 2:
        return [Number(leads[0], "+.1f") if len(leads) else "", ""]
    margin = stats.t.ppf(0.975, len(leads) - 1) * stats.sem(leads)
    return [Number(leads.mean(), "+.1f"), Number(margin, ".1f")]
