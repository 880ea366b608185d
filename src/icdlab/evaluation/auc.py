"""ROC AUC under many weightings of the notes, with one sort."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array

CELLS = 2**22  # how many numbers a block of notes or of replicates may hold
Entries = list[tuple[np.ndarray, np.ndarray, np.ndarray]]  # levels, notes and weights


class Ranking:
    """Each code's cells, or all cells pooled, arranged around the scores of the positives.

    A level is a distinct score that a positive has. AUC is one minus the share of (positive,
    negative) pairs in the wrong order. A negative adds half its weight to the highest level that it
    reaches and half to the highest that it exceeds; summed from the top, that gives each level the
    negatives above it plus half of those tied with it. Most negatives reach no level and cost nothing.
    """

    def __init__(self, gold: np.ndarray, scores: np.ndarray, pooled: bool) -> None:
        self.width = gold.shape[1] if pooled else 1
        arranged = [_arrange(*group) for group in ([(gold, scores)] if pooled else _columns(gold, scores))]
        sizes = np.array([size for size, _, _ in arranged])
        self.firsts = np.cumsum(sizes) - sizes
        self.positives, self.negatives = (
            _stack(parts, self.firsts, (int(sizes.sum()), len(gold))) for parts in list(zip(*arranged, strict=True))[1:]
        )
        self.group_of_level = np.repeat(np.arange(len(sizes)), sizes)
        levels = np.arange(sizes.sum())
        self.by_group = csr_array((np.ones(len(levels)), (self.group_of_level, levels)), (len(sizes), len(levels)))

    def auc(self, weights: np.ndarray) -> np.ndarray:
        """R x groups; NaN for a group without positives or without negatives."""
        step = int(np.clip(CELLS // max(1, len(self.group_of_level)), 32, 64))
        return np.concatenate([self._auc(weights[start : start + step]) for start in range(0, len(weights), step)])

    def above_lowest(self) -> np.ndarray:
        """For each group, how many negatives outrank its lowest positive. A tie counts half."""
        return np.asarray(self.by_group @ self.negatives.sum(axis=1, dtype=float))

    def _auc(self, weights: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(weights.T, np.float32)  # sums of small whole numbers and halves are exact
        positives = (self.positives @ columns).astype(float)
        running = np.zeros((len(positives) + 1, len(weights)))
        np.cumsum(self.negatives @ columns, axis=0, dtype=float, out=running[1:])
        gold = self.by_group @ positives
        wrong = self.by_group @ (positives * running[1:]) - gold * running[self.firsts]
        pairs = gold * (weights.sum(axis=1) * self.width - gold)
        return np.asarray(1 - np.divide(wrong, pairs, out=np.full(pairs.shape, np.nan), where=pairs > 0)).T


def _columns(gold: np.ndarray, scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, gold.shape[1], 64):
        yield from zip(*(m[:, start : start + 64].T.copy()[..., None] for m in (gold, scores)), strict=True)


def _arrange(gold: np.ndarray, scores: np.ndarray) -> tuple[int, Entries, Entries]:
    """One group's number of levels, highest first; where its positives stand; and its negatives."""
    levels, place = np.unique(-scores[gold], return_inverse=True)
    width, negatives = gold.shape[1], Entries()
    step = max(1, CELLS // width)
    for start in range(0, len(gold), step) if len(levels) else ():
        # Once a note's cells are sorted, those that reach the same level are neighbours, and make one entry.
        keys = np.where(gold[start : start + step], np.inf, -scores[start : start + step])
        keys = (np.sort(keys, axis=1) if width > 1 else keys).ravel()
        cells = np.flatnonzero(keys <= levels[-1])
        reached, notes = np.searchsorted(levels, keys[cells]), start + cells // width
        tied = levels[reached] == keys[cells]
        runs = np.flatnonzero(np.diff(2 * (notes * len(levels) + reached) + tied, prepend=-1))
        reached, notes, tied = reached[runs].astype(np.int32), notes[runs].astype(np.int32), tied[runs]
        weights = (np.diff(runs, append=len(cells)) / (1 + tied)).astype(np.float32)
        exceeding = tied & (reached + 1 < len(levels))
        negatives += [(reached, notes, weights), (reached[exceeding] + 1, notes[exceeding], weights[exceeding])]
    return len(levels), [(place, np.flatnonzero(gold) // width, np.ones(len(place), np.float32))], negatives


def _stack(groups: Sequence[Entries], firsts: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Levels x notes."""
    entries = [
        (levels + int(first), notes, weights)
        for group, first in zip(groups, firsts, strict=True)
        for levels, notes, weights in group
    ]
    if not entries:
        return csr_array(shape, dtype=np.float32)
    levels, notes, weights = map(np.concatenate, zip(*entries, strict=True))
    matrix = coo_array((weights, (levels, notes)), shape)
    matrix.has_canonical_format = True  # a product needs neither order nor merged entries, and sorting is slow
    return matrix.tocsr()
