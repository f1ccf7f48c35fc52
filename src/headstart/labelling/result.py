"""What `suggest` returns. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted
from headstart.base.text import shortened
from headstart.data.kinds.base import number_in_words
from headstart.data.kinds.entities import FoundEntity, marked
from headstart.display.document import Block, Cell, Number, Table, comma_joined
from headstart.display.result import Result

_SHOWN_ROWS, _SHOWN_WIDTH = 25, 64


@dataclass(frozen=True)
class Suggestion:
    """`row` counts the file's data rows from 0, and `prediction` is the model's guess."""

    row: int
    text: str
    text_pair: str | None
    prediction: str | float | list[str] | None
    confidence: float | None
    entities: list[FoundEntity]
    unfamiliar: bool | None

    def _cells(self) -> list[Cell]:
        text = shortened(" | ".join(filter(None, (self.text, self.text_pair))), _SHOWN_WIDTH)
        guess = shortened(comma_joined(self.prediction), _SHOWN_WIDTH // 3)
        if isinstance(self.prediction, float):
            guess = number_in_words(self.prediction)
        if self.entities and self.text_pair is None:
            text = shortened(marked(self.text, self.entities), 3 * _SHOWN_WIDTH)
            guess = counted(len(self.entities), "span")
        return [
            self.row,
            guess + " (unfamiliar)" * bool(self.unfamiliar),
            Number(self.confidence, ".2f"),
            text,
        ]


@dataclass(frozen=True, repr=False)
class Suggestions(Result):
    """The rows to label, best first, out of `candidates` different texts without a label.

    Example:
        >>> len(picked.suggestions)
        5
    """

    suggestions: list[Suggestion]
    candidates: int
    out: str | None
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        rows = [found._cells() for found in self.suggestions[:_SHOWN_ROWS]]
        picked = f"{len(self.suggestions):,} of {counted(self.candidates, 'unlabelled text')}"
        then = "Label them, add them to your labelled rows, and search again."
        where = f"Wrote {self.out}." if self.out else "Pass --out FILE to write them."
        table = Table(f"Label these next: {picked}", ["row", "guess", "confidence", "text"], rows)
        return [table, f"{where} {then}"]
