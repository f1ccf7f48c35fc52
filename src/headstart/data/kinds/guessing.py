"""Which kind of task a table's cells, or an export's answers, spell."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from headstart.base.errors import HeadstartError, counted
from headstart.data import column_names
from headstart.data.cells import Cells, as_list, unpacked
from headstart.data.kinds import Answering, Classification, MultiLabel, Regression, Tagging, schemes
from headstart.data.kinds.label_sets import (
    are_indicators,
    is_on,
    joining_marks,
    refuse_fixed_places,
)
from headstart.data.kinds.sentences import tagged_tokens
from headstart.data.kinds.spans import CharSpan, spans_in
from headstart.data.kinds.voting import Answer
from headstart.data.labels import are_codes, are_few, are_scores, may_be_lists_of_numbers
from headstart.data.table import as_number, cell_text, column_key

_SAMPLE = 1000
#: So many whole numbers may well be classes, however few rows each has.
_USUAL_CODES = 10


def guess_kind(cells: Cells) -> str:
    labelled = [row for row, cell in enumerate(cells.labels) if cell_text(cell)]
    rows = labelled[:: max(1, len(labelled) // _SAMPLE)]
    labels = [unpacked(cells.labels[row]) for row in rows]
    if cells.pairs is not None and _are_answers(labels, [cells.pairs[row] for row in rows], cells):
        return Answering.name
    texts = [cells.texts[row] for row in rows]
    if cells.pairs is None and (any(map(spans_in, labels)) or _are_tags(labels, texts)):
        return Tagging.name
    lists = [items for cell in cells.labels if (items := as_list(cell)) is not None]
    if any(len(items) > 1 for items in lists):
        given = [items for items in lists if items]
        if are_indicators(given) and all(sum(map(is_on, items)) == 1 for items in given):
            return Classification.name
        if len(lists) == len(labelled):
            refuse_fixed_places(lists, cells)
        return MultiLabel.name
    counts = Counter(filter(None, cells.single_labels()))
    _refuse_a_token_a_row(counts, texts, cells.origin)
    if _are_joined_classes(counts, cells.origin):
        return MultiLabel.name
    return Regression.name if are_scores(counts) and not are_codes(counts) else Classification.name


def kind_of_class_sets(sets: Sequence[Sequence[str] | None]) -> str:
    single = all(len(chosen) == 1 for chosen in sets if chosen is not None)
    return Classification.name if single else MultiLabel.name


def kind_of_answers(given: Sequence[Answer], multiple: bool, asked: str | None) -> str | None:
    """Find the kind of an export's question, or None if no answer holds a class or a span."""
    chosen = list(chain.from_iterable(given))
    if not chosen:
        return None
    if any(isinstance(choice, CharSpan) for choice in chosen):
        return Tagging.name
    if multiple or asked == MultiLabel.name or any(len(answer) > 1 for answer in given):
        return MultiLabel.name
    scores = asked == Regression.name or (
        asked is None and are_scores(chosen) and not are_codes(Counter(chosen))
    )
    numbers = scores and None not in map(as_number, chosen)
    return Regression.name if numbers else Classification.name


def _are_answers(labels: list[Any], contexts: list[Any], cells: Cells) -> bool:
    """By their layout or, in a column named for answers, by being varied parts of the contexts."""
    firsts = [next(iter(as_list(label) or [label])) for label in labels]
    if cells.starts is not None or any(isinstance(first, Mapping) for first in firsts):
        return True
    if column_key(cells.columns.label or "") not in column_names.ANSWERS:
        return False
    texts = [cell_text(first).casefold() for first in firsts]
    inside = sum(t in cell_text(c).casefold() for t, c in zip(texts, contexts, strict=True))
    return 2 * inside > len(texts) and len(set(texts)) > min(len(texts) / 2, 20)


def _are_tags(labels: list[Any], texts: list[Any]) -> bool:
    """As many labels as tokens in most rows of several tokens; or span tags, however many."""

    def parts(cell: Any) -> list[Any]:
        listed = as_list(cell)
        return cell_text(cell).split() if listed is None else listed

    tags = list(map(parts, labels))
    sizes = [
        (len(as_list(text) or tagged_tokens(text, len(row_tags))), len(row_tags))
        for text, row_tags in zip(texts, tags, strict=True)
    ]
    matches = [tokens == given for tokens, given in sizes if tokens > 1]
    listed = any(as_list(text) is not None for text in texts)
    varied = any(len(set(map(cell_text, tag))) < len(tag) for tag in tags)  # a set has no repeats
    names = {cell_text(name) for tag in tags for name in tag}
    if listed and schemes.OUTSIDE in names and len(names) > 1 and schemes.has_prefixes(names):
        return True
    return 2 * sum(matches) > len(matches) and (listed or varied)


def _refuse_a_token_a_row(labels: Counter[str], texts: Sequence[Any], origin: str) -> None:
    single = sum(len(cell_text(text).split()) <= 1 for text in texts)
    spanned = len(labels) > 1 and schemes.scheme_of([list(labels.elements())])
    if schemes.OUTSIDE in labels and spanned and single > 0.9 * len(texts):
        raise HeadstartError(
            f"{origin} seems to hold one token a row, with span tags. Number the sentences in a "
            "column sentence_id, and call the tokens' column token; or pass --kind classification."
        )


def _are_joined_classes(counts: Counter[str], origin: str) -> bool:
    for mark in joining_marks(counts):
        compound = list(filter(mark.search, counts))
        if any(as_number(cell) is None for cell in compound):
            return True
        # Only cells such as 8,20 are left, which may have a decimal comma.
        if may_be_lists_of_numbers(counts):
            raise HeadstartError(
                f"The label '{compound[0]}' of {origin} may be a number or two classes. "
                "Pass --kind regression or --kind multilabel."
            )
    return False


def notes_on_guess(kind: str, cells: Cells, labels: Sequence[Any]) -> list[str]:
    """Where the cells could as well have meant another kind."""
    if kind == MultiLabel.name and all(as_list(cell) is None for cell in cells.labels):
        return [
            "Read a label with a comma, semicolon, bar or # as several classes. "
            "To keep it whole, pass --kind classification."
        ]
    if kind not in (Classification.name, Regression.name):
        return []
    unlabelled = (cell for cell, label in zip(cells.labels, labels, strict=True) if label is None)
    if empty := sum(as_list(cell) == [] for cell in unlabelled):
        return [
            f"Took {counted(empty, 'row')} with an empty list as not yet labelled. "
            "If such a row has none of the classes, pass --kind multilabel."
        ]
    counts = Counter(label for label in labels if label is not None)
    if kind == Classification.name and are_scores(counts):
        return ["Read the labels as codes of classes. If they are scores, pass --kind regression."]
    numbers = len(counts) > _USUAL_CODES and None not in map(as_number, map(str, counts))
    if kind == Classification.name and numbers and not are_few(counts):
        return [
            f"Read the {len(counts)} distinct whole numbers as classes. "
            "If they are amounts, pass --kind regression."
        ]
    if kind == Regression.name and are_few(counts):
        return [
            f"Read the {len(counts)} distinct labels as scores. "
            "If they are codes of classes, pass --kind classification."
        ]
    return []
