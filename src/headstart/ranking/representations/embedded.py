"""Representations with one vector a document.

All come from one cached encoder pass. On a sentence model such as MiniLM, `semb` and `textemb`
differ only by normalisation.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from headstart.base.arrays import Array
from headstart.profiles.profile import Need, Profile
from headstart.profiles.terms import VOCABULARY_SIZE, inverse_document_frequency, top_terms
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
        idf = np.ones(len(vocabulary))
        if options["weights"] == "tfidf":
            idf = inverse_document_frequency(vocabulary, totals)
        weights, scope = dict(zip(vocabulary, idf.tolist(), strict=True)), options["scope"]
        static = options["vectors"] == "static"
        pool = Words.static_documents if static else Words.contextual_documents
        every = (task.word_vectors() for task in tasks)
        return View([pool(words, 1 + _probabilities(words, weights, scope)) for words in every])


def _probabilities(words: Words, weights: dict[str, float], scope: str) -> Array:
    """For each entry, its word's share of the document's or task's mass on the vocabulary."""
    by_word = np.array([weights.get(word, 0.0) for word in words.vocabulary])
    mass = words.counts * by_word[words.words]
    if scope == "task":
        return np.bincount(words.words, mass)[words.words] / max(mass.sum(), 1e-30)
    return mass / np.maximum(np.bincount(words.rows, mass)[words.rows], 1e-30)
