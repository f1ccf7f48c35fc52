"""What a saved model says about itself; readable without torch."""

from dataclasses import dataclass
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.base.storage import Format
from headstart.tasks.columns import Columns
from headstart.tasks.kinds import StoredKind
from headstart.training.recipe import Architecture

MANIFEST_FILE, MODEL_FOLDER, TUNED_FOLDER = "headstart.json", "model", "tuned"


@dataclass(frozen=True)
class Manifest:
    encoder: str
    revision: str
    max_length: int
    precision: str
    architecture: Architecture
    kind: StoredKind
    columns: Columns
    sources: list[str]


MANIFEST = Format("headstart model", 1, Manifest)


def find_model(path: Path) -> Path:
    """The model's folder, given that folder or the run that holds it."""
    for folder in (path, path / MODEL_FOLDER):
        if (folder / MANIFEST_FILE).is_file():
            return folder
    raise HeadstartError(f"There is no saved model in {path}. Give the --out folder of a search.")
