"""What `compare` returns. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted, listing
from headstart.base.text import shortened
from headstart.comparing.interval import LEVEL, Difference
from headstart.data.kinds.base import score_in_words
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.result import Result

_PRINTED_ROWS, _PRINTED_CHARACTERS = 5, 80


@dataclass(frozen=True)
class ModelScore:
    """`trained_rows` counts the test rows that it trained on, and is None if it cannot tell.

    `own_classes` are those that the other model lacks, and `unknown_classes` those of the test rows
    that this one lacks.
    """

    name: str
    score: float
    other_scores: dict[str, float]
    trained_rows: int | None
    own_classes: list[str]
    unknown_classes: list[str]


@dataclass(frozen=True)
class ClassChange:
    """A class's F1 under each model, which is None for one that lacks it."""

    label: str
    rows: int
    first: float | None
    second: float | None
    difference: float | None


@dataclass(frozen=True)
class ChangedRow:
    """`row` counts the test file's data rows from 0. `first` and `second` are the answers."""

    row: int
    text: str
    text_pair: str | None
    label: str
    first: str
    second: str


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Two models on the same `rows`, without the `left_out` ones that either trained on.

    The second is `better` or `worse` if the whole interval says so. It gets the `fixed` rows right
    and the first does not; `broken` is the reverse. Where their classes differ,
    `shared_difference` covers only those that both know.

    Example:
        >>> change.worse
        False
    """

    models: list[ModelScore]
    metric: str
    difference: Difference
    better: bool
    worse: bool
    rows: int
    left_out: int
    shared_difference: Difference | None
    classes: list[ClassChange]
    fixed: list[ChangedRow]
    broken: list[ChangedRow]
    warnings: list[str]
    report_file: str | None

    def verdict(self) -> str:
        first, second = (model.name for model in self.models)
        if self.better or self.worse:
            return f"{second} is {'better' if self.better else 'worse'} than {first}."
        return f"These rows do not show whether {second} is better or worse than {first}."

    def sentences(self) -> list[str]:
        """Give the scores in words, and then all that qualifies them."""
        first, second = self.models
        scores = {self.metric: (first.score, second.score)}
        scores |= {name: (s, second.other_scores[name]) for name, s in first.other_scores.items()}
        main, *others = (
            f"{name} went from {score_in_words(name, before)} to {score_in_words(name, after)}"
            for name, (before, after) in scores.items()
        )
        said = [f"On {counted(self.rows, 'test row')}, {main}: {_in_words(self.difference)}."]
        said += [f"The {other}." for other in others]
        if self.left_out:
            said.append(f"Left out {counted(self.left_out, 'row')} that a model had trained on.")
        for model in self.models:
            if model.trained_rows is None:
                said.append(f"{model.name} cannot tell which rows it trained on.")
            if lacked := listing(model.unknown_classes):
                said.append(f"{model.name} lacks these classes, which count as errors: {lacked}.")
        if self.shared_difference:
            said.append(f"On the classes that both know: {_in_words(self.shared_difference)}.")
        if first.own_classes and second.own_classes:
            said.append("If a class only has a new name, pass --renamed OLD=NEW.")
        return said

    def class_tables(self) -> list[Table]:
        def cells(change: ClassChange) -> list[Cell]:
            f1 = (Number(s and 100 * s, ".1f") for s in (change.first, change.second))
            return [change.label, change.rows, *f1]

        header = ["class", "rows", *(model.name for model in self.models)]
        shared = [
            [*cells(change), Number(100 * change.difference, "+.1f")]
            for change in self.classes
            if change.difference is not None
        ]
        apart = [cells(change) for change in self.classes if change.difference is None]
        tables = [
            Table("F1 of the classes that both know", [*header, "change"], shared),
            Table("F1 of the classes that a model lacks", header, apart),
        ]
        return [table for table in tables if table.rows]

    def changed_rows(self) -> list[tuple[str, list[ChangedRow]]]:
        """Give the broken rows and the fixed ones, each with a title."""
        return [
            (f"Only {model.name} gets {counted(len(rows), 'row')} right", rows)
            for model, rows in zip(self.models, (self.broken, self.fixed), strict=True)
            if rows
        ]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [self.verdict(), " ".join(self.sentences()), *self.class_tables()]
        header = ["row", "text", "label", *(model.name for model in self.models)]
        for title, rows in self.changed_rows():
            more = ", such as" * (len(rows) > _PRINTED_ROWS)
            blocks.append(Table(title + more, header, list(map(_cells, rows[:_PRINTED_ROWS]))))
        return blocks + [f"The report is {self.report_file}."] * bool(self.report_file)


def interval_in_words(found: Difference) -> str:
    return f"{LEVEL:.0%} interval {100 * found.low:+.1f} to {100 * found.high:+.1f}"


def _in_words(found: Difference) -> str:
    return f"{100 * found.score:+.1f} points ({interval_in_words(found)})"


def _cells(row: ChangedRow) -> list[Cell]:
    texts = (" | ".join(filter(None, (row.text, row.text_pair))), row.label, row.first, row.second)
    return [row.row, *(shortened(text, _PRINTED_CHARACTERS) for text in texts)]
