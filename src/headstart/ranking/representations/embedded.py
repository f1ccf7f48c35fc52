"""Representations with one vector a document.

All come from one cached encoder pass. On a sentence model such as MiniLM, `semb` and `textemb`
differ only by normalisation.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.profile import Need, Profile
from headstart.profiles.terms import (
    VOCABULARY_SIZE,
    TermTotals,
    inverse_document_frequency,
    top_terms,
)
from headstart.profiles.words import Words
from headstart.ranking.representations.representation import (
    REPRESENTATIONS,
    Options,
    Representation,
    View,
    representation,
)


class Stored(Representation):
    """Vectors that the encoder pass left in the profile."""

    def __init__(self, name: str, need: Need, summary: str) -> None:
        self.name, self.needs, self.summary = name, frozenset({need}), summary

    def view(self, tasks: Sequence[Profile], options: Options, seed: int) -> View:
        return View([task.vectors[self.name] for task in tasks])


for _each in (
    Stored("semb", Need.EMBEDDINGS, "Sentence embeddings, with the model's own pooling."),
    Stored(
        "textemb", Need.EMBEDDINGS, "The last layer, averaged over a text's tokens (Vu et al.)."
    ),
    Stored("static", Need.WORDS, "The input embeddings, averaged into words and then documents."),
    Stored("contextual", Need.WORDS, "The same from the second-to-last layer."),
):
    REPRESENTATIONS.add(_each.name, _each)


@representation
class ProbabilityWeighted(Representation):
    name = "pwe"
    summary = "Word vectors times 1 + P(word), for the words of the target's vocabulary."
    needs = frozenset({Need.WORDS})
    options: ClassVar = {
        "vectors": ("static", "contextual"),
        "weights": ("tfidf", "tf"),
        "scope": ("document", "task"),
        "size": VOCABULARY_SIZE,
    }

    def view(self, tasks: Sequence[Profile], options: Options, seed: int) -> View:
        totals = [task.term_totals for task in tasks]
        vocabulary = top_terms(totals[:1], options["size"])
        weights = dict(
            zip(vocabulary, _term_weights(vocabulary, totals, options["weights"]), strict=True)
        )
        documents = []
        for task in tasks:
            words = task.word_vectors()
            pool = (
                words.static_documents
                if options["vectors"] == "static"
                else words.contextual_documents
            )
            documents.append(pool(1 + _probabilities(words, weights, options["scope"])))
        return View(documents)


def _term_weights(vocabulary: list[str], totals: list[TermTotals], weights: str) -> Array:
    if weights == "tf":
        return np.ones(len(vocabulary))
    return inverse_document_frequency(vocabulary, totals)


def _probabilities(words: Words, weights: dict[str, float], scope: str) -> Array:
    """For each entry, its word's share of the document's or task's mass on the vocabulary."""
    mass = (
        words.counts * np.array([weights.get(word, 0.0) for word in words.vocabulary])[words.words]
    )
    if scope == "task":
        return np.bincount(words.words, mass)[words.words] / max(mass.sum(), 1e-30)
    return mass / np.maximum(np.bincount(words.rows, mass)[words.rows], 1e-30)
