"""What `icdlab evaluate` adds to prediction on 20,000 notes and 8,000 codes: `python -m benchmarks.evaluate`.

The model is a stand-in whose scores are ready, so a real one's evidence for 400 notes comes on top.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.case import apart, timed
from icdlab.coder import Coder
from icdlab.commands.evaluate import Request, evaluate_models
from icdlab.commands.evaluation_inputs import Study, TestedModel
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.knowledge.systems import ICD10
from icdlab.models.base import Attribution, Model
from icdlab.models.manifest import Manifest
from icdlab.models.saved import SavedModel
from icdlab.workspace.references import Found

NOTES, CODES, VALIDATION = 20_000, 8000, 1000
FILLER = "The patient was seen and is stable today. " * 190


class Ready(Model):
    """A note starts with its row."""

    methods = ("first-word",)

    def __init__(self, scores: Scores) -> None:
        self.labels, self.matrix = scores.codes, scores.matrix

    def predict(self, texts: Sequence[str]) -> Scores:
        return Scores(self.labels, self.matrix[[int(text.partition(" ")[0]) for text in texts]])

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        return [Attribution(np.array([[0, 1]]), np.ones(1)) for _ in codes]

    def save(self, folder: Path) -> None:
        raise NotImplementedError


def evaluate(folder: Path, seed: int) -> float:
    random, rates = np.random.default_rng(seed), 2.1 / np.arange(8, CODES + 8, dtype=np.float32)
    gold = random.random((NOTES, CODES), np.float32) < rates
    scores = expit(np.log(rates) - 2 + np.float32(7) * gold + 2 * random.standard_normal(gold.shape, np.float32))
    codes = random.permutation(list(ICD10.complete_codes()))[:CODES]
    table = {"id": range(NOTES), "mrn": range(NOTES), "site": random.integers(5, size=NOTES)}
    table |= {"text": [f"{row} {FILLER}" for row in range(NOTES)], "codes": [";".join(codes[own]) for own in gold]}
    pd.DataFrame(table).to_csv(folder / "notes.csv", index=False)
    manifest = Manifest(
        **dict.fromkeys(("name", "model", "data_hash", "label_hash", "split_hash"), "ready"),
        settings={},
        scope=Scope(labels=codes.tolist()),
        titles={},
        threshold=0.5,
        reliance=Reliance.fit(Scorer(gold[:VALIDATION], scores[:VALIDATION]), np.arange(VALIDATION), 0.5),
        system="icd10",
        language="en",
        sensitivity="synthetic",
    )
    model = TestedModel(Found(folder), Coder(SavedModel(manifest, Ready(Scores(codes.tolist(), scores)))))
    request = Request([folder / "notes.csv"], [], "val", ["site"], None, None, folder / "out", 400, [], False)
    return timed(lambda: evaluate_models(Study(None), [model], request))[0]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        seconds, peak = apart(evaluate, Path(scratch), 0)
    print(json.dumps({"seconds": round(seconds), "peak_mb": peak}))
