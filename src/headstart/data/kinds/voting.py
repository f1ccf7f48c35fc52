"""Making one label of several annotators' answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Any

from headstart.data.table import as_number

#: The classes, numbers or spans that one annotator chose.
Answer = frozenset[Any]


@dataclass(frozen=True, kw_only=True)
class Voting:
    """How a kind's answers are merged.

    Attributes:
        agreed: Gives the label's cell for at least one vote, or None for a tie.
        rule: Says so to the user.
        choice: The type of what an answer holds.
        several: What a label may hold any number of, such as `class`; empty if it holds one.
        silence_counts: Whether work that was handed in without this answer votes for nothing.
    """

    agreed: Callable[[Sequence[Answer]], Any]
    rule: str = "The majority decides"
    choice: type = str
    several: str = ""
    silence_counts: bool = False


def commonest(votes: Sequence[Answer]) -> Any:
    """Give the one choice with the most votes."""
    (best, count), *others = Counter(chain.from_iterable(votes)).most_common(2)
    return None if others and others[0][1] == count else best


def mean_score(votes: Sequence[Answer]) -> float:
    return fmean(as_number(score) or 0 for score in chain.from_iterable(votes))


def chosen_by_most(votes: Sequence[Answer]) -> list[Any] | None:
    """List each choice that has over half of the votes."""
    counts = Counter(chain.from_iterable(votes))
    kept = sorted(choice for choice, count in counts.items() if 2 * count > len(votes))
    undecided = any(2 * count == len(votes) for count in counts.values())
    # Where each chose something else, "nothing" is no answer that they share.
    return None if undecided or (not kept and 2 * sum(map(bool, votes)) > len(votes)) else kept


def marked_by_most(votes: Sequence[Answer]) -> list[Any] | None:
    """List each span that has over half of the votes, as an object."""
    spans = chosen_by_most(votes)
    return spans and [span._asdict() for span in spans]
