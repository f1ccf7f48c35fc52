"""The encoder pass: everything that is kept from a task's hidden states."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from headstart.base.arrays import Array, Arrays
from headstart.data.examples import Examples
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.sentence_embedding import SentenceEmbedding
from headstart.models.encoding.tokens import Tokens
from headstart.profiles.alignment import AlignedTokens, align
from headstart.profiles.profile import WORDS_PREFIX
from headstart.profiles.words import Words

# Word-level contextual vectors grow with the tokens, so only this many rows keep theirs.
_DETAILED_ROWS = 2000


@dataclass(frozen=True)
class _Part:
    """What one batch yields: vectors for its `rows`, and the context of some word entries."""

    tokens: Tokens
    rows: Array
    vectors: Arrays
    entries: Array | None = None
    context: Array | None = None


def embed(
    encoder: Encoder, datasets: Iterable[Examples], threads: int, *, words: bool = False
) -> Iterator[Arrays]:
    """For each dataset in turn, the arrays that `Profile.with_embeddings` takes."""
    sentence_embedding = SentenceEmbedding(encoder)

    def tokenize(rows: Examples) -> Tokens:
        return align(rows, *encoder.tokenize_with_spans(rows)) if words else encoder.tokenize(rows)

    def work(tokens: Tokens, batch: Batch) -> _Part:
        states = encoder.stack.states(batch)
        mean, pooled = batch.pool(states[-1], "mean"), sentence_embedding(states[-1], batch)
        part = _Part(
            tokens, batch.rows, {"textemb": mean.cpu().numpy(), "semb": pooled.cpu().numpy()}
        )
        if isinstance(tokens, AlignedTokens):
            return _with_words(part, tokens, batch, states[-2:][0])
        return part

    for parts in encoder.map_batches(map(tokenize, datasets), work, threads):
        order = np.argsort(np.concatenate([part.rows for part in parts]))
        arrays = {n: np.concatenate([p.vectors[n] for p in parts])[order] for n in parts[0].vectors}
        if isinstance(tokens := parts[0].tokens, AlignedTokens):
            found = _gather_words(encoder, tokens, parts)
            arrays["static"] = found.static_documents(np.ones(len(found.rows)))
            arrays |= {WORDS_PREFIX + name: array for name, array in found.to_arrays().items()}
        yield arrays


def _detailed(tokens: Tokens) -> Array:
    """Evenly spread, since the rows may be sorted by label."""
    rows = len(tokens.lengths)
    return np.arange(rows) * _DETAILED_ROWS % rows < _DETAILED_ROWS


def _with_words(part: _Part, tokens: AlignedTokens, batch: Batch, states: Tensor) -> _Part:
    hidden, share = states.float().cpu().numpy(), tokens.share[batch.indices]
    starts = np.cumsum(batch.lengths) - batch.lengths
    sums = np.add.reduceat(hidden * share[:, None], starts)
    contextual = sums / np.maximum(np.add.reduceat(share, starts), 1e-6)[:, None]
    kept = np.flatnonzero((share > 0) & np.repeat(_detailed(tokens)[batch.rows], batch.lengths))
    entries, local = np.unique(tokens.entry[batch.indices[kept]], return_inverse=True)
    summing = csr_array((share[kept], (local, kept)), shape=(len(entries), len(share)))
    context = (summing @ hidden).astype(np.float16)
    return _Part(tokens, part.rows, {**part.vectors, "contextual": contextual}, entries, context)


def _gather_words(encoder: Encoder, tokens: AlignedTokens, parts: list[_Part]) -> Words:
    table = encoder.stack.model.get_input_embeddings().weight.float().cpu().numpy()
    in_word = tokens.entry >= 0
    word = tokens.words[tokens.entry[in_word]]
    shares = tokens.share[in_word] / np.bincount(tokens.words, tokens.counts)[word]
    shape = (len(tokens.vocabulary), len(table))
    pieces = csr_array((shares.astype(np.float32), (word, tokens.ids[in_word])), shape=shape)
    order = np.argsort(np.concatenate([part.entries for part in parts]))
    return Words(
        vocabulary=tokens.vocabulary,
        static=(pieces @ table).astype(np.float16),
        rows=tokens.rows,
        words=tokens.words,
        counts=tokens.counts,
        detailed=_detailed(tokens),
        context=np.concatenate([part.context for part in parts])[order],
    )
