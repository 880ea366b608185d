"""Concepts, the bootstrap and extraction."""

import csv
import io
import subprocess
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip
from scipy.special import expit

from benchmarks.case import Case, timed
from benchmarks.inputs import notes
from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.demo import CODE_COLUMNS, NOTE_COLUMNS
from icdlab.data.sources.reading import extract_source
from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.metrics import Scorer

MIMIC_NOTES, MIMIC_CODE_ROWS_PER_NOTE = 331_793, 19
REPLICATES, TIMED_REPLICATES = 1000, 20
METRICS = ["macro_f1", "micro_f1", "macro_auc", "micro_auc", "precision_at_5", "precision_at_8", "precision_at_15"]


def nothing(folder: Path, seed: int) -> None:
    """For cases whose sides make their inputs from the seed."""


def concepts(folder: Path, seed: int) -> tuple[float, dict]:
    texts, finder = [text for text, _ in notes(seed, 300)], MentionFinder(read_vocabulary(), "negex")
    seconds, found = timed(lambda: list(map(finder.find, texts)))
    return seconds, {(note, m.start): m.assertion == "negated" for note, mentions in enumerate(found) for m in mentions}


def negspacy(folder: Path, seed: int) -> tuple[float, dict]:
    import negspacy.negation  # noqa: F401  registers the component
    import spacy

    texts, pipeline = [text for text, _ in notes(seed, 300)], spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    ruler = pipeline.add_pipe("entity_ruler", config={"phrase_matcher_attr": "LOWER"})
    ruler.add_patterns([{"label": "CONCEPT", "pattern": term} for term in read_vocabulary()])
    pipeline.add_pipe("negex")
    return timed(
        lambda: {(note, e.start_char): e._.negex for note, doc in enumerate(pipeline.pipe(texts)) for e in doc.ents}
    )


def same_mentions(ours: dict, theirs: dict) -> bool:
    """negspacy negates to the end of the sentence, and NegEx six words, so assertions agree only mostly."""
    return ours.keys() == theirs.keys() and np.mean([ours[key] == theirs[key] for key in ours]) > 0.85


def predictions(seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    gold = random.random((17_088, 50)) < np.geomspace(0.4, 0.04, 50)
    return gold, expit(4.4 * gold - 3.5 + 2 * random.normal(size=gold.shape)).astype(np.float32)


def bootstrap(folder: Path, seed: int) -> tuple[float, np.ndarray]:
    gold, scores = predictions(seed)
    seconds, values = timed(
        lambda: Scorer(gold, scores).compute(patient_weights(np.arange(len(gold)), REPLICATES, seed), 0.5, METRICS)
    )
    return seconds, np.array(list(values.values())).T[1 : TIMED_REPLICATES + 1]


def scikit_learn(folder: Path, seed: int) -> tuple[float, np.ndarray]:
    from sklearn.metrics import f1_score, roc_auc_score

    gold, scores = predictions(seed)

    def replicate(counts: np.ndarray) -> list[float]:
        y, p = gold.repeat(counts, axis=0), scores.repeat(counts, axis=0)
        ranked = np.take_along_axis(y, np.argsort(-p, axis=1), axis=1)
        f1 = [f1_score(y, p > 0.5, average=mean) for mean in ("macro", "micro")]
        return (
            f1
            + [roc_auc_score(y, p, average=mean) for mean in ("macro", "micro")]
            + [ranked[:, :k].mean() for k in (5, 8, 15)]
        )

    weights = patient_weights(np.arange(len(gold)), TIMED_REPLICATES, seed)[1:].astype(int)
    seconds, values = timed(lambda: np.array(list(map(replicate, weights))))
    return seconds * REPLICATES / TIMED_REPLICATES, values


def write_mimic(folder: Path, seed: int) -> None:
    """2,000 distinct texts go round. They lie too far apart for gzip or Parquet to notice."""
    texts = [text for text, _ in notes(seed, 2000, scale=0.66)]
    rows = {
        "discharge": (
            NOTE_COLUMNS,
            ((f"{n}-DS", n // 2, n, "DS", 1, "", "", texts[n % 2000]) for n in range(MIMIC_NOTES)),
        ),
        "diagnoses_icd": (
            CODE_COLUMNS,
            (
                (n // 2, n, k, f"I{n * k % 9000:04}", 10)
                for n in range(MIMIC_NOTES)
                for k in range(MIMIC_CODE_ROWS_PER_NOTE)
            ),
        ),
    }
    for name, (header, content) in rows.items():
        with io.TextIOWrapper(igzip.open(folder / f"{name}.csv.gz", "wb", 3), newline="") as file:
            csv.writer(file).writerow(header)
            if name == "discharge":  # no text here holds a quote, and the csv module would take a minute
                file.writelines(f'{",".join(map(str, row[:-1]))},"{row[-1]}"\n' for row in content)
            else:
                csv.writer(file).writerows(content)


def extract(folder: Path, seed: int) -> tuple[float, int]:
    (folder / "out").mkdir()
    seconds, _ = timed(
        lambda: extract_source(SourceSettings(kind="mimic-iv", system="icd10", paths=(folder,)), folder / "out")
    )
    batches = pq.ParquetFile(folder / "out/notes.parquet", pre_buffer=False).iter_batches(4096, columns=["text"])
    return seconds, 1 + sum(len(batch) + pc.sum(pc.count_substring(batch["text"], "\n")).as_py() for batch in batches)


def gunzip(folder: Path, seed: int) -> tuple[float, int]:
    seconds, _ = timed(
        lambda: subprocess.run(["gzip", "-dc", folder / "discharge.csv.gz"], stdout=subprocess.DEVNULL, check=True)
    )
    with igzip.open(folder / "discharge.csv.gz") as file:
        return seconds, sum(block.count(b"\n") for block in iter(lambda: file.read(2**24), b""))


CASES = {
    "concepts": Case(nothing, concepts, negspacy, same_mentions),
    "bootstrap": Case(nothing, bootstrap, scikit_learn, lambda ours, theirs: np.allclose(ours, theirs, atol=1e-5)),
    "extract": Case(write_mimic, extract, gunzip, lambda ours, theirs: ours == theirs),
}
