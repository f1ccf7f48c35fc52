"""Representations that count things in each document: terms, and linguistic tags."""

from collections.abc import Iterator, Mapping, Sequence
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


def _count_matrices(
    tasks: Sequence[Sequence[Mapping[str, int]]], names: Sequence[str], weights: Array
) -> Iterator[Any]:
    """For each task a sparse one, with a row a document and a column a name; others are ignored."""
    from scipy.sparse import csr_array

    column = {name: index for index, name in enumerate(names)}
    for documents in tasks:
        cells = [
            (row, column[name], count)
            for row, counts in enumerate(documents)
            for name, count in counts.items()
            if name in column
        ]
        rows, columns, counts = np.array(cells, dtype=np.int64).reshape(-1, 3).T
        shape = (len(documents), len(names))
        yield csr_array((counts * weights[columns], (rows, columns)), shape=shape)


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
        counts, weights = [task.term_counts for task in tasks], self.weights(vocabulary, tasks)
        return View(list(_count_matrices(counts, vocabulary, weights)))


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
        layers = []
        for layer in self._layers:
            tags = [task.tags[layer] for task in tasks]
            names = sorted({tag for documents in tags for counts in documents for tag in counts})
            layers.append([m.toarray() for m in _count_matrices(tags, names, np.ones(len(names)))])
        return View([np.hstack(of_task) for of_task in zip(*layers, strict=True)])


for _each in (
    Linguistic("upos", ["upos"], "Counts of universal part-of-speech tags."),
    Linguistic("xpos", ["xpos"], "Counts of fine part-of-speech tags."),
    Linguistic("dep", ["dep"], "Counts of dependency labels."),
    Linguistic("ner", ["ner"], "Counts of entity types."),
    Linguistic("linguistic", LAYERS, "The counts of upos, xpos, dep and ner, side by side."),
):
    REPRESENTATIONS.add(_each.name, _each)
