"""What `POST /predict` takes and gives. No error quotes a text."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from headstart.base.errors import HeadstartError, listing
from headstart.data.kinds.base import Prediction
from headstart.models.saved.manifest import Manifest

MOST_TEXTS = 10_000
#: To explain a text takes as long as to label dozens, and others wait meanwhile.
MOST_EXPLAINED = 32
_FORM = 'Send {"texts": [...]}.'


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[Any] = Field(max_length=MOST_TEXTS)
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="Give no label to a text whose confidence is below this."
    )
    explain: bool = Field(
        False, description=f"Also give `reasons`, for at most {MOST_EXPLAINED} texts."
    )


@dataclass(frozen=True)
class Answer:
    """One prediction for each text, in order, as `headstart predict --json` gives them."""

    predictions: list[Prediction]
    warnings: list[str]


@dataclass(frozen=True)
class Fault:
    detail: str


@dataclass(frozen=True)
class Health:
    """`columns` name the parts of one text, of which a pair has two."""

    status: str
    kind: str
    columns: list[str]
    classes: list[str]


def read_question(body: bytes, manifest: Manifest) -> tuple[list[Any], dict[str, Any]]:
    """Give the texts, in a form that does not depend on their neighbours, and the options."""
    try:
        if not isinstance(given := json.loads(body), dict):
            raise HeadstartError(f"The body is not a JSON object. {_FORM}")
        question = Question.model_validate(given)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))[:40]}: {e['msg']}" for e in error.errors())
        raise HeadstartError(f"{listing(faults, 3)}. {_FORM}") from None
    except (ValueError, RecursionError) as error:
        raise HeadstartError(f"The body is not JSON in UTF-8 ({error}). {_FORM}") from None
    if question.explain and len(question.texts) > MOST_EXPLAINED:
        raise HeadstartError(f"With explain, send at most {MOST_EXPLAINED} texts at a time.")
    texts = [_text(cell, number, manifest) for number, cell in enumerate(question.texts)]
    return texts, question.model_dump(exclude={"texts"}, exclude_none=True)


def question_schema(manifest: Manifest) -> dict[str, Any]:
    names, text = manifest.columns.texts, {"type": ["string", "null"]}
    if manifest.columns.more_texts:
        text = {"type": ["string", "number", "boolean", "null"]}
    row = {"type": "object", "properties": dict.fromkeys(names, text), "required": names}
    listed = {"type": "array", "items": text, "minItems": len(names), "maxItems": len(names)}
    tokens = [{"type": "array", "items": {"type": "string"}}] * manifest.kind.by_word
    forms = [listed, {"type": "null"}] if len(names) > 1 else [text, *tokens]
    schema = Question.model_json_schema()
    schema["properties"]["texts"]["items"] = {"anyOf": [*forms, row]}
    return schema


def _text(cell: Any, number: int, manifest: Manifest) -> Any:
    names = manifest.columns.texts
    if isinstance(cell, dict) and cell.keys() >= set(names):
        cell = [cell[name] for name in names] if len(names) > 1 else cell[names[0]]
    if len(names) > 1:
        # Among several columns, one may hold numbers or flags.
        cells, noun = (
            (str | int | float, "cells") if manifest.columns.more_texts else (str, "strings")
        )
        takes = f"a list of {len(names)} {noun}, or an object with the keys {listing(names)}"
        fits = isinstance(cell, list) and len(cell) == len(names)
        fits = fits and all(part is None or isinstance(part, cells) for part in cell)
    else:
        takes = "a string" + " or a list of tokens" * manifest.kind.by_word
        tokens = isinstance(cell, list) and all(isinstance(token, str) for token in cell)
        fits = isinstance(cell, str) or (manifest.kind.by_word and tokens)
    if not (fits or cell is None):
        raise HeadstartError(f"texts[{number}] must be {takes}.")
    return cell
