"""Fitting judges, on the candidates in notes that the vocabulary in question has not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from icdlab.models.ledger.coded_notes import CodedNotes
from icdlab.models.ledger.near.judge import Judge
from icdlab.models.ledger.near.matcher import NearLinks
from icdlab.models.ledger.vocabulary import Vocabulary
from icdlab.parallel import spread

NOTES_AT_ONCE = 64
MAX_EXAMPLES = 600_000


@dataclass(frozen=True)
class Examples:
    """A row for each candidate."""

    notes: np.ndarray
    clues: np.ndarray
    is_right: np.ndarray

    @classmethod
    def gather(cls, coded: CodedNotes, held_out: Sequence[tuple[Vocabulary, np.ndarray]]) -> Examples:
        """Each vocabulary reads its held-out notes, until it has its share of MAX_EXAMPLES."""
        parts = []
        for vocabulary, notes in held_out:
            count = 0
            for start in range(0, len(notes), NOTES_AT_ONCE):
                parts.append(cls._of_notes(coded, vocabulary, notes[start : start + NOTES_AT_ONCE]))
                if (count := count + len(parts[-1].notes)) >= MAX_EXAMPLES / len(held_out):
                    break
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    @classmethod
    def _of_notes(cls, coded: CodedNotes, vocabulary: Vocabulary, chosen: np.ndarray) -> Examples:
        assert vocabulary.near is not None
        notes = coded.notes.take(chosen)
        found = vocabulary.near.candidates(notes, vocabulary.finder.find(notes)[1])
        found = found.take(vocabulary.counting.counts(notes.assertions[found.first], found.codes))
        places = coded.notes.words_of(chosen)
        found = NearLinks(places[found.first], places[found.last], found.codes, found.features)
        return cls(coded.notes.note_of(found.first), found.features, _is_right(found, coded))

    def fit_judges(self, choices: Iterable[np.ndarray], cores: int) -> list[Judge]:
        """One for each choice of notes."""
        return list(spread(partial(_fit_judge, self), choices, cores))


def _fit_judge(examples: Examples, notes: np.ndarray) -> Judge:
    rows = np.isin(examples.notes, notes)
    return Judge.fit(examples.clues[rows], examples.is_right[rows])


def _is_right(found: NearLinks, coded: CodedNotes) -> np.ndarray:
    """Whether a word of the window was marked for the code; or for a gold code without spans, that it is gold."""
    marks, words, codes = coded.marks, len(coded.notes.words), coded.targets.shape[1]
    marked = np.sort(marks.codes * words + marks.words)
    first, last = (found.codes * words + word for word in (found.first, found.last))
    is_marked = np.searchsorted(marked, last, "right") > np.searchsorted(marked, first)
    gold_notes, gold_codes = coded.targets.nonzero()
    with_spans = coded.notes.note_of(marks.words) * codes + marks.codes
    without_spans = np.setdiff1d(gold_notes.astype(np.int64) * codes + gold_codes, with_spans)
    return np.asarray(is_marked | np.isin(coded.notes.note_of(found.first) * codes + found.codes, without_spans))
