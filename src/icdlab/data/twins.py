"""Twins: notes that are the same or nearly so, such as a note and its signed copy.

Each note is the set of its runs of three words, and MinHash (Broder 1997) estimates how far two such sets overlap.
Only notes that agree on a whole band of their signatures are compared, each with two others, so the work grows no
faster than the notes.
"""

import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from rensa import RMinHash

from icdlab.parallel import spread

HASHES, BAND = 128, 4
LEAST_SHARED = 0.8  # of the runs of both notes
# Or one note is nearly all within the other, and makes up much of it.
LEAST_CONTAINED, LEAST_SHARED_IF_CONTAINED = 0.92, 0.55
NOTES_AT_ONCE, PAIRS_AT_ONCE = 500, 100_000
NO_PUNCTUATION = str.maketrans(string.punctuation, " " * len(string.punctuation))


@dataclass(frozen=True)
class Signatures:
    hashes: np.ndarray  # texts x HASHES
    sizes: np.ndarray  # how many distinct runs each has

    @classmethod
    def of(cls, texts: Iterable[str], cores: int = 1) -> Signatures:
        parts = list(spread(_sign, batched(texts, NOTES_AT_ONCE), cores))
        return cls(np.concatenate([part.hashes for part in parts]), np.concatenate([part.sizes for part in parts]))

    def joined(self, places: np.ndarray, count: int) -> Signatures:
        """Of `count` texts, each made of those that have its place."""
        hashes = np.full((count, HASHES), np.iinfo(np.uint32).max, np.uint32)
        np.minimum.at(hashes, places, self.hashes)
        return Signatures(hashes, np.bincount(places, self.sizes, count))


def twin_groups(signatures: Signatures) -> np.ndarray:
    """A number for each text, which it shares with its twins and theirs."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(signatures.sizes)
    pairs = np.unique(np.concatenate([first * count + second for first, second in _candidates(signatures)]))
    parts = np.array_split(pairs, len(pairs) // PAIRS_AT_ONCE + 1)
    twins = np.concatenate([part[_are_twins(signatures, *np.divmod(part, count))] for part in parts])
    graph = coo_array((np.ones(len(twins)), np.divmod(twins, count)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _sign(texts: Sequence[str]) -> Signatures:
    runs = list(map(_runs, texts))
    hashes = RMinHash.digests_from_token_sets(runs, HASHES, 0)
    return Signatures(np.array(hashes, np.uint32), np.array(list(map(len, runs))))


def _runs(text: str) -> list[str]:
    words = text.lower().translate(NO_PUNCTUATION).split()
    runs = set(map(" ".join, zip(words, words[1:], words[2:], strict=False)))
    return list(runs) if runs or not words else [" ".join(words)]


def _candidates(signatures: Signatures) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Among the texts that agree on a band, each is paired with the first and with the one before it."""
    filled = np.flatnonzero(signatures.sizes > 0)
    for start in range(0, HASHES, BAND):
        band = signatures.hashes[filled, start : start + BAND]
        order = np.lexsort(band.T)
        follows = np.flatnonzero((band[order[1:]] == band[order[:-1]]).all(axis=1)) + 1
        openers = np.setdiff1d(np.arange(len(order)), follows)
        first = openers[np.searchsorted(openers, follows) - 1]
        yield filled[order[follows]], filled[order[follows - 1]]
        yield filled[order[follows]], filled[order[first]]


def _are_twins(signatures: Signatures, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = (signatures.hashes[first] == signatures.hashes[second]).mean(axis=1)
    sizes = signatures.sizes[first], signatures.sizes[second]
    contained = shared / (1 + shared) * sum(sizes) / np.minimum(*sizes)
    return np.asarray(
        (shared >= LEAST_SHARED) | ((contained >= LEAST_CONTAINED) & (shared >= LEAST_SHARED_IF_CONTAINED))
    )
