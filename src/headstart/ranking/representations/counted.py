"""Representations that count things in each document: terms, and linguistic tags."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.profile import Need, Profile
from headstart.profiles.tagging import LAYERS
from headstart.profiles.terms import VOCABULARY_SIZE, inverse_document_frequency, top_terms
from headstart.ranking.representations.representation import (
    REPRESENTATIONS,
    Options,
    Representation,
    View,
    representation,
)


def count_matrix(documents: Sequence[Mapping[str, int]], names: Sequence[str]) -> Any:
    """Sparse, with a row a document and a column a name; other names are ignored."""
    return _weighted_counts(documents, _columns(names), np.ones(len(names)))


def _columns(names: Sequence[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


def _weighted_counts(
    documents: Sequence[Mapping[str, int]], column: Mapping[str, int], weights: Array
) -> Any:
    from scipy.sparse import csr_array

    cells = [
        (row, column[name], count)
        for row, counts in enumerate(documents)
        for name, count in counts.items()
        if name in column
    ]
    rows, columns, counts = np.array(cells, dtype=np.int64).reshape(-1, 3).T
    return csr_array(
        (counts * weights[columns], (rows, columns)), shape=(len(documents), len(weights))
    )


def _term_options(first: str, second: str) -> dict[str, tuple[str, ...] | int]:
    return {"ranking": (first, second), "vocabulary": ("target", "all"), "size": VOCABULARY_SIZE}


@representation
class TermFrequency(Representation):
    name = "tf"
    summary = "Term frequencies over a fixed vocabulary."
    counts = True
    options: ClassVar = _term_options("by-tf", "by-tfidf")

    def weights(self, vocabulary: list[str], tasks: Sequence[Profile]) -> Array:
        return np.ones(len(vocabulary))

    def view(self, tasks: Sequence[Profile], options: Options, seed: int) -> View:
        totals = [task.term_totals for task in tasks]
        vocabulary = top_terms(
            totals[:1] if options["vocabulary"] == "target" else totals,
            options["size"],
            idf_from=totals if options["ranking"] == "by-tfidf" else (),
        )
        column, weights = _columns(vocabulary), self.weights(vocabulary, tasks)
        return View([_weighted_counts(task.term_counts, column, weights) for task in tasks])


@representation
class TfIdf(TermFrequency):
    name = "tfidf"
    summary = "The same, weighted by inverse document frequency over the tasks at hand."
    options: ClassVar = _term_options("by-tfidf", "by-tf")

    def weights(self, vocabulary: list[str], tasks: Sequence[Profile]) -> Array:
        return inverse_document_frequency(vocabulary, [task.term_totals for task in tasks])


class Linguistic(Representation):
    needs = frozenset({Need.SPACY})
    counts = True
    measure = "bhattacharyya"

    def __init__(self, name: str, layers: Sequence[str], summary: str) -> None:
        self.name, self._layers, self.summary = name, layers, summary

    def view(self, tasks: Sequence[Profile], options: Options, seed: int) -> View:
        matrices: list[list[Array]] = [[] for _ in tasks]
        for layer in self._layers:
            names = sorted({tag for task in tasks for counts in task.tags[layer] for tag in counts})
            for matrix, task in zip(matrices, tasks, strict=True):
                matrix.append(count_matrix(task.tags[layer], names).toarray())
        return View([np.hstack(matrice) for matrice in matrices])


for _each in (
    Linguistic("upos", ["upos"], "Counts of universal part-of-speech tags."),
    Linguistic("xpos", ["xpos"], "Counts of fine part-of-speech tags."),
    Linguistic("dep", ["dep"], "Counts of dependency labels."),
    Linguistic("ner", ["ner"], "Counts of entity types."),
    Linguistic("linguistic", LAYERS, "The counts of upos, xpos, dep and ner, side by side."),
):
    REPRESENTATIONS.add(_each.name, _each)
