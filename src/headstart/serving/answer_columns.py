"""The columns that `predict --out` adds to a table.

They are `prediction`, `confidence`, with `--probabilities` a `probability_CLASS` for each class,
any that the kind adds, `unfamiliar`, and with `--explain` `prediction_words`. An input column of
the same name becomes `earlier_NAME`, but its `entities` may be labels, and stay.
"""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from headstart.data.formats.table_writers import Part, Schema
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction
from headstart.data.table import Table
from headstart.display.progress import Messages
from headstart.serving.kinds import NUMBER, TEXTS, Column, served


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

        columns: dict[str, Column] = {
            "prediction": (served(kind).label, attrgetter("label")),
            "confidence": (NUMBER, attrgetter("confidence")),
            **{f"probability_{name}": (NUMBER, partial(_probability, name)) for name in classes},
            **served(kind).columns,
        }
        if flagged:
            columns["unfamiliar"] = (True, attrgetter("unfamiliar"))
        if explained:
            columns["prediction_words"] = (TEXTS, lambda found: [r.word for r in found.reasons])
        taken = {"entities": "predicted_entities"} if "entities" in given.types else {}
        self._ours = {taken.get(name, name): column for name, column in columns.items()}
        ours = {name: pa.scalar(example).type for name, (example, _) in self._ours.items()}
        self._renamed: dict[str, str] = {}
        for name in filter(ours.__contains__, given.types):
            spare = f"earlier_{name}"
            while spare in given.types:
                spare = f"earlier_{spare}"
            self._renamed[name] = spare
            messages.warn(f"The input's own column '{name}' is written as '{spare}'.")
        theirs = {self._renamed.get(name, name): own for name, own in given.types.items()}
        self.schema = Schema(given.rows, theirs | ours, given.longest_cell)

    def beside(self, table: Table, predictions: Sequence[Prediction]) -> Part:
        theirs = {self._renamed.get(name, name): cells for name, cells in table.columns.items()}
        return theirs | {n: list(map(cell, predictions)) for n, (_, cell) in self._ours.items()}


def _probability(name: str, found: Prediction) -> float | None:
    return found.probabilities.get(name)
