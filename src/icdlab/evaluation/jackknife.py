"""Every interval and p-value: Student's t, on the variances of a jackknife of patients, the seeds, and the reach.

An interval is for the figure's mean over all test sets of this size. docs/statistics.md says why, and how well it does.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from icdlab.evaluation.bootstrap import RISK, Interval, patient_weights
from icdlab.evaluation.metrics import ratio
from icdlab.evaluation.reach import Reach, rate_reach

GROUPS = 200  # more patients than this are left out in so many random groups
NO_REACH = Reach()


@dataclass(frozen=True)
class Resamples:
    """Weights on the notes, for `Scorer.compute`. In each table, row 0 is the test set itself."""

    patients: np.ndarray  # of each note
    replicates: int = 1000  # of the bootstrap
    seed: int = 42

    @cached_property
    def jackknife(self) -> np.ndarray:
        """Each further row leaves out one patient, or one group of patients."""
        distinct, patient_of_note = np.unique(self.patients, return_inverse=True)
        group = np.random.default_rng(self.seed).permutation(len(distinct)) % GROUPS
        return (group[patient_of_note] != np.arange(-1, min(len(distinct), GROUPS))[:, None]).astype(float)

    @cached_property
    def bootstrap(self) -> np.ndarray:
        return patient_weights(self.patients, self.replicates, self.seed)

    @cached_property
    def patient_count(self) -> int:
        return len(np.unique(self.patients))

    @property
    def notes_per_patient(self) -> float:
        return len(self.patients) / self.patient_count if len(self.patients) else 1.0

    def mean(self, values: np.ndarray) -> Interval:
        """Of a quantity without bounds, given by note."""
        return Estimate.of(ratio(self.jackknife @ values, self.jackknife.sum(axis=1), np.nan)).interval()

    def rate(self, top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> Interval:
        """Its numerator and denominator are given by note."""
        return Estimate.of(*self.rate_values(top, bottom, otherwise)).interval().clipped()

    def rate_values(self, top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> tuple[np.ndarray, Reach]:
        """The rate under the jackknife, and its reach."""
        values = ratio(self.jackknife @ top, self.jackknife @ bottom, otherwise)
        return values, rate_reach(float(values[0]), bottom.sum() / self.notes_per_patient)


class Variance(NamedTuple):
    size: float
    freedom: float  # degrees of


@dataclass(frozen=True)
class Estimate:
    """A figure, or a difference of two, with the independent sources of its error."""

    value: float
    variances: tuple[Variance, ...]  # none if they cannot be told, as with one patient
    reach: Reach = NO_REACH

    @classmethod
    def of(cls, values: np.ndarray, reach: Reach = NO_REACH, *others: Variance) -> Self:
        """From a figure under `Resamples.jackknife`."""
        left_out = values[1:][np.isfinite(values[1:])]
        freedom = len(left_out) - 1
        if freedom < 1 or not np.isfinite(values[0]):
            return cls(float(values[0]), ())
        return cls(float(values[0]), (Variance(freedom * float(left_out.var()), freedom), *others), reach)

    def interval(self, risk: float = RISK) -> Interval:
        if not self.variances:
            return Interval(value=self.value)
        down, up = (error * stdtrit(freedom, 1 - risk / 2) for error, freedom in map(self._error, self.reach))
        return Interval(value=self.value, low=self.value - down, high=self.value + up)

    @property
    def p(self) -> float:
        """The risk at which the interval just touches 0."""
        if not self.variances or abs(self.value) < 1e-12:
            return 1.0
        error, freedom = self._error(self.reach.down if self.value > 0 else self.reach.up)
        return float(2 * stdtr(freedom, -abs(self.value) / error)) if error else 0.0

    def p_above(self, bound: float) -> float:
        """The risk at which the whole interval comes to lie above `bound`; 1 if it never does."""
        return replace(self, value=self.value - bound).p if self.value > bound else 1.0

    def p_below(self, bound: float) -> float:
        return replace(self, value=self.value - bound).p if self.value < bound else 1.0

    def _error(self, reach: float) -> tuple[float, float]:
        """One side's standard error, and Satterthwaite's degrees of freedom. The reach is itself a 95% margin."""
        variances = (*self.variances, Variance((reach / ndtri(1 - RISK / 2)) ** 2, np.inf))
        total, doubt = sum(size for size, _ in variances), sum(size**2 / freedom for size, freedom in variances)
        return total**0.5, total**2 / doubt if doubt else np.inf
