"""How much of a dataset a command needs. Of local files, only very large ones are sampled."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from headstart.data.splits import TEST, TRAIN, UNLABELLED, VALIDATION

#: Above what the default `rank`, `search` and `grid` draw, so that they share one download and
#: draw the same rows from it.
USUAL_ROWS = 5000


@dataclass(frozen=True)
class Portion:
    """A row count of None means every row.

    Attributes:
        first_of: Read only the first of these splits that exists; by default every split.
        rows: The most rows of a split that is not scored.
        scored_rows: The most rows of a validation or test split.
        classes: The column whose values a sample must all hold, in place of the label.
        blanks: Keep wholly empty rows, so that answers line up with the rows as they were saved.
    """

    first_of: tuple[str, ...] = ()
    rows: int | None = USUAL_ROWS
    scored_rows: int | None = USUAL_ROWS
    classes: str | None = None
    blanks: bool = False


EVERY_SPLIT = Portion()
EVERY_ROW = Portion(rows=None, scored_rows=None)
TO_SCORE = Portion((TEST, VALIDATION, TRAIN), None, None)
TO_ANSWER = replace(TO_SCORE, blanks=True)
TEXTS_ONLY = Portion((UNLABELLED, TRAIN))


def enough_for(samples: Iterable[int | None]) -> int | None:
    """The rows to read so that samples of these sizes can be drawn."""
    sizes = list(samples)
    return None if None in sizes else max([USUAL_ROWS, *filter(None, sizes)])


def of_source(samples: Iterable[int | None]) -> Portion:
    rows = enough_for(samples)
    return Portion((TRAIN,), rows, rows)
