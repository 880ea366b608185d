"""How outside notes differ from those that a model was trained on. No word of a note is kept."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.evaluation.labelled import Labelled
from icdlab.features.words import words_of
from icdlab.files.ids import loose_id
from icdlab.files.records import Record

SAMPLE = 2000  # notes of each side, for lengths and words
MOVED_CODES = 10


class Profile(Record):
    notes: int
    median_words: float
    long_words: float  # the 95th percentile
    codes_per_note: float
    new_words: float  # the share of its words that the sample of training notes lacks


class MovedCode(Record):
    code: str
    study: float  # its share of the notes
    here: float


class Shift(Record):
    study: Profile  # its validation notes, which are new to the model too
    here: Profile
    moved: list[MovedCode]
    seen_notes: int  # whose patient or whose very text is in train or val
    seen_patients: int | None  # None if either side does not know its patients


def measure_shift(study: Corpus, notes: Labelled, seen: np.ndarray) -> Shift:
    known = {word for text in study.texts(_sample(study.rows("train"))) for word in words_of(text)}
    before, now = _prevalence([study.codes[row] for row in study.rows("train")]), _prevalence(notes.codes)
    moved = sorted(study.labels, key=lambda code: -abs(now.get(code, 0) - before.get(code, 0)))[:MOVED_CODES]
    return Shift(
        study=_profile(study, study.rows("val"), known),
        here=_profile(notes.corpus, notes.rows, known),
        moved=[MovedCode(code=code, study=before.get(code, 0), here=now.get(code, 0)) for code in moved],
        seen_notes=int(seen.sum()),
        seen_patients=len(set(notes.patients[seen])) if notes.has_patients and study.record.has_patients else None,
    )


def seen_before(study: Corpus, notes: Labelled) -> np.ndarray:
    """For each note, whether training or validation had its words or its patient, however the id is spelled."""
    rows = np.flatnonzero(study.splits != "test")
    texts = set(map(_content, study.texts(rows)))
    seen = np.array([_content(text) in texts for text in notes.texts()])
    if notes.has_patients and study.record.has_patients:
        patients = {loose_id(study.patient_ids[row]) for row in rows}
        seen |= np.array([loose_id(notes.corpus.patient_ids[row]) in patients for row in notes.rows])
    return seen


def _content(text: str) -> int:
    return hash(" ".join(text.split()))


def _sample(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:SAMPLE]


def _prevalence(codes: list[list[str]]) -> dict[str, float]:
    return {code: count / len(codes) for code, count in Counter(code for own in codes for code in own).items()}


def _profile(corpus: Corpus, rows: np.ndarray, known: set[str]) -> Profile:
    def count(words: Iterable[str]) -> tuple[int, int]:
        is_new = [word not in known for word in words]
        return len(is_new), sum(is_new)

    lengths, new = np.array([count(words_of(text)) for text in corpus.texts(_sample(rows))]).T
    return Profile(
        notes=len(rows),
        median_words=float(np.median(lengths)),
        long_words=float(np.percentile(lengths, 95)),
        codes_per_note=float(np.mean([len(corpus.codes[row]) for row in rows])),
        new_words=new.sum() / max(1, lengths.sum()),
    )
