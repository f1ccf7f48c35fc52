"""What past grids and searches can teach the default ranker."""

from collections.abc import Iterator
from operator import sub
from pathlib import Path
from statistics import fmean

from headstart.base.record import RunRecord
from headstart.data.kinds import KINDS
from headstart.models.presets import TUNINGS
from headstart.ranking.selectors.default import Default, WithAdapters
from headstart.ranking.selectors.gain_model import Observation
from headstart.ranking.selectors.predictors import ROWS, WORDS, setting_of
from headstart.research.study import Study
from headstart.searching.result import stored_result

#: For each, 0 is the usual value.
_NOT_IN_OLD_RECORDS = {"spread": 0.0, "alignment": 0.0, "neighbours": 0.0}


def grid_observations(study: Study, *, adapters: bool = True) -> Iterator[Observation]:
    selector = WithAdapters() if adapters else Default()
    for scores, tasks in zip(study.targets, study.with_sources(selector.needs), strict=True):
        if scores.baseline is not None:
            target, sources = study.with_models(selector, tasks)
            setting, gains = setting_of(target.kind), scores.by_source(scores.gains)
            predictors = selector.predictors(target, sources, study.sampling.seed)
            for (source, gain), known in zip(gains.items(), predictors, strict=True):
                yield Observation(setting, target.name, source, target.size, known, gain)


def search_observations(record: RunRecord, origin: Path) -> Iterator[Observation]:
    """From its folds, with all their noise. Its test rows stay out of every choice."""
    result = stored_result(record, origin)
    # A linear head gains otherwise than the trained candidates whose fit is refined.
    fresh = next((t for t in result.trials if t.name in TUNINGS.values() and not t.sources), None)
    if fresh is None or result.fold_variance is None:
        return
    target = result.target
    setting = WORDS if KINDS[target.kind].by_word else ROWS
    for trial in result.trials:
        gains = list(map(sub, trial.fold_scores, fresh.fold_scores))
        if gains and trial.clues:
            predictors = _NOT_IN_OLD_RECORDS | trial.clues
            seen = (target.rows, predictors, fmean(gains), 2 * result.fold_variance / len(gains))
            yield Observation(setting, target.name, trial.name, *seen)
