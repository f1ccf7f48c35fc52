"""The data half of each task kind: its labels, its predictions and its metric.

An instance describes one task's labels, and is saved with a model. The model half, which needs
torch, is in `training.objectives`.

A new kind needs a `Kind` here, listed in `KINDS` and `StoredKind`; a rule in `guessing.py`, to be
found without `--kind`; an `Objective` in `models/training/objectives.py`, with its loss; and a
`ServedKind` in `serving/kinds.py`, with its columns and its part of an export. No other
file asks which kind it has: a reader asks for its `layouts` and its `voting`.
"""

from typing import Annotated

from pydantic import Field

from headstart.data.kinds.answering import Answering
from headstart.data.kinds.base import Kind, Layout
from headstart.data.kinds.classification import Classification
from headstart.data.kinds.multilabel import MultiLabel
from headstart.data.kinds.regression import Regression
from headstart.data.kinds.tagging import Tagging

__all__ = [
    "KINDS",
    "Answering",
    "Classification",
    "Kind",
    "Layout",
    "MultiLabel",
    "Regression",
    "StoredKind",
    "Tagging",
    "may_read",
    "reads",
]

KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (Classification, Regression, MultiLabel, Tagging, Answering)
}
StoredKind = Annotated[
    Classification | Regression | MultiLabel | Tagging | Answering, Field(discriminator="name")
]


def reads(kind: str | None, layout: Layout) -> bool:
    """Tell whether a user has named a kind whose labels may be laid out so."""
    return kind in KINDS and layout in KINDS[kind].layouts


def may_read(kind: str | None, layout: Layout) -> bool:
    """Tell whether labels may be laid out so, given the kind that a user named, if any."""
    return kind is None or reads(kind, layout)
