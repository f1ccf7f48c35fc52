"""A task without its texts: a library's signature and, where allowed, a vector for each row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from headstart.base.arrays import Array, Arrays
from headstart.base.errors import HeadstartError
from headstart.data.examples import Examples
from headstart.data.kinds import StoredKind
from headstart.models.training.points import Points
from headstart.profiles.profile import Profile, Signature
from headstart.profiles.terms import TermTotals

HOW_TO_FETCH = (
    "In a clone of Headstart, run `python -m benchmarks.public_data.fetch_data --out DATA` and "
    "`python -m benchmarks.ranking.restore_grids --data DATA --out ROWS`, which train nothing, "
    "and then give evaluate --rows ROWS."
)


@dataclass(frozen=True)
class Description:
    """`size` counts the task's training rows, and `sampled` those that its arrays describe."""

    name: str
    kind: StoredKind | None
    size: int
    sampled: int
    paired: bool


class WithheldVectorsError(HeadstartError):
    """A selector read more than the mean of a target's vectors, and only that is stored."""


def profile_of(description: Description, arrays: Arrays) -> Profile:
    """Each term goes by its hash, in the target and in the sources alike."""
    terms = [f"{key:08x}" for key in arrays["terms"].tolist()]
    occurrences, documents_with = (
        Counter(dict(zip(terms, counts, strict=True)))
        for counts in arrays["term_counts"].T.tolist()
    )
    floats = {n: a.astype(np.float32) for n, a in arrays.items() if a.dtype.kind == "f"}
    if "mean" in floats:
        floats["semb"] = cast(Array, _MeanOnly(floats["mean"], description.sampled))
        floats["words"] = floats["probe"] = cast(Array, _WithheldVectors())
    points = None
    if "rows" in arrays:
        vectors = floats["words"] if "words" in floats else floats["semb"][arrays["rows"]]
        points = Points(vectors, floats["labels"], arrays["rows"])
    withheld = cast(tuple[str, ...], _Withheld(description.sampled))
    return Profile(
        description.name,
        Examples(withheld, withheld if description.paired else None, withheld),
        description.kind,
        description.size,
        vectors=_Vectors({"semb": floats["semb"]} if "semb" in floats else {}),
        signature=Signature(
            TermTotals(occurrences, documents_with, description.sampled),
            floats.get("probe", np.empty((0, 0))),
        ),
        _points=points,
    )


class _Withheld(Sequence[str]):
    """Rows that can only be counted. Were they blank, a selector would score them unawares."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, _: Any) -> NoReturn:
        raise HeadstartError(
            f"This method reads `examples`, and the built-in grids hold no rows. {HOW_TO_FETCH}"
        )

    def __iter__(self) -> Iterator[str]:
        return self[0]


class _WithheldVectors(NDArrayOperatorsMixin):
    """An array that refuses to be read. One row in its place would be scored unawares."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise WithheldVectorsError("Only the mean of this target's vectors is stored.")

    __array__ = __array_ufunc__ = __getattr__ = __getitem__ = __len__ = _refuse


class _MeanOnly(_WithheldVectors):
    def __init__(self, mean: Array, rows: int) -> None:
        self._mean, self.shape = mean, (rows, len(mean))

    def mean(self, axis: int | None = None, **options: Any) -> Array:
        if axis != 0:
            self._refuse()
        return cast(Array, self._mean[None].mean(axis=0, **options))

    def astype(self, dtype: type) -> "_MeanOnly":
        return _MeanOnly(self._mean.astype(dtype), self.shape[0])


class _Vectors(dict[str, Array]):
    def __missing__(self, name: str) -> NoReturn:
        raise HeadstartError(
            f"This method reads the vectors '{name}'. The built-in grids hold only 'semb', for a "
            f"method that needs embeddings. {HOW_TO_FETCH}"
        )
