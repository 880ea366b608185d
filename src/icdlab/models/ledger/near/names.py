"""The names that near matches are made with, as arrays."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from icdlab.data.corpus import indicator
from icdlab.models.ledger.near.lexicon import Lexicon
from icdlab.models.ledger.near.record import NearRecord
from icdlab.models.ledger.near.translation import USUAL_NECESSITY

# Ways to group codes. Codes that end alike often share a side, a grade or a behaviour.
GROUPINGS: dict[str, Callable[[str], str]] = {
    "code": str,
    "category": lambda code: code[:3],
    "block": lambda code: code[:2],
    "ending": lambda code: code[4:],
}


class Grouping(NamedTuple):
    of_code: np.ndarray
    shares: csr_array  # words x groups: of the times that a word was marked, the share that was for each group


class NameTable:
    def __init__(self, record: NearRecord, codes: Sequence[str]) -> None:
        names, of_names = record.names, [name.stems.split() for name in record.names]
        self.lexicon = Lexicon(sorted(set().union(*of_names)), record.english_stems)
        self.holds = indicator(of_names, self.lexicon.words).astype(np.float32)  # names x words
        # By word
        self.rarity = np.log(1 + len(names) / self.holds.sum(axis=0)).astype(np.float32)
        self.necessity = np.array([record.necessity.get(word, USUAL_NECESSITY) for word in self.lexicon.words])
        # By name
        self.codes = np.array([name.code for name in names], int)
        self.official = np.array([name.official for name in names], int)
        self.marked = np.array([name.marked for name in names], np.float32)
        self.occurs = np.array([name.occurs for name in names], np.float32)
        self.together = np.array([name.together for name in names], np.float32)
        self.mass = self.holds @ self.rarity
        wordings = Counter(name.stems for name in names)
        self.namesakes = np.array([wordings[name.stems] for name in names], int)
        # By code
        self.name_counts = np.bincount(self.codes, minlength=len(codes))
        self.words_of_code = self._by_group(self.codes, len(codes), np.ones(len(names), np.float32)).minimum(1)
        self.chapters = np.array([ord(code[0]) for code in codes], int)
        beginnings = {code[:end] for code in codes for end in range(len(code))}
        self.is_general = np.array([code in beginnings for code in codes], bool)
        self.groupings = {name: self._grouping(list(map(group, codes))) for name, group in GROUPINGS.items()}
        self.categories = self.groupings["category"].of_code

    def _by_group(self, group_of_name: np.ndarray, groups: int, weights: np.ndarray) -> csr_array:
        """Groups x words: the summed weight of the names that hold each word."""
        names = np.flatnonzero(weights)
        return csr_array((weights[names], (group_of_name[names], names)), (groups, len(weights))) @ self.holds

    def _grouping(self, group_of_code: list[str]) -> Grouping:
        groups, of_code = np.unique(group_of_code, return_inverse=True)
        counts = self._by_group(of_code[self.codes], len(groups), self.marked)
        return Grouping(of_code, csr_array((counts / (counts.sum(axis=0) + 1)).T))
