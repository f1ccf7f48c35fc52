"""`inspect`: how a dataset is read."""

import contextlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from headstart.base.errors import HeadstartError, counted, listing
from headstart.base.text import shortened
from headstart.data.columns import Columns
from headstart.data.dataset import as_data
from headstart.data.kinds import KINDS, Kind
from headstart.data.kinds.entities import Entity, bracketed
from headstart.data.loading import load_task
from headstart.data.task import Task
from headstart.display.document import Block, Cell, Table, comma_joined
from headstart.display.progress import Messages
from headstart.display.result import Result

_SHOWN_ROWS, _SHOWN_WIDTH = 20, 70


@dataclass(frozen=True)
class Example:
    text: str
    text_pair: str | None
    label: str | float | list[str] | None
    entities: list[Entity]


@dataclass(frozen=True, repr=False)
class Inspection(Result):
    """How a dataset is read. `export` names the labelling tool's form, if it is in one.

    Example:
        >>> seen.kind
        'regression'
    """

    rows: int
    kind: str
    columns: Columns
    splits: dict[str, int]
    labels: dict[str, int]
    head: list[Example]
    warnings: list[str]
    labelled_rows: int
    export: str | None
    disagreements: int
    left_out: list[str]

    def _blocks(self) -> list[Block]:
        splits = ", ".join(f"{name} {rows:,}" for name, rows in self.splits.items())
        blocks: list[Block] = [
            f"{counted(self.rows, 'row')} ({splits}); {self.kind}; {self.columns.described()}."
        ]
        if self.left_out:
            blocks.append(
                f"Left out: {listing(self.left_out, 50)}. To read several columns, pass --text a,b."
            )
        if self.export:
            blocks.append(
                f"Recognised {self.export}: {counted(self.labelled_rows, 'labelled row')}, "
                f"{self.rows - self.labelled_rows:,} unlabelled (skipped, unfinished or tied), "
                f"and {counted(self.disagreements, 'disagreement')}."
            )
        if self.labels:
            shown: list[list[Cell]] = [list(item) for item in self.labels.items()]
            cut = f" (the {_SHOWN_ROWS} commonest of {len(shown)})" * (len(shown) > _SHOWN_ROWS)
            blocks.append(Table(f"Labels{cut}", ["label", "rows"], shown[:_SHOWN_ROWS]))
        roles = ["text", *(role for role in ("text_pair", "label") if getattr(self.columns, role))]
        head = [
            replace(row, label=[*map(bracketed, row.entities)]) if row.entities else row
            for row in self.head
        ]
        cells = [[getattr(row, role) for role in roles] for row in head]
        rows = [
            ["" if cell is None else shortened(comma_joined(cell), _SHOWN_WIDTH) for cell in row]
            for row in cells
        ]
        return [*blocks, Table("First rows", roles, rows)]


def inspect(data: Any, *, quiet: bool = False) -> Inspection:
    """Show how a dataset is read: its columns, kind, labels and first rows.

    Example:
        >>> seen = headstart.inspect("examples/kettle_ratings.csv")
    """
    task, messages = load_task(as_data(data)), Messages(quiet=quiet)
    for note in task.notes:
        messages.warn(note)
    rows = task.rows
    return Inspection(
        rows=len(rows),
        kind=task.kind,
        columns=task.columns,
        splits=dict(Counter(task.splits)),
        labels=KINDS[task.kind].counts(rows.labelled().labels) if task.has_labels else {},
        head=_head(task),
        warnings=messages.warnings,
        labelled_rows=len(rows.labelled()),
        export=task.export,
        disagreements=task.disagreements,
        left_out=list(task.left_out),
    )


def _head(task: Task) -> list[Example]:
    rows, shown, kind = task.rows, KINDS.get(task.kind, Kind), None
    with contextlib.suppress(HeadstartError):  # labels that teach nothing mark nothing
        kind = task.describe(rows.labelled()) if shown.by_word else None
    return [
        Example(
            rows.shown(row),
            rows.pairs[row] if rows.pairs else None,
            shown.shown(label),
            kind.entities(label, rows.take([row])) if kind and label else [],
        )
        for row, label in enumerate(rows.labels[:5])
    ]
