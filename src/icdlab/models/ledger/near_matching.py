"""Near matches: words of one noun phrase that resemble a code's name without being in the vocabulary.

Names are the official English ones and those that coders marked. A word of the note stands for itself, for official
words that are spelt almost like it, and for those that the marked phrases show it to translate. That reaches codes
which no training note has, in Spanish too. What is found in one noun phrase never depends on another.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from icdlab.data.corpus import indicator
from icdlab.models.base import ranges
from icdlab.models.ledger.mentions import Spotted
from icdlab.models.ledger.near_learning import UNSEEN, NearRecord
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.spelling import Spellings

MAX_WINDOW, MAX_PER_WINDOW, MAX_PER_RUN = 5, 6, 10  # words in a window, and then codes
MIN_LIKENESS, SHORTEST_TO_RESPELL, LIKENESS_POWER = 0.6, 4, 1.5
MIN_COVERAGE, MIN_MATCH = 0.4, 0.5
# Of equally good matches, a name with more and rarer words wins, and so does a window with a word that coders mark.
MERIT_PER_MASS, MERIT_PER_KEYNESS = 0.004, 0.15
LEAST_IMPORTANCE = 0.15  # of a word that coders never mark, so that leaving it unmatched still costs something
LONE_MERIT, RIVAL_MARGIN = 0.4, 0.03  # what a match without a rival is measured against; how near a rival comes
WORDS_AT_ONCE = 200
NEAR_FEATURES = (
    "match",  # the harmonic mean of the next two
    "name_covered",  # the share of the name's rarity that the window has
    "phrase_covered",  # the share of the window's importance that the name has
    "official",
    "margin",  # of merit over the best overlapping match
    "rivals",
    "mass",  # the name's summed rarity
    "words",
    "keyness",  # of the window's most often marked word
    "least_key",
    "edge",  # the keyness of the words beside the window
    "known",  # how far a name of the vocabulary covers the window already
    "support",  # how many of the code's names the noun phrase resembles
    "in_category",  # the share of the noun phrase's matches that are in this code's category
)


@dataclass(frozen=True)
class NearLinks:
    """A row for each window and code, in the order of the windows."""

    first: np.ndarray
    last: np.ndarray
    codes: np.ndarray
    features: np.ndarray  # rows x NEAR_FEATURES

    @classmethod
    def none(cls) -> "NearLinks":
        empty = np.empty(0, np.int64)
        return cls(first=empty, last=empty, codes=empty, features=np.empty((0, len(NEAR_FEATURES)), np.float32))

    def as_mentions(self, notes: Notes, first_concept: int) -> tuple[Spotted, np.ndarray]:
        """Each window is a concept of its own. Also gives each link's concept."""
        is_new = (np.diff(self.first, prepend=-1) != 0) | (np.diff(self.last, prepend=-1) != 0)
        first, last, concepts = self.first[is_new], self.last[is_new], first_concept + np.cumsum(is_new) - 1
        sizes, assertions = last - first + 1, notes.assertions[first]
        return Spotted(concepts=concepts[is_new], first=first, last=last, sizes=sizes, assertions=assertions), concepts


@dataclass(frozen=True)
class _Passage:
    """Some whole runs, with an element for each word."""

    meanings: csr_array  # words x the names' stems
    keyness: np.ndarray
    runs: np.ndarray
    is_cue: np.ndarray
    longest: np.ndarray


@dataclass(frozen=True)
class _Candidates:
    """A row for each window and name that are alike enough."""

    first: np.ndarray
    last: np.ndarray
    names: np.ndarray
    name_covered: np.ndarray
    phrase_covered: np.ndarray

    def take(self, rows: np.ndarray) -> "_Candidates":
        return _Candidates(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def match(self) -> np.ndarray:
        return np.asarray(2 * self.name_covered * self.phrase_covered / (self.name_covered + self.phrase_covered))

    @property
    def words(self) -> np.ndarray:
        """Rows x MAX_WINDOW. A shorter window repeats its last word."""
        return np.asarray(np.minimum(self.first[:, None] + np.arange(MAX_WINDOW), self.last[:, None]))


class NearMatcher:
    def __init__(self, record: NearRecord, codes: list[str]) -> None:
        self.record = record
        self.codes = np.array([name.code for name in record.names], int)
        self.categories = np.unique([code[:3] for code in codes], return_inverse=True)[1]
        self.official = np.array([name.official for name in record.names], int)
        of_names = [name.stems.split() for name in record.names]
        self.stems = sorted(set().union(*of_names))
        self.numbers = {stem: number for number, stem in enumerate(self.stems)}
        self.holds = indicator(of_names, self.stems).astype(np.float32)  # names x stems
        self.rarity = np.log(1 + len(of_names) / self.holds.sum(axis=0)).astype(np.float32)
        self.mass = self.holds @ self.rarity
        self.spellings = Spellings(self.stems)

    def meanings(self, stems: list[str]) -> csr_array:
        """These stems x the names' stems: how surely each stands for each."""
        alike = self.spellings.likeness(stems).tocoo()
        is_long = np.array([len(stem) >= SHORTEST_TO_RESPELL for stem in stems], bool)
        kept = (alike.data >= MIN_LIKENESS) & is_long[alike.row]
        places = zip(alike.row[kept].tolist(), alike.col[kept].tolist(), strict=True)
        cells = dict(zip(places, alike.data[kept] ** LIKENESS_POWER, strict=True))
        for row, stem in enumerate(stems):
            for official, strength in {**self.record.translations.get(stem, {}), stem: 1.0}.items():
                if (column := self.numbers.get(official)) is not None:
                    cells[row, column] = max(strength, cells.get((row, column), 0))
        rows, columns = np.array(list(cells), int).reshape(-1, 2).T
        return csr_array((np.array(list(cells.values()), np.float32), (rows, columns)), (len(stems), len(self.stems)))

    def find(self, notes: Notes, longest: np.ndarray) -> NearLinks:
        used, words = np.unique(notes.words, return_inverse=True)
        stems = [notes.stems[word] for word in used]
        meanings = self.meanings(stems)
        keyness = np.array([self.record.keyness.get(stem, self.record.keyness[UNSEEN]) for stem in stems])
        cuts = np.unique([*notes.run_bounds(np.arange(0, len(words), WORDS_AT_ONCE))[0], len(words)])
        parts = [NearLinks.none()]
        for start, end in pairwise(cuts):
            own = slice(start, end)
            passage = _Passage(
                meanings[words[own]], keyness[words[own]], notes.runs[own], notes.is_cue[own], longest[own]
            )
            parts.append(self._best(passage, self._candidates(passage), start))
        return NearLinks(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    def _candidates(self, passage: _Passage) -> _Candidates:
        first, last = _windows(passage)
        sizes = last - first + 1
        inside = csr_array(
            (np.ones(sizes.sum(), np.float32), ranges(first, sizes), np.cumsum([0, *sizes])),
            (len(first), len(passage.runs)),
        )
        # A name that the whole passage does not cover, no window of it does.
        anywhere = self.holds @ (np.minimum(passage.meanings.sum(axis=0), 1) * self.rarity) / self.mass
        names = np.flatnonzero(anywhere >= MIN_COVERAGE)
        holds = self.holds[names].T.tocsr()
        covered = (((inside @ passage.meanings).minimum(1) * self.rarity) @ holds).tocoo()
        share = covered.data / self.mass[names][covered.col]
        window, name, share = (values[share >= MIN_COVERAGE] for values in (covered.row, covered.col, share))
        words = np.minimum(first[window, None] + np.arange(MAX_WINDOW), last[window, None])
        importance = (LEAST_IMPORTANCE + passage.keyness)[words] * (np.arange(MAX_WINDOW) < sizes[window, None])
        in_name = (passage.meanings @ holds).minimum(1).toarray()[words, name[:, None]]
        found = _Candidates(
            first=first[window],
            last=last[window],
            names=names[name],
            name_covered=share,
            phrase_covered=(in_name * importance).sum(axis=1) / importance.sum(axis=1),
        )
        return found.take(found.match >= MIN_MATCH)

    def _best(self, passage: _Passage, found: _Candidates, offset: int) -> NearLinks:
        """In each run, each code's best window; and of those, the few with most merit."""
        merit = found.match + MERIT_PER_MASS * self.mass[found.names]
        merit = (merit + MERIT_PER_KEYNESS * passage.keyness[found.words].max(axis=1)).round(5)
        run_and_code = passage.runs[found.first].astype(np.int64) * len(self.categories) + self.codes[found.names]
        order = np.lexsort((found.last, found.first, found.names, -merit))
        best = order[_rank(run_and_code[order]) == 0]
        best = best[_rank((found.first * len(passage.runs) + found.last)[best]) < MAX_PER_WINDOW]
        best = best[_rank(passage.runs[found.first[best]]) < MAX_PER_RUN]
        best = best[np.lexsort((found.last[best], found.first[best]))]
        named = np.unique(np.stack([run_and_code, found.names]), axis=1)[0]
        support = np.searchsorted(named, run_and_code[best], "right") - np.searchsorted(named, run_and_code[best])
        found = found.take(best)
        features = self._features(passage, found, merit[best], support)
        return NearLinks(
            first=found.first + offset, last=found.last + offset, codes=self.codes[found.names], features=features
        )

    def _features(self, passage: _Passage, found: _Candidates, merit: np.ndarray, support: np.ndarray) -> np.ndarray:
        first, last, keyness = found.first, found.last, passage.keyness[found.words]
        overlap = (first[:, None] <= last) & (first <= last[:, None]) & ~np.eye(len(first), dtype=bool)
        joins_next = np.diff(passage.runs, append=-1) == 0
        before, after = np.r_[0, passage.keyness * joins_next], np.r_[passage.keyness[1:], 0] * joins_next
        category = self.categories[self.codes[found.names]]
        columns = {
            "match": found.match,
            "name_covered": found.name_covered,
            "phrase_covered": found.phrase_covered,
            "official": self.official[found.names],
            "margin": merit - (overlap * merit).max(axis=1, initial=LONE_MERIT),
            "rivals": np.log1p((overlap & (merit > merit[:, None] - RIVAL_MARGIN)).sum(axis=1)),
            "mass": self.mass[found.names] / 10,
            "words": (last - first) / 2,
            "keyness": keyness.max(axis=1),
            "least_key": keyness.min(axis=1),
            "edge": np.maximum(before[first], after[last]),
            "known": np.minimum(passage.longest[found.words].min(axis=1) / (last - first + 1), 2),
            "support": np.log(support),
            "in_category": (overlap & (category[:, None] == category)).sum(axis=1) / (overlap.sum(axis=1) + 1),
        }
        return np.stack([columns[feature] for feature in NEAR_FEATURES], axis=1).astype(np.float32)


def _windows(passage: _Passage) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last word of every few neighbouring words of one run."""
    count = len(passage.runs)
    first = np.tile(np.arange(count), MAX_WINDOW)
    last = first + np.repeat(np.arange(MAX_WINDOW), count)
    whole = (last < count) & (passage.runs[first] == passage.runs[np.minimum(last, count - 1)]) & ~passage.is_cue[first]
    return first[whole], last[whole]


def _rank(groups: np.ndarray) -> np.ndarray:
    """For each element, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
