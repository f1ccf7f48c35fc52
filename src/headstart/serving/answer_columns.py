"""The columns that `predict --out` adds to a table.

They are `prediction`, `confidence`, for tagging `predicted_tokens`, and with `--probabilities` a
`probability_CLASS` for each class. An input column of the same name becomes `earlier_NAME`.
"""

from collections.abc import Sequence
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.formats.table_writers import Part, Schema
from headstart.data.kinds import Classification, Kind, MultiLabel, Regression, Tagging
from headstart.data.kinds.base import Prediction
from headstart.data.table import Table
from headstart.display.progress import Messages


def classes_with_probabilities(kind: Kind) -> tuple[str, ...]:
    if not isinstance(kind, Classification | MultiLabel):
        raise HeadstartError(
            "Only a model of classes gives a probability for each. Leave out --probabilities."
        )
    return kind.classes


class AnswerColumns:
    """`schema` is that of the output. An input column that has one of our names gives way."""

    def __init__(
        self, given: Schema, kind: Kind, classes: Sequence[str], messages: Messages
    ) -> None:
        import pyarrow as pa

        self._classes, self._tagging = classes, isinstance(kind, Tagging)
        label = pa.float64() if isinstance(kind, Regression) else pa.string()
        ours = {
            "prediction": pa.list_(label) if isinstance(kind, Tagging | MultiLabel) else label,
            "confidence": pa.float64(),
            **{f"probability_{name}": pa.float64() for name in classes},
        }
        if self._tagging:
            ours["predicted_tokens"] = pa.list_(pa.string())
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
        ]
        if self._tagging:
            columns.append([found.tokens or None for found in predictions])
        theirs = {self._renamed.get(name, name): cells for name, cells in table.columns.items()}
        return theirs | dict(zip(self._added, columns, strict=True))
