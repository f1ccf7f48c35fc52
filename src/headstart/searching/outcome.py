"""The facts of a finished search. Field names are JSON keys."""

from dataclasses import dataclass, field

from headstart.display.costs import RunCost
from headstart.ranking.result import RankedSource, TargetSummary
from headstart.ranking.selectors.gain import Gain
from headstart.searching.diagnosis.findings import Findings
from headstart.searching.explanation import Evidence


@dataclass(frozen=True)
class Trial:
    """One candidate: a model of one backbone, or of several.

    `score` covers the folds that it ran, and is None if it ran none. `gain` is over the baseline,
    from those folds and from the ranker, which knew `clues`. `texts_a_second` was measured on
    the labelled rows, and `megabytes` counts its encoders' files.
    """

    name: str
    sources: list[str]
    models: int
    score: float | None
    fold_scores: list[float]
    gain: Gain | None
    clues: dict[str, float]
    failure: str | None = None
    encoder: str | None = None
    texts_a_second: float | None = None
    megabytes: float | None = None


@dataclass(frozen=True)
class Student:
    """The small model that a slow winner has taught. It is saved in `folder`."""

    folder: str
    cv_score: float | None
    test_score: float | None


@dataclass(frozen=True, repr=False)
class Outcome(Findings):
    """`chosen` is empty where not transferring won.

    `confidence` is the chance that the winner beats the baseline or, if it does not transfer, the
    best candidate that does. The two cross-validated scores cover the folds that both ran.
    """

    chosen: list[str]
    winner: str
    models: int
    baseline: str
    metric: str
    gain: Gain
    confidence: float | None
    stopped: str
    cv_score: float | None
    baseline_cv_score: float | None
    test_score: float | None
    baseline_test_score: float | None
    test_scores: dict[str, float]
    test_rows: int
    trials: list[Trial]
    ranking: list[RankedSource]
    target: TargetSummary
    folds: int
    fold_variance: float | None
    model_folder: str
    cost: RunCost
    warnings: list[str]
    evidence: Evidence = field(default_factory=Evidence)
    report_file: str | None = None
    encoder: str | None = None
    #: In runs of format 2: the best sources by their signatures, as ranked again by their adapters.
    reranked: list[str] = field(default_factory=list)
    #: The chosen sources, by their licence.
    licences: dict[str, list[str]] = field(default_factory=dict)
    #: The classes of the test rows that the model lacks.
    unknown_classes: list[str] = field(default_factory=list)
    student: Student | None = None

    @property
    def tried(self) -> set[str]:
        return {source for trial in self.trials if not trial.failure for source in trial.sources}

    @property
    def tried_only_together(self) -> bool:
        counts = [len(trial.sources) for trial in self.trials if trial.sources]
        return len(counts) == 1 and counts[0] > 1
