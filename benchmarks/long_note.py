"""A training step of ShifaMind on ModernBERT-base, by the note's length: `python -m benchmarks.long_note`."""

import json
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import apart, timed
from benchmarks.encoders import MODERNBERT
from benchmarks.inputs import make_cohort, training_data
from icdlab.models.recipes import recipe
from icdlab.training.session import Session
from icdlab.training.trainer import Trainer


def step(folder: Path, seed: int, tokens: int, checkpointing: bool) -> float:
    """The second step's seconds; the first also makes the optimiser's state."""
    settings = recipe("shifamind", {"encoder": MODERNBERT | {"checkpointing": checkpointing}, "max_tokens": tokens})
    model, examples = settings.untrained(training_data(folder, settings), seed)
    longest = examples.train[[np.argmax(examples.lengths(examples.train))]]
    assert examples.lengths(longest)[0] + 2 == tokens
    trainer = Trainer(model.network.train(), replace(examples, train=longest), settings.training, Session())
    trainer.start()
    trainer.step(longest)
    return timed(lambda: trainer.step(longest))[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_cohort(Path(scratch), 0, 40, scale=2)
        for tokens, checkpointing in ((1536, False), (3072, False), (6144, False), (6144, True)):
            seconds, peak = apart(partial(step, tokens=tokens, checkpointing=checkpointing), Path(scratch), 0)
            figures = {"tokens": tokens, "checkpointing": checkpointing, "seconds": round(seconds, 1), "peak_mb": peak}
            print(json.dumps(figures), flush=True)
