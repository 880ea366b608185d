"""Record what every model predicts after a short training: `python tests/golden.py`.

A trial's key does not cover the code that models share, only `TRAINING_VERSION`. So a model's record is replaced
only if that version, a feature's version or the model's own file has changed.
"""

import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from building import TOYS, demo_bench, toy_settings

from icdlab.evaluation.scoring import split_scorer
from icdlab.evaluation.thresholds import tune_threshold
from icdlab.features.building import SPECS
from icdlab.files.hashing import hash_value
from icdlab.models.recipes import code_hash
from icdlab.trials.key import TRAINING_VERSION

RECORDS = Path(__file__).with_suffix(".json")
NAMES = [*(name for name in TOYS if name not in ("ksi", "mcda")), "caml+ksi", "laat+mcda"]
TOLERANCE = 2e-3  # processors round differently, and training spreads that


def declared(name):
    return hash_value(code_hash(name), TRAINING_VERSION, [spec.version for spec in SPECS.values()])


def fixed_topics(documents, words, topics, iterations):
    """Gibbs sampling differs between kinds of processor."""
    return np.random.default_rng(0).dirichlet(np.full(words, 0.3), topics).astype(np.float32)


def predictions(name, folder):
    bench = demo_bench(folder, patients=120)
    brief = {"training": {"epochs": 2, "select_by": "last"}} if "training" in toy_settings(name) else {}
    with mock.patch("icdlab.features.articles.fit_topics", fixed_topics):
        scores = bench.fit(name, brief).predict(bench.texts)
    values = scores.matrix[:2].ravel().astype(float).round(5).tolist()
    scorer = split_scorer(bench.corpus, "test", scores)
    return [*values, tune_threshold(scorer.gold, scorer.scores)] if name == "tfidf" else values


if __name__ == "__main__":
    torch.set_num_threads(1)
    records = json.loads(RECORDS.read_text()) if RECORDS.exists() else {}
    for name in NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            new = {"declared": declared(name), "predictions": predictions(name, Path(scratch))}
        old = records.get(name)
        if not old or old["declared"] != new["declared"]:
            records[name] = new
        elif not np.allclose(old["predictions"], new["predictions"], rtol=0, atol=TOLERANCE):
            sys.exit(f"{name} trains differently under the same key. Raise TRAINING_VERSION in trials/key.py.")
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(record)}" for name, record in records.items())
    RECORDS.write_text(f"{{\n{lines}\n}}\n")
