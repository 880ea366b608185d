"""One threshold for all codes, tuned on validation."""

import numpy as np

GRID = np.arange(1, 200) / 200


def tune_threshold(gold: np.ndarray, scores: np.ndarray, least: float = 0.0) -> float:
    """The threshold with the best micro-F1. Of equals, the one nearest 0.5."""
    grid = GRID.astype(scores.dtype)
    offered = scores > grid[0]
    everything, correct = np.sort(scores[offered]), np.sort(scores[offered & gold])
    assigned, hits = (len(values) - np.searchsorted(values, grid, "right") for values in (everything, correct))
    f1 = 2 * hits / np.maximum(1, assigned + gold.sum())
    return float(GRID[np.lexsort((-np.abs(GRID - 0.5), f1, least < GRID))[-1]])
