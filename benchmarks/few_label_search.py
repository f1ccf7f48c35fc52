"""The default `search`, as a user runs it, beside the rows that few_label_head.py has stored.

With --data it searches (and resumes); without, it gives the tables from the stored rows.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from few_label_head import FILE, honesty, with_best_peer
from few_label_targets import (
    KEY,
    Draw,
    calibration_error,
    draws,
    measure_once,
    paired_lead,
    parser_for,
)

import headstart
from headstart.base.arrays import Array
from headstart.data.formats.writing import write_json_lines
from headstart.data.kinds import Classification, Kind
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSettings
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import built_in_libraries
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS
from headstart.runtime.scheduler import Scheduler
from headstart.searching.candidates import Candidate, closed_form_candidate
from headstart.searching.folds import LeaveOneOut
from headstart.searching.target import Inputs, Target, read_target

RIVALS = {
    "peer": "logistic regression",
    "ours": "the head alone",
    "no_transfer": "no transfer",
    "start": "always the shared start",
    "grid": "the grid's pick",
}
_HALVINGS, _LOSS = 50, 0.015


def written(draw: Draw, work: Path) -> tuple[Path, Path]:
    folder = work / f"{draw.target}-{len(draw.train)}-{draw.seed}"
    for name, rows in (("train", draw.train), ("test", draw.test)):
        write_json_lines(folder / f"{name}.jsonl", rows, Classification)
    return folder / "train.jsonl", folder / "test.jsonl"


def candidates(target: Target, model: str) -> list[Candidate]:
    """All that the library offers: no transfer, and its shared start if it has one."""
    encoder = EncoderSettings(model).spec
    plain = closed_form_candidate(encoder, paired=target.train.pairs is not None)
    return [plain] + [
        plain.starting_from("start", library.model(start, encoder), start.sources, GainPrior())
        for library in built_in_libraries()
        if library.catalogue.encoder == model and (start := library.catalogue.start)
    ]


def target_of(train: Path, test: Path, seed: int) -> Target:
    unset = dict.fromkeys(("pool", "unlabelled", "classes"))
    inputs = Inputs(target=train, test=test, exclusions=Exclusions(), **unset)
    return read_target(inputs, seed, Messages(quiet=True))


def full_grid(train: Path, test: Path, seed: int, model: str) -> tuple[Target, list[Array]]:
    """Each candidate's logits for the test rows, once tuned. The search has cached some."""
    target = target_of(train, test, seed)
    rows = (target.train, target.test, target.kind, 1, seed)
    folds = LeaveOneOut(*rows, target.descriptions, target.train.take([]))
    with Scheduler(Hardware(workers=1), Messages(quiet=True)) as scheduler:
        jobs = map(folds.final, candidates(target, model))
        return target, [scheduler.apply(job).arrays[OUTPUTS] for job in jobs]


def on_halves(kind: Kind, gold: Array, predicted: list[Array], winner: int) -> float:
    """The lead over the winner of what is picked on half the test rows, on the other half."""
    rng, leads = np.random.default_rng(0), []
    for _ in range(_HALVINGS):
        halves = np.array_split(rng.permutation(len(gold)), 2)
        picking, judging = (
            [kind.score(gold[half].tolist(), labels[half].tolist()) for labels in predicted]
            for half in halves
        )
        leads.append(judging[np.argmax(picking)] - judging[winner])
    return float(np.mean(leads))


def searched(draw: Draw, work: Path) -> dict[str, object]:
    train, test = written(draw, work)
    options = {"seed": draw.seed, "overwrite": True, "quiet": True}
    found = headstart.search(train, test=test, out=train.with_name("run"), **options)
    target, logits = full_grid(train, test, draw.seed, found.encoder)
    kind, gold, winner = target.kind, np.array(target.test.labels), int(bool(found.chosen))
    predicted = [np.array(kind.decode(outputs, target.test)) for outputs in logits]
    confidences = kind.probabilities(logits[winner]).max(axis=1)
    return {
        "winner": found.winner,
        "search": found.test_score,
        "no_transfer": found.baseline_test_score,
        "start": kind.score(gold.tolist(), predicted[-1].tolist()),
        "grid": found.test_score + on_halves(kind, gold, predicted, winner),
        **{f"searched_{name}": value for name, value in vars(found.estimate).items()},
        "searched_calibration": calibration_error(confidences, predicted[winner] == gold),
    }


def tables(runs: pl.DataFrame) -> list[Table]:
    columns = [*RIVALS, "search"]
    means = runs.group_by("target", maintain_order=True).agg(
        *(pl.col(name).mean() for name in columns), pl.col("winner").first()
    )
    lines = [*means.rows(), ("mean", *means.select(columns).mean().row(0), "")]
    scores = [[n, *(Number(100 * s, ".1f") for s in row), winner] for n, *row, winner in lines]
    losses = {column: (means[column] - means["search"] > _LOSS).sum() for column in RIVALS}
    leads = [[name, *paired_lead(runs, "search", c), losses[c]] for c, name in RIVALS.items()]
    checks = ["bias", "mean distance", "covered", "calibration error"]
    claims = [
        *honesty(runs, "searched", "search"),
        Number(runs["searched_calibration"].mean(), ".3f"),
    ]
    return [
        Table("Macro-F1", ["target", *RIVALS.values(), "search", "first winner"], scores),
        Table("The search's lead", ["over", "points", "±", "targets that lose 1.5"], leads),
        Table("Its estimate", checks, [claims]),
    ]


def main() -> None:
    given = parser_for(__doc__, rows=[100]).parse_args()
    path = given.stored / "search.csv"
    for draw in draws(given):
        measure_once(path, draw.key, partial(searched, draw, given.work))
    searches, heads = pl.read_csv(path), pl.read_csv(given.stored / FILE)
    for rows in given.rows:
        others = with_best_peer(heads.filter(rows=rows))
        runs = searches.join(others, on=KEY, maintain_order="left")
        print(f"# {rows} rows, {len(runs)} runs\n\n{as_markdown(tables(runs))}")


if __name__ == "__main__":
    main()
