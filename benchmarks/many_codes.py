"""Every metric of one trial, with 1,000 replicates, at the size of MIMIC-IV's full test set.

python -m benchmarks.many_codes
"""

import json
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.case import apart, timed
from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.scoring import measure

SHAPE = (19_802, 8000)


def evaluate(folder: Path, seed: int) -> float:
    random, rates = np.random.default_rng(seed), 2.1 / np.arange(8, SHAPE[1] + 8, dtype=np.float32)
    gold = random.random(SHAPE, np.float32) < rates
    scores = expit(np.log(rates) - 2 + np.float32(4.5) * gold + 2 * random.standard_normal(SHAPE, np.float32))
    return timed(lambda: measure(Scorer(gold, scores), patient_weights(np.arange(SHAPE[0]), 1000, seed), 0.3))[0]


if __name__ == "__main__":
    seconds, peak = apart(evaluate, Path(), 0)
    print(json.dumps({"seconds": round(seconds), "peak_mb": peak}))
