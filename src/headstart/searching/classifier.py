"""The search as a scikit-learn estimator."""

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
from headstart.data.dataset import Data
from headstart.data.kinds import Classification
from headstart.data.labels import class_key, parse_classes
from headstart.searching.command import search
from headstart.serving.inputs import as_cells, as_sides
from headstart.serving.loading import load
from headstart.serving.model import Model

_loading = threading.Lock()


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`fit(texts, labels)` runs `search`, and `predict` gives labels of the type that it was given.

    Texts are a list, array or series of strings, or of pairs. A label of None or NaN marks a row
    as unlabelled. A pickle holds the trained weights, and names the encoder without holding it.

    Args:
        pool: As for `search`, like all the others but the last.
        search_options: Any other arguments of `search`. With `out`, the run is kept there.

    Attributes:
        classes_: The labels, sorted, in the order of `predict_proba`.
        result_: What `search` returned.
    """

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
        firsts, seconds = as_sides(X)
        labels = as_cells(column_or_1d(np.asarray(y, dtype=object), warn=True))
        check_consistent_length(firsts, labels)
        known = [label for label in labels if label is not None]
        if len({isinstance(label, str) for label in known}) > 1:  # NumPy would make them all text
            raise ValueError("The labels are a mix of strings and numbers. Use one or the other.")
        given = np.array(known)
        check_classification_targets(given)
        classes = np.unique(given.astype(object) if given.dtype.kind == "U" else given)
        if getattr(y, "dtype", None) is not None and np.asarray(y).dtype.kind != "O":
            classes = classes.astype(np.asarray(y).dtype)
        names = dict(zip(classes.tolist(), _distinct_names(classes.tolist()), strict=True))
        table = {"text": firsts, "label": [names.get(label) for label in labels]}
        table |= {"text_pair": seconds} if seconds else {}
        pair = "text_pair" if seconds else None
        data = Data(table, text="text", text_pair=pair, label="label", kind=Classification.name)
        options = self.get_params(deep=False)
        more = options.pop("search_options") or {}
        with tempfile.TemporaryDirectory() as scratch:
            result = search(data, **{"out": scratch, **options, **more})
            folder = Path(result.model_folder)
            files = (path for path in folder.rglob("*") if path.is_file())
            self._files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in files}
        self.classes_, self.result_, self._names = classes, result, list(names.values())
        self._loaded: Model | None = None
        return self

    def predict_proba(self, X: Any) -> Array:
        """A text that is blank, None or NaN gets a row of NaN."""
        model = self._model()
        firsts, seconds = as_sides(X)
        found = model.predict_proba(firsts, seconds)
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {**state, "_loaded": None} if "_loaded" in state else state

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


def _distinct_names(classes: list[Any]) -> list[str]:
    """Names guide the model, so they change only where a reader would merge or drop one."""
    names = [str(label).strip() for label in classes]
    kept = parse_classes(names, "")[0] == names and len(set(map(class_key, names))) == len(names)
    return names if kept else [f"{name} ({number})".strip() for number, name in enumerate(names)]
