"""The paired bootstrap of ShifaMind's appendix C, which is reported beside each verdict."""

import numpy as np

from icdlab.files.records import Number, Record

RISK = 0.05  # that an interval misses, or that a verdict is false


class Interval(Record):
    value: Number
    low: Number = None
    high: Number = None

    def clipped(self, least: float = 0.0) -> Interval:
        """For a rate, or with a `least` of -1 for a difference of two."""
        if self.low is None or self.high is None:
            return self
        return Interval(value=self.value, low=np.clip(self.low, least, 1), high=np.clip(self.high, least, 1))


def patient_weights(patients: np.ndarray, replicates: int, seed: int) -> np.ndarray:
    """(1 + replicates) x notes. Row 0 is the sample itself; the others say how often a note was drawn."""
    distinct, patient_of_note = np.unique(patients, return_inverse=True)
    random, count = np.random.default_rng(seed), len(distinct)
    drawn = [np.bincount(random.integers(count, size=count), minlength=count) for _ in range(replicates)]
    return np.array([np.ones(count), *drawn], np.float32)[:, patient_of_note].astype(float)


def paired_test(differences: np.ndarray) -> tuple[Interval, float]:
    """The percentile interval and two-sided p-value of a difference under `patient_weights`.

    The sample counts as one more replicate on each side, so p is at least 2 / (replicates + 1).
    """
    replicates = differences[1:][np.isfinite(differences[1:])]
    if not len(replicates):
        return Interval(value=differences[0]), 1.0
    rarer = min((replicates <= 0).sum(), (replicates >= 0).sum())
    low, high = np.quantile(replicates, [RISK / 2, 1 - RISK / 2])
    p = min(1.0, float(2 * (rarer + 1) / (len(replicates) + 1)))
    return Interval(value=differences[0], low=low, high=high), p
