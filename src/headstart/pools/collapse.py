"""Telling when training has made all texts look alike.

Where near-identical rows have opposite labels, training finds nothing better than a constant
answer, which an adapter reaches by giving every text the same vector. That ruins it as a start.
"""

from dataclasses import replace

import numpy as np

from headstart.base.arrays import unit
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.runtime.jobs import ApplyJob, Trainable, TrainJob
from headstart.runtime.scheduler import Scheduler

_ROWS = 64
#: WNLI's adapter keeps about 0.03 of the variance, and the built-in ones for classes 0.8 or more.
_LEAST_KEPT = 0.2


def require_spread(scheduler: Scheduler, job: TrainJob, model: TrainedModel) -> None:
    """Raise `TrainingFailed` if the job's `model` has collapsed the vectors of its own rows."""
    rows = job.rows.take(np.random.default_rng(0).permutation(len(job.rows))[:_ROWS])

    def variance(through: Trainable) -> float:
        points = scheduler.apply(ApplyJob(through, rows, "points"), keep_model=False)
        return float(unit(points.arrays["vectors"]).var(axis=0).sum())

    before, after = variance(replace(job, rows=rows.take([]))), variance(model)
    if after < _LEAST_KEPT * before:
        raise TrainingFailed(
            f"it left the texts' vectors only {after / before:.0%} of their variance, as happens "
            "when near-identical rows have opposite labels"
        )
