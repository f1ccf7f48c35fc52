"""The built-in grids of one setting, as one list of targets with every method's rankings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, listing, require_one_of
from headstart.display.progress import Messages
from headstart.profiles.profile import Need
from headstart.ranking.selectors.catalogue import find_selector
from headstart.ranking.selectors.learners import LEARNERS
from headstart.ranking.selectors.selector import Selector
from headstart.research.built_in.descriptions import HOW_TO_FETCH, WithheldVectorsError
from headstart.research.built_in.stored import StoredGrid, stored_grids
from headstart.research.grids import rankings
from headstart.research.grids.rankings import MethodRanking
from headstart.research.grids.scores import ByPair, TargetScores
from headstart.research.grids.settings import FEW_SHOT
from headstart.research.grids.tables import read_rankings
from headstart.research.study import StudySettings, open_study

BUILT_IN = "built-in"
_FROM_VECTORS = {Need.EMBEDDINGS, Need.POINTS}
_UNEMBEDDED = "no embeddings are stored"
_UNLICENSED = "only the mean of a target's vectors is stored, as no licence lets us ship each row's"


class Benchmark:
    """Targets go by `grid/target`. A ranking covers those of the grids that have its method.

    `own` names the user's methods. They run on the descriptions of the tasks, or else on `rows`.
    """

    def __init__(
        self, names: Sequence[str], rows: str | Path | None, settings: StudySettings
    ) -> None:
        self._rows = None if rows is None else Path(rows).expanduser()
        self._settings, self.messages = settings, Messages(quiet=settings.quiet)
        self.setting = setting = settings.setting or _usual_setting(names)
        self._measured = {grid: grid.targets(setting) for grid in _choose(names, setting)}
        self.targets: list[TargetScores] = []
        self.rankings: dict[str, MethodRanking] = {}
        self.own: list[str] = []
        for grid, targets in self._measured.items():
            self.targets += [replace(t, name=f"{grid.name}/{t.name}") for t in targets]
            # The baselines that learn from other targets see only those of the same grid.
            stored = rankings.baselines(targets)
            for name, scores in grid.rankings(setting).items():
                stored += rankings.with_regression(name, scores, targets, {})
            for ranking in stored:
                history = ranking.needs_history or ranking.name in LEARNERS
                self._join(grid, replace(ranking, needs_history=history))

    def add_methods(self, methods: Sequence[str | Selector]) -> None:
        """Run those that are not stored, once all have been checked."""
        self.own += [method if isinstance(method, str) else method.name for method in methods]
        new = [find_selector(m) for m in methods if not (isinstance(m, str) and m in self.rankings)]
        taken = set(self.rankings)
        for selector in new:
            if selector.name in taken:
                raise rankings.name_taken(selector.name)
            taken.add(selector.name)
            self._check(selector)
        for selector in new:
            self._run(selector)

    def add_rankings(self, table: Any) -> None:
        """Those made elsewhere, which may leave out whole targets."""
        for name, scores in read_rankings(table, self.setting).items():
            if name in self.rankings:
                raise rankings.name_taken(name)
            ranked = [target for target in self.targets if target.name in scores] or self.targets
            if note := rankings.omissions(name, scores, ranked):
                self.messages.warn(note)
            self.rankings[name] = rankings.from_scores(name, scores, ranked)
            self.own.append(name)

    def _join(self, grid: StoredGrid, ranking: MethodRanking) -> None:
        whole = self.rankings.setdefault(ranking.name, replace(ranking, predicted={}, costs={}))
        whole.predicted.update({f"{grid.name}/{t}": row for t, row in ranking.predicted.items()})

    def _check(self, selector: Selector) -> None:
        if Need.TARGET_LABELS in selector.needs and self.setting == "zero-shot":
            raise HeadstartError(
                f"The method '{selector.name}' needs target labels. Give another --setting."
            )
        lacking = sorted(selector.needs - _FROM_VECTORS - {Need.TARGET_LABELS})
        if self._rows is None and (lacking or selector.raw_data):
            hint = "" if lacking else " If it works on a library's sources, set `raw_data = False`."
            raise HeadstartError(
                f"The method '{selector.name}' needs {listing(lacking) or 'raw rows'}, and the "
                f"built-in grids hold no text. {HOW_TO_FETCH}{hint}"
            )

    def _run(self, selector: Selector) -> None:
        lacking, rows = defaultdict(list), self._rows
        for grid, targets in self._measured.items():
            try:
                scores = self._scores(selector, grid)
            except WithheldVectorsError:
                lacking[_UNLICENSED].append(grid.name)
                continue
            if scores:
                self._join(grid, rankings.from_scores(selector.name, scores, targets))
            else:
                lacking[f"{rows} has no folder" if rows else _UNEMBEDDED].append(grid.name)
        if lacking:
            causes = (f"{listing(names)}, for which {cause}" for cause, names in lacking.items())
            note = f"'{selector.name}' cannot run on {'; nor on '.join(causes)}. {HOW_TO_FETCH}"
            if selector.name not in self.rankings:
                raise HeadstartError(note)
            self.messages.warn(note)

    def _scores(self, selector: Selector, grid: StoredGrid) -> ByPair:
        """Empty where the grid's tasks are not there as the selector needs them."""
        stored, seed = grid.contents.settings[self.setting], self._settings.sampling.seed
        if self._rows is None:
            if not stored.targets or (selector.needs & _FROM_VECTORS and not stored.embedded):
                return {}
            profiled = grid.with_sources(self.setting, self._measured[grid])
            return {tasks.target.name: tasks.scores(selector, seed) for tasks in profiled}
        if not (folder := self._rows / grid.name).is_dir():
            return {}
        with open_study(folder, replace(self._settings, setting=stored.measured_as)) as study:
            if digest(study.tasks.settings[study.setting]) != stored.rows:
                self.messages.warn(
                    f"The rows in {folder} are not the very ones on which {grid.name} was "
                    "measured, so the stored methods saw another sample of these tasks."
                )
            profiled = [study.with_models(selector, t) for t in study.with_sources(selector.needs)]
            return {tasks.target.name: tasks.scores(selector, seed) for tasks in profiled}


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
