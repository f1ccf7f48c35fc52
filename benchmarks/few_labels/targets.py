"""The targets of the few-label benchmarks, their random rows, and how results are compared."""

import argparse
import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import KINDS, Kind, Regression
from headstart.data.loading import load_task
from headstart.data.task import Task
from headstart.display.document import Cell, Number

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
    "more-development": (
        "adverse_drug_events annomi_therapist app_reviews commit_type edos_sexism fomc_stance "
        "healthver hint3_curekart paper_field politeness requirement_type scicite "
        "twitter_complaints unfair_tos"
    ),
    "pairs-development": "argument_stance key_point_matching mrpc qqp scitail",
    "many-classes": "banking77 clinc150",
    "language-development": (
        "de_formality it_subjectivity ja_nli ko_hate ru_acceptability sw_sentiment th_topics "
        "tr_intents de_germeval18 fr_masakhanews id_emotion ja_counterfactual"
    ),
    "language-report": (
        "ar_abuse es_nli hi_discourse_modes pt_offensive vi_constructive zh_news_topics"
    ),
    "multilabel-development": (
        "cancer_hallmarks github_emotions hotel_review_aspects meme_persuasion trec_is"
    ),
    "multilabel-report": (
        "citation_intents course_review_aspects readme_sections unhealthy_comments"
    ),
    "regression-development": (
        "emobank_valence reader_distress review_specificity word_complexity stsb amazon_stars"
    ),
    "regression-report": "answer_grading editorial_sentiment question_intimacy reading_ease",
    "tagging-development": (
        "ml_papers product_titles conll2000_chunking crossner_ai crossner_literature "
        "crossner_music crossner_politics crossner_science mit_restaurant sec_filings ud_ewt "
        "ud_pud wnut17"
    ),
    "tagging-report": "chemicals_diseases legal_filings recipe_ingredients software_questions",
    "long-development": "brown_genres imdb bbc_news medical_abstracts",
    "long-report": "hyperpartisan_news protocol_proposals reading_level",
    "qa-development": (
        "subjqa_books subjqa_electronics subjqa_grocery subjqa_movies subjqa_restaurants "
        "subjqa_tripadvisor"
    ),
    "qa-report": "covid_qa policyqa sleepqa",
}
#: The sets of these kinds are tested on fewer rows than the usual 400, as they cost more to read.
_TEST_ROWS = {"multilabel": 300, "regression": 300, "tagging": 300, "long": 150, "qa": 300}
#: After a target's name, it puts numbers in place of the classes' names.
CODED = "_coded"
STORED = Path(__file__).with_name("scores")
KEY = ["target", "rows", "seed"]


@dataclass(frozen=True)
class Draw:
    """One user's sample. `rest` is what the draw left unused."""

    target: str
    seed: int
    train: Examples
    test: Examples
    rest: Examples
    kind: type[Kind]

    @property
    def key(self) -> dict[str, object]:
        return {"target": self.target, "rows": len(self.train), "seed": self.seed}

    def written(self, work: Path) -> tuple[Path, Path]:
        """Write the labelled rows and the test rows as a user's files, and give their paths."""
        folder = work / f"{self.target}-{len(self.train)}-{self.seed}"
        for name, rows in (("train", self.train), ("test", self.test)):
            write_json_lines(folder / f"{name}.jsonl", rows, self.kind)
        return folder / "train.jsonl", folder / "test.jsonl"


def parser_for(description: str | None, rows: list[int]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the folder that holds the targets' folders")
    parser.add_argument("--targets", nargs="+", default=["report"], help="names, or of their sets")
    parser.add_argument("--rows", type=int, nargs="+", default=rows)
    parser.add_argument("--pool-rows", type=int, default=500, help="the rows to draw from")
    parser.add_argument("--test-rows", type=int, help="by default 400, or the set's own")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--resplit", action="store_true", help="new test rows for each seed")
    parser.add_argument("--stored", type=Path, default=STORED, help="the folder for the scores")
    parser.add_argument("--work", type=Path, default=Path("runs/few_labels"))
    return parser


def draws(given: argparse.Namespace) -> Iterable[Draw]:
    """At random and not balanced, as a user's rows would be. There are none without --data.

    With --resplit each seed deals the test rows anew too, which gets more from few rows read.
    """
    targets = [target for name in given.targets for target in TARGETS.get(name, name).split()]
    for target in targets if given.data else ():
        rows, kind = shuffled(given.data, target), KINDS[task_named(given.data, target).kind]
        tested = given.test_rows or _TEST_ROWS.get(family_of(target), 400)
        used = np.arange(len(rows))[: tested + given.pool_rows]
        for count, seed in product(given.rows, given.seeds):
            generator = np.random.default_rng(seed)
            dealt = generator.permutation(used) if given.resplit else used
            test, order = rows.take(dealt[:tested]), generator.permutation(dealt[tested:])
            train, rest = rows.take(order[:count]), rows.take(order[count:])
            yield Draw(target, seed, train, test, rest, kind)


def family_of(target: str) -> str:
    """Name the kind of target, as its sets do: `classes`, `language`, `tagging` and so on."""
    family = _set_of(target).rpartition("-")[0]
    return family if family in ("language", *_TEST_ROWS) else "classes"


def is_reported(target: str) -> bool:
    return _set_of(target).endswith("report")


def _set_of(target: str) -> str:
    sets = (name for name, own in TARGETS.items() if target.removesuffix(CODED) in own.split())
    return next(sets, "")


def with_families(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.with_columns(family=pl.Series(map(family_of, runs["target"])))


@cache
def task_named(data: Path, name: str) -> Task:
    if name.endswith(CODED):
        return _with_codes(task_named(data, name.removesuffix(CODED)))
    files = [*data.glob(f"**/{name}.json*"), *data.glob(f"tagging/{name}"), data / name]
    task = load_task(Data(files[0]))
    if family_of(name) == Regression.name != task.kind:  # as in "4 stars"
        numbers = tuple(float(label.split()[0]) for label in task.rows.labels)
        return replace(task, kind=Regression.name, rows=replace(task.rows, labels=numbers))
    return task


def _with_codes(task: Task) -> Task:
    codes = {name: str(n) for n, name in enumerate(KINDS[task.kind].counts(task.rows.labels))}
    labels = tuple(
        codes[label] if isinstance(label, str) else tuple(sorted(codes[name] for name in label))
        for label in task.rows.labels
    )
    return replace(task, rows=replace(task.rows, labels=labels))


def shuffled(data: Path, target: str) -> Examples:
    rows = task_named(data, target).rows
    return rows.take(np.random.default_rng(0).permutation(len(rows)))


def measure_once(path: Path, key: dict[str, object], measure: Callable[[], Any]) -> None:
    """Append a row or a list of rows, unless the table has this key, so a stopped run resumes."""
    if path.exists() and pl.read_csv(path, infer_schema_length=None).filter(**key).height:
        return
    found = measure()
    lines = [
        key | {name: round(v, 4) if isinstance(v, float) else v for name, v in own.items()}
        for own in (found if isinstance(found, list) else [found])
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", newline="", encoding="utf-8") as file:
        header = lines[:1] * (file.tell() == 0)
        csv.writer(file, lineterminator="\n").writerows([*header, *(r.values() for r in lines)])


def paired_lead(scores: pl.DataFrame, ours: str, theirs: str) -> Sequence[Cell]:
    """In points, with the half-width of its 95% interval over targets."""
    lead = (100 * (pl.col(ours) - pl.col(theirs))).mean().alias("lead")
    leads = scores.group_by("target").agg(lead)["lead"].drop_nulls().to_numpy()
    if len(leads) < 2:
        return [Number(leads[0], "+.1f") if len(leads) else "", ""]
    margin = stats.t.ppf(0.975, len(leads) - 1) * stats.sem(leads)
    return [Number(leads.mean(), "+.1f"), Number(margin, ".1f")]
