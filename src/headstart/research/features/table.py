"""Features of every pair, as computed from a grid or read from a file."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from headstart.base.cost import Cost, Costs, total
from headstart.base.errors import HeadstartError
from headstart.data.dataset import as_data, with_defaults
from headstart.data.loading import load_table
from headstart.data.table import as_number, cell_text
from headstart.ranking.selectors.feature_sets import representation_of
from headstart.ranking.selectors.learners import Group
from headstart.ranking.selectors.learnt import TIE_BREAKER
from headstart.research.grids.scores import ByPair, TargetScores
from headstart.research.grids.tables import texts_of

KEY_COLUMNS = ("source", "target", "setting", "score")


@dataclass
class FeatureTable:
    values: dict[str, ByPair] = field(default_factory=dict)
    #: By target and representation. A stage of preparing the tasks may serve several of those.
    stages: dict[str, dict[str, Costs]] = field(default_factory=dict)
    topics: dict[str, list[str]] = field(default_factory=dict)

    def costs(self, names: Sequence[str]) -> dict[str, Cost]:
        """By target, what these features take from a cold start; empty for a table from a file."""
        used = set(map(representation_of, names))
        return {
            target: total(ChainMap(*(stages[name] for name in used)).values())
            for target, stages in self.stages.items()
        }

    def groups(self, names: Sequence[str], targets: Sequence[TargetScores]) -> list[Group]:
        distance = self.values.get(TIE_BREAKER, self.values[names[0]])
        return [
            Group(
                target.name,
                target.sources,
                np.column_stack([target.pick(self.values[name]) for name in names]),
                target.scores,
                -target.pick(distance),
            )
            for target in targets
        ]


def read_features(data: Any, setting: str, targets: Sequence[TargetScores]) -> FeatureTable:
    """Every column but the keys is a feature, and every measured pair must have a row."""
    table, _ = load_table(with_defaults(as_data(data), {"header": True}))
    keys = texts_of(table, table.require("source"), table.require("target"), "setting")
    rows = {
        (source, target): row
        for row, (source, target, row_setting) in enumerate(keys)
        if row_setting in ("", setting)
    }

    def value(name: str, source: str, target: str) -> float:
        row = rows.get((source, target))
        number = None if row is None else as_number(cell_text(table.columns[name][row]))
        if number is None:
            raise HeadstartError(
                f"{table.origin} has no number for {name} of {source} to {target}."
            )
        return number

    not_features = set(map(table.find, KEY_COLUMNS))
    values = {
        name: {t.name: {s: value(name, s, t.name) for s in t.sources} for t in targets}
        for name in table.columns
        if name not in not_features
    }
    if not values:
        raise HeadstartError(f"{table.origin} has no feature columns.")
    return FeatureTable(values)
