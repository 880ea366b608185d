"""What a ledger is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from icdlab.data.corpus import Corpus
from icdlab.models.ledger.names import Names
from icdlab.models.ledger.notes import Notes


@dataclass(frozen=True)
class Marks:
    """A row for each word of the notes and code that a coder marked it for."""

    words: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, rows: np.ndarray, notes: Notes, codes: Sequence[str]) -> Marks:
        note_of_row = {row: note for note, row in enumerate(rows.tolist())}
        number, marks = {code: place for place, code in enumerate(codes)}, set[tuple[int, int]]()
        for (row, code), spans in corpus.spans.items():
            if row in note_of_row and code in number:
                pieces = (piece for span in spans for piece in span)
                marks.update(
                    (word, number[code]) for piece in pieces for word in notes.within(note_of_row[row], *piece)
                )
        words, marked_for = np.array(sorted(marks), np.int64).reshape(-1, 2).T
        return cls(words=words, codes=marked_for)


@dataclass(frozen=True)
class CodedNotes:
    """Notes with their gold codes."""

    notes: Notes
    targets: csr_array  # notes x codes
    marks: Marks
    labels: int  # how many of the codes are the cohort's labels
    patients: np.ndarray
    names: Names
    min_patients: int
    restricted: bool

    def may_store(self, stem: str) -> bool:
        return not self.restricted or stem in self.names.spellings
