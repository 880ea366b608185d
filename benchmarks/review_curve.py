"""F1 against notes reviewed, in the order of doubt and at random: `python -m benchmarks.review_curve CODIESP`.

A simulated reviewer answers from the gold codes, and marks no spans. The study starts with a few coded notes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from icdlab.data.cohort import CohortSettings, build_cohort
from icdlab.data.corpus import Corpus
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.data.split_memory import SplitMemory
from icdlab.evaluation.scoring import split_scorer
from icdlab.evaluation.thresholds import tune_threshold
from icdlab.files.reviews import Review, ReviewedNote, as_line
from icdlab.models.base import Model, TrainingData
from icdlab.models.recipes import recipe
from icdlab.serving.ordering import doubt
from icdlab.training.session import Session
from icdlab.trials.job import predict_split

FIRST_NOTES, REVIEWED, REPEATS = 25, (25, 75, 175), 3
SPANISH = {"system": "icd10", "language": "es", "sensitivity": "open"}


def cohort(source: SourceSettings, scratch: Path) -> Corpus:
    extract, out = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
    extract_source(source, extract)
    build_cohort(extract, CohortSettings(score_all_codes=True), None, SplitMemory(), out)
    return Corpus(out)


def train(study: pd.DataFrame, reviewed: pd.DataFrame, scratch: Path) -> tuple[Model, float]:
    """A ledger, and its micro-F1 on the test notes."""
    study.assign(codes=study["codes"].str.join(";")).to_csv(scratch / "study.csv", index=False)
    with (scratch / "reviews.jsonl").open("wb") as file:
        for key, text, codes in reviewed[["id", "text", "codes"]].to_numpy():
            review = Review(decisions=dict.fromkeys(codes, "accepted"), finished=True)
            file.write(as_line(ReviewedNote(id=key, text=text, review=review)))
    reviews = [scratch / "reviews.jsonl"] * bool(len(reviewed))
    corpus = cohort(SourceSettings(kind="table", paths=[scratch / "study.csv"], reviewed=reviews, **SPANISH), scratch)
    model = recipe("ledger").fit(TrainingData(corpus), Session())
    val, test = (split_scorer(corpus, split, predict_split(model, corpus, split)) for split in ("val", "test"))
    threshold = tune_threshold(val.gold, val.scores, model.least_threshold)
    return model, test.point(threshold, ["micro_f1"])["micro_f1"]


def curves(notes: pd.DataFrame, seed: int, scratch: Path) -> dict[str, list[float]]:
    shuffled = notes[notes["split"] == "train"].sample(frac=1, random_state=seed)
    study = pd.concat([shuffled[:FIRST_NOTES], notes[notes["split"] != "train"]])
    first, start = train(study, shuffled[:0], scratch)
    found = {"random": [start], "doubtful": [start]}
    for order, curve in found.items():
        model, queue, done = first, shuffled[FIRST_NOTES:], 0
        for count in REVIEWED:
            if order == "doubtful":
                doubts = np.array(list(map(doubt, model.predict(list(queue["text"][done:])).matrix)))
                queue = pd.concat([queue[:done], queue[done:].iloc[np.argsort(-doubts)]])
            (model, f1), done = train(study, queue[:count], scratch), count
            curve.append(f1)
    return found


def main(codiesp: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        corpus = cohort(SourceSettings(kind="codiesp", paths=[codiesp], **SPANISH), Path(folder))
        notes = pd.DataFrame({"id": corpus.ids, "text": corpus.texts(), "codes": corpus.codes, "split": corpus.splits})
        repeats = [curves(notes, seed, Path(folder)) for seed in range(REPEATS)]
    print("Notes reviewed:", 0, *REVIEWED)
    for order in repeats[0]:
        values = np.array([own[order] for own in repeats]).T
        print(f"{order}:", *(f"{own.mean():.3f} ({own.min():.3f} to {own.max():.3f})" for own in values), sep="  ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
