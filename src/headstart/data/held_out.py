"""A target's other files: test rows, kept apart from its training rows, and unlabelled texts."""

from collections.abc import Sequence
from dataclasses import replace

from headstart.base.errors import HeadstartError, counted, listing
from headstart.data.columns import Columns
from headstart.data.dataset import Data, as_data, path_of, with_defaults
from headstart.data.examples import Examples, Label
from headstart.data.hub.portion import TEXTS_ONLY, TO_SCORE, Portion
from headstart.data.hub_address import is_on_hub, parse_address
from headstart.data.kinds import Kind
from headstart.data.known_task import saved_like, task_like
from headstart.data.loading import load_table, load_task, with_folder_options
from headstart.data.overlap import Fingerprints, copies_of
from headstart.data.splits import TEST, TRAIN, UNLABELLED, VALIDATION
from headstart.data.task import Task
from headstart.display.progress import Messages


def read_like(
    data: Data,
    columns: Columns,
    kind: str | None,
    messages: Messages,
    *,
    portion: Portion = TO_SCORE,
) -> Task:
    """Read more rows of a known task, from the same columns where the file has them."""
    table, data = load_table(with_defaults(data, {"kind": kind}), portion)
    task = task_like(table, data, columns)
    messages.warn_about(task.name, task.notes)
    return task


def _of_target(other: Data, task: Task, target: Data) -> Data:
    """The target's options hold for its other files, and its config for its own Hub dataset."""
    sides = (other.source, target.source)
    if all(map(is_on_hub, sides)) and len({parse_address(side) for side in sides}) == 1:
        other = with_defaults(other, {"config": target.config})
    return saved_like(with_folder_options(other), task.reading)


def with_unlabelled(task: Task, target: Data, more: object, messages: Messages) -> Task:
    if more is None:
        return task
    data = with_defaults(_of_target(as_data(more), task, target), {"max_rows": target.max_rows})
    extra = read_like(data, task.columns, UNLABELLED, messages, portion=TEXTS_ONLY).rows
    splits = [*task.splits, *[UNLABELLED] * len(extra)]
    rows, rows_read = task.rows + extra.without_labels(), task.rows_read + len(extra)
    positions = [*task.positions, *range(task.rows_read, rows_read)]
    return replace(task, rows=rows, splits=splits, positions=positions, rows_read=rows_read)


def training_and_test(
    task: Task, target: Data, test: Data | None, messages: Messages
) -> tuple[Examples, Examples | None, Fingerprints]:
    """Also the fingerprints of every text of the target, used or not."""
    train, texts = task.training(), Fingerprints.of(task.rows)
    held_split, path = task.held_out(), test and path_of(test)
    if test is None or (held_split and path and path == path_of(target)):
        if held_split is None:
            if set(task.splits) - {TRAIN, UNLABELLED}:
                messages.warn(
                    f"{task.name}: With no rows both to train and to score on, it trains on all."
                )
            return train, None, texts
        split, rows = held_split
        tell_of_test_split(task, split, rows, messages)
    else:
        tested, rows = read_test(task, target, test, messages)
        texts = Fingerprints.union([texts, Fingerprints.of(tested.rows)])
        if unused := len(task.rows.labelled()) - len(train):
            messages.warn(
                f"{task.name}: Not using {counted(unused, 'row')} outside its train split."
            )
    return without_copies(train, rows, messages), rows, texts


def tell_of_test_split(task: Task, split: str, rows: Examples, messages: Messages) -> None:
    messages.warn(f"{task.name}: Its {split} split ({counted(len(rows), 'row')}) is the test set.")


def before_its_test_split(task: Task) -> Task | None:
    """Give a task's other rows, if it has train rows but only its test split has labels."""
    others = [row for row, split in enumerate(task.splits) if split != TEST]
    rows = task.rows.take(others)
    if not (TRAIN in task.splits and task.has_labels) or rows.labelled():
        return None
    splits, positions = [task.splits[n] for n in others], [task.positions[n] for n in others]
    return replace(task, kind=UNLABELLED, rows=rows, splits=splits, positions=positions)


def read_test(task: Task, target: Data, test: Data, messages: Messages) -> tuple[Task, Examples]:
    """The test file, and the rows of it to score."""
    test, path = _of_target(test, task, target), path_of(test)
    kind = task.kind if task.has_labels else None if target.kind == UNLABELLED else target.kind
    tested = read_like(test, task.columns, kind, messages)
    if tested.kind == UNLABELLED and is_on_hub(test.source) and not test.split:
        # GLUE and its like withhold the labels of their test split.
        portion = replace(TO_SCORE, first_of=(VALIDATION, TEST, TRAIN))
        tested = read_like(test, task.columns, kind, messages, portion=portion)
    if tested.kind == UNLABELLED:
        raise HeadstartError(f"{tested.origin} has no labels to score. Leave out --test.")
    held_out = tested.held_out() if path and path.is_dir() else None
    if not held_out:
        warn_if_scoring_train_rows(tested, messages)
    return tested, held_out[1] if held_out else tested.rows.labelled()


def warn_if_scoring_train_rows(task: Task, messages: Messages) -> None:
    if task.held_out():
        marked = counted(len(task.training()), "row")
        messages.warn(
            f"{task.name}: The score covers every labelled row, also {marked} marked train."
        )


def unknown_classes(kind: Kind, labels: Sequence[Label], messages: Messages) -> list[str]:
    """List the classes among these labels that a model of this kind lacks, and warn of them."""
    if unseen := kind.unseen(labels):
        messages.warn(f"Test labels that the model lacks count as errors: {listing(unseen)}.")
    return unseen


def without_copies(train: Examples, test: Examples, messages: Messages) -> Examples:
    """Copies leave the training side, so that the score still covers the whole test file."""
    copied = copies_of(test, train)
    if copied.all():
        raise HeadstartError("Every training row is also a test row. Give --test other rows.")
    if copied.any():
        messages.warn(f"Not training on {counted(int(copied.sum()), 'row')} found in the test set.")
    return train.where(~copied)


def unlabelled_without_copies(task: Task, test: Examples | None, messages: Messages) -> Examples:
    """Give the target's unlabelled rows but the test set's, unless it has no other row at all."""
    rows = task.unlabelled()
    if not (test and rows and (copied := copies_of(test, rows)).any()):
        return rows
    if copied.all() and not task.has_labels:
        messages.warn(
            "Every text is also a test row, so the model has seen the texts it is scored on."
        )
        return rows
    found = counted(int(copied.sum()), "unlabelled row")
    messages.warn(f"Not learning from {found} found in the test set.")
    return rows.where(~copied)


def read_task(data: Data, messages: Messages) -> Task:
    task = load_task(data)
    messages.warn_about(task.name, task.notes)
    return task
