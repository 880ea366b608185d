"""ROC AUC under many weightings of the notes, with one sort."""

import numpy as np
from scipy.sparse import csr_array, vstack

CELLS = 2**22  # how many numbers a block of replicates may hold


class Ranking:
    """Each code's cells, or all cells pooled, arranged around the scores of the positives.

    A level is a distinct score that a positive has. AUC is one minus the share of (positive,
    negative) pairs in the wrong order. A negative adds half its weight to the highest level that it
    reaches and half to the highest that it exceeds; summed from the top, that gives each level the
    negatives above it plus half of those tied with it. Most negatives reach no level and cost nothing.
    """

    def __init__(self, gold: np.ndarray, scores: np.ndarray, pooled: bool) -> None:
        notes, self.width = gold.shape[0], gold.shape[1] if pooled else 1
        groups = [(gold.ravel(), scores.ravel())] if pooled else zip(gold.T.copy(), scores.T.copy(), strict=True)
        arranged = [self._arrange(is_gold, values, notes) for is_gold, values in groups]
        self.positives, self.negatives = (vstack(part, format="csr") for part in zip(*arranged, strict=True))
        sizes = np.array([positives.shape[0] for positives, _ in arranged])
        self.firsts = np.cumsum(sizes) - sizes
        self.group_of_level = np.repeat(np.arange(len(sizes)), sizes)
        levels = np.arange(sizes.sum())
        self.by_group = csr_array((np.ones(len(levels)), (self.group_of_level, levels)), (len(sizes), len(levels)))

    def _arrange(self, is_gold: np.ndarray, values: np.ndarray, notes: int) -> tuple[csr_array, csr_array]:
        """Levels x notes, highest level first: where the positives stand, and the negatives."""
        positives = np.flatnonzero(is_gold)
        levels, place = np.unique(-values[positives], return_inverse=True)
        negatives = np.flatnonzero(~is_gold & (values >= -levels[-1])) if len(levels) else positives
        reached = np.concatenate([np.searchsorted(levels, -values[negatives], side) for side in ("left", "right")])
        cells = np.tile(negatives, 2)[reached < len(levels)]
        shape = (len(levels), notes)
        return (
            csr_array((np.ones(len(place), np.float32), (place, positives // self.width)), shape),
            csr_array(
                (np.full(len(cells), 0.5, np.float32), (reached[reached < len(levels)], cells // self.width)),
                shape,
            ),
        )

    def auc(self, weights: np.ndarray) -> np.ndarray:
        """R x groups; NaN for a group without positives or without negatives."""
        step = int(np.clip(CELLS // max(1, len(self.group_of_level)), 8, 64))
        return np.concatenate([self._auc(weights[start : start + step]) for start in range(0, len(weights), step)])

    def _auc(self, weights: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(weights.T, np.float32)  # sums of small whole numbers and halves are exact
        positives = (self.positives @ columns).astype(float)
        running = np.zeros((len(positives) + 1, len(weights)))
        np.cumsum(self.negatives @ columns, axis=0, dtype=float, out=running[1:])
        gold = self.by_group @ positives
        wrong = self.by_group @ (positives * running[1:]) - gold * running[self.firsts]
        pairs = gold * (weights.sum(axis=1) * self.width - gold)
        return np.asarray(1 - np.divide(wrong, pairs, out=np.full(pairs.shape, np.nan), where=pairs > 0)).T
