"""Finding the rows that must be held out together: copies, near-copies and groups.

Texts are compared by their shingles, or runs of three words. Very common shingles are boilerplate
and are ignored, which also keeps the number of comparisons linear in the rows.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.overlap import Fingerprints
from headstart.data.scripts import SPACED_WORD, UNSPACED_WORD

#: What passing a text on adds or changes: links, addresses, mentions and marks such as RT.
_INCIDENTAL = r"(?:https?://|www\.)[!-~]+|[a-z0-9._+-]{0,30}@[a-z0-9_.-]+|\b(?:rt\b|(?:re|fwd?):)"
#: Two texts may share fewer words than this by chance.
_FEWEST_SHARED = 7
#: A text of so many words is copied by one that adds this many before and after it.
_SHORTEST_CORE, _PADDINGS = 4, [(0, 1), (1, 0), (1, 1), (0, 2), (2, 0)]
#: Two changed words alter this many shingles.
_MOST_CHANGED = 6
#: A shingle is boilerplate in more texts than this, or in over a fifth of them.
_MOST_TEXTS = 50
_BATCH = 2000
#: Of all rows. A larger group would be scored, and the model calibrated, by a head with few labels.
_LARGEST_SHARE = 2 / 3


def related_rows(rows: Examples, families: Array) -> Array:
    """Give one number to all rows that a family, a group or near-copying links."""
    if not len(rows):
        return np.zeros(0, dtype=int)
    texts = rows.documents()
    words = list(_words(texts))
    shingles = list(map(_shingles, words))
    wordings = _first_equal(list(map(_wording, texts, shingles)))
    distinct = np.unique(wordings)
    near = [
        *_near_copies([shingles[row] for row in distinct]),
        _padded([words[n] for n in distinct]),
    ]
    keys = [wordings.tolist(), families.tolist(), _groups_of(rows)]
    return _linked(keys, (distinct[pairs] for pairs in near))


def held_out_together(rows: Examples, families: Array) -> tuple[Array, int]:
    """Number the related rows, but part a group so large that the rest cannot stand in for it.

    Also give the size of that group, or 0. It keeps as many of its links as leave it small enough.
    """
    groups, most = related_rows(rows, families), _LARGEST_SHARE * len(rows)
    crowded = np.bincount(groups)[groups] > most
    if not crowded.any():
        return groups, 0
    for parts in _partings(rows.where(crowded), families[crowded]):
        if np.bincount(parts).max() <= most:
            break
    groups[crowded] = len(rows) + parts
    if len(set(groups)) == 1:
        groups = np.arange(len(rows))
    return groups, int(crowded.sum()) if len(set(groups[crowded])) > 1 else 0


def _partings(rows: Examples, families: Array) -> Iterator[Array]:
    """Yield ways to number these rows, by ever fewer of their links."""
    copies, groups = Fingerprints.of(rows).whole.tolist(), _groups_of(rows)
    yield _linked([families.tolist(), groups])
    if any(groups):  # a stock phrase that every author writes is no reason to join them all
        yield _linked([[group or copy for group, copy in zip(groups, copies, strict=True)]])
        yield related_rows(replace(rows, groups=None), families)
    yield _linked([copies])


def _groups_of(rows: Examples) -> list[str | None]:
    return [group or None for group in rows.groups or [""] * len(rows)]


def _linked(keys: Sequence[list[Any]], pairs: Iterable[Array] = ()) -> Array:
    """Give one number to all rows that an equal value of any key, or one of the pairs, links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    every = np.arange(len(keys[0]))
    ends = np.concatenate([*(np.stack([every, _first_equal(key)]) for key in keys), *pairs], axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(every), len(every)))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=int)


def _wording(text: str, shingles: Array) -> Hashable:
    """Give what a text's copies have in common. In a short text, the numbers count too."""
    if len(shingles) >= _FEWEST_SHARED:
        return shingles.tobytes()
    numbers = re.findall(r"\d+", re.sub(_INCIDENTAL, " ", text.lower()))
    return (shingles.tobytes(), *numbers) if len(shingles) else None


def _first_equal(values: list[Any]) -> Array:
    """Give the place where each value first stands. None equals nothing."""
    first: dict[Any, int] = {}
    return np.array([n if v is None else first.setdefault(v, n) for n, v in enumerate(values)])


def _words(texts: list[str]) -> Iterator[Array]:
    """Hash each word of each text."""
    import polars as pl

    for start in range(0, len(texts), _BATCH):
        folded = pl.Series(texts[start : start + _BATCH]).str.normalize("NFKC").str.to_lowercase()
        plain = folded.str.replace_all(rf"{_INCIDENTAL}|\d+", " ")
        words = plain.str.extract_all(f"{SPACED_WORD}|{UNSPACED_WORD}")
        ends = np.cumsum(words.list.len().to_numpy(), dtype=int)
        yield from np.split(words.explode().drop_nulls().hash().to_numpy(), ends[:-1])


def _shingles(words: Array) -> Array:
    """Hash each word together with its two neighbours."""
    shingles = words * 5
    shingles[1:] += words[:-1] * 3
    shingles[:-1] += words[1:] * 7
    return shingles


def _padded(texts: list[Array]) -> Array:
    """Give the places of short texts that are another with a word or two around it, as in `Hi,`."""
    lengths = range(_SHORTEST_CORE, _FEWEST_SHARED + _MOST_CHANGED)
    short = {words.tobytes(): n for n, words in enumerate(texts) if len(words) in lengths}
    cores = (
        (n, short.get(texts[n][start : len(texts[n]) - end].tobytes()))
        for n in short.values()
        for start, end in _PADDINGS
    )
    return np.array([pair for pair in cores if pair[1] is not None], int).reshape(-1, 2).T


def _near_copies(shingles: list[Array]) -> Iterator[Array]:
    """Yield the places of pairs that differ in a word or two, or share most of what is rare."""
    from scipy.sparse import csr_array

    columns = np.unique(np.concatenate(shingles), return_inverse=True)[1]
    starts = np.cumsum([0, *map(len, shingles)])
    shape = (len(shingles), columns.max(initial=0) + 1)
    held = csr_array((np.ones(len(columns), bool), columns, starts), shape=shape)
    held.sum_duplicates()
    spread = np.bincount(held.indices)
    telling = np.flatnonzero(spread <= np.clip(len(shingles) // 5, 5, _MOST_TEXTS))
    held, spread = held[:, telling], spread[telling]
    rarity = np.minimum(1, (2 / spread) ** 2)
    sizes, weights = np.diff(held.indptr), held @ rarity
    held, rarity = held[:, spread > 1], rarity[spread > 1]
    # One product gives the number of shared shingles as its real part, and their rarity beside it.
    holders = held.multiply(1 + 1j * rarity).T.tocsr()
    for start in range(0, len(shingles), _BATCH):
        found = (held[start : start + _BATCH] @ holders).tocoo()
        enough = found.data.real >= _FEWEST_SHARED
        pairs = np.stack([found.row[enough] + start, found.col[enough]])
        shared, weight = found.data.real[enough], found.data.imag[enough]
        edited = sizes[pairs].max(axis=0) - shared <= np.minimum(_MOST_CHANGED, shared / 2)
        lighter, heavier = np.sort(weights[pairs], axis=0)
        yield pairs[:, edited | ((weight >= 0.7 * lighter) & (weight >= 0.25 * heavier))]
