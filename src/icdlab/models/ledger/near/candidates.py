"""Windows of a noun phrase, each with the names that it resembles most."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from icdlab.models.base import ranges
from icdlab.models.ledger.near.names import NameTable
from icdlab.models.ledger.near.record import Limits

MAX_WINDOW = 5  # words
MIN_COVERAGE = 0.4  # of a name
# Of equally good matches, a name with more and rarer words wins, and so does a window with a word that coders mark.
MERIT_PER_MASS, MERIT_PER_KEYNESS = 0.004, 0.15
LEAST_IMPORTANCE = 0.15  # of a word that coders never mark, so that leaving it unmatched still costs something


@dataclass(frozen=True)
class Passage:
    """Some whole runs, with an element for each word."""

    meanings: csr_array  # words x the names' words
    literal: np.ndarray  # the word's own number among the names' words, or -1
    keyness: np.ndarray
    marking: np.ndarray
    runs: np.ndarray
    is_cue: np.ndarray
    places: np.ndarray
    longest: np.ndarray

    def part(self, words: slice) -> Passage:
        return Passage(**{name: values[words] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Candidates:
    """A row for each window and name that are alike enough."""

    first: np.ndarray
    last: np.ndarray
    names: np.ndarray
    name_covered: np.ndarray
    phrase_covered: np.ndarray

    def take(self, rows: np.ndarray) -> Candidates:
        return Candidates(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def match(self) -> np.ndarray:
        return np.asarray(2 * self.name_covered * self.phrase_covered / (self.name_covered + self.phrase_covered))

    @property
    def words(self) -> np.ndarray:
        """Rows x MAX_WINDOW. A shorter window repeats its last word."""
        return np.asarray(np.minimum(self.first[:, None] + np.arange(MAX_WINDOW), self.last[:, None]))

    def merit(self, passage: Passage, names: NameTable) -> np.ndarray:
        merit = self.match + MERIT_PER_MASS * names.mass[self.names]
        return np.asarray((merit + MERIT_PER_KEYNESS * passage.keyness[self.words].max(axis=1)).round(5))


def best_candidates(passage: Passage, names: NameTable, limits: Limits) -> tuple[Candidates, np.ndarray]:
    """In each run, each code's best window; and of those, the few with most merit, in the order of their words.

    Also gives, for each, how many of its code's names the run resembles.
    """
    found = _alike(passage, names)
    found = found.take(found.match >= limits.least_match)
    run_and_code = passage.runs[found.first].astype(np.int64) * len(names.categories) + names.codes[found.names]
    order = np.lexsort((found.last, found.first, found.names, -found.merit(passage, names)))
    best = order[_rank(run_and_code[order]) == 0]
    best = best[_rank((found.first * len(passage.runs) + found.last)[best]) < limits.per_window]
    best = best[_rank(passage.runs[found.first[best]]) < limits.per_run]
    best = best[np.lexsort((found.last[best], found.first[best]))]
    named = np.unique(run_and_code * len(names.codes) + found.names) // max(1, len(names.codes))
    support = np.searchsorted(named, run_and_code[best], "right") - np.searchsorted(named, run_and_code[best])
    return found.take(best), support


def words_within(first: np.ndarray, last: np.ndarray, words: int) -> csr_array:
    """Spans x words."""
    sizes = last - first + 1
    ones, bounds = np.ones(sizes.sum(), np.float32), np.r_[0, np.cumsum(sizes)]
    return csr_array((ones, ranges(first, sizes), bounds), (len(first), words))


def _alike(passage: Passage, names: NameTable) -> Candidates:
    first, last = _windows(passage)
    # A name that the whole passage does not cover, no window of it does.
    anywhere = names.holds @ (np.minimum(passage.meanings.sum(axis=0), 1) * names.rarity) / names.mass
    possible = np.flatnonzero(anywhere >= MIN_COVERAGE)
    holds = names.holds[possible].T.tocsr()
    said = (words_within(first, last, len(passage.runs)) @ passage.meanings).minimum(1)
    covered = ((said * names.rarity) @ holds).tocoo()
    share = covered.data / names.mass[possible][covered.col]
    window, name, share = (values[share >= MIN_COVERAGE] for values in (covered.row, covered.col, share))
    words = first[window, None] + np.arange(MAX_WINDOW)
    is_within, words = words <= last[window, None], np.minimum(words, last[window, None])
    importance = (LEAST_IMPORTANCE + passage.keyness)[words] * is_within
    in_name = (passage.meanings @ holds).minimum(1).toarray()[words, name[:, None]]
    return Candidates(
        first=first[window],
        last=last[window],
        names=possible[name],
        name_covered=share,
        phrase_covered=(in_name * importance).sum(axis=1) / importance.sum(axis=1),
    )


def _windows(passage: Passage) -> tuple[np.ndarray, np.ndarray]:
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
