"""A model in memory, for a program to call."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction
from headstart.data.parts import PART_ROWS
from headstart.models.heads.familiar import Familiar
from headstart.models.saved.manifest import Manifest
from headstart.serving.explaining import Explainer
from headstart.serving.inputs import has_text, input_warnings, read_inputs


class Engine(Protocol):
    name: str
    familiar: Familiar | None

    def outputs(self, rows: Examples) -> Array:
        """One row a unit, as the task's kind decodes them. Any thread may call it."""

    def read(self, rows: Examples) -> tuple[Array, Array | None]:
        """Give the outputs, and each row's embedding by the first backbone."""


class Predicted(NamedTuple):
    predictions: list[Prediction]
    outputs: Array
    embeddings: Array | None


def predicted(
    engine: Engine, kind: Kind, rows: Examples, explainer: Explainer | None = None
) -> Predicted:
    outputs, embeddings = engine.read(rows)
    found = kind.predictions(outputs, rows)
    if engine.familiar and embeddings is not None:
        flags = (engine.familiar.strangeness(embeddings, outputs) > engine.familiar.limit).tolist()
        found = [replace(one, unfamiliar=flag) for one, flag in zip(found, flags, strict=True)]
    if explainer:
        found = [
            replace(found[n], reasons=explainer.reasons(rows.take([n]), own))
            for n, own in enumerate(kind.by_row(outputs, rows))
        ]
    return Predicted(found, outputs, embeddings)


def explainer_of(engine: Engine, manifest: Manifest) -> Explainer:
    limit = None if manifest.passages else manifest.max_length
    return Explainer(engine.outputs, manifest.kind, limit)


def check_threshold(min_confidence: float | None, kind: Kind) -> None:
    if min_confidence is None:
        return
    if not 0 <= min_confidence <= 1:
        raise HeadstartError(f"--min-confidence is from 0 to 1, as in 0.8, not {min_confidence}.")
    if not kind.has_confidence:
        raise HeadstartError("A regression model has no confidence. Leave out --min-confidence.")


def if_confident(prediction: Prediction, min_confidence: float | None) -> Prediction:
    """A withheld prediction keeps its confidence, its probabilities and its surer entities."""
    if min_confidence is None or prediction.confidence is None:
        return prediction
    sure = [entity for entity in prediction.entities if entity.confidence >= min_confidence]
    if prediction.confidence >= min_confidence:
        return replace(prediction, entities=sure)
    return replace(prediction, label=None, spans=[], entities=sure)


class Model:
    """What `load` gives. It holds all that it needs, and several threads may call it at once.

    Its methods take a string, or a list, array, series or data frame of texts. A model of pairs
    takes `(first, second)` tuples, or two lists; a tagger also takes lists of tokens. There is one
    answer for every input, in order, and a bare string or pair gets a bare answer.

    Attributes:
        classes_: The classes, in the order of `predict_proba`. Empty for regression and QA.
        kind: `classification`, `multilabel`, `regression`, `tagging` or `qa`.
        sources: What it learnt from before your rows.
        folder: Where it was loaded from.
        runtime: What runs it: `onnxruntime` or `torch`.

    Example:
        >>> model.predict("It crashes all the time.") in model.classes_
        True
    """

    def __init__(self, folder: Path, manifest: Manifest, engine: Engine) -> None:
        self.folder, self._manifest, self._engine = folder, manifest, engine
        self.classes_ = np.array(manifest.kind.classes, dtype=object)
        self.kind: str = manifest.kind.name
        self.sources, self.runtime = list(manifest.sources), engine.name

    def predict(self, texts: Any, pairs: Any = None, *, min_confidence: float | None = None) -> Any:
        """A class, a number, a list of classes or of tags, or an answer, for each text.

        A blank, None or NaN gets None, as does a text whose confidence is below `min_confidence`.
        """
        found, single = self._answer(texts, pairs, min_confidence)
        return found[0].label if single else [prediction.label for prediction in found]

    def predict_proba(self, texts: Any, pairs: Any = None) -> Array:
        """A row for each text and a column for each of `classes_`. A blank's row is NaN."""
        if not self._manifest.kind.named_classes:
            raise HeadstartError(
                f"A {self.kind} model gives no probability for each class of a text. "
                "Use predict, or predict_details for entities and their confidence."
            )
        found, single = self._answer(texts, pairs)
        table = np.full((len(found), len(self.classes_)), np.nan)
        for row, prediction in zip(table, found, strict=True):
            if prediction.probabilities:
                row[:] = [prediction.probabilities[name] for name in self.classes_]
        return table[0] if single else table

    def predict_details(
        self,
        texts: Any,
        pairs: Any = None,
        *,
        min_confidence: float | None = None,
        explain: bool = False,
    ) -> Any:
        """Give each text's `label`, `confidence`, `probabilities`, `entities` and `unfamiliar`.

        A number has an `interval`, which holds four in five of the true ones. An entity is left
        out if its own confidence is below `min_confidence`. With `explain`, which takes up to 50
        times as long, `reasons` has the words that moved each answer most.
        """
        found, single = self._answer(texts, pairs, min_confidence, explain=explain)
        return found[0] if single else found

    def __repr__(self) -> str:
        return f"<headstart.Model for {self.kind}, from {self.folder}>"

    def _answer(
        self, texts: Any, pairs: Any, min_confidence: float | None = None, *, explain: bool = False
    ) -> tuple[list[Prediction], bool]:
        check_threshold(min_confidence, self._manifest.kind)
        rows, single = read_inputs(texts, pairs, self._manifest)
        present = has_text(rows)
        for warning in input_warnings(rows, self._manifest):
            warnings.warn(warning, stacklevel=3)
        every = self._predictions(rows.where(present), explain=explain)
        found = (if_confident(prediction, min_confidence) for prediction in every)
        return [next(found) if filled else Prediction(None) for filled in present], single

    def _predictions(self, rows: Examples, *, explain: bool) -> Iterator[Prediction]:
        explainer = explainer_of(self._engine, self._manifest) if explain else None
        for start in range(0, len(rows), PART_ROWS):
            chunk = rows.take(range(start, min(start + PART_ROWS, len(rows))))
            yield from predicted(self._engine, self._manifest.kind, chunk, explainer).predictions
