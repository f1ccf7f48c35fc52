"""Suggestions as tasks that Label Studio imports, with the model's guesses filled in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headstart.base.storage import write_atomically
from headstart.data.columns import Columns
from headstart.data.formats.cell_values import as_json
from headstart.data.formats.table_writers import Part
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction

SUFFIX = ".json"


def write_tasks(
    path: Path, rows: Part, guesses: Sequence[Prediction], kind: Kind, columns: Columns
) -> None:
    """For a project whose `Choices` and `Text` are named after the label and text columns."""
    tasks = []
    for cells, guess in zip(zip(*rows.values(), strict=True), guesses, strict=True):
        # An empty label among the data would come back beside the annotator's.
        data = {name: cell for name, cell in zip(rows, cells, strict=True) if name != columns.label}
        task: dict[str, Any] = {"data": data}
        if kind.named_classes:
            choices = guess.label if isinstance(guess.label, list) else [guess.label]
            control = {"from_name": columns.label or "label", "to_name": columns.text}
            result = [{**control, "type": "choices", "value": {"choices": choices}}]
            task["predictions"] = [
                {"model_version": "headstart", "score": guess.confidence, "result": result}
            ]
        tasks.append(task)
    write_atomically(path, as_json(tasks) + "\n")
