"""Operating points: thresholds that deliver a wanted precision on new notes, with a stated confidence.

Thresholds are tested on validation from the top down, and testing stops at the first that fails, so that trying many
costs no confidence (Learn then Test, Angelopoulos et al. 2021). The very top holds too few codes to prove anything, so
the descent starts at four places, which share the risk.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv

from icdlab.evaluation.metrics import Scorer
from icdlab.files.records import Record

CONFIDENCE = 0.95
PRECISIONS = (0.8, 0.9, 0.95, 0.99)  # that reports show
# A rung passes this share of the gold codes' number, or of the notes.
SHARES = np.arange(1, 61) / 40
STARTS = (0, 3, 11, 23)  # at 2.5%, 10%, 30% and 60%


@dataclass(frozen=True)
class Claims:
    """What a model would put its name to: single codes, or notes' whole sets of codes."""

    scores: np.ndarray
    right: np.ndarray
    patients: np.ndarray
    codes: np.ndarray  # zeros for whole notes
    wanted: int  # the gold codes, or the notes

    @classmethod
    def of_codes(cls, scorer: Scorer, patients: np.ndarray, least: float) -> Self:
        notes, codes = np.nonzero(scorer.scores > least)
        return cls(scorer.scores[notes, codes], scorer.gold[notes, codes], patients[notes], codes, scorer.gold.sum())

    @classmethod
    def of_notes(cls, scorer: Scorer, patients: np.ndarray, threshold: float) -> Self:
        sureness = np.array([note_sureness(row, threshold) for row in scorer.scores])
        return cls(sureness, scorer.decisions(threshold).is_exact, patients, np.zeros_like(patients), len(patients))

    def least_precision(self, threshold: float, risk: float) -> float:
        """Clopper and Pearson's bound, on as many independent claims as these are worth, given their patients."""
        passed = self.scores > threshold
        right, patients = self.right[passed], self.patients[passed]
        if not right.any():
            return 0.0
        rate, count = right.mean(), len(right)
        repeats = np.unique(patients.astype(np.int64) << 32 | self.codes[passed], return_counts=True)[1]
        clustering = np.square(np.bincount(patients, right - rate)).sum() / max(1e-9, count * rate * (1 - rate))
        worth = count / max(1.0, clustering, np.square(repeats).sum() / count)
        return float(betaincinv(worth * rate, worth * (1 - rate) + 1, risk))


def note_sureness(probabilities: np.ndarray, threshold: float) -> float:
    """The chance that each of a note's decisions is right, if they were independent."""
    offered = probabilities.clip(0).astype(float)
    return float(np.where(probabilities > threshold, offered, 1 - offered).prod())


class PrecisionBounds(Record):
    """Thresholds from the top down, each with the precision that validation vouches for."""

    thresholds: list[float]
    least_precisions: list[float]

    @classmethod
    def of(cls, claims: Claims, least: float = 0.0) -> Self:
        ranked = np.concatenate([np.sort(claims.scores)[::-1], [least]], dtype=float)
        thresholds = ranked[np.minimum(np.ceil(SHARES * claims.wanted).astype(int), len(ranked) - 1)].tolist()
        risk = (1 - CONFIDENCE) / len(STARTS)
        return cls(thresholds=thresholds, least_precisions=[claims.least_precision(own, risk) for own in thresholds])

    def threshold_for(self, precision: float) -> float | None:
        """The lowest that is proven; None if none is."""
        proven, is_descending = None, False
        for rung, (threshold, least) in enumerate(zip(self.thresholds, self.least_precisions, strict=True)):
            is_descending = (is_descending or rung in STARTS) and least >= precision
            proven = threshold if is_descending else proven
        return proven

    @property
    def best_precision(self) -> float:
        return max(self.least_precisions[rung] for rung in STARTS)
