"""One task as a selector sees it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from headstart.base.arrays import Array, Arrays
from headstart.base.cost import Costs
from headstart.representations.terms import TermTotals, count_terms
from headstart.tasks.examples import Examples
from headstart.tasks.kinds import Kind


@dataclass(frozen=True)
class Profile:
    """A sample of a task's rows, and what has been computed from them.

    Attributes:
        name: The task's name.
        examples: The sampled rows. A target's may include rows whose label is None.
        kind: The task's labels and metric; None for an unlabelled target.
        size: How many training rows the whole task has.
        vectors: For selectors that need embeddings, one vector a row under each of `semb` (the
            model's own pooling, at unit length) and `textemb` (the last layer's mean).
        costs: What computing all this first cost, by stage.
    """

    name: str
    examples: Examples
    kind: Kind | None
    size: int
    vectors: Arrays = field(default_factory=dict)
    costs: Costs = field(default_factory=dict)

    @cached_property
    def term_counts(self) -> list[Counter[str]]:
        return count_terms(self.examples.documents())

    @cached_property
    def term_totals(self) -> TermTotals:
        return TermTotals.of(self.term_counts)

    def where(self, keep: Array) -> "Profile":
        """The same task with only the rows that the mask keeps."""
        if keep.all():
            return self
        vectors = {name: rows[keep] for name, rows in self.vectors.items()}
        return replace(self, examples=self.examples.where(keep), vectors=vectors)
