"""What an export changes in a model's answers."""

from itertools import compress

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.serving.exporting.result import Check


def compare(kind: Kind, rows: Examples, expected: Array, found: Array, *, made_up: bool) -> Check:
    before, after = (kind.decode(outputs, rows) for outputs in (expected, found))
    changed = kind.count_changed(before, after)
    labelled = [label is not None for label in rows.labels]
    original_score, score = (
        kind.score(rows.labelled().labels, list(compress(labels, labelled)))
        if any(labelled)
        else None
        for labels in (before, after)
    )
    difference = np.abs(kind.answers(expected) - kind.answers(found)).max(initial=0)
    scores = (kind.metric, score, original_score, kind.unseen(rows.labelled().labels))
    return Check(len(rows), made_up, changed, float(difference), *scores)
