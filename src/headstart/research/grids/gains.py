"""What transfer gains, target by target.

Relative gain is (score - baseline) / baseline. A trivial answer is the best single class, one tag
for every token, or always abstaining.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from headstart.base.errors import listing
from headstart.research.grids.scores import TargetScores


@dataclass(frozen=True)
class TargetGain:
    """`relative_gain` is None where the baseline is missing or not above zero."""

    target: str
    baseline: float | None
    best_source: str
    best_score: float
    sources: int
    #: What one answer for everything scores, where known.
    trivial_score: float | None
    gain_points: float | None = None
    relative_gain: float | None = None
    sources_helping: int | None = None


def gain_of(target: TargetScores) -> TargetGain:
    best, baseline = int(target.scores.argmax()), target.baseline
    score = float(target.scores[best])
    known = (
        target.name,
        baseline,
        target.sources[best],
        score,
        len(target.sources),
        target.trivial_score,
    )
    if baseline is None:
        return TargetGain(*known)
    relative = (score - baseline) / baseline if baseline > 0 else None
    return TargetGain(
        *known, 100 * (score - baseline), relative, int((target.scores > baseline).sum())
    )


def triviality_warnings(targets: Sequence[TargetScores]) -> list[str]:
    """A warning, if some target has learnt nothing on which its sources could be judged."""
    names = [
        target.name
        for target in targets
        if target.trivial_score is not None and target.scores.max() <= target.trivial_score
    ]
    advice = "so their scores tell nothing. Give them more rows"
    return [f"No run beats a trivial answer on {listing(names)}, {advice}."] * bool(names)
