"""Training steps of ShifaMind on ModernBERT-base with a note of 6,144 tokens: `python -m benchmarks.long_note`."""

import json
import resource
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.case import timed
from benchmarks.encoders import SHIFAMIND
from benchmarks.inputs import make_cohort, training_data
from icdlab.training.session import Session
from icdlab.training.trainer import Trainer

STEPS = 3


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        make_cohort(Path(scratch), 0, 40, scale=2)
        model, examples = SHIFAMIND.untrained(training_data(Path(scratch), SHIFAMIND), seed=0)
        longest = examples.train[[np.argmax(examples.lengths(examples.train))]]
        trainer = Trainer(model.network.train(), replace(examples, train=longest), SHIFAMIND.training, Session())
        trainer.start()
        steps = [timed(lambda: trainer.step(longest)) for _ in range(STEPS)]
    figures = {"tokens": int(examples.lengths(longest)[0]) + 2, "seconds": [round(seconds, 1) for seconds, _ in steps]}
    figures |= {"loss": [round(losses["loss"], 4) for _, losses in steps]}
    print(json.dumps(figures | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}))


if __name__ == "__main__":
    main()
