"""`suggest`: pick the rows most worth labelling.

`selection.py` says what is valuable. Of a large file, a random 5,000 rows are considered.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from headstart.base import output
from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, counted, require_at_least
from headstart.base.record import RECORD_FILE
from headstart.data.examples import Examples
from headstart.data.formats.table_writers import Schema, require_writable, write_table
from headstart.data.hub.portion import EVERY_ROW
from headstart.data.kinds import Kind
from headstart.data.kinds.base import Prediction
from headstart.data.loading import load_table
from headstart.data.overlap import Fingerprints
from headstart.data.splits import TRAIN, UNLABELLED
from headstart.data.table import Control
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.labelling import label_studio
from headstart.labelling.result import Suggestion, Suggestions
from headstart.labelling.selection import best_batch, doubts, spellings
from headstart.runtime.hardware import Hardware
from headstart.searching.result import stored_result
from headstart.serving.answer_columns import AnswerColumns
from headstart.serving.answering import as_tasks
from headstart.serving.inputs import as_dataset
from headstart.serving.kinds import served
from headstart.serving.loading import Saved
from headstart.serving.model import Engine, predicted

#: A random sample of this many holds about as good a batch as any larger number does.
_MOST_CANDIDATES = 5000


def suggest(
    run: str | Path,
    data: Any,
    *,
    rows: int = 25,
    out: str | Path | None = None,
    overwrite: bool = False,
    seed: int = 0,
    model: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    quiet: bool = False,
) -> Suggestions:
    """Pick the unlabelled rows of `data` whose labels would teach the model most.

    Args:
        run: The `out` folder of a search.
        data: Whatever `predict` takes, save standard input. A row is passed over if it has a
            label, or if its text had one in the search.
        rows: How many to pick.
        out: A `.csv`, `.tsv`, `.xlsx`, `.jsonl` or `.parquet` file for those rows, with all their
            columns and the model's `prediction`; or a `.json` file that Label Studio imports.
        overwrite: Replace `out` if it exists, unless it is `data` itself.
        seed: Draws the rows to consider from a large file.
        model: As for `predict`.

    Example:
        >>> picked = headstart.suggest("run", "examples/support.csv", rows=5, out="next.csv")
    """
    require_at_least(1, "--rows", rows)
    hardware, messages = Hardware(device, workers), Messages(quiet=quiet)
    path = None if out is None else Path(out).expanduser()
    if path and path.suffix.lower() != label_studio.SUFFIX:
        require_writable(path)
    saved = Saved.at(run, model)
    manifest, kind = saved.manifest, saved.manifest.kind
    labelled, class_rows = _known_to(saved, messages)
    data = as_dataset(data, manifest)
    inputs = [data.source, *saved.inputs()]
    with output.optional_file(path, overwrite=overwrite, inputs=inputs) as built:
        table, data = load_table(data, replace(EVERY_ROW, blanks=True))
        ((records, task),) = as_tasks([table], data, manifest)
        messages.warn_about(task.name, [note for note in task.notes if "no label" not in note])
        candidates = _unlabelled(task, labelled)
        if (count := len(candidates)) < rows:
            messages.warn(f"{task.origin} has only {counted(count, 'text')} left to label.")
        kept = np.random.default_rng(seed).permutation(candidates)[: max(_MOST_CANDIDATES, rows)]
        texts = task.rows.take(kept)
        engine = saved.engine(hardware, len(texts))
        guesses, embeddings = _read(engine, kind, texts, messages)
        flags = np.array([bool(guess.unfamiliar) for guess in guesses])
        values = doubts(guesses, kind, class_rows)
        batch = best_batch(values, embeddings, engine.familiar, flags, rows)
        positions, guesses = [task.positions[kept[n]] for n in batch], [guesses[n] for n in batch]
        if built:
            # A tool's marks that a row is unanswered would hide the label that it gets next.
            own = {name: records.columns.get(name, cells) for name, cells in table.columns.items()}
            picked, schema = replace(records, columns=own).take(positions), Schema()
            label = task.columns.label or manifest.columns.label or "label"
            blank = _label_columns(label, kind)
            picked.columns.update({n: [None] * len(positions) for n in blank if n not in own})
            if split := task.columns.split:  # as their labels would be ignored otherwise
                marks = zip(
                    picked.columns[split], (task.splits[kept[n]] for n in batch), strict=True
                )
                picked.columns[split] = [TRAIN if s == UNLABELLED else cell for cell, s in marks]
            schema.add(picked)
            added = AnswerColumns(schema, kind, (), messages, flagged=bool(engine.familiar))
            part = added.beside(picked, guesses)
            if built.suffix.lower() == label_studio.SUFFIX:
                field = manifest.columns.texts[-1] if kind.by_word else manifest.columns.text
                control = task.control or manifest.control or Control(label, served(kind).control)
                control = replace(control, to_name=control.to_name or field)
                # An empty label among the data would come back beside the annotator's.
                part = {name: cells for name, cells in part.items() if name not in blank}
                label_studio.write_tasks(built, part, guesses, control, field)
            else:
                write_table(built, added.schema, [part])
    found = list(map(_suggestion, positions, (texts.take([n]) for n in batch), guesses))
    return Suggestions(found, count, str(path) if path else None, messages.warnings)


def _label_columns(label: str, kind: Kind) -> list[str]:
    """Give the label's column or, where each class had its own, as in `joy,fear`, those."""
    names = [name.strip() for name in label.split(",")]
    return names if kind.named_classes and set(kind.named_classes) <= set(names) else [label]


def _known_to(saved: Saved, messages: Messages) -> tuple[Fingerprints, dict[str, int]]:
    """The texts that the search had labels for, and how many of each class."""
    record, path = saved.record(), saved.folder.parent / RECORD_FILE
    result = stored_result(record, path) if record and record.command == "search" else None
    if not (record and result) or (result.target.rows and not record.labelled):
        messages.warn(
            "This model does not say which texts were labelled for it, so some may be suggested "
            "again. Search again, and give the --out folder."
        )
        return Fingerprints.from_text(""), {}
    known = map(Fingerprints.from_text, (record.labelled, record.tested))
    return Fingerprints.union(known), result.class_rows


def _unlabelled(task: Task, labelled: Fingerprints) -> Array:
    """Of `task.rows`, the first copy of each text that has a label nowhere."""
    texts = Fingerprints.of(task.rows)
    has_label = [label is not None for label in task.rows.labels]
    earlier = np.isin(texts.of_letters[:, 0], labelled.whole)
    hashes, known = texts.whole, np.append(labelled.whole, texts.whole[earlier | has_label])
    firsts = np.unique(hashes, return_index=True)[1]
    if not len(left := firsts[~np.isin(hashes[firsts], known)]):
        raise HeadstartError(
            f"Every text of {task.origin} has a label already. Give a file with new texts."
        )
    return np.sort(left)


def _read(
    engine: Engine, kind: Kind, texts: Examples, messages: Messages
) -> tuple[list[Prediction], Array]:
    guesses, embeddings = [], []
    with messages.bar("Predicting rows", len(texts)) as advance:
        for part in texts.in_parts():
            found, _, own = predicted(engine, kind, part)
            guesses += found
            embeddings.append(spellings(part.documents()) if own is None else own)
            advance(len(part))
    return guesses, np.vstack(embeddings)


def _suggestion(position: int, row: Examples, guess: Prediction) -> Suggestion:
    text, pair = row.shown(0), row.pairs[0] if row.pairs else None
    return Suggestion(
        position, text, pair, guess.label, guess.confidence, guess.entities, guess.unfamiliar
    )
