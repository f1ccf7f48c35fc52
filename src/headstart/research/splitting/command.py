"""`split`: cut a collection into sources and targets."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import regex

from headstart.base import output
from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, counted, listing, require_at_least
from headstart.base.record import RECORD, RECORD_FILE, RunRecord
from headstart.base.storage import write_atomically
from headstart.data.dataset import Data, as_data
from headstart.data.examples import Examples
from headstart.data.formats.folders import OPTIONS_FILE, SOURCES_FOLDER, TARGETS_FOLDER
from headstart.data.formats.writing import write_json_lines
from headstart.data.hub.portion import Portion
from headstart.data.kinds import KINDS
from headstart.data.labels import parse_classes
from headstart.data.loading import load_table, task_from_table
from headstart.data.overlap import Fingerprints
from headstart.data.splits import TEST, TRAIN, UNLABELLED
from headstart.data.table import cell_text
from headstart.data.task import Task
from headstart.display.document import Block
from headstart.display.progress import Messages
from headstart.display.result import Result
from headstart.research.splitting.cutting import POSITIVE, SOURCE, Cut, cut_collection

DEFAULT_MIN_ROWS = 100


@dataclass(frozen=True)
class SplitTask:
    """`name` is the task's folder, and `group` the class or domain as the collection spells it."""

    name: str
    group: str


@dataclass(frozen=True, repr=False)
class SplitResult(Result):
    """The tasks that a collection was cut into.

    `rows` gives every task's size by part; `dropped` the row counts of left-out groups.

    Example:
        >>> len(cut.tasks) > 1
        True
    """

    tasks: list[SplitTask]
    rows: dict[str, int]
    dropped: dict[str, int]
    folder: str
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        sizes = ", ".join(f"{part} {rows:,}" for part, rows in self.rows.items())
        names = listing((task.name for task in self.tasks), most=100)
        return [
            f"Wrote {counted(len(self.tasks), 'task')} to {self.folder}: {names}.",
            f"Rows in each: {sizes}.",
        ]


def split(
    data: Any,
    *,
    by: str,
    out: str | Path,
    per_domain: bool = False,
    source_rows: int | None = None,
    train_rows: int | None = None,
    test_rows: int | None = None,
    unlabelled_rows: int | None = None,
    positive_share: float = 0.5,
    min_rows: int = DEFAULT_MIN_ROWS,
    tasks: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    quiet: bool = False,
) -> SplitResult:
    """Make one task for each value of a column, both as a source and as a target.

    A size that is left open is as large as the smallest kept group allows. A size that is given
    is kept to, and groups too small for it are dropped.

    Args:
        data: The collection: any dataset that `rank` takes.
        by: The column of classes (one a row, or a list) or of domains.
        out: The folder to write; give it to `grid`, `rank` or `search` as the pool.
        per_domain: Keep each group's rows with their own labels, instead of one-vs-rest.
        source_rows: The rows of each source.
        train_rows: The rows from which a target's training rows are drawn.
        test_rows: The test rows of each target.
        unlabelled_rows: The texts without labels that each target gets.
        positive_share: The share of a one-vs-rest task's rows that are of its class.
        min_rows: Groups with fewer rows are dropped.
        tasks: Keep only this many of the largest groups.
        overwrite: Replace a different split that `out` already holds.

    Example:
        >>> reviews = "examples/pool/product_reviews.csv"
        >>> cut = headstart.split(reviews, by="label", out="tasks", min_rows=8)
    """
    sizes = {SOURCE: source_rows, TRAIN: train_rows, TEST: test_rows, UNLABELLED: unlabelled_rows}
    for part, size in sizes.items():
        require_at_least(0 if part == UNLABELLED else 2, f"--{part}-rows", size)
    require_at_least(2, "--tasks", tasks)
    require_at_least(0, "--seed", seed)
    if not 0 < positive_share < 1:
        raise HeadstartError(f"--positive-share must lie between 0 and 1, not {positive_share}.")
    out, messages = Path(out).expanduser(), Messages(quiet=quiet)
    task, rows, groups = _read(as_data(data), by, per_domain, messages)
    share = None if per_domain else positive_share
    cut = cut_collection(
        rows, groups, sizes, positive_share=share, min_rows=min_rows, most=tasks, seed=seed
    )
    if cut.dropped:
        named = listing((f"{name} ({count:,})" for name, count in cut.dropped.items()), most=100)
        reason = "too few rows" + (f" or not among the {tasks} largest" if tasks else "")
        messages.warn(f"Dropped {counted(len(cut.dropped), 'group')} ({reason}): {named}.")
    work = digest({n: [part.digest for part in parts.values()] for n, parts in cut.tasks.items()})
    names = _folder_names(list(cut.tasks))
    result = SplitResult(
        tasks=[SplitTask(names[group], group) for group in cut.tasks],
        rows=cut.sizes,
        dropped=cut.dropped,
        folder=str(out),
        warnings=messages.warnings,
    )
    settings = {"by": by, "positive_share": share, "seed": seed}
    record = RunRecord.now("split", work, settings, result.to_json())
    kind, positive = (task.kind, task.positive) if per_domain else ("classification", POSITIVE)
    with output.claim(out, [as_data(data).source]):
        earlier = output.earlier_run(out, "split")
        output.refuse_other_work(out, earlier, work, overwrite=overwrite)
        with output.replacing(out) as new:
            _write(new, cut, names, {"kind": kind, "positive": positive})
            RECORD.write(new / RECORD_FILE, record)
    return result


def _read(
    data: Data, by: str, per_domain: bool, messages: Messages
) -> tuple[Task, Examples, list[frozenset[str]]]:
    """The collection's distinct rows, and the groups that each is in."""
    table, data = load_table(data, Portion(rows=None, scored_rows=None, classes=by))
    # Positions count the file's columns, so they are resolved before one is taken out.
    pair, label = (name and table.require(name) for name in (data.text_pair, data.label))
    data = replace(data, text=table.require_all(data.text), text_pair=pair, label=label)
    cells = table.columns.pop(table.require(by))
    values = [cell if isinstance(cell, list | tuple | np.ndarray) else [cell] for cell in cells]
    names, notes = parse_classes([cell_text(v) for value in values for v in value])
    spelt = iter(names)
    groups = [frozenset([next(spelt) for _ in value]) - {None} for value in values]
    task = task_from_table(
        table, data if per_domain else replace(data, kind=UNLABELLED), to_hold_out=False
    )
    if per_domain:
        task.describe(task.rows.labelled())
    usable = [
        row
        for row, position in enumerate(task.positions)
        if groups[position] and (task.rows.labels[row] is not None or not per_domain)
    ]
    firsts: dict[int, int] = {}
    for row, text in zip(usable, Fingerprints.of(task.rows).whole[usable].tolist(), strict=True):
        first = firsts.setdefault(text, row)
        if not per_domain:  # a text that is listed once for each of its classes has them all
            groups[task.positions[first]] |= groups[task.positions[row]]
    kept = list(firsts.values())
    lost = {"with no value to split by or no label": len(task.rows) - len(usable)}
    lost["that repeat an earlier text"] = len(usable) - len(kept)
    notes += [f"Dropped {counted(n, 'row')} {reason}." for reason, n in lost.items() if n]
    if len(set(task.splits)) > 1:
        notes.append("The collection's own splits are pooled and cut anew.")
    for note in [*task.notes, *notes]:
        messages.warn(note)
    return task, task.rows.take(kept), [groups[task.positions[row]] for row in kept]


def _folder_names(groups: list[str]) -> dict[str, str]:
    """Names that are safe, and distinct, on any file system."""
    names: dict[str, str] = {}
    for group in groups:
        # Unlike `re`, this keeps the vowel marks of Thai and Hindi.
        name = regex.sub(r"\W+", "_", group).strip("_")[:60] or "group"
        while name.casefold() in {"none", *map(str.casefold, names.values())}:
            name += "_"
        names[group] = name
    return names


def _write(out: Path, cut: Cut, names: dict[str, str], options: dict[str, str | None]) -> None:
    kind = KINDS[str(options["kind"])]
    described = "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in options.items()
        if value is not None
    )
    for group, parts in cut.tasks.items():
        source, target = out / SOURCES_FOLDER / names[group], out / TARGETS_FOLDER / names[group]
        for folder in (source, target):
            write_atomically(folder / OPTIONS_FILE, described)
        write_json_lines(source / f"{TRAIN}.jsonl", parts[SOURCE], kind)
        for part in (TRAIN, TEST):
            write_json_lines(target / f"{part}.jsonl", parts[part], kind)
        if parts[UNLABELLED]:
            texts = parts[UNLABELLED].without_labels()
            write_json_lines(target / f"{UNLABELLED}.jsonl", texts, kind)
