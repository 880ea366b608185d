"""From a model's own probability to the share of such codes that were right on validation."""

from typing import Self

import numpy as np
from scipy.special import expit, logit

from icdlab.evaluation.scores import ABSENT
from icdlab.files.records import Record

KNOTS = np.linspace(-12, 12, 49)  # in log-odds
PRIOR_CELLS = 30  # a knot with few cells leans on a logistic curve through all of them
NOTES_AT_ONCE = 256


class Calibration(Record):
    shares: list[float]  # at `KNOTS`, rising

    @classmethod
    def fit(cls, gold: np.ndarray, scores: np.ndarray) -> Self:
        from scipy.optimize import isotonic_regression

        cells, right = np.zeros((2, len(KNOTS)))
        for start in range(0, len(gold), NOTES_AT_ONCE):
            own, is_gold = scores[start : start + NOTES_AT_ONCE], gold[start : start + NOTES_AT_ONCE]
            knots = np.rint((_log_odds(own[own != ABSENT]) - KNOTS[0]) / (KNOTS[1] - KNOTS[0])).astype(int)
            cells += np.bincount(knots, minlength=len(KNOTS))
            right += np.bincount(knots, is_gold[own != ABSENT], len(KNOTS))
        smoothed = (right + PRIOR_CELLS * _logistic_curve(cells, right)) / (cells + PRIOR_CELLS)
        return cls(shares=isotonic_regression(smoothed, weights=cells + 1).x.tolist())

    def of(self, probabilities: np.ndarray) -> np.ndarray:
        calibrated = np.empty(probabilities.shape, np.float32)
        for start in range(0, len(probabilities), NOTES_AT_ONCE):
            own = probabilities[start : start + NOTES_AT_ONCE]
            shares = np.interp(_log_odds(own), KNOTS, self.shares)
            calibrated[start : start + NOTES_AT_ONCE] = np.where(own == ABSENT, ABSENT, shares)
        return calibrated


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(logit(probabilities.clip(0, 1)).clip(KNOTS[0], KNOTS[-1]))


def _logistic_curve(cells: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Platt's, drawn weakly towards the model's own. The countless cells near 0 count no more than others."""
    from scipy.optimize import minimize

    weights, shares = np.minimum(cells, 1000), right / cells.clip(1)

    def loss(line: np.ndarray) -> float:
        logits = line[0] * KNOTS + line[1]
        return float(weights @ (np.logaddexp(0, logits) - shares * logits) + np.square(line - [1, 0]).sum())

    slope, offset = minimize(loss, [1.0, 0.0], bounds=[(0, None), (None, None)]).x
    return np.asarray(expit(slope * KNOTS + offset))
