"""What a saved model says about itself; readable without torch.

Beside `headstart.json`, weights are in `head.safetensors` and `tuned`, or in `model.onnx`. A
model of several backbones has each, with its part of the head, in `members`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from headstart.base import output
from headstart.base.errors import HeadstartError
from headstart.base.storage import Format
from headstart.base.written_files import MANIFEST_FILE as MANIFEST_FILE
from headstart.data.columns import Columns
from headstart.data.examples import Examples, fields_of
from headstart.data.kinds import StoredKind
from headstart.data.limits import READ_CHARACTERS
from headstart.data.scripts import word_count
from headstart.data.table import Control
from headstart.models.recipe import Architecture, Asking, Passages

MODEL_FOLDER, STUDENT_FOLDER, TUNED_FOLDER = "model", "student", "tuned"
HEAD_FILE, MEMBERS_FOLDER, ENCODER_FOLDER = "head.safetensors", "members", "encoder"


@dataclass(frozen=True)
class TrainedOn:
    """The `hashes` of the labelled texts of the target, and of these of the model's `sources`."""

    hashes: str
    sources: list[str]


@dataclass(frozen=True)
class Manifest:
    """With several `models`, each is a saved model in a folder of its own, and the first's encoder
    is named here. Their outputs are added if they are `joined` under one head, and else averaged.
    """

    encoder: str
    revision: str
    max_length: int
    precision: str
    architecture: Architecture
    kind: StoredKind
    columns: Columns
    sources: list[str]
    models: Annotated[int, Field(ge=1, le=100)] = 1
    prompt: str = ""
    #: The hash of the copy of the encoder that the folder holds, if it holds one.
    carried_encoder: str | None = None
    #: The precision of the ONNX graph that stands in for the weights, in an export.
    graph: Literal["float32", "int8"] | None = None
    #: By source, its `authors`, `origin` and `licence`, where any was stated.
    credits: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The options with which the target's file was read, such as its encoding.
    reading: dict[str, str | bool] = field(default_factory=dict)
    #: How it reads a long text. Without this, it reads `max_length` tokens, or slides over words.
    passages: Passages | None = None
    joined: bool = False
    #: Only a published model has this.
    asking: Asking | None = None
    #: Whether each of the `models` has a tokenizer of its own and so, in an export, its own graph.
    apart: bool = False
    #: The tokens of a text that its published members read, where only the first reads all.
    published_length: int | None = None
    #: What asked for the labels, if they came from Label Studio.
    control: Control | None = None
    #: The rows that no comparison may score it on. Models of earlier releases lack this.
    trained_on: TrainedOn | None = None

    def unread_warning(self, rows: Examples) -> str | None:
        """Say which limit some of these rows pass, if any do."""

        def passed(tokens: int) -> bool:
            long = (text for text in rows.documents() if len(text) > tokens)
            return not self.kind.by_word and any(word_count(text) > tokens for text in long)

        more = "of a text, and some have more"
        if not self.passages:
            limit = f"This model reads only the first {self.max_length} tokens {more}."
            return limit if passed(self.max_length) else None
        columns = fields_of(rows, self.passages.fields)
        if any(len(text) > READ_CHARACTERS for column in columns for text in column):
            return f"This model reads only the first {READ_CHARACTERS:,} characters {more}."
        if self.published_length and passed(self.published_length):
            return (
                f"This model's published part reads only the first {self.published_length} tokens "
                f"{more}, so their start counts for most. To avoid that, use --pool none."
            )
        return None


MANIFEST = Format("headstart model", 3, Manifest)


def member_folders(folder: Path, manifest: Manifest) -> list[Path]:
    if manifest.models == 1:
        return [folder]
    return [folder / MEMBERS_FOLDER / str(number + 1) for number in range(manifest.models)]


def find_model(path: Path) -> Path:
    """The model's folder, given that folder or the run that holds it."""
    output.settle(path.parent if path.name in (MODEL_FOLDER, STUDENT_FOLDER) else path)
    for folder in (path, path / MODEL_FOLDER):
        if (folder / MANIFEST_FILE).is_file():
            return folder
    raise HeadstartError(f"There is no saved model in {path}. Give the --out folder of a search.")
