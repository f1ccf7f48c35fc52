"""The search as a scikit-learn estimator."""

import contextlib
import itertools
import os
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, listing
from headstart.base.output import CLONES_FOLDER
from headstart.base.storage import writing
from headstart.data.dataset import Data
from headstart.data.kinds import Classification
from headstart.data.labels import class_key, parse_classes
from headstart.searching.command import search
from headstart.serving.inputs import as_cells, as_sides, column_names_of
from headstart.serving.loading import load
from headstart.serving.model import Model

_loading = threading.Lock()
_LEFT_OUT = "<data that was in memory, and was not pickled>"


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`fit(texts, labels)` runs `search`, and `predict` gives labels of the type that it was given.

    Texts are a list, array or series of strings, or a frame or array of columns, of which two are a
    pair. A label of None or NaN marks a row as unlabelled. A fitted one's pickle holds the trained
    weights. It holds neither the encoder nor any text, so its `result_` quotes none, and data that
    was given in memory is left out.

    Args:
        pool: As for `search`, like all the others but the last.
        search_options: Any other arguments of `search`. With `out`, the run is kept there, and
            those of clones, as in cross-validation, in numbered folders under `out/clones`.

    Attributes:
        classes_: The labels, sorted, in the order of `predict_proba`.
        result_: What `search` returned.

    Example:
        >>> classifier = headstart.Classifier(search_options={"effort": "low"})
        >>> classifier.fit(["Great", "Lovely", "Dull", "Poor"], [1, 1, 0, 0]).classes_.tolist()
        [0, 1]
    """

    #: The `out` that this one shares with the estimator that it was cloned from.
    _shared_out: Any = None
    #: The names of the columns, if it was fitted on a data frame.
    _columns: Sequence[str] = ()

    def __init__(
        self,
        pool: Any = None,
        *,
        exclude: str | Sequence[str] = (),
        commercial: bool = False,
        model: str | Path | None = None,
        budget: str | float | None = None,
        seed: int = 0,
        device: str = "auto",
        workers: int | None = None,
        quiet: bool = True,
        search_options: dict[str, Any] | None = None,
    ) -> None:
        self.pool, self.model, self.budget, self.seed = pool, model, budget, seed
        self.device, self.workers, self.quiet = device, workers, quiet
        self.exclude, self.commercial, self.search_options = exclude, commercial, search_options

    def fit(self, X: Any, y: Any) -> "Classifier":
        sides = as_sides(X)
        labels = _labels_of(y)
        check_consistent_length(sides[0], labels)
        known = [label for label in labels if label is not None]
        if any(isinstance(label, list | tuple | set | np.ndarray) for label in known):
            raise ValueError("A Classifier takes one label a text. For several, use `search`.")
        if len({isinstance(label, str) for label in known}) > 1:  # NumPy would make them all text
            raise ValueError("The labels are a mix of strings and numbers. Use one or the other.")
        given = np.array(known)
        check_classification_targets(given)
        classes = np.unique(given.astype(object) if given.dtype.kind == "U" else given)
        if getattr(y, "dtype", None) is not None and np.asarray(y).dtype.kind != "O":
            classes = classes.astype(np.asarray(y).dtype)
        names = dict(zip(classes.tolist(), _distinct_names(classes.tolist()), strict=True))
        data = _as_data(sides, column_names_of(X), [names.get(label) for label in labels])
        with tempfile.TemporaryDirectory() as scratch:
            result = search(data, **{"out": scratch, **self._search_arguments()})
            folder = Path(result.model_folder)
            files = (path for path in folder.rglob("*") if path.is_file())
            self._files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in files}
        rowless = [name for name in result.class_rows if name not in names.values()]
        classes = np.concatenate([classes, _as_labels(rowless, classes)])
        every, order = [*names.values(), *rowless], classes.argsort()
        self.classes_, self._names, self.result_ = classes[order], [every[n] for n in order], result
        self._columns = column_names_of(X)
        self._loaded: Model | None = None
        return self

    def predict_proba(self, X: Any) -> Array:
        """A text that is blank, None or NaN gets a row of NaN."""
        model = self._model()
        sides = as_sides(X, self._columns)
        found = model.predict_proba(list(zip(*sides, strict=True)) if sides[1:] else sides[0])
        # A class whose every text was blank is unknown to the model.
        table = np.repeat(found[:, :1] * 0, len(self._names), axis=1)
        table[:, [self._names.index(name) for name in model.classes_]] = found
        return table

    def predict(self, X: Any) -> Array:
        """A text that is blank, None or NaN gets None, which makes the array one of objects."""
        table = self.predict_proba(X)
        labels, blank = self.classes_[table.argmax(axis=1)], np.isnan(table[:, 0])
        if blank.any():
            labels = labels.astype(object)
            labels[blank] = None
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy on the rows that have a label. A blank text counts as a mistake."""
        predicted, labels = self.predict(X), _labels_of(y)
        check_consistent_length(predicted, labels, sample_weight)
        known = np.array([label is not None for label in labels])
        are_text = {isinstance(label, str) for label in labels if label is not None}
        if are_text != {isinstance(self.classes_[0], str)}:
            raise ValueError(f"Give labels of the type of its classes: {self.classes_.tolist()}.")
        weights = known * np.asarray(1.0 if sample_weight is None else sample_weight)
        return float(np.average(predicted == np.array(labels, dtype=object), weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __sklearn_clone__(self) -> "Classifier":
        clone = super().__sklearn_clone__()
        clone._shared_out = (self.search_options or {}).get("out")
        return clone

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "result_" not in state:  # it may be on its way to a worker, which needs all of its data
            return state
        return _without_data(state) | {
            "search_options": self.search_options and _without_data(self.search_options),
            "result_": self.result_.without_texts(),
            "_loaded": None,
        }

    def _search_arguments(self) -> dict[str, Any]:
        arguments = self.get_params(deep=False)
        arguments |= arguments.pop("search_options") or {}
        for name, value in arguments.items():
            if isinstance(value, str) and value == _LEFT_OUT:
                raise HeadstartError(
                    f"A pickle holds no texts, so this one lacks its `{name}`. "
                    "Give that again with set_params before you fit."
                )
        if self._shared_out is not None and self._shared_out == arguments.get("out"):
            arguments["out"] = _new_folder(Path(self._shared_out).expanduser() / CLONES_FOLDER)
        return arguments

    def _model(self) -> Model:
        check_is_fitted(self)
        with _loading:
            if self._loaded is None:
                with tempfile.TemporaryDirectory() as scratch:
                    for name, content in self._files.items():
                        Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                        Path(scratch, name).write_bytes(content)
                    self._loaded = load(scratch, device=self.device, workers=self.workers)
            return self._loaded


def _as_data(sides: list[list[Any]], names: list[str], labels: list[Any]) -> Data:
    paired, label = len(sides) == 2, "label"
    if len(sides) < 3:
        names = ["text", "text_pair"][: len(sides)]
    names = names or [f"text_{number + 1}" for number in range(len(sides))]
    while label in names:
        label += "s"
    table = {**dict(zip(names, sides, strict=True)), label: labels}
    pair = names.pop() if paired else None
    return Data(table, text=names, text_pair=pair, label=label, kind=Classification.name)


def _labels_of(y: Any) -> list[Any]:
    return as_cells(column_or_1d(np.asarray(y, dtype=object), warn=True))


def _as_labels(names: list[str], given: Array) -> Array:
    """Give classes that only `classes` has named the type of the labels that were given."""
    if all(isinstance(label, str) for label in given):
        return np.array(names, dtype=str if given.dtype.kind == "U" else object)
    whole = all(name.removeprefix("-").isdecimal() for name in names)
    if names and (given.dtype == bool or not whole):
        raise ValueError(f"The labels are {listing(given)}, but `classes` names {listing(names)}.")
    return np.array(list(map(int, names)), dtype=given.dtype)


def _new_folder(parent: Path) -> Path:
    """Make the first free numbered folder, which no other process then takes."""
    with writing(parent):
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (parent / str(number)).mkdir()
                break
    return parent / str(number)


def _without_data(arguments: dict[str, Any]) -> dict[str, Any]:
    """Keep the datasets among the arguments of `search` only where they are paths or addresses."""
    datasets = {name: [arguments.get(name)] for name in ("pool", "test", "unlabelled")}
    if isinstance(pool := arguments.get("pool"), list | tuple | dict):
        datasets["pool"] = list(pool.values() if isinstance(pool, dict) else pool)
    return arguments | {
        name: _LEFT_OUT for name, given in datasets.items() if not all(map(_is_a_place, given))
    }


def _is_a_place(dataset: Any) -> bool:
    source = dataset.source if isinstance(dataset, Data) else dataset
    return source is None or isinstance(source, str | os.PathLike)


def _distinct_names(classes: list[Any]) -> list[str]:
    """Names guide the model, so they change only where a reader would merge or drop one."""
    # Floats are whole here: they are the integers of a column that also has a NaN.
    names = [str(int(label) if isinstance(label, float) else label).strip() for label in classes]
    kept = parse_classes(names)[0] == names and len(set(map(class_key, names))) == len(names)
    return names if kept else [f"{name} ({number})".strip() for number, name in enumerate(names)]
