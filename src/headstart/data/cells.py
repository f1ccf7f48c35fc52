"""The text and label cells of a table, before a task kind has made sense of them."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headstart.base.errors import HeadstartError
from headstart.data.columns import Columns
from headstart.data.examples import Examples, Label, joined_fields
from headstart.data.table import cell_text

#: Stands for white space inside a token, so that plain spaces alone part the tokens.
HELD_SPACE = "\N{NO-BREAK SPACE}"
_LISTS = (list, tuple, np.ndarray)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# As NumPy prints an array: no commas. Python would join such strings into one.
_ITEM = rf"{_QUOTED}|-?\d+(?:\.\d*)?|True|False"
_PRINTED_ARRAY = re.compile(rf"\[\s*(?:(?:{_ITEM})\s+)+(?:{_ITEM})\s*\]")
_ARRAY_CALL = re.compile(r"array\((\[.*?\])(?:,\s*dtype=[^)]*)?\)", re.DOTALL)


@dataclass(frozen=True)
class Cells:
    """`starts` are the offsets of answers, where a table gives them a column of their own."""

    origin: str
    columns: Columns
    texts: Sequence[Any]
    pairs: Sequence[Any] | None
    labels: Sequence[Any]
    starts: Sequence[Any] | None = None
    more_texts: Sequence[Sequence[Any]] = ()
    units: Sequence[str] = ()

    def examples(self, labels: Iterable[Label]) -> Examples:
        texts = self._texts(self.texts, self.columns.text)
        if more := list(map(self._texts, self.more_texts, self.columns.more_texts)):
            texts = tuple(map(joined_fields, zip(texts, *more, strict=True)))
        pairs = None if self.pairs is None else self._texts(self.pairs, self.columns.text_pair)
        return Examples(texts, pairs, tuple(labels))

    def unlabelled(self) -> Examples:
        """Keep single plain texts as `originals` too, in case a tagger has to cut them later."""
        rows = self.examples([None] * len(self.texts))
        if self.more_texts or self.pairs is not None:
            return rows
        both = zip(self.texts, rows.texts, strict=True)
        return replace(rows, originals=tuple("" if _is_token_list(c) else text for c, text in both))

    def single_labels(self) -> list[str]:
        """A list of one label, as some exports write, is that label, and an empty list none."""
        single = [
            cell if (own := as_list(cell)) is None or len(own) > 1 else next(iter(own), None)
            for cell in self.labels
        ]
        for row, cell in enumerate(single, start=1):
            if own := as_list(cell):
                raise HeadstartError(
                    f"Row {row} of {self.origin} has a list of {len(own)} where one label is "
                    "expected. If it is a set of classes, pass --kind multilabel; or name one "
                    f"place, as in --label '{self.columns.label}[0]'."
                )
        return list(self._single(single, self.columns.label, "label"))

    def _texts(self, cells: Sequence[Any], column: str | None) -> tuple[str, ...]:
        flat = [joined(c) if _is_token_list(c) else c for c in cells]
        return self._single(flat, column, "text")

    def _single(self, cells: Sequence[Any], column: str | None, role: str) -> tuple[str, ...]:
        for row, cell in enumerate(cells, start=1):
            if isinstance(cell, (*_LISTS, dict, bytes)):
                raise HeadstartError(
                    f"Row {row} of {self.origin} has a {type(cell).__name__} in column '{column}', "
                    f"where one {role} is expected. Name another column with --{role}."
                )
        return tuple(map(clean_text, cells))


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, as cut-off tweets do; nothing downstream takes one."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def clean_text(cell: Any) -> str:
    return encodable(cell_text(cell))


def joined(tokens: Iterable[Any]) -> str:
    return " ".join(re.sub(r"\s", HELD_SPACE, clean_text(t)) or HELD_SPACE for t in tokens)


def _is_token_list(cell: Any) -> bool:
    return isinstance(cell, _LISTS) and not any(isinstance(t, (*_LISTS, dict)) for t in cell)


def as_list(cell: Any) -> list[Any] | None:
    found = unpacked(cell)
    return list(found) if isinstance(found, _LISTS) else None


def unpacked(cell: Any) -> Any:
    """The list or dict that a text cell spells, as in a data frame saved to CSV; else the cell."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    text = _ARRAY_CALL.sub(r"\1", text)
    if _PRINTED_ARRAY.fullmatch(text):
        text = f"[{','.join(re.findall(_ITEM, text))}]"
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # about escapes in the user's text
                return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell
