"""How one trained model would fare in use: its calibration, its operating points, and its groups."""

from collections.abc import Mapping, Sequence

import numpy as np

from icdlab.evaluation.bootstrap import Interval, rate_interval
from icdlab.evaluation.groups import Grouping, measure_groups
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.reliance import OperatingPoint, Reliance
from icdlab.files.records import Record


class Reliability(Record):
    """By bin of probability."""

    cells: list[float]
    stated: list[float]
    observed: list[float]


class InUse(Record):
    operating_points: list[OperatingPoint] = []
    calibrated: Reliability | None = None
    calibrated_error: Interval | None = None
    groupings: list[Grouping] = []


def measure_use(
    scorer: Scorer,
    weights: np.ndarray,
    threshold: float,
    reliance: Reliance | None,
    patients: np.ndarray,
    groups: Mapping[str, Sequence[str]],
    tuned: float | None = None,
) -> InUse:
    """`tuned` is the threshold that `reliance` was fitted at, if that is another."""
    groupings = measure_groups(scorer, weights, threshold, patients, groups)
    if reliance is None:
        return InUse(groupings=groupings)
    calibrated = Scorer(scorer.gold, reliance.calibration.of(scorer.scores), scorer.labels.stop)
    return InUse(
        operating_points=reliance.check(scorer, weights, tuned or threshold),
        calibrated=Reliability(**{name: own.tolist() for name, own in calibrated.reliability().items()}),
        calibrated_error=rate_interval(calibrated.compute(weights, 0.5, ["calibration_error"])["calibration_error"]),
        groupings=groupings,
    )
