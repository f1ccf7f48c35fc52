"""`predict`: apply a saved model.

The input is checked to its end before the model starts, and `out` is written whole or not at all.
An empty line is a row in a file of one column, but not in JSON Lines or among several columns.
Each cell keeps its value and type. Those of a CSV file are text, so `007` keeps its zeros.
"""

from itertools import chain, islice
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.errors import HeadstartError
from headstart.data.formats.table_writers import Schema, require_writable, write_table
from headstart.data.held_out import unknown_classes
from headstart.data.parts import reading_in_parts
from headstart.display.progress import Messages
from headstart.runtime.hardware import Hardware
from headstart.serving.answer_columns import AnswerColumns
from headstart.serving.answering import Answers, as_tasks, survey
from headstart.serving.explaining import MOST_WORDS
from headstart.serving.inputs import as_dataset, blank_warning
from headstart.serving.loading import Saved
from headstart.serving.model import check_threshold
from headstart.serving.result import Predictions


def predict(
    run: str | Path,
    data: Any,
    *,
    out: str | Path | None = None,
    probabilities: bool = False,
    min_confidence: float | None = None,
    explain: bool = False,
    overwrite: bool = False,
    model: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    quiet: bool = False,
) -> Predictions:
    """Label every row of `data` with a saved model. A row with no text gets the label None.

    Args:
        run: Whatever `load` takes.
        data: Any dataset that `rank` takes, a list of texts, or `-` for standard input. If it has
            labels, they are scored.
        out: A `.csv`, `.tsv`, `.jsonl`, `.parquet` or `.xlsx` file for every row and column of
            `data`, with `prediction` and `confidence`. The result then holds no predictions.
        probabilities: Also write a column for each class's probability.
        min_confidence: Give the label None to a row whose confidence is below this.
        explain: Also give the words that moved each answer most. It takes up to 50 times as long.
        overwrite: Replace `out` if it exists, unless it is `data` itself.
        model: Where the encoder is now, if the folder that it was trained from has moved.
        precision: As for `load`.

    Example:
        >>> answers = headstart.predict("run", "examples/app_feedback_test.csv")
    """
    hardware, messages = Hardware(device, workers), Messages(quiet=quiet)
    path = None if out is None else Path(out).expanduser()
    if path:
        require_writable(path)
    elif probabilities:
        raise HeadstartError("--probabilities adds columns to --out. Give that, or use --json.")
    saved = Saved.at(run, model, precision)
    manifest, kind = saved.manifest, saved.manifest.kind
    if probabilities and not kind.named_classes:
        raise HeadstartError(
            "Only a model of classes gives a probability for each. Leave out --probabilities."
        )
    classes = kind.named_classes if probabilities else ()
    check_threshold(min_confidence, kind)
    data = as_dataset(data, manifest)
    with (
        output.optional_file(
            path, overwrite=overwrite, inputs=[data.source, *saved.inputs()]
        ) as built,
        reading_in_parts(data) as (read, data),
    ):
        # A first pass finds any fault of the file now, and not after an hour of predicting.
        schema, parts = Schema(), as_tasks(read(), data, manifest)
        rows = survey(parts, manifest, schema if path else None, messages)
        if path:
            require_writable(path, schema)
        parts = as_tasks(read(), data, manifest)
        # Opening a file takes memory for a moment, so it comes before the model does.
        parts = chain(list(islice(parts, 1)), parts)
        engine = saved.engine(hardware, rows * MOST_WORDS // 2 if explain else rows)
        answers = Answers(engine, manifest, min_confidence, explain=explain)
        familiar = engine.familiar
        with messages.bar("Predicting rows", rows) as advance:
            found = ((table, answers.of(task, advance)) for table, task in parts)
            if built:
                columns = AnswerColumns(
                    schema, kind, classes, messages, flagged=bool(familiar), explained=explain
                )
                write_table(built, columns.schema, (columns.beside(*part) for part in found))
            predictions = [one for _, part in found for one in part]
    if answers.blank:
        messages.warn(blank_warning(answers.blank))
    if familiar and (warning := familiar.warning(answers.unfamiliar, rows - answers.blank)):
        messages.warn(warning)
    scores = answers.scores()
    return Predictions(
        predictions=predictions,
        metric=kind.metric,
        score=scores.get(kind.metric),
        scores=scores,
        unknown_classes=unknown_classes(kind, answers.gold, messages),
        warnings=messages.warnings,
        rows=rows,
        abstained=answers.abstained,
        unfamiliar=answers.unfamiliar,
        answered_score=answers.answered_score(),
        out=str(path) if path else None,
    )
