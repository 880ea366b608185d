"""Stretches: the parts of a note that are each one line of its account.

A stretch is a noun phrase, or several that one name or a trailing ", type 2" ties together. No mention reaches out of
its stretch, which is why switching one off is the same as deleting its words.
"""

from dataclasses import dataclass

import numpy as np

from icdlab.models.base import ranges
from icdlab.models.ledger.mentions import Spotted
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.qualifiers import Contradictions, Qualifiers, is_only_qualifier, qualifier_of


@dataclass(frozen=True)
class Stretches:
    of_word: np.ndarray
    assertions: np.ndarray  # for each stretch
    wordings: np.ndarray  # for each stretch, a place in `qualifiers`
    qualifiers: list[Qualifiers]  # the first is empty

    @classmethod
    def of(cls, notes: Notes, found: Spotted, language: str, contradictions: Contradictions) -> Stretches:
        goes_on = np.diff(notes.runs, prepend=-1) == 0
        goes_on[ranges(found.first + 1, found.last - found.first)] = True
        goes_on[_trailing_qualifiers(notes, language)] = True
        of_word = np.cumsum(~goes_on) - 1
        # Only a name that denies one of its own words, as "migraine without aura" does, spans two assertions.
        assertions = np.full(int(of_word.max(initial=-1)) + 1, np.iinfo(np.uint8).max, np.uint8)
        np.minimum.at(assertions, of_word, notes.assertions)
        qualifiers, wordings = _qualifiers(notes, of_word, language, contradictions)
        return cls(of_word=of_word, assertions=assertions, wordings=wordings, qualifiers=qualifiers)

    def words(self, stretch: int) -> tuple[int, int]:
        """Its first and its last."""
        return int(np.searchsorted(self.of_word, stretch)), int(np.searchsorted(self.of_word, stretch, "right")) - 1


def _trailing_qualifiers(notes: Notes, language: str) -> np.ndarray:
    """The first words of the runs that are only a side, a type or a stage, and follow another of their assertion."""
    is_qualifier = np.array([is_only_qualifier(stem, language) for stem in notes.stems], bool)[notes.words]
    first = np.flatnonzero(np.diff(notes.runs, prepend=-1))
    first = first[np.logical_and.reduceat(is_qualifier, first) & (first > 0)] if len(first) else first
    follows = (notes.sentences[first] == notes.sentences[first - 1]) & ~notes.is_cue[first - 1]
    return first[follows & (notes.assertions[first] == notes.assertions[first - 1])]


def _qualifiers(
    notes: Notes, of_word: np.ndarray, language: str, contradictions: Contradictions
) -> tuple[list[Qualifiers], np.ndarray]:
    of_stem = [qualifier_of(stem, language) for stem in notes.stems]
    places = np.flatnonzero(np.array(list(map(contradictions.matters, of_stem)), bool)[notes.words])
    said: dict[int, set[str]] = {}
    for stretch, word in zip(of_word[places].tolist(), notes.words[places].tolist(), strict=True):
        said.setdefault(stretch, set()).add(of_stem[word])
    numbers, wordings = {Qualifiers(): 0}, np.zeros(int(of_word.max(initial=-1)) + 1, np.int64)
    wordings[list(said)] = [numbers.setdefault(frozenset(own), len(numbers)) for own in said.values()]
    return list(numbers), wordings
