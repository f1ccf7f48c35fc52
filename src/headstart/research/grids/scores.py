"""Measured transfer: for each target, the score from each source and without transfer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError

BASELINE = "none"
#: The optional columns of a table of scores, which are fields of `Measurement`.
ABOUT_TASKS = ("source_class", "target_class", "trivial_score")
#: One number for each source, for each target: a method's scores, or a feature's values.
ByPair = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Measurement:
    source: str
    target: str
    seed: str
    score: float
    #: Vu et al.'s classes of task, and the score of one answer for everything, where known.
    source_class: str = ""
    target_class: str = ""
    trivial_score: float | None = None


@dataclass(frozen=True)
class TargetScores:
    """`scores` are means over the seeds. `by_seed` has a row for each seed that covers all."""

    name: str
    sources: list[str]
    scores: Array
    baseline: float | None
    by_seed: Array
    task_class: str = ""
    source_classes: Sequence[str] = ()
    trivial_score: float | None = None

    @property
    def gains(self) -> Array:
        """Over no transfer or, where that was not measured, over the mean source."""
        return self.scores - (self.scores.mean() if self.baseline is None else self.baseline)

    def from_class(self, task_class: str) -> Array:
        return np.array(self.source_classes) == task_class

    def pick(self, values: ByPair) -> Array:
        return np.array([values[self.name][source] for source in self.sources])

    def by_source(self, values: Array) -> dict[str, float]:
        return dict(zip(self.sources, values.tolist(), strict=True))


def gather(measurements: Iterable[Measurement], baseline: str, origin: str) -> list[TargetScores]:
    """A task's transfer to itself is left out."""
    found: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    about: dict[tuple[str, str], Measurement] = {}
    for row in measurements:
        about[row.target, row.source] = row
        seeds = found[row.target][row.source]
        if row.seed in seeds:
            raise HeadstartError(
                f"{origin} scores {row.source} to {row.target} twice. "
                "Tell the rows apart with a seed or a setting column."
            )
        seeds[row.seed] = row.score
    targets = []
    for name, by_source in sorted(found.items()):
        baseline_scores = by_source.pop(baseline, None)
        if sources := sorted(set(by_source) - {name}):
            complete = sorted(set.intersection(*(set(by_source[source]) for source in sources)))
            targets.append(
                TargetScores(
                    name,
                    sources,
                    np.array([fmean(by_source[source].values()) for source in sources]),
                    fmean(baseline_scores.values()) if baseline_scores else None,
                    np.array(
                        [[by_source[source][seed] for source in sources] for seed in complete]
                    ),
                    about[name, sources[0]].target_class,
                    [about[name, source].source_class for source in sources],
                    about[name, sources[0]].trivial_score,
                )
            )
    return targets
