"""Resampling patients, with all of each one's notes."""

import numpy as np

from icdlab.evaluation.metrics import ratio
from icdlab.files.records import Number, Record

LEVEL = 0.95
TAILS = (100 * (1 - LEVEL) / 2, 100 * (1 + LEVEL) / 2)


def patient_weights(patients: np.ndarray, replicates: int, seed: int) -> np.ndarray:
    """(1 + replicates) x notes. Row 0 is the sample itself; the others say how often a note was drawn."""
    distinct, patient_of_note = np.unique(patients, return_inverse=True)
    random, count = np.random.default_rng(seed), len(distinct)
    drawn = [np.bincount(random.integers(count, size=count), minlength=count) for _ in range(replicates)]
    return np.array([np.ones(count), *drawn], np.float32)[:, patient_of_note].astype(float)


class Interval(Record):
    value: Number
    low: Number = None
    high: Number = None

    def clipped(self) -> Interval:
        """For a rate."""
        if self.low is None or self.high is None:
            return self
        return Interval(value=self.value, low=np.clip(self.low, 0, 1), high=np.clip(self.high, 0, 1))

    def off_the_edge(self, notes: int) -> Interval:
        """No replicate of a rate of 0 or 1 differs from it. It gets Clopper and Pearson's bound for so many notes."""
        if self.value not in (0, 1) or self.low != self.high or self.low is None:
            return self
        least = ((1 - LEVEL) / 2) ** (1 / notes) if notes else 0.0
        return self.replace(low=least) if self.value else self.replace(high=1 - least)


def interval(values: np.ndarray) -> Interval:
    """From a metric under `patient_weights`: percentiles, moved so that their median is the estimate.

    Rare codes drop out of replicates, which drags macro averages down. Unmoved, the percentiles
    of a long-tailed label set can miss the estimate itself.
    """
    value, replicates = float(values[0]), values[1:][np.isfinite(values[1:])]
    if not len(replicates):
        return Interval(value=value)
    low, middle, high = np.percentile(replicates, [TAILS[0], 50, TAILS[1]])
    return Interval(value=value, low=value + low - middle, high=value + high - middle)


def rate_interval(values: np.ndarray) -> Interval:
    return interval(values).clipped()


def ratio_interval(weights: np.ndarray, top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> Interval:
    """Of a rate whose numerator and denominator are given by note."""
    return rate_interval(ratio(weights @ top, weights @ bottom, otherwise)).off_the_edge(int((bottom > 0).sum()))


def paired_test(differences: np.ndarray) -> tuple[Interval, float]:
    """ShifaMind's appendix C: the percentile interval and two-sided p-value of a paired difference.

    The sample counts as one more replicate on each side, so p is at least 2 / (replicates + 1).
    """
    replicates = differences[1:][np.isfinite(differences[1:])]
    if not len(replicates):
        return Interval(value=differences[0]), 1.0
    rarer = min((replicates <= 0).sum(), (replicates >= 0).sum())
    low, high = np.percentile(replicates, TAILS)
    p = min(1.0, float(2 * (rarer + 1) / (len(replicates) + 1)))
    return Interval(value=differences[0], low=low, high=high), p
