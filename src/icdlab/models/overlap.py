"""Keeping the patients that an earlier model learned from out of the notes that its successor is judged on.

A hash of a patient's id would reveal it, since ids can be counted through. So a model records digests of its notes'
text, which tell nothing to anyone who does not hold those very notes. A later study finds its patients through them.
"""

import hashlib
import string
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.models.manifest import Manifest

SEEN_NOTES = "seen-notes.safetensors"
LEAST_CHARACTERS = 100  # a shorter note could be guessed, and so has NO_DIGEST
NO_DIGEST = 0
ADVICE = (
    "Divide the patients as that study did: use its settings under cohort.splits and its .icdlab/splits folder, or "
    "put them in train with cohort.splits.file"
)


@dataclass(frozen=True)
class SeenNotes:
    """The digests of the notes that a model was trained and tuned on, with those of the models that it went on from."""

    train: np.ndarray
    val: np.ndarray

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / SEEN_NOTES)

    @classmethod
    def load(cls, folder: Path) -> SeenNotes | None:
        """Models of icdlab 0.2 and earlier have none."""
        return cls(**load_file(folder / SEEN_NOTES)) if (folder / SEEN_NOTES).exists() else None


@dataclass(frozen=True)
class Overlap:
    seen: SeenNotes  # by a model that is trained on this cohort
    unchecked: str | None = None  # a sentence for its verdicts


def check_overlap(corpus: Corpus, earlier: Manifest | None = None, seen: SeenNotes | None = None) -> Overlap:
    """Stops if the `earlier` model has `seen` a patient of the test notes, or was trained on one of validation."""
    digests = np.fromiter(map(_digest, corpus.texts()), np.uint64)
    own = SeenNotes(*(np.unique(digests[corpus.rows(split)]) for split in ("train", "val")))
    if earlier is None:
        return Overlap(own)
    is_same_data = earlier.data_hash == corpus.record.data_hash
    if is_same_data and earlier.split_hash == corpus.record.split_hash and not earlier.settings.get("start_from"):
        return Overlap(own)
    if is_same_data and earlier.split_hash != corpus.record.split_hash and seen is None:
        raise IcdlabError(f"start_from: {earlier.name} learned from these notes under another split. {ADVICE}")
    seen = seen or SeenNotes(*np.full((2, 1), NO_DIGEST, np.uint64))  # which no later study can find
    learned = np.union1d(seen.train, seen.val)
    for split, barred in (("test", learned), ("val", seen.train)):
        patients = np.intersect1d(_holders(corpus, digests, barred), corpus.patients[corpus.rows(split)])
        if len(patients):
            shared = f"{len(patients):,} of this study's {split} patients"
            raise IcdlabError(f"start_from: {earlier.name} has learned from {shared}. {ADVICE}")
    is_checked = np.isin(learned, digests[digests != NO_DIGEST]).all()
    unchecked = (
        f"It started from {earlier.name}, which learned from notes that cannot be found in this study. Whether their "
        "patients are among its validation or test notes could not be checked."
    )
    together = SeenNotes(np.union1d(own.train, seen.train), np.union1d(own.val, seen.val))
    return Overlap(together, None if is_checked else unchecked)


def _holders(corpus: Corpus, digests: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The patients of these notes. A text that several patients have is a template, and points at none of them."""
    rows = np.flatnonzero(np.isin(digests, wanted) & (digests != NO_DIGEST))
    texts, patients = np.unique(np.stack([digests[rows], corpus.patients[rows].astype(np.uint64)]), axis=1)
    distinct, counts = np.unique(texts, return_counts=True)
    return np.asarray(patients[np.isin(texts, distinct[counts == 1])], np.int64)


def _digest(text: str) -> int:
    """Whatever its spaces, line breaks and capitals, which another export of the same note may change."""
    plain = text.encode().translate(None, string.whitespace.encode()).lower()
    return int.from_bytes(hashlib.sha256(plain).digest()[:8]) if len(plain) >= LEAST_CHARACTERS else NO_DIGEST
