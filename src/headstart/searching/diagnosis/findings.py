"""What a search's result says about its model. Field names are JSON keys."""

from dataclasses import dataclass, field

from headstart.data.kinds.base import ClassScore
from headstart.searching.diagnosis.errors import Confusion, Coverage, Mistake, Suspect
from headstart.searching.diagnosis.estimate import Estimate
from headstart.searching.diagnosis.learning_curve import CurvePoint


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings:
    """`estimate` is the score to expect on new rows, and is None without labels.

    `class_rows` counts each class's labelled rows, and `too_few_rows` names the classes whose
    scores cannot be judged. `held_out_scores` are those of the labelled rows as they came.
    `per_class`, `confusions` and `coverage` are on the test rows if there are any, and else on the
    labelled rows, held out. `mistakes` are test rows, and `suspects` labelled ones.
    `related_test_rows` have a near-copy or their group among the labelled rows, and
    `unrelated_test_score` leaves them out.
    """

    estimate: Estimate | None = None
    held_out_scores: dict[str, float] = field(default_factory=dict)
    per_class: list[ClassScore] = field(default_factory=list)
    class_rows: dict[str, int] = field(default_factory=dict)
    too_few_rows: list[str] = field(default_factory=list)
    confusions: list[Confusion] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    learning_curve: list[CurvePoint] = field(default_factory=list)
    related_test_rows: int = 0
    unrelated_test_score: float | None = None
