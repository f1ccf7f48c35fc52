"""A search's outcome in tables, for the terminal and the report alike."""

from collections.abc import Sequence

from headstart.base.text import shortened
from headstart.data.kinds.entities import bracketed
from headstart.display.document import Cell, Number, Table
from headstart.ranking.result import GAIN_HEADER, gain_cells
from headstart.searching.diagnosis.errors import Mistake
from headstart.searching.outcome import Outcome, Trial
from headstart.searching.wording import NO_TRANSFER, judged_on

_COMMONEST_CONFUSIONS, _HEADER_WIDTH, _QUOTED_ROWS, _QUOTED_WIDTH = 8, 24, 3, 56


def role(found: Outcome, trial: Trial) -> str:
    roles = {"chosen": found.winner, NO_TRANSFER: found.baseline}
    return ", ".join(role for role, name in roles.items() if name == trial.name)


def candidates(found: Outcome) -> Table:
    folds = range(max(len(trial.fold_scores) for trial in found.trials))

    def row(trial: Trial) -> list[Cell]:
        gain = gain_cells(None if trial.name == found.baseline else trial.gain)
        by_fold = (_points(dict(enumerate(trial.fold_scores)).get(fold)) for fold in folds)
        costs = (
            Number(speed := trial.texts_a_second, ".1f" if speed and speed < 10 else ",.0f"),
            Number(trial.megabytes, ",.0f"),
        )
        return [trial.name, *by_fold, *gain, *costs, trial.failure or role(found, trial)]

    measured = [f"fold {fold + 1}" for fold in folds] if found.folds > 1 else ["held out"]
    header = ["candidate", *measured[: len(folds)], *GAIN_HEADER, "texts/s", "MB", "note"]
    title = f"Candidates: {found.metric} on your rows, and the gain to expect over {NO_TRANSFER}"
    trials = sorted(found.trials, key=lambda trial: trial.name != found.winner)
    return Table(title, header, list(map(row, trials)))


def names_apart(table: Table) -> list[Table]:
    """Number the candidates, since a terminal has no room for a name beside all the figures."""
    numbered = list(enumerate(table.rows, start=1))
    names = [[number, row[0], row[-1]] for number, row in numbered]
    figures = [[number, *row[1:-1]] for number, row in numbered]
    return [
        Table("", ["#", table.header[0], table.header[-1]], names),
        Table(table.title, ["#", *table.header[1:-1]], figures),
    ]


def classes(found: Outcome) -> Table:
    rows: list[list[Cell]] = [
        [c.label, *map(_points, (c.precision, c.recall, c.f1)), c.rows] for c in found.per_class
    ]
    header = ["class", "precision", "recall", "F1", "rows"]
    return Table(f"By class, {judged_on(found)}", header, rows)


def confusions(found: Outcome, most_columns: int) -> Table:
    """The matrix or, where it would be too wide, its fullest wrong cells."""
    cells = {(cell.label, cell.prediction): cell.rows for cell in found.confusions}
    names = sorted({name for cell in cells for name in cell})
    if len(names) > most_columns:
        wrong: list[list[Cell]] = [[*c, rows] for c, rows in cells.items() if c[0] != c[1]]
        title = f"The commonest confusions, {judged_on(found)}"
        return Table(title, ["label", "prediction", "rows"], wrong[:_COMMONEST_CONFUSIONS])
    header = sides = names
    if sum(map(len, names)) > _HEADER_WIDTH:
        header = [f"({number})" for number in range(1, len(names) + 1)]
        sides = [f"{number} {name}" for number, name in zip(header, names, strict=True)]
    rows: list[list[Cell]] = [
        [side, *(cells.get((name, other), 0) for other in names)]
        for side, name in zip(sides, names, strict=True)
    ]
    return Table(f"Labels down, predictions across, {judged_on(found)}", ["label", *header], rows)


def mistakes(found: Outcome) -> Table:
    return _quoted("The worst mistakes on the test rows", found.mistakes[:_QUOTED_ROWS], [])


def suspects(found: Outcome) -> Table:
    title = "Doubtful labels, most doubtful first; rows count from 0"
    return _quoted(title, found.suspects[:_QUOTED_ROWS], ["row"])


def coverage(found: Outcome) -> Table:
    rows: list[Sequence[Cell]] = [
        [Number(level.min_confidence, ".2f"), _points(level.answered), _points(level.accuracy)]
        for level in found.coverage
    ]
    title = f"Accuracy against the share of rows answered, {judged_on(found)}"
    return Table(title, ["--min-confidence", "answered %", "right %"], rows)


def _quoted(title: str, mistakes: Sequence[Mistake], fields: list[str]) -> Table:
    """Give a line to each row or, for a tagger, to each of a row's first few wrong spans."""
    header, rows = ["label", "prediction", "confidence", "text"], list[list[Cell]]()
    for mistake in mistakes:
        own = [getattr(mistake, name) for name in fields]
        rows += [] if mistake.spans else [[*own, *_mistake_cells(mistake)]]
        for error in mistake.spans[:_QUOTED_ROWS]:
            header = ["mistake", "text", "predicted instead"]
            text = " ".join(bracketed(error.span).join(error.context(mistake.text)).split())
            rows.append([*own, error.fault, text, " ".join(map(bracketed, error.instead))])
    return Table(title, fields + header, rows)


def _mistake_cells(mistake: Mistake) -> list[Cell]:
    sides = [side for side in (mistake.text, mistake.text_pair) if side]
    cut = (shortened(side, _QUOTED_WIDTH // len(sides)) for side in sides)
    answers = (shortened(answer, _HEADER_WIDTH) for answer in (mistake.label, mistake.prediction))
    return [*answers, Number(mistake.confidence, ".2f"), " | ".join(cut)]


def _points(score: float | None) -> Number:
    return Number(None if score is None else 100 * score, ".1f")
