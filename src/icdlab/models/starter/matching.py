"""Which names a problem's words stand for: by spelling, and where a problem is surely named, by meaning."""

from dataclasses import dataclass

import numpy as np

from icdlab.models.ledger.mentions import Spotted
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.qualifiers import qualifier_of
from icdlab.models.starter.index import Index
from icdlab.models.starter.problems import Problem
from icdlab.text.stems import plain_stems

NEIGHBOURS = 30
LEAST_FIT, FULL_FIT = 0.55, 0.85  # a fit is about a cosine; between these, a mention's strength rises from 0 to 1
TERM_BONUS, UNSAID_PENALTY, SAID_BONUS = 0.04, 0.15, 0.1
SPELLED_TERM, SPELLED_TITLE, GAP_PENALTY, ONE_WORD_PENALTY = 0.9, 0.82, 0.04, 0.12
WIDEST_GAP = 3
# Chapters whose titles are like the others', but which need a pregnancy, a newborn or the like to be named
NARROW_CHAPTERS = {
    "O": plain_stems("pregnancy pregnant gestational postpartum puerperal labor delivery maternal abortion", "en"),
    "P": plain_stems("newborn neonatal neonate birth perinatal preterm", "en"),
    "T8": plain_stems("transplant graft prosthesis implant device catheter postoperative procedure complication", "en"),
    "Q": plain_stems("congenital syndrome trisomy malformation polycystic", "en"),
}
FAMILY_HISTORY = ("Z80", "Z81", "Z82", "Z83", "Z84")
NARROW_PENALTY = 0.2
# They say how a problem is going, and not what it is.
COURSE = set(
    plain_stems("stable controlled well improving improved new onset known significant mild moderate follow up", "en")
)


@dataclass(frozen=True)
class Candidate:
    name: int  # in the index
    first: int  # among the note's words
    last: int
    fit: float

    @property
    def strength(self) -> float:
        return float(np.clip((self.fit - LEAST_FIT) / (FULL_FIT - LEAST_FIT), 0, 1))


class Matcher:
    """For one note."""

    def __init__(self, index: Index, notes: Notes) -> None:
        self.index, self.notes = index, notes
        self.stems = [notes.stems[word] for word in notes.words]
        found = index.finder.find(notes)[0]
        self._spelled: Spotted = found.take(found.last - found.first + 1 - found.sizes <= WIDEST_GAP)

    def by_spelling(self, problem: Problem) -> list[Candidate]:
        """The names that begin in the problem and that no longer name overlaps. Equal ones all stay."""
        found = self._spelled
        rows = np.flatnonzero((found.first <= problem.last) & (found.last >= problem.first))
        ranked = sorted(rows.tolist(), key=lambda row: (-found.sizes[row], -self._spelled_fit(row)))
        kept: list[int] = []
        for row in ranked:
            words = set(self.index.stems[found.concepts[row]])
            rivals = [
                other
                for other in kept
                if found.first[row] <= found.last[other] and found.first[other] <= found.last[row]
            ]
            if all(self._is_beside(row, other, words) for other in rivals):
                kept.append(row)
        return [
            Candidate(int(found.concepts[row]), int(found.first[row]), int(found.last[row]), self._spelled_fit(row))
            for row in kept
            if found.first[row] >= problem.first
        ]

    def by_meaning(self, spans: list[tuple[int, int]], wordings: list[str]) -> list[list[Candidate]]:
        """For each span of words, its nearest names, best first."""
        index = self.index
        if not spans or index.encoder is None or index.vectors is None:
            return [[] for _ in spans]
        cosines = index.encoder.encode(wordings) @ index.vectors.T
        nearest = np.argpartition(-cosines, NEIGHBOURS, axis=1)[:, :NEIGHBOURS].tolist()
        found = [
            [Candidate(name, first, last, float(own[name]) + self._adjustment(name, first, last)) for name in names]
            for (first, last), own, names in zip(spans, cosines, nearest, strict=True)
        ]
        return [sorted(candidates, key=lambda candidate: -candidate.fit) for candidates in found]

    def explained(self, candidates: list[Candidate], first: int, last: int) -> float:
        """The share of these words' rarity that those names have."""
        named = {stem for candidate in candidates for stem in self.index.stems[candidate.name]}
        said = self._telling(first, last)
        return self._rarity(said & named) / self._rarity(said) if self._rarity(said) else 1.0

    def _is_beside(self, row: int, other: int, words: set[str]) -> bool:
        """Two names may share a word if one is of family history, or if they are items of a list."""
        found, names = self._spelled, self.index.names
        if len({names[found.concepts[own]].code.startswith(FAMILY_HISTORY) for own in (row, other)}) > 1:
            return True
        is_in_other_phrase = self.notes.runs[found.first[row]] != self.notes.runs[found.first[other]]
        return bool(
            is_in_other_phrase
            and words - set(self.index.stems[found.concepts[other]])
            and found.sizes[row] == found.sizes[other]
        )

    def _spelled_fit(self, row: int) -> float:
        found = self._spelled
        name, first, last, size = found.concepts[row], found.first[row], found.last[row], found.sizes[row]
        fit = SPELLED_TERM if self.index.names[name].is_term else SPELLED_TITLE - ONE_WORD_PENALTY * (size == 1)
        return float(fit - GAP_PENALTY * (last - first + 1 - size) - self._narrowness(name, first, last))

    def _adjustment(self, name: int, first: int, last: int) -> float:
        """A name is less likely for each word that the note does not say, and more for each that it does."""
        own, said = set(self.index.stems[name]), self._telling(first, last)
        unsaid = self._rarity(own - set(self.stems[first : last + 1])) / (self._rarity(own) or 1)
        covered = self._rarity(own & said) / (self._rarity(said) or 1)
        bonus = TERM_BONUS * self.index.names[name].is_term + SAID_BONUS * covered
        return bonus - UNSAID_PENALTY * unsaid - self._narrowness(name, first, last)

    def _narrowness(self, name: int, first: int, last: int) -> float:
        own = self.index.names[name]
        needed = NARROW_CHAPTERS.get(own.code[0]) or NARROW_CHAPTERS.get(own.code[:2], ())
        return NARROW_PENALTY * bool(
            needed and not own.is_term and set(needed).isdisjoint(self.stems[first : last + 1])
        )

    def _telling(self, first: int, last: int) -> set[str]:
        return {
            stem for stem in self.stems[first : last + 1] if not qualifier_of(stem, "en").startswith("side")
        } - COURSE

    def _rarity(self, stems: set[str]) -> float:
        return sum(self.index.rarity.get(stem, 0.0) for stem in sorted(stems))
