"""Record what every model predicts after a short training: `python tests/golden.py`.

A trial's key covers no code and few libraries, only declared versions. So a model's record is replaced only if its own
version, that of one of its features, or `TRAINING_VERSION` has gone up.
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
from icdlab.models.ledger.near.judge import Judge
from icdlab.models.recipes import model_versions, recipe
from icdlab.trials.key import TRAINING_VERSION

RECORDS = Path(__file__).with_suffix(".json")
NAMES = [*(name for name in TOYS if name not in ("ksi", "mcda")), "caml+ksi", "laat+mcda"]
# With what a model does only under some settings
CASES = {name: (name, {}) for name in NAMES} | {
    "ledger with near matches": ("ledger", {"near_matches": True}),
    "ledger from starter": ("ledger", {"starter": {"encoder": None}}),
    "caml on CBOW": ("caml", {"words": {"skip_gram": False}}),
}
ADVICE = (
    "stored trials are no longer what their keys would train. Raise the model's version in models/table.py, a "
    "feature's `version`, or TRAINING_VERSION for code that all models share; then run `python tests/golden.py`"
)
TOLERANCE = 2e-3  # processors round differently, and training spreads that


def declared(case):
    name, changes = CASES[case]
    specs = list(recipe(name, toy_settings(name, changes)).features().values())
    for spec in specs:
        specs += spec.needs().values()
    versions = [*model_versions(name), *(model_versions("starter") if "starter" in changes else ())]
    versions += sorted({f"{type(spec).__name__} {spec.version}" for spec in specs})
    return ", ".join([*versions, f"training {TRAINING_VERSION}"])


def fixed_topics(documents, words, topics, iterations):
    """Gibbs sampling differs between kinds of processor."""
    return np.random.default_rng(0).dirichlet(np.full(words, 0.3), topics).astype(np.float32)


def judged():
    """Invented notes have too few near matches for their judge to grow trees, so it gets invented clues."""
    random = np.random.default_rng(0)
    clues = random.normal(size=(2000, 12)).round(2)
    judge = Judge.fit(clues, clues[:, 0] * clues[:, 1] + clues[:, 2] > random.normal(size=2000))
    return judge.verdicts(clues[:8]).round(5).tolist()


def predictions(case, folder):
    (name, changes), bench = CASES[case], demo_bench(folder, patients=120)
    brief = {"training": {"epochs": 2, "select_by": "last"}} if "training" in toy_settings(name) else {}
    with mock.patch("icdlab.features.articles.fit_topics", fixed_topics):
        scores = bench.fit(name, changes | brief).predict(bench.texts)
    values = scores.matrix[:2].ravel().astype(float).round(5).tolist()
    values += judged() if "near_matches" in changes else []
    scorer = split_scorer(bench.corpus, "test", scores)
    return [*values, tune_threshold(scorer.gold, scorer.scores)] if name == "tfidf" else values


if __name__ == "__main__":
    torch.set_num_threads(1)
    records = json.loads(RECORDS.read_text()) if RECORDS.exists() else {}
    for name in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            new = {"declared": declared(name), "predictions": predictions(name, Path(scratch))}
        old = records.get(name)
        if not old or old["declared"] != new["declared"]:
            records[name] = new
        elif not np.allclose(old["predictions"], new["predictions"], rtol=0, atol=TOLERANCE):
            sys.exit(f"{name}: {ADVICE}")
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(record)}" for name, record in records.items())
    RECORDS.write_text(f"{{\n{lines}\n}}\n")
