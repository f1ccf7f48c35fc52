"""One adapter that has learnt from all of a pool's classification sources."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.data.sampling import stratified_sample
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.presets import SHARED_ROWS, SHARED_SCHEDULE, shared_architecture
from headstart.models.recipe import Recipe
from headstart.runtime.jobs import SOURCE_SEED, Trainable, source_job


@dataclass(frozen=True)
class SharedStart:
    name: str
    sources: tuple[str, ...]
    model: Trainable

    @classmethod
    def of(cls, tasks: Mapping[str, tuple[Examples, Kind]], encoder: EncoderSpec) -> Self | None:
        """None where there are not two sources to learn from."""
        names = sorted(name for name, (_, kind) in tasks.items() if kind.exclusive)
        if len(names) < 2:
            return None
        first, *others = (
            (rows.take(stratified_sample(kind.strata(rows.labels), SHARED_ROWS, SOURCE_SEED)), kind)
            for rows, kind in map(tasks.__getitem__, names)
        )
        recipe = Recipe(shared_architecture(encoder.checkpoint.depth()), SHARED_SCHEDULE)
        job = replace(source_job(encoder, recipe, *first), other_tasks=tuple(others))
        return cls(together(len(names)), tuple(names), job)


def together(sources: int) -> str:
    return f"{sources} sources together"
