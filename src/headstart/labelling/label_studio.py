"""Suggestions as tasks that Label Studio imports, with the model's guesses filled in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headstart.base.storage import write_atomically
from headstart.data.formats.cell_values import as_json
from headstart.data.formats.table_writers import Part
from headstart.data.kinds.base import Prediction
from headstart.data.table import Control

SUFFIX = ".json"


def write_tasks(
    path: Path, rows: Part, guesses: Sequence[Prediction], control: Control, field: str
) -> None:
    """Write a task for each row. A text in which spans were sought stands whole in `field`."""
    tasks = []
    for number, guess in enumerate(guesses):
        data = {name: cells[number] for name, cells in rows.items()}
        data |= {} if guess.text is None else {field: guess.text}
        about = {"from_name": control.name, "to_name": control.to_name, "type": control.type}
        result = [{**about, "value": value} for value in _values(guess, control.type)]
        score = {} if guess.confidence is None else {"score": guess.confidence}
        guessed = {"model_version": "headstart", **score, "result": result}
        tasks.append({"data": data, "predictions": [guessed]})
    write_atomically(path, as_json(tasks) + "\n")


def _values(guess: Prediction, control: str) -> list[dict[str, Any]]:
    if control == "labels":
        return [
            {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]}
            for span in guess.entities
        ]
    chosen: list[Any] = guess.label if isinstance(guess.label, list) else [guess.label]
    if control in ("rating", "number"):
        return [{control: (round if control == "rating" else float)(float(n))} for n in chosen[:1]]
    # Where scores were given as choices, the guess is the nearest.
    chosen = [str(round(name)) if isinstance(name, float) else name for name in chosen]
    paths = [name.split(" > ") for name in chosen]
    return [{control: paths if control == "taxonomy" else chosen}] if chosen else []
