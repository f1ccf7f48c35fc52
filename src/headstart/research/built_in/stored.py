"""The folder of a built-in grid: its scores, the methods' rankings, and its tasks' descriptions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from safetensors.numpy import load_file

from headstart.base.arrays import Arrays
from headstart.base.storage import Format
from headstart.profiles.profile import Profile
from headstart.research.built_in.descriptions import Description, profile_of
from headstart.research.grids.folder import SCORES_FILE
from headstart.research.grids.matrices import TableLayout
from headstart.research.grids.scores import BASELINE, ByPair, TargetScores, gather
from headstart.research.grids.tables import read_rankings, read_scores
from headstart.research.study import TargetWithSources

FOLDER = Path(__file__).parent / "grids"
CONTENTS_FILE, RANKINGS_FILE, ARRAYS_FILE = "grid.json", "rankings.csv", "descriptions.safetensors"


@dataclass(frozen=True)
class StoredTarget:
    """Positions in `Contents.descriptions`; a source has another where it lost this one's texts."""

    description: int
    sources: dict[str, int]


@dataclass(frozen=True)
class StoredSetting:
    """`measured_as` is the grid's own name for it, and `rows` a hash of the rows that it used."""

    measured_as: str
    rows: str
    embedded: bool
    targets: dict[str, StoredTarget]


@dataclass(frozen=True)
class Contents:
    credit: str
    encoder: str
    settings: dict[str, StoredSetting]
    descriptions: list[Description]


CONTENTS = Format("headstart built-in grid", 1, Contents)


class StoredGrid:
    def __init__(self, path: Path) -> None:
        self.name, self.path, self.contents = path.name, path, CONTENTS.read(path / CONTENTS_FILE)
        self._profiles: dict[int, Profile] = {}

    def targets(self, setting: str) -> list[TargetScores]:
        by_setting, origin, _ = read_scores(self.path / SCORES_FILE, TableLayout())
        return gather(by_setting[setting], BASELINE, origin)

    def rankings(self, setting: str) -> dict[str, ByPair]:
        return read_rankings(self.path / RANKINGS_FILE, setting)

    def with_sources(
        self, setting: str, targets: Sequence[TargetScores]
    ) -> list[TargetWithSources]:
        stored = self.contents.settings[setting].targets
        return [
            TargetWithSources(
                self._profile(stored[target.name].description),
                [self._profile(stored[target.name].sources[name]) for name in target.sources],
            )
            for target in targets
        ]

    def _profile(self, position: int) -> Profile:
        if position not in self._profiles:
            description = self.contents.descriptions[position]
            self._profiles[position] = profile_of(description, self._arrays[position])
        return self._profiles[position]

    @cached_property
    def _arrays(self) -> dict[int, Arrays]:
        by_position: dict[int, Arrays] = defaultdict(dict)
        for key, array in load_file(self.path / ARRAYS_FILE).items():
            position, _, name = key.partition(".")
            by_position[int(position)][name] = array
        return by_position


def stored_grids() -> dict[str, StoredGrid]:
    return {p.parent.name: StoredGrid(p.parent) for p in sorted(FOLDER.glob(f"*/{CONTENTS_FILE}"))}
