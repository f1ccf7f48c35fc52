"""Rows of a task: texts, perhaps paired, perhaps labelled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, groupby
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from headstart.base.digests import digest

# Only a task's kind knows what a label is: a name, a number or a tuple. None is no label.
Label = Any
#: Stands, with a space on each side, between the cells of a row that has several text columns.
FIELD_SEPARATOR = "\x1f"
BETWEEN_FIELDS = f" ?{FIELD_SEPARATOR} ?"
_PART_CHARACTERS = 100_000
_Unstored = Annotated[tuple[str, ...] | None, Field(exclude=True)]


def as_label(stored: Any) -> Label:
    """JSON gives lists back for tuples."""
    return tuple(map(as_label, stored)) if isinstance(stored, list) else stored


@dataclass(frozen=True)
class Examples:
    texts: tuple[str, ...]
    pairs: tuple[str, ...] | None
    labels: tuple[Annotated[Label, BeforeValidator(as_label)], ...]
    #: Each row's document, thread or author, or "" for none.
    groups: _Unstored = field(default=None, compare=False)
    #: Where `texts` are cut into tokens, each as the user gave it, or "" if it came as tokens.
    originals: _Unstored = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        pairs = None if self.pairs is None else self.pairs + (other.pairs or ("",) * len(other))
        groups, originals = (
            (ours or ("",) * len(self)) + (theirs or ("",) * len(other)) if ours or theirs else None
            for ours, theirs in ((self.groups, other.groups), (self.originals, other.originals))
        )
        labels = self.labels + other.labels
        return Examples(self.texts + other.texts, pairs, labels, groups, originals)

    @property
    def sides(self) -> list[tuple[str, ...]]:
        return [self.texts] if self.pairs is None else [self.texts, self.pairs]

    @property
    def last_texts(self) -> tuple[str, ...]:
        """The second text of each pair, or else the only one."""
        return self.texts if self.pairs is None else self.pairs

    def take(self, rows: Iterable[int]) -> "Examples":
        chosen = list(rows)
        columns: Any = (self.texts, self.pairs, self.labels, self.groups, self.originals)
        taken: Any = (None if own is None else tuple(own[n] for n in chosen) for own in columns)
        return Examples(*taken)

    def where(self, keep: Iterable[Any]) -> "Examples":
        rows = [row for row, kept in enumerate(keep) if kept]
        return self if len(rows) == len(self) else self.take(rows)

    def in_parts(self) -> Iterator["Examples"]:
        """Yield the rows in order, in parts whose vectors fit in memory."""
        ends = list(accumulate(map(len, self.documents())))
        for _, rows in groupby(range(len(self)), lambda row: ends[row] // _PART_CHARACTERS):
            yield self.take(rows)

    def labelled(self) -> "Examples":
        return self.where(label is not None for label in self.labels)

    def without_labels(self) -> "Examples":
        return replace(self, labels=(None,) * len(self))

    def shown(self, row: int) -> str:
        """Give a row's text as users see it, without a pair's second."""
        if self.originals and self.originals[row]:
            return self.originals[row]
        return self.texts[row].replace(f" {FIELD_SEPARATOR} ", " | ")

    def documents(self) -> list[str]:
        """One string a row, with the two texts of a pair joined."""
        if self.pairs is None:
            return list(self.texts)
        return [f"{text} {pair}" for text, pair in zip(self.texts, self.pairs, strict=True)]

    @cached_property
    def text_digest(self) -> str:
        return digest(self.texts, self.pairs)

    @cached_property
    def digest(self) -> str:
        return digest(self.text_digest, self.labels)

    @property
    def cache_identity(self) -> str:
        return self.digest


def joined_fields(cells: Sequence[str]) -> str:
    """Make one text of a row's cells. It is empty if they all are."""
    text = f" {FIELD_SEPARATOR} ".join(cell.replace(FIELD_SEPARATOR, " ") for cell in cells)
    return text if any(cells) else ""


def fields_of(rows: Examples, count: int) -> list[tuple[str, ...]]:
    """Give the texts of each of `count` columns, empty where a row has fewer."""
    if count == 1:
        return [tuple(map(str.strip, rows.documents()))]
    if rows.pairs is not None:
        return [*fields_of(replace(rows, pairs=None), count - 1), tuple(map(str.strip, rows.pairs))]
    cells = [text.split(FIELD_SEPARATOR, count - 1) for text in rows.texts]
    return [tuple(row[n].strip() if n < len(row) else "" for row in cells) for n in range(count)]
