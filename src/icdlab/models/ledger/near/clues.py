"""What there is to know of each candidate: how well it matches, what else its run says, and how its rivals do."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from icdlab.models.base import ranges
from icdlab.models.ledger.near.candidates import Candidates, Passage, words_within
from icdlab.models.ledger.near.names import GROUPINGS, NameTable

LONE_MERIT, RIVAL_MARGIN = 0.4, 0.03  # what a match without a rival is measured against; how near a rival comes
Columns = dict[str, np.ndarray]
# Saved models have the clues in this order.
LIKENESS = (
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
OF_THE_NAME = (
    *("name_words", "namesakes", "code_names", "chapter"),
    "general",  # its code is the beginning of others
    *("marked", "share_marked", "together", "apart", "precision"),  # in the training notes
    *("missing", "missing_needed", "most_needed", "needed_said"),  # of the name's words
    "literal",  # the share of them that the window has letter for letter
    "name_in_run",  # as `name_covered`, by the whole run
)
OF_THE_RUN = (
    *("before", "after", "place"),
    *("marking", "marking_first", "marking_last"),  # of the window
    "code_in_run",  # the rarity of the words that the run shares with any name of the code
    *("explained", "unexplained", "unexplained_within", "unexplained_before"),  # by such names, of what coders mark
    *(f"{grouping}_{part}" for grouping in GROUPINGS for part in ("within", "beside", "overall")),
)
COMPARED = ("trust", "balance", "code_overall", "explained", "code_in_run")
CLUES = (
    *LIKENESS,
    *OF_THE_NAME,
    *OF_THE_RUN,
    *(f"{clue}_over_{rivals}" for clue in COMPARED for rivals in ("rivals", "siblings")),
)


class Clues:
    """Each candidate is paired with every word of its run, and with every candidate of its run."""

    def __init__(self, passage: Passage, names: NameTable, found: Candidates, support: np.ndarray) -> None:
        self.passage, self.names, self.found, self.support = passage, names, found, support
        self.codes, self.runs = names.codes[found.names], passage.runs[found.first]
        self.run_first = np.searchsorted(passage.runs, self.runs)
        self.run_last = np.searchsorted(passage.runs, self.runs, "right") - 1
        self.words = _Pairing(self.run_first, self.run_last)
        self.is_before = self.words.other < found.first[self.words.own]
        self.is_within = ~self.is_before & (self.words.other <= found.last[self.words.own])

        self.rivals = _Pairing(
            np.searchsorted(self.runs, self.runs), np.searchsorted(self.runs, self.runs, "right") - 1
        )
        own, other, category = self.rivals.own, self.rivals.other, names.categories[self.codes]
        self.is_rival = (
            (found.first[own] <= found.last[other]) & (found.first[other] <= found.last[own]) & (own != other)
        )
        self.is_sibling = self.is_rival & (category[own] == category[other])

    def table(self) -> np.ndarray:
        """Candidates x CLUES. They are rounded, so that no last digit decides which way a tree goes."""
        columns = self._likeness() | self._usage() | self._coverage() | self._run() | self._associations()
        columns |= self._comparisons(columns)
        return np.array([columns[clue] for clue in CLUES], np.float32).T.round(4)

    def _likeness(self) -> Columns:
        passage, found, rivals = self.passage, self.found, self.rivals
        first, last, keyness = found.first, found.last, passage.keyness[found.words]
        merit = found.merit(passage, self.names)
        joins_next = np.diff(passage.runs, append=-1) == 0
        before, after = np.r_[0, passage.keyness * joins_next], np.r_[passage.keyness[1:], 0] * joins_next
        return {
            "match": found.match,
            "name_covered": found.name_covered,
            "phrase_covered": found.phrase_covered,
            "official": self.names.official[found.names],
            "margin": merit - rivals.largest(self.is_rival * merit[rivals.other]).clip(LONE_MERIT),
            "rivals": np.log1p(rivals.sum(self.is_rival & (merit[rivals.other] > merit[rivals.own] - RIVAL_MARGIN))),
            "mass": self.names.mass[found.names] / 10,
            "words": (last - first) / 2,
            "keyness": keyness.max(axis=1),
            "least_key": keyness.min(axis=1),
            "edge": np.maximum(before[first], after[last]),
            "known": np.minimum(passage.longest[found.words].min(axis=1) / (last - first + 1), 2),
            "support": np.log(self.support),
            "in_category": rivals.sum(self.is_sibling) / (rivals.sum(self.is_rival) + 1),
        }

    def _usage(self) -> Columns:
        names, own = self.names, self.found.names
        marked, occurs, together = names.marked[own], names.occurs[own], names.together[own]
        return {
            "namesakes": names.namesakes[own],
            "code_names": names.name_counts[self.codes],
            "chapter": names.chapters[self.codes],
            "general": names.is_general[self.codes],
            "marked": marked,
            "share_marked": marked / (occurs + 0.5),
            "together": together,
            "apart": occurs - together,
            "precision": (together + 0.25) / (occurs + 1),
        }

    def _coverage(self) -> Columns:
        """Here each candidate is paired with the words of its name."""
        names, found, holds = self.names, self.found, self.names.holds
        name = _Pairing(holds.indptr[found.names], holds.indptr[found.names + 1] - 1)
        words = holds.indices[name.other]
        used, columns = np.unique(words, return_inverse=True)
        window = _Pairing(found.first[name.own], found.last[name.own])
        said = window.sum(self.passage.meanings[:, used].toarray()[window.other, columns[window.own]]).clip(max=1)
        in_run = self._said_in_runs[:, used].toarray()[self._run_numbers[name.own], columns]
        rarity, necessity, sizes = names.rarity[words], names.necessity[words], name.sum(np.ones(len(words)))
        return {
            "name_words": sizes,
            "missing": name.sum((1 - said) * rarity),
            "missing_needed": name.sum((1 - said) * -np.log1p(-0.98 * necessity)),
            "most_needed": name.largest((1 - said) * necessity),
            "needed_said": name.sum(said * rarity * necessity),
            "literal": name.sum(window.largest(self.passage.literal[window.other] == words[window.own])) / sizes,
            "name_in_run": name.sum(in_run * rarity) / names.mass[found.names],
        }

    def _run(self) -> Columns:
        passage, found, words = self.passage, self.found, self.words
        codes, columns = np.unique(self.codes, return_inverse=True)
        of_codes = self.names.words_of_code[codes].T.tocsr()
        explained = (passage.meanings @ of_codes).toarray()[words.other, columns[words.own]].clip(max=1)
        shared = ((self._said_in_runs * self.names.rarity) @ of_codes).toarray()
        marking = passage.marking[words.other]
        unexplained = (1 - explained) * marking
        return {
            "before": found.first - self.run_first,
            "after": self.run_last - found.last,
            "place": passage.places[found.first],
            "marking": words.sum(marking * self.is_within) / words.sum(self.is_within),
            "marking_first": passage.marking[found.first],
            "marking_last": passage.marking[found.last],
            "code_in_run": shared[self._run_numbers, columns],
            "explained": words.sum(explained * marking),
            "unexplained": words.sum(unexplained),
            "unexplained_within": words.sum(unexplained * self.is_within),
            "unexplained_before": words.sum(unexplained * self.is_before),
        }

    def _associations(self) -> Columns:
        """How often the run's words, when marked, were marked for this code or for its kind."""
        literal, words, columns = self.passage.literal, self.words, {}
        marking = self.passage.marking[words.other]
        for name, grouping in self.names.groupings.items():
            groups, of_candidate = np.unique(grouping.of_code[self.codes], return_inverse=True)
            table = grouping.shares[literal.clip(0)][:, groups].toarray() * (literal >= 0)[:, None]
            shares = table[words.other, of_candidate[words.own]]
            columns[f"{name}_within"] = words.largest(shares * self.is_within)
            columns[f"{name}_beside"] = words.largest(shares * ~self.is_within)
            columns[f"{name}_overall"] = words.sum(shares * marking) / words.sum(marking)
        return columns

    def _comparisons(self, columns: Columns) -> Columns:
        """Against the best candidate for the same words, and the best such in the same category."""
        columns = columns | {
            "trust": columns["precision"] * columns["match"] ** 2 * (columns["together"] > 0),
            "balance": columns["needed_said"] / 4 - columns["missing_needed"],
        }
        return {
            f"{clue}_over_{name}": columns[clue]
            - self.rivals.largest(np.where(chosen, columns[clue][self.rivals.other], -1))
            for clue in COMPARED
            for name, chosen in (("rivals", self.is_rival), ("siblings", self.is_sibling))
        }

    @cached_property
    def _run_numbers(self) -> np.ndarray:
        """Each candidate's row in `_said_in_runs`."""
        return np.unique(self.runs, return_inverse=True)[1]

    @cached_property
    def _said_in_runs(self) -> csr_array:
        runs = words_within(np.unique(self.run_first), np.unique(self.run_last), len(self.passage.runs))
        return (runs @ self.passage.meanings).minimum(1)


class _Pairing:
    """Each row is paired with the numbers from its first to its last. Values come by pair, and results by row."""

    def __init__(self, first: np.ndarray, last: np.ndarray) -> None:
        sizes = last - first + 1
        self.own, self.other = np.repeat(np.arange(len(sizes)), sizes), ranges(first, sizes)
        self._starts = np.cumsum(sizes) - sizes

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values.astype(float), self._starts)

    def largest(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self._starts)
