"""Words, and their distribution over a vocabulary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import regex

from headstart.base.arrays import Array
from headstart.data.scripts import SPACED_WORD, UNSPACED_WORD

VOCABULARY_SIZE = 5000
WORD = regex.compile(rf"(?V1){UNSPACED_WORD}|{SPACED_WORD}")


def count_terms(documents: Iterable[str]) -> list[Counter[str]]:
    return [Counter(word.casefold() for word in WORD.findall(text)) for text in documents]


@dataclass(frozen=True)
class TermTotals:
    """Of one task: how often each term occurs, and in how many of its documents."""

    occurrences: Counter[str]
    documents_with: Counter[str]
    documents: int

    @classmethod
    def of(cls, counts: Sequence[Counter[str]]) -> "TermTotals":
        totals = cls(Counter(), Counter(), len(counts))
        for document in counts:
            totals.occurrences.update(document)
            totals.documents_with.update(document.keys())
        return totals


def inverse_document_frequency(vocabulary: Sequence[str], tasks: Sequence[TermTotals]) -> Array:
    """Smoothed as in scikit-learn, over the documents of all the tasks at hand."""
    # Indexing a Counter by a missing term is several times as slow as `get`.
    counts = (map(task.documents_with.get, vocabulary, repeat(0)) for task in tasks)
    holding = sum(np.fromiter(documents, dtype=np.int64) for documents in counts)
    return np.log((1 + sum(task.documents for task in tasks)) / (1 + holding)) + 1


def top_terms(
    tasks: Sequence[TermTotals], size: int, idf_from: Sequence[TermTotals] = ()
) -> list[str]:
    """The commonest terms of `tasks` or, with `idf_from`, the highest in TF-IDF."""
    occurrences: Counter[str] = Counter()
    for task in tasks:
        occurrences.update(task.occurrences)
    terms = sorted(occurrences)
    weights = np.array([occurrences[term] for term in terms], dtype=float)
    if idf_from:
        weights *= inverse_document_frequency(terms, idf_from)
    return [terms[index] for index in np.argsort(-weights, kind="stable")[:size]]
