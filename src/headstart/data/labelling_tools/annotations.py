"""What every tool's reader gives."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from headstart.data.cells import as_list, clean_text, unpacked
from headstart.data.kinds.spans import spans_in
from headstart.data.kinds.voting import Answer
from headstart.data.table import Control

Record = Mapping[str, Any]
UNREADABLE: Answer = frozenset([None])


@dataclass(frozen=True)
class Annotation:
    """One annotator's work on one text.

    Attributes:
        key: Equal for the annotations of one text.
        fields: The text, and whatever else was imported with it.
        answers: By question; None where the text was skipped, rejected or left as a draft. An
            empty answer means "no class" or "no span", and an absent one means nothing.
        complete: Whether it was handed in as a whole, so that marking no span means there is none.
        final: A reviewer's decision, which outranks the other answers.
        disputed: Whether it already merges answers that differed.
    """

    key: Hashable
    fields: Record
    answers: Mapping[str, Answer] | None
    complete: bool = False
    final: bool = False
    disputed: bool = False


@dataclass(frozen=True)
class Export:
    """`multiple` holds the questions that are known to take several classes.

    `units` are those in which the tool may count offsets, the usual one first, and `targets` names
    the field that a question's spans mark.
    """

    name: str
    annotations: list[Annotation]
    multiple: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    units: tuple[str, ...] = ()
    targets: Mapping[str, str] = field(default_factory=dict)
    controls: Mapping[str, Control] = field(default_factory=dict)


def as_mapping(cell: Any) -> Record:
    found = unpacked(cell)
    return found if isinstance(found, Mapping) else {}


def mappings(cell: Any) -> list[Record]:
    return [item for item in as_list(cell) or () if isinstance(item, Mapping)]


def without(record: Record, names: Iterable[str]) -> dict[str, Any]:
    dropped = set(names)
    return {name: cell for name, cell in record.items() if name not in dropped}


def identity(fields: Record) -> Hashable:
    """The id and the text, since the ids of joined exports recur."""
    texts = [clean_text(cell) for cell in fields.values() if isinstance(cell, str)]
    return clean_text(fields["id"]), max(texts, key=len, default="")


def is_true(cell: Any) -> bool:
    """Also after a trip through a CSV file."""
    return clean_text(cell).casefold() in ("true", "1")


def answer_of(cell: Any) -> Answer | None:
    """From a class, a list of classes or a list of spans; None for a blank."""
    if (spans := spans_in(cell)) is not None:
        return frozenset(spans)
    items = as_list(cell) or [unpacked(cell)]
    if any(isinstance(item, Mapping | list | tuple) for item in items):
        return UNREADABLE
    return frozenset(filter(None, map(clean_text, items))) or None


def answers_of(cells: Record) -> dict[str, Answer]:
    return {name: found for name, cell in cells.items() if (found := answer_of(cell)) is not None}
