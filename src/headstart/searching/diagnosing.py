"""Diagnosing the winner from its held-out predictions, and from those for any test rows."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from headstart.data.examples import Examples, Label
from headstart.data.kinds import Kind
from headstart.data.related import related_rows
from headstart.data.splits import TRAIN
from headstart.data.task import Task
from headstart.searching.decision import Decision
from headstart.searching.diagnosis.errors import Judged
from headstart.searching.diagnosis.estimate import cross_calibrated, estimate
from headstart.searching.diagnosis.findings import Findings
from headstart.searching.diagnosis.learning_curve import (
    forecast_gain,
    learning_curve,
    smaller_shares,
)
from headstart.searching.diagnosis.reasons import explainer_for
from headstart.searching.problem import Problem

_FEWEST_TO_JUDGE = 5


def diagnose(problem: Problem, decision: Decision) -> Findings:
    model, kind, train = decision.model, decision.model.kind, problem.train
    class_rows = dict.fromkeys(kind.named_classes if train else kind.classes, 0)
    class_rows |= {c.label: c.rows for c in kind.per_class(train.labels, train.labels)}
    few = [name for name, rows in class_rows.items() if train and rows < _FEWEST_TO_JUDGE]
    found, judged = Findings(class_rows=class_rows, too_few_rows=few), None
    if rows := train.take(model.positions):
        judged = Judged(kind, rows, model.held_out)
        found = _estimated(found, problem, decision, rows, judged.predicted)
        found = replace(found, suspects=judged.suspects(_positions(problem.task, rows)))
    if problem.test and model.test_outputs is not None:
        judged = Judged(kind, problem.test, model.test_outputs)
        found = replace(found, mistakes=judged.worst_mistakes(explainer_for(model, problem)))
        if train:
            found = _with_related_test_rows(found, kind, train, problem.test, judged.predicted)
    if judged is None:
        return found
    return replace(
        found,
        per_class=judged.per_class(),
        confusions=judged.confusions(),
        coverage=judged.coverage(),
    )


def _estimated(
    found: Findings, problem: Problem, decision: Decision, rows: Examples, predicted: list[Label]
) -> Findings:
    """Add the estimate and the learning curve, from the held-out labels of these rows."""
    model, trials, kind = decision.model, decision.trials, decision.model.kind
    scores, losses = kind.scores(rows.labels, predicted), []
    if fewer := model.from_fewer:
        shares = smaller_shares(len(rows))
        losses = [scores[kind.metric] - kind.score(rows.labels, fewer(share)) for share in shares]
    # The final model has one more fold to learn from, and none of its luck in being chosen.
    shift = forecast_gain(scores[kind.metric], losses, math.log2(1 + 1 / max(model.folds - 1, 1)))
    shift -= trials.luck(decision.winner.name)
    groups = trials.fitter.groups[model.positions]
    if kind.calibration_decides and model.uncalibrated is not None:
        predicted = cross_calibrated(problem.kind, model.uncalibrated, rows, groups)
    now = estimate(kind, rows.labels, predicted, groups, shift=shift, all_named=problem.all_named)
    curve = learning_curve(len(problem.train), losses, now)
    return replace(found, estimate=now, held_out_scores=scores, learning_curve=curve)


def _with_related_test_rows(
    found: Findings, kind: Kind, train: Examples, test: Examples, predicted: list[Label]
) -> Findings:
    """Count the test rows that folds would have kept with labelled ones, and score the others."""
    both = train + test
    groups = related_rows(both, kind.families_of_rows(both))
    unrelated = ~np.isin(groups[len(train) :], groups[: len(train)])
    found = replace(found, related_test_rows=int((~unrelated).sum()))
    if unrelated.all() or unrelated.sum() < _FEWEST_TO_JUDGE:
        return found
    score = kind.score(test.where(unrelated).labels, list(compress(predicted, unrelated)))
    return replace(found, unrelated_test_score=score)


def _positions(task: Task, rows: Examples) -> list[int]:
    """Find where each of these training rows stands in the target's file."""
    found: dict[tuple[str, Label], list[int]] = defaultdict(list)
    everywhere = zip(task.rows.documents(), task.rows.labels, strict=True)
    listed = zip(everywhere, task.splits, task.positions, strict=True)
    for row, _, position in sorted(listed, key=lambda entry: entry[1] != TRAIN):
        found[row].append(position)
    return [found[row].pop(0) for row in zip(rows.documents(), rows.labels, strict=True)]
