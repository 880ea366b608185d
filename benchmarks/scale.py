"""Ledger at the size of MIMIC: `python -m benchmarks.scale [NOTES] [CODES]`. It takes many minutes."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import make_cohort, training_data
from icdlab.evaluation.scoring import split_scorer
from icdlab.models.recipes import recipe
from icdlab.training.session import Session


def main(notes: int = 100_000, codes: int = 8000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        corpus, ledger = make_cohort(Path(scratch), 0, notes, codes, concepts=False), recipe("ledger")
        started = time.process_time()
        model = ledger.fit(training_data(Path(scratch), ledger), Session())
        fitted = time.process_time()
        scores = model.predict(list(corpus.texts(corpus.rows("test"))))
        figures = {"notes": notes, "codes": len(corpus.labels), "fit_cpu_seconds": round(fitted - started)}
        figures["notes_per_cpu_second"] = round(len(scores.matrix) / (time.process_time() - fitted))
        quality = split_scorer(corpus, "test", scores).point(names=["micro_f1", "map"])
    print(json.dumps(figures | quality | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
