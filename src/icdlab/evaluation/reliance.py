"""What validation says of how far to trust a model's probabilities. It is saved with the model."""

from typing import Self

import numpy as np

from icdlab.evaluation.bootstrap import Interval, ratio_interval
from icdlab.evaluation.calibration import Calibration
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.operating import PRECISIONS, Claims, Ladder
from icdlab.evaluation.thresholds import GRID
from icdlab.files.records import Record


class Passed(Record):
    """What an operating point lets through unreviewed, on notes that did not choose it."""

    threshold: float
    share: Interval  # of the gold codes, or of the notes
    precision: Interval


class OperatingPoint(Record):
    precision: float  # that is wanted
    codes: Passed | None  # None if no threshold is proven to deliver it
    notes: Passed | None


class Reliance(Record):
    calibration: Calibration
    codes: Ladder
    notes: Ladder  # of `note_sureness`, at the tuned threshold

    @classmethod
    def fit(cls, validation: Scorer, patients: np.ndarray, threshold: float, least: float = 0.0) -> Self:
        least = max(least, GRID[0])
        return cls(
            calibration=Calibration.fit(validation.gold, validation.scores),
            codes=Ladder.of(Claims.of_codes(validation, patients, least), least),
            notes=Ladder.of(Claims.of_notes(validation, patients, threshold)),
        )

    def check(self, scorer: Scorer, weights: np.ndarray, threshold: float) -> list[OperatingPoint]:
        notes = Claims.of_notes(scorer, np.arange(len(scorer.gold)), threshold)
        return [
            OperatingPoint(
                precision=precision,
                codes=_codes_passed(scorer, weights, self.codes.threshold_for(precision)),
                notes=_notes_passed(notes, weights, self.notes.threshold_for(precision)),
            )
            for precision in PRECISIONS
        ]


def _codes_passed(scorer: Scorer, weights: np.ndarray, threshold: float | None) -> Passed | None:
    if threshold is None:
        return None
    hits, assigned, gold = scorer.decisions(threshold).by_note
    share, precision = ratio_interval(weights, hits, gold), ratio_interval(weights, hits, assigned, np.nan)
    return Passed(threshold=threshold, share=share, precision=precision)


def _notes_passed(notes: Claims, weights: np.ndarray, threshold: float | None) -> Passed | None:
    if threshold is None:
        return None
    passed = notes.scores > threshold
    share = ratio_interval(weights, passed, np.ones(len(passed)))
    precision = ratio_interval(weights, passed & notes.right, passed, np.nan)
    return Passed(threshold=threshold, share=share, precision=precision)
