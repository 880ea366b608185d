"""What validation says of how far to trust a model's probabilities. It is saved with the model."""

from typing import Self

import numpy as np

from icdlab.evaluation.calibration import Calibration
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.operating import Claims, PrecisionBounds
from icdlab.evaluation.thresholds import GRID
from icdlab.files.records import Record


class Reliance(Record):
    calibration: Calibration
    codes: PrecisionBounds
    notes: PrecisionBounds  # of `note_sureness`, at the tuned threshold

    @classmethod
    def fit(cls, validation: Scorer, patients: np.ndarray, threshold: float, least: float = 0.0) -> Self:
        least = max(least, GRID[0])
        return cls(
            calibration=Calibration.fit(validation.gold, validation.scores),
            codes=PrecisionBounds.of(Claims.of_codes(validation, patients, least), least),
            notes=PrecisionBounds.of(Claims.of_notes(validation, patients, threshold)),
        )
