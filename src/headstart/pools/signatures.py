"""What a library keeps of a source's rows: means, a probe and hashes.

The vectors of single rows are left out, since a text can largely be recovered from its own.
"""

import zlib
from collections import Counter
from collections.abc import Iterable

import numpy as np

from headstart.base.arrays import Array, Arrays
from headstart.data.examples import Examples
from headstart.data.overlap import Fingerprints
from headstart.pools.library import Listing
from headstart.profiles.probe import probe_of
from headstart.profiles.profile import Need, Profile, Signature
from headstart.profiles.terms import TermTotals

SIGNATURE_NEEDS = frozenset({Need.EMBEDDINGS, Need.POINTS})


def signature_arrays(source: Profile, texts: Fingerprints) -> Arrays:
    totals = source.term_totals
    terms = sorted(totals.occurrences, key=_hash)
    counts = [[totals.occurrences[term], totals.documents_with[term]] for term in terms]
    return {
        "semb": source.vectors["semb"].mean(axis=0, dtype=float).astype(np.float32),
        "probe": probe_of(source).astype(np.float16),
        "terms": _hashes(terms),
        "term_counts": np.array(counts, dtype=np.uint32).reshape(-1, 2),
        "texts": texts.hashes,
    }


class Vocabulary:
    """A target's terms, by which a signature's hashes become words again."""

    def __init__(self, target: Profile) -> None:
        self._terms = np.array(list(target.term_totals.occurrences), dtype=object)
        self._hashes = _hashes(self._terms)

    def profile(self, name: str, listing: Listing, arrays: Arrays, *, built_in: bool) -> Profile:
        _, ours, theirs = np.intersect1d(self._hashes, arrays["terms"], return_indices=True)
        occurrences, documents_with = (
            Counter(dict(zip(self._terms[ours], counts, strict=True)))
            for counts in arrays["term_counts"][theirs].T.tolist()
        )
        terms = TermTotals(occurrences, documents_with, listing.sampled)
        return Profile(
            name,
            Examples((), () if listing.paired else None, ()),
            listing.kind,
            listing.rows,
            vectors={"semb": arrays["semb"][None]},
            signature=Signature(terms, arrays["probe"], listing.name if built_in else None),
        )


def _hash(term: str) -> int:
    return zlib.crc32(term.encode())


def _hashes(terms: Iterable[str]) -> Array:
    return np.fromiter(map(_hash, terms), dtype=np.uint32)
