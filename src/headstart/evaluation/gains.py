"""What transfer gains, target by target."""

from dataclasses import dataclass

from headstart.evaluation.scores import TargetScores


@dataclass(frozen=True)
class TargetGain:
    """`relative_gain` is None where the baseline is missing or not above zero."""

    target: str
    baseline: float | None
    best_source: str
    best_score: float
    sources: int
    gain_points: float | None = None
    relative_gain: float | None = None
    sources_helping: int | None = None


def gain_of(target: TargetScores) -> TargetGain:
    best, baseline = int(target.scores.argmax()), target.baseline
    score = float(target.scores[best])
    known = (target.name, baseline, target.sources[best], score, len(target.sources))
    if baseline is None:
        return TargetGain(*known)
    relative = (score - baseline) / baseline if baseline > 0 else None
    return TargetGain(
        *known, 100 * (score - baseline), relative, int((target.scores > baseline).sum())
    )
