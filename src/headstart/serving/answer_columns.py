"""The columns that `predict --out` adds to a table.

They are `prediction`, `confidence`, with `--probabilities` a `probability_CLASS` for each class,
any that the kind adds, `unfamiliar`, and with `--explain` `prediction_words`. An input column of
the same name becomes `earlier_NAME`, but its `entities` may be labels, and stay.
"""

from collections.abc import Sequence
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.formats.table_writers import Part, Schema
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction
from headstart.data.table import Table
from headstart.display.progress import Messages
from headstart.serving.kinds import ENTITIES, NUMBER, TEXT, TEXTS, served

_FLAG = "flag"


def classes_with_probabilities(kind: Kind) -> tuple[str, ...]:
    if not kind.named_classes:
        raise HeadstartError(
            "Only a model of classes gives a probability for each. Leave out --probabilities."
        )
    return kind.named_classes


class AnswerColumns:
    """`schema` is that of the output. An input column that has one of our names gives way."""

    def __init__(
        self,
        given: Schema,
        kind: Kind,
        classes: Sequence[str],
        messages: Messages,
        *,
        flagged: bool,
        explained: bool = False,
    ) -> None:
        import pyarrow as pa

        self._classes, more = classes, dict(served(kind).columns)
        if flagged:
            more["unfamiliar"] = (_FLAG, lambda found: found.unfamiliar)
        if explained:
            more["prediction_words"] = (TEXTS, lambda found: [r.word for r in found.reasons])
        taken = {ENTITIES: f"predicted_{ENTITIES}"} if ENTITIES in given.types else {}
        self._more = {taken.get(name, name): column for name, column in more.items()}
        types = {TEXT: pa.string(), TEXTS: pa.list_(pa.string()), NUMBER: pa.float64()}
        entity = [{"start": 0, "end": 1, "label": "", "text": "", "confidence": 1.0}]
        types |= {ENTITIES: pa.scalar(entity).type, _FLAG: pa.bool_()}
        ours = {
            "prediction": types[served(kind).label],
            "confidence": pa.float64(),
            **{f"probability_{name}": pa.float64() for name in classes},
            **{name: types[own] for name, (own, _) in self._more.items()},
        }
        self._added, self._renamed = list(ours), {}
        for name in filter(ours.__contains__, given.types):
            spare = f"earlier_{name}"
            while spare in given.types:
                spare = f"earlier_{spare}"
            self._renamed[name] = spare
            messages.warn(f"The input's own column '{name}' is written as '{spare}'.")
        theirs = {self._renamed.get(name, name): own for name, own in given.types.items()}
        self.schema = Schema(given.rows, theirs | ours, given.longest_cell)

    def beside(self, table: Table, predictions: Sequence[Prediction]) -> Part:
        columns: list[list[Any]] = [
            [found.label for found in predictions],
            [found.confidence for found in predictions],
            *([found.probabilities.get(name) for found in predictions] for name in self._classes),
            *(list(map(cell, predictions)) for _, cell in self._more.values()),
        ]
        theirs = {self._renamed.get(name, name): cells for name, cells in table.columns.items()}
        return theirs | dict(zip(self._added, columns, strict=True))
