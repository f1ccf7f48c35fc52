"""A dataset as Headstart understands it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from headstart.base.errors import HeadstartError
from headstart.data.columns import Columns
from headstart.data.examples import Examples
from headstart.data.kinds import KINDS, Kind
from headstart.data.kinds.base import numbered
from headstart.data.sampling import stratified_sample
from headstart.data.splits import TEST, TRAIN, UNLABELLED, VALIDATION
from headstart.data.table import Control


@dataclass(frozen=True)
class Task:
    """`splits` and `positions` run beside `rows`; a position counts the file's data rows from 0."""

    name: str
    origin: str
    #: Equal for two tasks that are one and the same; None for data in memory.
    identity: str | None
    kind: str
    columns: Columns
    rows: Examples
    splits: Sequence[str]
    positions: Sequence[int]
    rows_read: int
    positive: str | None
    notes: tuple[str, ...]
    #: The rows that a sample of a large file or a Hub dataset left out.
    rows_unread: int = 0
    #: The labelling tool's form that was recognised, and the rows on which annotators differ.
    export: str | None = None
    disagreements: int = 0
    #: The columns that play no part.
    left_out: tuple[str, ...] = ()
    #: The options that were given on how its file is saved, which hold for its other files.
    reading: dict[str, str | bool] = field(default_factory=dict)
    control: Control | None = None

    @property
    def has_labels(self) -> bool:
        return self.kind != UNLABELLED

    def part(self, split: str) -> Examples:
        """The labelled rows of one split."""
        return self.rows.where(name == split for name in self.splits).labelled()

    def training(self) -> Examples:
        """The labelled train rows, or every labelled row where there is no train split."""
        return self.part(TRAIN) or self.rows.labelled()

    def held_out(self) -> tuple[str, Examples] | None:
        """The split to score on: test, or validation where the test labels are hidden."""
        if self.part(TRAIN):
            for split in (TEST, VALIDATION):
                if rows := self.part(split):
                    return split, rows
        return None

    def unlabelled(self) -> Examples:
        return self.rows.where(label is None for label in self.rows.labels)

    def describe(self, examples: Examples) -> Kind:
        """The kind of this task, fitted to the labels of some of its rows."""
        if not self.has_labels or not examples:
            raise HeadstartError(
                f"{self.origin} has no labels to learn from. Name their column with --label."
            )
        kind = KINDS[self.kind].fit(examples.labels, self.origin, self.positive)
        return kind.cutting_like(examples)

    def cut_test(self, examples: Examples, size: int, seed: int) -> tuple[Examples, Examples]:
        """Rows to train on, and up to `size` to test on that are unrelated to them."""
        kind = KINDS[self.kind]
        families = numbered(kind.families_of_rows(examples).tolist())
        sizes, firsts = np.bincount(families), np.unique(families, return_index=True)[1]
        count = max(1, round(size * len(sizes) / len(examples)))
        drawn = stratified_sample(kind.strata(examples.take(firsts).labels), count, seed)
        tested = np.isin(families, drawn)
        return examples.where(~tested), self.sample(examples.where(tested), size, seed)

    def sample(self, examples: Examples, size: int | None, seed: int) -> Examples:
        """A seeded, stratified sample of some labelled rows of this task."""
        if size is None or size >= len(examples):
            return examples
        strata = KINDS[self.kind].strata(examples.labels)
        return examples.take(stratified_sample(strata, size, seed))
