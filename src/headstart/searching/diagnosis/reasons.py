"""Explaining a search's worst mistakes, at a small share of what reading its rows has cost."""

import math

from headstart.data.scripts import word_count
from headstart.searching.fitting.fitter import Fitted
from headstart.searching.problem import Problem
from headstart.serving.explaining import MOST_WORDS, Explainer

#: As many as the report shows.
EXPLAINED = 5
_SHARE_OF_READING, _FEWEST_WORDS = 0.15, 12


def explainer_for(model: Fitted, problem: Problem) -> Explainer:
    rows = problem.train + problem.test if problem.test else problem.train
    spare = _SHARE_OF_READING * sum(map(word_count, rows.documents()))
    words = min(max(math.isqrt(int(spare / EXPLAINED)), _FEWEST_WORDS), MOST_WORDS)
    first = model.first
    limit = None if first.passages else first.encoder.max_length
    return Explainer(model.outputs, model.kind, limit, words)
