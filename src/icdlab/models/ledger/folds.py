"""Held-out notes, each part with a vocabulary that has not seen it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from icdlab.models.ledger.coded_notes import CodedNotes
from icdlab.models.ledger.learning import Learned
from icdlab.models.ledger.near.judge import Judge
from icdlab.models.ledger.near.judging import Examples

ENOUGH_HELD_OUT = 4000  # notes; once the meta-model has that many, further folds are skipped
JUDGES = 3


@dataclass(frozen=True)
class HeldOut:
    learned: Learned
    notes: np.ndarray


def divide(patients: np.ndarray, folds: int, wants_all: bool) -> list[np.ndarray]:
    """The notes of each fold that is needed."""
    count = folds if wants_all else max(folds, len(patients) // ENOUGH_HELD_OUT)
    fold_of = _shuffled(patients) % count
    needed = (fold for fold in range(count) if wants_all or (fold_of < fold).sum() < ENOUGH_HELD_OUT * 0.9)
    return [np.flatnonzero(fold_of == fold) for fold in needed]


def with_judges(
    held_out: Sequence[HeldOut], coded: CodedNotes, is_val: np.ndarray, cores: int
) -> tuple[list[HeldOut], Judge]:
    """Each part gets a judge that has seen neither it nor any validation note. The judge beside them has seen all."""
    examples = Examples.gather(coded, [(part.learned.vocabulary, part.notes) for part in held_out])
    parts = list(held_out) if len(held_out) >= JUDGES else list(_in_more_parts(held_out, coded.patients))
    judge_of = np.full(len(is_val), -1)
    for number, part in enumerate(parts):
        judge_of[part.notes] = number % JUDGES
    blind = [np.flatnonzero((judge_of != number) & ~is_val) for number in range(JUDGES)]
    *judges, final = examples.fit_judges([*blind, np.arange(len(is_val))], cores)
    judged = [HeldOut(part.learned.judged_by(judges[number % JUDGES]), part.notes) for number, part in enumerate(parts)]
    return judged, final


def _in_more_parts(held_out: Sequence[HeldOut], patients: np.ndarray) -> Iterator[HeldOut]:
    for part in held_out:
        third = _shuffled(patients[part.notes]) % JUDGES
        yield from (HeldOut(part.learned, part.notes[third == number]) for number in range(JUDGES))


def _shuffled(patients: np.ndarray) -> np.ndarray:
    """Each note's patient, numbered in a fixed random order."""
    distinct, patient = np.unique(patients, return_inverse=True)
    return np.asarray(np.random.default_rng(0).permutation(len(distinct))[patient])
