"""One threshold for all codes: tuned on validation, or the best in hindsight."""

import numpy as np

from icdlab.evaluation.metrics import Scorer, ratio
from icdlab.evaluation.sparse import columns_of

GRID = np.arange(1, 200) / 200


def tune_threshold(gold: np.ndarray, scores: np.ndarray, least: float = 0.0) -> float:
    """The threshold with the best micro-F1. Of equals, the one nearest 0.5."""
    grid = GRID.astype(scores.dtype)
    offered = scores > grid[0]
    everything, correct = np.sort(scores[offered]), np.sort(scores[offered & gold])
    assigned, hits = (len(values) - np.searchsorted(values, grid, "right") for values in (everything, correct))
    f1 = 2 * hits / np.maximum(1, assigned + gold.sum())
    return float(GRID[np.lexsort((-np.abs(GRID - 0.5), f1, least < GRID))[-1]])


def best_threshold(scorer: Scorer, macro: bool) -> float:
    """With the best macro-F1 or micro-F1 on the scorer's own notes."""
    if not macro:
        return tune_threshold(scorer.gold, scorer.scores)
    grid, columns, labels = GRID.astype(scorer.scores.dtype), columns_of(scorer), scorer.labels.stop
    is_label = columns < labels

    def above(cells: np.ndarray) -> np.ndarray:
        """Labels x thresholds: how many of these cells are assigned."""
        keys = columns[cells].astype(np.int64) * len(grid) + np.searchsorted(grid, scorer.scores[cells]) - 1
        counts = np.bincount(keys, minlength=labels * len(grid)).reshape(labels, len(grid))
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    offered, gold = is_label & (scorer.scores > grid[0]), np.bincount(columns[is_label & scorer.gold], minlength=labels)
    f1 = ratio(2 * above(offered & scorer.gold), above(offered) + gold[:, None]).mean(axis=0)
    return float(GRID[np.lexsort((-np.abs(GRID - 0.5), f1))[-1]])
