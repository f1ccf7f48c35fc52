"""What `predict` returns. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted, listing
from headstart.data.kinds.base import Prediction, number_in_words, number_style, score_in_words
from headstart.data.kinds.entities import marked
from headstart.display.document import Block, Cell, Number, Table, comma_joined
from headstart.display.result import Result


@dataclass(frozen=True, repr=False)
class Predictions(Result):
    """One prediction for each row of the input, in order, unless they went to the file `out`.

    `abstained` counts the rows below the least confidence. The scores are against the input's own
    labels: `answered_score` leaves those rows out, and the others take the model's best guess.
    `unknown_classes` are those among the labels that the model lacks.
    `unfamiliar` counts the texts that are unlike all that the model learnt from.

    Example:
        >>> answers.rows == len(answers.predictions)
        True
    """

    predictions: list[Prediction]
    metric: str
    score: float | None
    scores: dict[str, float]
    unknown_classes: list[str]
    warnings: list[str]
    rows: int
    abstained: int
    unfamiliar: int
    answered_score: float | None
    out: str | None

    def _blocks(self) -> list[Block]:
        more = {
            "unfamiliar": ["yes" * bool(row.unfamiliar) for row in self.predictions],
            "because of": [" · ".join(r.word for r in row.reasons) for row in self.predictions],
        }
        more = {name: cells for name, cells in more.items() if any(cells)}
        rows: list[list[Cell]] = [
            [number + 1, _label(row), _certainty(row), *(own[number] for own in more.values())]
            for number, row in enumerate(self.predictions)
        ]
        certainty = "80% interval" if any(p.interval for p in self.predictions) else "confidence"
        blocks: list[Block] = [
            f"Wrote {counted(self.rows, 'row')} to {self.out}."
            if self.out
            else Table("", ["row", "label", certainty, *more], rows)
        ]
        blocks += [
            f"{metric} against the file's own labels: {score_in_words(metric, score)}."
            for metric, score in self.scores.items()
        ]
        if self.unknown_classes:
            blocks.append(f"The model lacks these of its classes: {listing(self.unknown_classes)}.")
        if self.abstained:
            unsure = f"Too unsure to label {self.abstained:,} of {counted(self.rows, 'row')}."
            if self.answered_score is not None:
                unsure += f" {self.metric} on the others: {100 * self.answered_score:.1f}."
            kept = any(row.entities and row.label is None for row in self.predictions)
            blocks.append(unsure + " Their surer entities are kept." * kept)
        return blocks


def _certainty(row: Prediction) -> Cell:
    return (
        " to ".join(map(number_in_words, row.interval)) if row.interval else Number(row.confidence)
    )


def _label(row: Prediction) -> Cell:
    if row.tokens and (row.entities or row.label):
        return marked(row.text or "", row.entities)
    if row.label is None:
        return "-"
    if isinstance(row.label, float):
        return Number(row.label, number_style(row.label))
    return "(no answer)" if row.label == "" else comma_joined(row.label)
