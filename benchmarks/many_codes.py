"""Every metric of one trial at the size of MIMIC-IV's full test set, with 1,000 replicates of those that are compared.

python -m benchmarks.many_codes
"""

import json
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.case import apart, timed
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.results import HEADLINE
from icdlab.evaluation.scoring import ALL_METRICS, measure_run

SHAPE = (19_802, 8000)


def evaluate(folder: Path, seed: int) -> float:
    random, rates = np.random.default_rng(seed), 2.1 / np.arange(8, SHAPE[1] + 8, dtype=np.float32)
    gold = random.random(SHAPE, np.float32) < rates
    scores = expit(np.log(rates) - 2 + np.float32(4.5) * gold + 2 * random.standard_normal(SHAPE, np.float32))
    resamples = Resamples(np.arange(SHAPE[0]), 1000, seed)
    return timed(lambda: measure_run(Scorer(gold, scores), resamples, 0.5, 0.3, ALL_METRICS, HEADLINE))[0]


if __name__ == "__main__":
    seconds, peak = apart(evaluate, Path(), 0)
    print(json.dumps({"seconds": round(seconds), "peak_mb": peak}))
