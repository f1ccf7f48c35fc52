"""Selectors that prefer the source whose texts are most like the target's."""

from collections.abc import Sequence

import numpy as np

from headstart.base.arrays import Array
from headstart.measures.geometric import cosine_similarity
from headstart.representations.profile import Profile
from headstart.representations.terms import commonest_terms, inverse_document_frequency
from headstart.selection.selector import Need, Selector, register

_VOCABULARY = 5000


@register
class TermFrequency(Selector):
    name = "tf"
    summary = "Cosine of term frequencies over the target's vocabulary."

    def weights(self, vocabulary: list[str], tasks: Sequence[Profile]) -> Array:
        return np.ones(len(vocabulary))

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        vocabulary = commonest_terms(target.term_totals, _VOCABULARY)
        weights = self.weights(vocabulary, [target, *sources])
        own, *others = (task.term_totals.over(vocabulary) * weights for task in [target, *sources])
        return np.array([cosine_similarity(own, other) for other in others])


@register
class TfIdf(TermFrequency):
    name = "tfidf"
    summary = "Cosine of TF-IDF weights over the target's vocabulary."

    def weights(self, vocabulary: list[str], tasks: Sequence[Profile]) -> Array:
        return inverse_document_frequency(vocabulary, [task.term_totals for task in tasks])


@register
class SentenceEmbedding(Selector):
    name = "semb"
    summary = "Cosine of mean sentence embeddings, with the model's own pooling."
    needs = frozenset({Need.EMBEDDINGS})

    def score(self, target: Profile, sources: Sequence[Profile], seed: int) -> Array:
        own, *others = (task.vectors[self.name].mean(axis=0) for task in [target, *sources])
        return np.array([cosine_similarity(own, other) for other in others])


@register
class TextEmbedding(SentenceEmbedding):
    name = "textemb"
    summary = "Cosine of the last layer averaged over tokens, then over texts (Vu et al.)."
