"""Finding the text and label columns: by name first, then by content, never by a close guess.

`prediction` and `confidence`, which Headstart writes, are never guessed to be labels.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from headstart.base.errors import HeadstartError, listing
from headstart.data import column_names
from headstart.data.dataset import Data
from headstart.data.labels import is_missing
from headstart.data.scripts import word_count
from headstart.data.table import Table, as_number, cell_text, column_key

_SAMPLE = 1000
_FEWEST_GROUPS = 8


@dataclass(frozen=True)
class Columns:
    text: str
    text_pair: str | None = None
    label: str | None = None
    split: str | None = None
    more_texts: tuple[str, ...] = ()
    group: str | None = None

    @property
    def texts(self) -> tuple[str, ...]:
        """Every text column, a pair's second included."""
        return (self.text, *self.more_texts, *filter(None, [self.text_pair]))

    @property
    def fields(self) -> int:
        return len(self.texts)

    @property
    def used(self) -> list[str]:
        return [*self.texts, *filter(None, (self.label, self.split, self.group))]

    def described(self) -> str:
        roles = vars(self) | {"text": "' + '".join([self.text, *self.more_texts]), "more_texts": ""}
        return ", ".join(f"{role} = '{name}'" for role, name in roles.items() if name)


def find_columns(table: Table, data: Data, *, labelled: bool = True) -> Columns:
    label = table.require(data.label) if data.label and labelled else None
    tokens = _first_named(table, column_names.TOKENS)
    pair = table.require(data.text_pair) if data.text_pair else None
    more: list[str] = []
    if named := table.require_all(data.text):
        text, *more = named
    elif tokens and tokens != label and not pair and _holds_tokens(table, tokens, label):
        text = tokens
    else:
        group = find_group(table, data, list(table.columns))
        free = [name for name in table.columns if name not in (label, pair, group)]
        text, usual_pair = _find_texts(table, free)
        pair = pair or usual_pair
    if more and pair:
        refuse_several_texts(table.origin, "--text-pair")
    group = find_group(table, data, [text, *more, pair, label])
    # In an export only an answer is a label, whatever else was imported with the text.
    if labelled and label is None and not table.export:
        free = [name for name in table.columns if name not in (text, *more, pair, group)]
        usual = ("label", *column_names.ANSWERS * bool(pair))
        if text == tokens or isinstance(next(iter(table.columns[text]), None), list):
            usual = column_names.TOKEN_TAGS
        answers = _first_named(table, column_names.ANSWERS, free)
        if answers and any("answer_start" in cell for cell in _sample(table, answers)):
            if more:
                refuse_several_texts(table.origin, "qa")
            usual = (answers,) if pair else usual
        label = _first_named(table, usual, free) or _find_label(table, free)
    if label in (text, *more, pair, group) and label is not None:
        role = "group" if label == group else "text"
        raise HeadstartError(f"Column '{label}' of {table.origin} cannot be both {role} and label.")
    split = table.find("split")
    split = None if split in (text, *more, pair, label) else split
    return Columns(text, pair, label, split, tuple(more), group)


def refuse_several_texts(origin: str, use: str) -> NoReturn:
    raise HeadstartError(
        f"Several text columns of {origin} cannot be used with {use}. Give --text one column, "
        "and --text-pair a pair's second text or a question's context."
    )


def find_group(table: Table, data: Data, taken: Sequence[str | None]) -> str | None:
    """Give the column that `data` names, or a free one whose name and repeats show groups.

    Of several it is the one that joins most rows, as an author's documents lie within that author.
    """
    if data.group:
        return None if str(data.group).lower() == "none" else table.require(data.group)
    repeats = {}
    for name, cells in table.columns.items():
        if name not in taken and column_names.GROUPS.fullmatch(column_key(name)):
            filled = list(filter(None, group_names(cells)))
            if _FEWEST_GROUPS <= len(set(filled)) < len(filled):
                repeats[name] = len(filled) - len(set(filled))
    return max(repeats, key=repeats.__getitem__, default=None)


def group_names(cells: Sequence[object]) -> tuple[str, ...]:
    return tuple("" if is_missing(name) else name for name in map(cell_text, cells))


def notes_on_choice(table: Table, data: Data, columns: Columns) -> list[str]:
    """Name the other columns that a guess passed over, and that could as well have been meant."""
    used, rivals = columns.used, {}
    if not data.text and column_key(columns.text) not in column_names.TOKENS:
        rivals["text"] = possible_texts(table, used)
    if columns.label and not data.label:
        # Beside a column that is called `label`, only a name can make a rival.
        sure = column_key(columns.label) in ("label", *column_names.ANSWERS, *column_names.TAGS)
        others = possible_labels(table, used)
        rivals["label"] = [n for n in others if not sure or column_key(n) in column_names.LABELS]
    return [
        f"Took '{getattr(columns, role)}' as the {role}, and not {listing(map(repr, others), 8)}. "
        f"To choose, pass --{role}."
        for role, others in rivals.items()
        if others
    ]


def possible_texts(table: Table, taken: Sequence[str | None]) -> list[str]:
    """List the other columns that might hold texts, by their names or their content."""
    labels = {*column_names.LABELS, *column_names.TAGS, *column_names.ANSWERS, "label_text"}
    texts = {*column_names.KNOWN, *column_names.TOKENS}

    def holds_texts(name: str) -> bool:
        cells = _sample(table, name)
        plain = [cell for cell in cells if cell[0] not in "[{" and any(map(str.isalpha, cell))]
        return column_key(name) in texts or (2 * len(plain) > len(cells) and reads_as_text(plain))

    free = [n for n in table.columns if n not in (*taken, *table.questions)]
    free = [n for n in free if column_key(n) not in labels and not is_bookkeeping(table, n)]
    return list(filter(holds_texts, free))


def possible_labels(table: Table, taken: Sequence[str | None]) -> list[str]:
    """List the other columns that might hold labels, by their names or their content."""
    free = [name for name in table.columns if name not in (*taken, "label_text")]
    likely = likely_labels(table, free)
    named = [name for name in free if column_key(name) in column_names.LABELS]
    return [name for name in free if name in likely or (name in named and _sample(table, name))]


def unused_columns(table: Table, columns: Columns) -> list[str]:
    """Those that might have held labels."""
    used = (*columns.texts, columns.split)
    free = [name for name in table.columns if name not in used and not is_bookkeeping(table, name)]
    nested = dict if isinstance(table.columns[columns.text][0], list) else list | dict
    return [name for name in free if not isinstance(table.columns[name][0], nested)]


def answer_starts(table: Table) -> str | None:
    return _first_named(table, column_names.ANSWER_STARTS)


def _first_named(table: Table, requested: Sequence[str], among: Sequence[str] = ()) -> str | None:
    found = filter(None, map(table.find, requested))
    return next((name for name in found if not among or name in among), None)


def _holds_tokens(table: Table, column: str, label: str | None) -> bool:
    """Lists of tokens are the text, unless there is also a plain text and no tags go with them."""

    def lists(name: str | None) -> bool:
        return name is not None and all(cell[0] in "[(" for cell in _sample(table, name)[:20])

    tagged = lists(label or _first_named(table, column_names.TOKEN_TAGS))
    named = [name for name in table.columns if column_key(name) in column_names.TEXTS]
    plain = any(column_key(name) == "text" or not is_bookkeeping(table, name) for name in named)
    return lists(column) and (tagged or not plain)


def _find_texts(table: Table, free: list[str]) -> tuple[str, str | None]:
    by_key = {column_key(name): name for name in free} | {name: name for name in free}
    for first, second in column_names.PAIRS:
        if first in by_key and second in by_key:
            return by_key[first], by_key[second]
    if "text" in by_key:
        return by_key["text"], None
    free = [name for name in free if not is_bookkeeping(table, name)]
    found = (
        [name for name in free if column_key(name) in column_names.TEXTS]
        or [name for name in free if reads_as_text(_sample(table, name))]
        or [name for name in free if column_key(name) not in column_names.LABELS]
    )
    if len(found) == 1:
        return found[0], None
    if not found and len(table.columns) == 1:
        raise HeadstartError(
            f"{table.origin} has no column of texts, only '{listing(table.columns)}'. "
            "If that is one, name it with --text; if it is several, pass --separator."
        )
    longest = max(found or table.columns, key=lambda name: sum(map(len, _sample(table, name))))
    likeliest, several = shlex.quote(longest), ",".join((found or list(table.columns))[:3])
    raise HeadstartError(
        f"Cannot tell which column of {table.origin} holds the text: "
        f"{listing(found or table.columns)}. Name it, as in --text {likeliest} "
        f"(and --text-pair for a pair), or several, as in --text {shlex.quote(several)}."
    )


def _find_label(table: Table, free: list[str]) -> str | None:
    found = (
        [name for name in free if column_key(name) in column_names.LABELS]
        or [name for name in free if column_key(name) in column_names.TAGS]
        or likely_labels(table, free)
    )
    if len(found) > 1:
        raise HeadstartError(
            f"Cannot tell which column of {table.origin} holds the label: {listing(found)}. "
            f"Name it, as in --label {shlex.quote(found[0])}, or pass --kind unlabelled."
        )
    return found[0] if found else None


def likely_labels(table: Table, names: list[str]) -> list[str]:
    """By their content."""
    return [n for n in names if not is_bookkeeping(table, n) and _reads_as_label(_sample(table, n))]


def _sample(table: Table, name: str) -> list[str]:
    """Filled cells from the whole length of the column, since files often come sorted."""
    cells, step = table.columns[name], max(1, len(table) // _SAMPLE)
    sample = list(filter(None, map(cell_text, cells[::step])))
    if step > 1 and 10 * len(sample) < _SAMPLE:  # as where few of many rows have a label
        sample = list(filter(None, map(cell_text, cells)))
    return sample


def is_bookkeeping(table: Table, name: str) -> bool:
    if column_names.BOOKKEEPING.fullmatch(column_key(name)):
        return True
    cells = _sample(table, name)
    return len(set(cells)) == len(cells) and all(cell.isdecimal() for cell in cells)


def reads_as_text(cells: list[str]) -> bool:
    wordy = sum((len(c) >= 8 and not c.isascii()) or word_count(c) >= 3 for c in cells)
    return 2 * wordy > len(cells) and 2 * len(set(cells)) > len(cells)


def _reads_as_label(cells: list[str]) -> bool:
    distinct = len(set(cells))
    numeric = all(as_number(cell) is not None for cell in cells)
    return distinct > 1 and (numeric or distinct <= max(2, 0.7 * len(cells)))
