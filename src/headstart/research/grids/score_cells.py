"""Scores as papers and spreadsheets write them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from headstart.base.errors import HeadstartError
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


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text))


def as_score(text: str) -> Score | None:
    found = _DECORATED.fullmatch(text)
    number = as_number(found["number"]) if found else None
    return Score(number, bool(found["percent"])) if found and number is not None else None


def scale_of(scores: Sequence[Score], origin: str) -> int:
    """What to divide the scores without a percent sign by, to have fractions."""
    if max((score.number for score in scores), default=0) > 100:
        raise HeadstartError(
            f"{origin} has scores above 100. Give fractions or percentages, and leave out "
            "anything else with --ignore."
        )
    return 100 if any(score.number > 1 and not score.percent for score in scores) else 1


def fraction(score: Score, scale: int) -> float:
    return score.number / (100 if score.percent else scale)
