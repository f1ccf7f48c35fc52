"""Scores as papers and spreadsheets write them."""

import re
from typing import NamedTuple

from headstart.data.table import as_number

_MISSING = re.compile(r"|nan|n/?a|#n/a|null|[-\N{EN DASH}\N{EM DASH}]+", re.IGNORECASE)
#: A number, perhaps in bold, with a percent sign, its spread or gain, or a footnote's mark.
_DECORATED = re.compile(
    r"\**(?P<number>[^*%±(\s†‡]+?)\s*(?P<percent>%?)\**"
    r"(\s*(±|\+/-)\s*[\d.,]+\s*%?|\s*\([-+±\N{MINUS SIGN}]?\s*[\d.,]+\s*%?\))?[*†‡]*"
)


class Score(NamedTuple):
    number: float
    percent: bool

    def fraction(self, scale: int) -> float:
        """`scale` is what divides the scores without a percent sign."""
        return self.number / (100 if self.percent else scale)


class ScoreRow(NamedTuple):
    """A pair's score as a table gives it, in a row of its own or in a cell of a matrix."""

    score: Score
    source: str
    target: str
    seed: str
    setting: str = ""
    source_class: str = ""
    target_class: str = ""
    trivial_score: str = ""


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text))


def as_score(text: str) -> Score | None:
    found = _DECORATED.fullmatch(text)
    number = as_number(found["number"]) if found else None
    return Score(number, bool(found["percent"])) if found and number is not None else None
