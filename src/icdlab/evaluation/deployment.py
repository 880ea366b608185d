"""How one trained model would fare in use: whether its operating points hold, its calibration, and its groups."""

from typing import Literal

import numpy as np

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.groups import Grouping
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.operating import PRECISIONS, Claims
from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scoring import runs_at
from icdlab.evaluation.sparse import rescored
from icdlab.files.records import Record

Outcome = Literal["held", "fell short, within chance", "did not hold", "passed nothing"]


class Passed(Record):
    """What an operating point lets through unreviewed: single codes, or whole notes."""

    threshold: float
    share: Interval  # of all gold codes, whether or not they are scored, or of the notes
    precision: Interval
    passed: int | None = None
    right: int | None = None  # of those that passed
    total: int | None = None  # gold codes, or notes
    complete: Interval | None = None  # the share of passed notes that are right on unscored gold codes too

    def outcome(self, wanted: float) -> Outcome:
        if self.precision.value is None:
            return "passed nothing"
        if self.precision.value >= wanted:
            return "held"
        return "fell short, within chance" if (self.precision.high or 0) >= wanted else "did not hold"


class OperatingPoint(Record):
    precision: float  # that is wanted
    codes: Passed | None  # None if validation proves no threshold to deliver it
    notes: Passed | None
    asked: bool = False  # by the user


class Reliability(Record):
    """By bin of probability."""

    cells: list[float]
    stated: list[float]
    observed: list[float]


class Deployment(Record):
    operating_points: list[OperatingPoint] = []
    calibrated: Reliability | None = None
    calibrated_error: Interval | None = None
    groupings: list[Grouping] = []


def check_operating_points(
    reliance: Reliance, scorer: Scorer, resamples: Resamples, tuned: float, all_gold: np.ndarray, asked: float | None
) -> list[OperatingPoint]:
    """`tuned` is the threshold that `reliance` was fitted at, and `all_gold` counts each note's gold codes."""
    claims = Claims.of_notes(scorer, np.arange(len(all_gold)), tuned)
    is_all_scored = scorer.decisions(tuned).by_note[2] == all_gold

    def passing(threshold: float, passed: np.ndarray, right: np.ndarray, found: np.ndarray, of: np.ndarray) -> Passed:
        return Passed(
            threshold=threshold,
            share=resamples.rate(found, of),
            precision=resamples.rate(right, passed, np.nan),
            passed=int(passed.sum()),
            right=int(right.sum()),
            total=int(of.sum()),
        )

    def codes(threshold: float | None) -> Passed | None:
        if threshold is None:
            return None
        hits, assigned, _ = scorer.decisions(threshold).by_note
        return passing(threshold, assigned, hits, hits, all_gold)

    def notes(threshold: float | None) -> Passed | None:
        if threshold is None:
            return None
        cleared = claims.scores > threshold
        right = cleared & claims.right
        complete = None if is_all_scored.all() else resamples.rate(right & is_all_scored, cleared, np.nan)
        return passing(threshold, cleared, right, cleared, np.ones(len(cleared))).replace(complete=complete)

    return [
        OperatingPoint(
            precision=precision,
            codes=codes(reliance.codes.threshold_for(precision)),
            notes=notes(reliance.notes.threshold_for(precision)),
            asked=precision == asked,
        )
        for precision in sorted({*PRECISIONS, asked or PRECISIONS[0]})
    ]


def check_calibration(reliance: Reliance, scorer: Scorer, resamples: Resamples) -> tuple[Reliability, Interval]:
    """The calibrated probabilities by bin, and their error."""
    calibrated = rescored(scorer, reliance.calibration.of(scorer.scores))
    error = runs_at(calibrated, resamples, 0.5, ["calibration_error"])["calibration_error"].interval
    return Reliability(**{name: own.tolist() for name, own in calibrated.reliability().items()}), error
