"""Finding near matches in notes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import expit

from icdlab.models.ledger.mentions import Spotted
from icdlab.models.ledger.near.candidates import Passage, best_candidates
from icdlab.models.ledger.near.clues import CLUES, LIKENESS, Clues
from icdlab.models.ledger.near.judge import HOPELESS, Judge
from icdlab.models.ledger.near.marking import marking_chances
from icdlab.models.ledger.near.names import NameTable
from icdlab.models.ledger.near.record import UNSEEN, NearRecord
from icdlab.models.ledger.notes import Notes

WORDS_AT_ONCE = 400
NEAR_FEATURES = (*LIKENESS, "verdict", "chance")  # what the meta-model weighs a near match by


@dataclass(frozen=True)
class NearLinks:
    """A row for each window and code, in the order of the windows."""

    first: np.ndarray
    last: np.ndarray
    codes: np.ndarray
    features: np.ndarray

    @classmethod
    def none(cls, features: int = len(NEAR_FEATURES)) -> NearLinks:
        empty = np.empty(0, np.int64)
        return cls(first=empty, last=empty, codes=empty, features=np.empty((0, features), np.float32))

    @classmethod
    def join(cls, parts: list[NearLinks]) -> NearLinks:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    def take(self, rows: np.ndarray) -> NearLinks:
        return NearLinks(**{name: values[rows] for name, values in vars(self).items()})

    def as_mentions(self, notes: Notes, first_concept: int) -> tuple[Spotted, np.ndarray]:
        """Each window is a concept of its own. Also gives each link's concept."""
        is_new = (np.diff(self.first, prepend=-1) != 0) | (np.diff(self.last, prepend=-1) != 0)
        first, last, concepts = self.first[is_new], self.last[is_new], first_concept + np.cumsum(is_new) - 1
        sizes, assertions = last - first + 1, notes.assertions[first]
        return Spotted(concepts=concepts[is_new], first=first, last=last, sizes=sizes, assertions=assertions), concepts


@dataclass(frozen=True)
class NearMatcher:
    record: NearRecord
    names: NameTable
    code_features: np.ndarray
    judge: Judge | None = None  # without one, every candidate is a match

    def find(self, notes: Notes, longest: np.ndarray) -> NearLinks:
        """With NEAR_FEATURES."""
        return NearLinks.join([NearLinks.none(), *map(self._judged, self._candidates(notes, longest))])

    def candidates(self, notes: Notes, longest: np.ndarray) -> NearLinks:
        """With what a judge is shown: CLUES, and then the code's features."""
        none = NearLinks.none(len(CLUES) + self.code_features.shape[1])
        return NearLinks.join([none, *self._candidates(notes, longest)])

    def _judged(self, found: NearLinks) -> NearLinks:
        verdicts = self.judge.verdicts(found.features) if self.judge else np.zeros(len(found.codes))
        scaled = [verdicts / 3 + 1, 3 * expit(verdicts)]  # to a range of a few units, like the other inputs
        columns = [found.features[:, : len(LIKENESS)], *scaled]
        return replace(found, features=np.column_stack(columns).astype(np.float32)).take(verdicts >= HOPELESS)

    def _candidates(self, notes: Notes, longest: np.ndarray) -> Iterator[NearLinks]:
        whole = self._passage(notes, longest)
        cuts = np.unique([*notes.run_bounds(np.arange(0, len(longest), WORDS_AT_ONCE))[0], len(longest)])
        for start, end in pairwise(cuts):
            passage = whole.part(slice(start, end))
            found, support = best_candidates(passage, self.names, self.record.limits)
            if len(codes := self.names.codes[found.names]):
                features = np.hstack([Clues(passage, self.names, found, support).table(), self.code_features[codes]])
                yield NearLinks(first=found.first + start, last=found.last + start, codes=codes, features=features)

    def _passage(self, notes: Notes, longest: np.ndarray) -> Passage:
        record, lexicon = self.record, self.names.lexicon
        used, words = np.unique(notes.words, return_inverse=True)
        stems = [notes.stems[word] for word in used]
        return Passage(
            meanings=lexicon.meanings(stems, record.translations)[words],
            literal=np.array([lexicon.numbers.get(stem, -1) for stem in stems], int)[words],
            keyness=np.array([record.keyness.get(stem, record.keyness[UNSEEN]) for stem in stems])[words],
            marking=marking_chances(notes, record.marking),
            runs=notes.runs,
            is_cue=notes.is_cue,
            places=notes.places,
            longest=longest,
        )
