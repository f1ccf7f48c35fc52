"""The one way in: any dataset that a user gives becomes a `Task` here."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, counted, listing, require_at_least, require_one_of
from headstart.data import limits
from headstart.data.cells import Cells, as_list
from headstart.data.columns import (
    Columns,
    answer_starts,
    find_columns,
    group_names,
    notes_on_choice,
    refuse_several_texts,
    unused_columns,
)
from headstart.data.dataset import Data, checked_options, path_of, with_defaults
from headstart.data.examples import Examples
from headstart.data.formats import reservoir
from headstart.data.formats.files import read_file, stem_of
from headstart.data.formats.folders import (
    OPTIONS_FILE,
    identity_of,
    read_archive,
    read_folder,
    read_toml,
)
from headstart.data.formats.frames import table_from_memory
from headstart.data.formats.token_rows import by_sentence, sentence_column
from headstart.data.hub.portion import EVERY_ROW, EVERY_SPLIT, Portion
from headstart.data.hub.reading import hub_name, read_hub
from headstart.data.hub_address import is_on_hub
from headstart.data.indicators import with_indicators
from headstart.data.inner_labels import with_inner_column, without_objects
from headstart.data.kinds import KINDS
from headstart.data.kinds.guessing import guess_kind, notes_on_guess
from headstart.data.labelling_tools.exports import answer_columns, read_export, with_one_question
from headstart.data.labels import class_key, is_missing
from headstart.data.span_columns import with_spans
from headstart.data.splits import TEST, TRAIN, UNLABELLED, VALIDATION, split_named
from headstart.data.table import Table, cell_text
from headstart.data.task import Task

#: What GLUE and the Hub, and CoNLL-U, write for every label of a split that is withheld.
_WITHHELD = ({"-1"}, {"_"})
_HUB_ONLY = ("config", "split")
_OF_EVERY_FILE = ("separator", "encoding", "header", "finished")


def load_task(data: Data, portion: Portion = EVERY_SPLIT) -> Task:
    return task_from_table(*load_table(data, portion))


def load_labelled_task(data: Data, portion: Portion = EVERY_SPLIT) -> Task:
    """Refuses a dataset from which nothing can be learnt."""
    task = task_from_table(*load_table(data, portion), to_hold_out=False)
    task.describe(task.training())
    return task


def name_of(data: Data) -> str:
    if is_on_hub(data.source):
        return data.name or hub_name(data)
    path = path_of(data)
    if data.name or path is None:
        return data.name or "data"
    return path.resolve().name if path.is_dir() else stem_of(path).removesuffix(".zip")


def load_table(data: Data, portion: Portion = EVERY_ROW) -> tuple[Table, Data]:
    """The dataset's cells, and its options with those of its folder filled in."""
    path = path_of(data)
    require_at_least(2, "--max-rows (or 0, for every row)", data.max_rows or None)
    if not is_on_hub(data.source):
        if given := [key for key in _HUB_ONLY if getattr(data, key) is not None]:
            raise HeadstartError(
                f"--{given[0]} is for hf:// datasets, and {path or name_of(data)} is not one. "
                "Leave it out."
            )
        if path is None:
            whole = table_from_memory(data.source, f"'{name_of(data)}'")
    data = with_folder_options(data)

    def sample(label: str | None) -> Table:
        told, rows = replace(data, label=label), partial(_most_rows, data, portion)
        if is_on_hub(data.source):
            return read_hub(told, portion)
        if path is None:
            return reservoir.cut_to(whole, data.max_rows or None, label)
        if path.is_dir():
            return read_folder(path, told, rows, blanks=portion.blanks)
        if path.suffix.lower() == ".zip" and path.is_file():
            return read_archive(path, told, rows, blanks=portion.blanks)
        return read_file(path, told, rows(TRAIN), blanks=portion.blanks)

    label = data.label if is_on_hub(data.source) else portion.classes or data.label
    table = sample(label)
    if table.rows_unread and data.max_rows != 0 and sentence_column(table, data):
        # A sample must be of whole sentences.
        table = load_table(
            replace(data, max_rows=0), replace(portion, rows=None, scored_rows=None)
        )[0]
        return reservoir.cut_to(table, data.max_rows or None, None), data
    table = by_sentence(table, data)
    # Only a sample shows where the labels are. If not where expected, it is drawn again.
    unsure = table.rows_unread and not portion.classes and data.kind != UNLABELLED
    if unsure and (found := _label_in(table, data)) not in (None, label or reservoir.USUAL_LABEL):
        table = sample(found)
    if not len(table):
        raise HeadstartError(f"{table.origin} has no rows.")
    if table.rows_unread and not is_on_hub(data.source):
        table.notes.append(
            f"Read a random {len(table):,} of {len(table) + table.rows_unread:,} rows, labelled "
            "ones first. For every row, pass --max-rows 0."
        )
    return read_export(table, data)


def _label_in(table: Table, data: Data) -> str | None:
    """Name the label's columns as the file does. A fault is left for the full reading to name."""
    with contextlib.suppress(HeadstartError):
        if (export := read_export(table, data)[0]).export:
            return ",".join(answer_columns(table, export)) or None
        named = [table.find(name.strip()) for name in (data.label or "").split(",")]
        if len(named) > 1 and all(named):
            return ",".join(filter(None, named))
        return find_columns(*with_indicators(with_inner_column(table, data.label), data)).label
    return None


def with_folder_options(data: Data) -> Data:
    """Those of a folder's `task.toml` fill the options that the user left open."""
    if (path := path_of(data)) and (options := path / OPTIONS_FILE).is_file():
        return with_defaults(data, checked_options(read_toml(options), options))
    return data


def _most_rows(data: Data, portion: Portion, split: str) -> int | None:
    """Of a local file. A split that is scored is never sampled."""
    if split in (VALIDATION, TEST) and portion.first_of != (TRAIN,):
        return None
    if data.max_rows is not None and split not in (VALIDATION, TEST):
        return data.max_rows or None
    return portion.rows and max(portion.rows, reservoir.MOST_ROWS)


def task_from_table(
    table: Table, data: Data, *, to_answer: bool = False, to_hold_out: bool = True
) -> Task:
    """In rows `to_answer`, only a column that `data` names is read as labels.

    It is then left to the caller to speak of rows with no text. Only rows `to_hold_out` get their
    groups, and notes on those and on conflicting labels.
    """
    if data.kind is not None:
        require_one_of("kind", data.kind, [*KINDS, UNLABELLED])
    # An export's one question of the right kind is no guess.
    answered = [question.kind for question in table.questions.values()].count(data.kind or "") == 1
    labelled = data.kind != UNLABELLED and bool(not to_answer or data.label or answered)
    given, table = list(table.columns), with_inner_column(table, data.label)
    if table.export:
        table, data = with_one_question(table, data, labelled=labelled)
    if labelled:
        table, data = with_spans(table, data)
    if labelled and not table.export:
        table, data = with_indicators(table, data)
    columns = find_columns(table, data, labelled=labelled)
    for name in columns.texts:
        limits.check_texts(table.columns[name], table.origin)
    splits = _splits(table, columns)
    cells = _cells(table, columns, splits)
    cells = cells if table.export else without_objects(cells, data.kind)
    kind, every, label_notes = _read(cells, splits, data.kind)
    texts, pairs, labels = every.texts, every.pairs, every.labels
    kept = [row for row, text in enumerate(texts) if text or (pairs and pairs[row])]
    if not (kept or to_answer):
        raise HeadstartError(
            f"Column '{columns.text}' of {table.origin} is empty. Name the right one with --text."
        )
    if to_hold_out and columns.group:
        every = replace(every, groups=group_names(table.columns[columns.group]))
    rows = every.take(kept)
    notes, path = (
        [*table.notes, *notes_on_choice(table, data, columns), *label_notes],
        path_of(data),
    )
    location = identity_of(path) if path else table.origin if is_on_hub(data.source) else None
    if labelled and not columns.label and (unused := unused_columns(table, columns)):
        notes.append(f"Found no labels. If {listing(unused, 8)} holds them, name it with --label.")
    if len(kept) < len(texts) and not to_answer:
        notes.append(f"Dropped {counted(len(texts) - len(kept), 'row')} with no text.")
    if pairs and (halves := sum(not (texts[row] and pairs[row]) for row in kept)):
        notes.append(f"Kept {counted(halves, 'pair')} with one side empty.")
    missing = sum(labels[row] is None and splits[row] != UNLABELLED for row in kept)
    if kind != UNLABELLED and missing:
        notes.append(f"Kept {counted(missing, 'row')} with no label as unlabelled text.")
    if labelled and (hidden := _hidden_labels(table, columns, splits)):
        notes.append(
            f"Ignored the labels of {counted(hidden, 'row')} whose split is {UNLABELLED}. "
            f"To learn from them, make it {TRAIN}."
        )
    if rows.groups and not data.group:
        notes.append(
            f"Rows with the same '{columns.group}' are held out together. "
            "To turn that off, pass --group none."
        )
    if to_hold_out and (conflicts := _conflicts(rows.labelled())):
        have = "has" if conflicts == 1 else "have"
        notes.append(f"{counted(conflicts, 'text')} {have} conflicting labels. Every row is kept.")
    used = [*columns.used, *map(table.find, (columns.label or "").split(",")), answer_starts(table)]
    # Libraries store identities, so these roles must hash as they always have.
    roles = {role: getattr(columns, role) for role in ("text", "text_pair", "label", "split")}
    return Task(
        name=name_of(data),
        origin=table.origin,
        identity=digest(location, roles, *columns.more_texts) if location else None,
        kind=kind if any(label is not None for label in rows.labels) else UNLABELLED,
        columns=columns,
        rows=rows,
        splits=[splits[row] for row in kept],
        positions=kept,
        rows_read=len(texts),
        positive=data.positive,
        notes=tuple(notes),
        rows_unread=_unread(table, splits, sampled_as_one=bool(path and path.is_file())),
        export=table.export,
        disagreements=sum(question.disagreements for question in table.questions.values()),
        left_out=tuple(name for name in given if name not in used),
        reading={key: told for key in _OF_EVERY_FILE if (told := getattr(data, key)) is not None},
        control=next((question.control for question in table.questions.values()), None),
    )


def _hidden_labels(table: Table, columns: Columns, splits: Sequence[str]) -> int:
    """Count the labels of rows that are marked as having none, unless they are all one filler."""
    if not (columns.label and UNLABELLED in splits):
        return 0
    cells = compress(table.columns[columns.label], (split == UNLABELLED for split in splits))
    given = [text for text in map(cell_text, cells) if not is_missing(text) and text != "[]"]
    return 0 if set(map(class_key, given)) in _WITHHELD else len(given)


def _conflicts(rows: Examples) -> int:
    votes = set(zip(map(str.casefold, rows.documents()), rows.labels, strict=True))
    return sum(count > 1 for count in Counter(text for text, _ in votes).values())


def _unread(table: Table, splits: list[str], *, sampled_as_one: bool) -> int:
    """The rows to train on that a sample left out; a file's sample is of all its splits."""
    share = splits.count(TRAIN) / len(splits) if sampled_as_one else 1
    return round(table.rows_unread * (share or 1))


def _splits(table: Table, columns: Columns) -> list[str]:
    if columns.split is None:
        return [TRAIN] * len(table)
    splits = []
    for row, cell in enumerate(map(cell_text, table.columns[columns.split]), start=1):
        split = split_named(cell) if cell else TRAIN
        if split is None:
            raise HeadstartError(
                f"Row {row} of {table.origin} has the split '{cell[:40]}'. Use train, validation "
                f"or test, or rename the column '{columns.split}'."
            )
        splits.append(split)
    return splits


def _cells(table: Table, columns: Columns, splits: Sequence[str]) -> Cells:
    labels = table.columns[columns.label] if columns.label else [None] * len(table)
    values: dict[str, set[str]] = defaultdict(set)
    for split, cell in zip(splits, labels, strict=True):
        if len(values[split]) < 12:  # enough to tell
            values[split].update(class_key(cell_text(part)) for part in as_list(cell) or [cell])
    given = {
        split: {key for key in found if not is_missing(key)} for split, found in values.items()
    }
    hidden = {split for split, found in given.items() if found in _WITHHELD} | {UNLABELLED}
    labels = [None if split in hidden else cell for split, cell in zip(splits, labels, strict=True)]
    pairs, starts = (
        table.columns[name] if name else None for name in (columns.text_pair, answer_starts(table))
    )
    texts, *more = (table.columns[name] for name in (columns.text, *columns.more_texts))
    units = next((question.units for question in table.questions.values()), ())
    return Cells(table.origin, columns, texts, pairs, labels, starts, more, units)


def _read(cells: Cells, splits: Sequence[str], kind: str | None) -> tuple[str, Examples, list[str]]:
    """The kind that is given reads the texts its own way, even where there are no labels."""
    if guessed := kind is None and any(map(cell_text, cells.labels)):
        kind = guess_kind(cells)
    if cells.more_texts and kind in KINDS and KINDS[kind].by_word:
        refuse_several_texts(cells.origin, kind)
    rows, notes = KINDS[kind].read(cells) if kind in KINDS else (cells.unlabelled(), [])
    notes += notes_on_guess(kind, cells, rows.labels) if guessed and kind else []
    labels = list(zip(splits, rows.labels, strict=True))
    labelled_splits = {split for split, label in labels if label not in (None, ())}
    if not (kind and labelled_splits):
        empty = [f"Column '{cells.columns.label}' holds no labels."] * bool(cells.columns.label)
        return UNLABELLED, rows.without_labels(), notes + empty
    # A split with no answer, or no class, in any row has had them withheld.
    kept = tuple(label if split in labelled_splits else None for split, label in labels)
    return kind, replace(rows, labels=kept), notes
