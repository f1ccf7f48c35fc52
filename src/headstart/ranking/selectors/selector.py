"""What a selector is, and how one is registered."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.base.registry import Registry
from headstart.profiles.profile import Need, Profile
from headstart.ranking.selectors.gain import Gain


class Scored(NamedTuple):
    score: float
    gain: Gain | None = None
    reason: str | None = None


class Selector(ABC):
    """Scores sources for a target. Subclass it with a `name` and `score`, and `register` it.

    Example:
        >>> class Largest(headstart.Selector):
        ...     name = "largest"
        ...
        ...     def score(self, target, sources, seed):
        ...         return [source.size for source in sources]
    """

    name: str
    summary: str = ""
    #: What its profiles are given beyond the texts. `frozenset()` saves running the encoder.
    needs: frozenset[Need] = frozenset({Need.EMBEDDINGS})
    #: Whether it reads the sources' own rows, which a library does not hold.
    raw_data: bool = True
    #: The ways of tuning its models that may follow its name, as in `taskemb:full`.
    tunings: tuple[str, ...] = ()
    #: The one of those that was chosen; None for the run's own.
    tuning: str | None = None

    @abstractmethod
    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        """One finite number a source; higher is better."""

    def _explained(self, target: Profile, sources: Sequence[Profile], seed: int) -> list[Scored]:
        return list(map(Scored, checked_scores(self, target, sources, seed).tolist()))


S = TypeVar("S", bound=type[Selector])
SELECTORS: Registry[Selector] = Registry("method")


def register(selector: S) -> S:
    """Make a selector available under its `name`. Defining its class again replaces it.

    Example:
        >>> _ = headstart.register(Largest)
        >>> by_size = headstart.rank("examples/support.csv", "examples/pool", method="largest")
    """
    known = type(SELECTORS[selector.name]) if selector.name in SELECTORS else None
    again = known is not None and known.__module__ == selector.__module__
    SELECTORS.add(selector.name, selector(), replace=again)
    return selector


def checked_scores(
    selector: Selector, target: Profile, sources: Sequence[Profile], seed: int
) -> Array:
    scores = np.asarray(selector.score(target, sources, seed), dtype=float)
    if scores.shape != (len(sources),) or not np.isfinite(scores).all():
        raise HeadstartError(f"The method '{selector.name}' must give one finite score a source.")
    return scores
