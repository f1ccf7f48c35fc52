"""The built-in grids of one setting, as one list of targets with every method's rankings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, listing, require_one_of
from headstart.display.progress import Messages
from headstart.profiles.profile import Need
from headstart.ranking.selectors.catalogue import find_selector
from headstart.ranking.selectors.learners import LEARNERS
from headstart.ranking.selectors.selector import Selector, checked_scores
from headstart.research.built_in.descriptions import HOW_TO_FETCH, WithheldVectorsError
from headstart.research.built_in.stored import StoredGrid, stored_grids
from headstart.research.grids import rankings
from headstart.research.grids.pairs import TargetWithSources
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import ByPair, TargetScores
from headstart.research.grids.settings import FEW_SHOT
from headstart.research.study import StudySettings, open_study

BUILT_IN = "built-in"
_FROM_VECTORS = {Need.EMBEDDINGS, Need.POINTS}
_UNEMBEDDED = "no embeddings are stored"
_UNLICENSED = "only the mean of a target's vectors is stored, as no licence lets us ship each row's"


@dataclass(frozen=True)
class Benchmark:
    """Targets go by `grid/target`. A ranking covers those of the grids that have its method."""

    setting: str
    targets: list[TargetScores]
    rankings: list[MethodRanking]

    def add_ranking(self, name: str, scores: ByPair, messages: Messages) -> None:
        """One made elsewhere, which may leave out whole targets."""
        if any(name == other.name for other in self.rankings):
            raise rankings.name_taken(name)
        ranked = [target for target in self.targets if target.name in scores] or self.targets
        if note := rankings.omissions(name, scores, ranked):
            messages.warn(note)
        self.rankings.append(rankings.from_scores(name, scores, ranked))


def open_benchmark(
    names: Sequence[str],
    methods: Sequence[str | Selector],
    rows: Path | None,
    settings: StudySettings,
    messages: Messages,
) -> Benchmark:
    """Runs those of `methods` that are not stored: on the descriptions, or else on `rows`."""
    setting = settings.setting or _usual_setting(names)
    grids = _choose(names, setting)
    measured = {grid.name: grid.targets(setting) for grid in grids}
    ranked = {g.name: _stored_rankings(g, setting, measured[g.name]) for g in grids}
    stored = {ranking.name for found in ranked.values() for ranking in found}
    for selector in _to_run(methods, stored, setting, has_rows=rows is not None):
        lacking = defaultdict(list)
        for grid in grids:
            targets = measured[grid.name]
            try:
                if rows is None:
                    scores = _from_descriptions(selector, grid, setting, targets, settings)
                else:
                    scores = _from_rows(selector, grid, setting, rows, settings, messages)
            except WithheldVectorsError:
                lacking[_UNLICENSED].append(grid.name)
                continue
            if scores:
                ranked[grid.name].append(rankings.from_scores(selector.name, scores, targets))
            else:
                lacking[f"{rows} has no folder" if rows else _UNEMBEDDED].append(grid.name)
        if lacking:
            causes = (f"{listing(names)}, for which {cause}" for cause, names in lacking.items())
            note = f"'{selector.name}' cannot run on {'; nor on '.join(causes)}. {HOW_TO_FETCH}"
            if sum(map(len, lacking.values())) == len(grids):
                raise HeadstartError(note)
            messages.warn(note)
    joined: dict[str, MethodRanking] = {}
    for name, found in ranked.items():
        for ranking in found:
            whole = joined.setdefault(ranking.name, replace(ranking, predicted={}, costs={}))
            whole.predicted.update({f"{name}/{t}": row for t, row in ranking.predicted.items()})
    every = [replace(t, name=f"{name}/{t.name}") for name in measured for t in measured[name]]
    return Benchmark(setting, every, list(joined.values()))


def _usual_setting(names: Sequence[str]) -> str:
    """Give few-shot, unless the named grids have only one setting among them."""
    named = (grid for name, grid in stored_grids().items() if name in names)
    settings = {setting for grid in named for setting in grid.contents.settings}
    return settings.pop() if len(settings) == 1 else FEW_SHOT


def _choose(names: Sequence[str], setting: str) -> list[StoredGrid]:
    known = stored_grids()
    for name in names:
        require_one_of("built-in grid", name, known)
        require_one_of(f"setting of {name}", setting, known[name].contents.settings)
    settings = dict.fromkeys(name for grid in known.values() for name in grid.contents.settings)
    require_one_of("setting", setting, settings)
    return [
        known[n] for n in dict.fromkeys(names or known) if setting in known[n].contents.settings
    ]


def _stored_rankings(
    grid: StoredGrid, setting: str, targets: Sequence[TargetScores]
) -> list[MethodRanking]:
    """The baselines that learn from other targets see only those of the same grid."""
    found = rankings.baselines(targets)
    for name, scores in grid.rankings(setting).items():
        for ranking in rankings.with_regression(name, scores, targets, {}):
            found.append(replace(ranking, needs_history=ranking.needs_history or name in LEARNERS))
    return found


def _to_run(
    methods: Sequence[str | Selector], stored: set[str], setting: str, *, has_rows: bool
) -> list[Selector]:
    new = [method for method in methods if not (isinstance(method, str) and method in stored)]
    selectors, taken = list(map(find_selector, new)), set(stored)
    for selector in selectors:
        if selector.name in taken:
            raise rankings.name_taken(selector.name)
        taken.add(selector.name)
        if Need.TARGET_LABELS in selector.needs and setting == "zero-shot":
            raise HeadstartError(
                f"The method '{selector.name}' needs target labels. Give another --setting."
            )
        lacking = sorted(selector.needs - _FROM_VECTORS - {Need.TARGET_LABELS})
        if not has_rows and (lacking or selector.raw_data):
            hint = "" if lacking else " If it works on a library's sources, set `raw_data = False`."
            raise HeadstartError(
                f"The method '{selector.name}' needs {listing(lacking) or 'raw rows'}, and the "
                f"built-in grids hold no text. {HOW_TO_FETCH}{hint}"
            )
    return selectors


def _from_descriptions(
    selector: Selector,
    grid: StoredGrid,
    setting: str,
    targets: Sequence[TargetScores],
    settings: StudySettings,
) -> ByPair:
    stored = grid.contents.settings[setting]
    if not stored.targets or (selector.needs & _FROM_VECTORS and not stored.embedded):
        return {}
    return _scores(selector, grid.with_sources(setting, targets), settings.sampling.seed)


def _from_rows(
    selector: Selector,
    grid: StoredGrid,
    setting: str,
    rows: Path,
    settings: StudySettings,
    messages: Messages,
) -> ByPair:
    if not (folder := rows / grid.name).is_dir():
        return {}
    stored = grid.contents.settings[setting]
    with open_study(folder, replace(settings, setting=stored.measured_as)) as study:
        assert study.folder is not None
        if digest(study.folder.tasks().settings[study.setting]) != stored.rows:
            messages.warn(
                f"The rows in {folder} are not the very ones on which {grid.name} was measured, "
                "so the stored methods saw another sample of these tasks."
            )
        profiled = [study.with_models(selector, t) for t in study.with_sources(selector.needs)]
        return _scores(selector, profiled, settings.sampling.seed)


def _scores(selector: Selector, profiled: Sequence[TargetWithSources], seed: int) -> ByPair:
    found: ByPair = {}
    for tasks in profiled:
        scores = checked_scores(selector, tasks.target, tasks.sources, seed)
        names = [source.name for source in tasks.sources]
        found[tasks.target.name] = dict(zip(names, scores.tolist(), strict=True))
    return found
