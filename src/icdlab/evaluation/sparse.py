"""Predictions that list a few of very many codes for each note, and their metrics, without a matrix of all cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from icdlab.evaluation.auc import Ranking
from icdlab.evaluation.metrics import Decisions, Scorer, ratio
from icdlab.evaluation.scores import ABSENT, Scores

DENSE_SHARE = 0.25  # of cells that are listed, from which a plain matrix is the smaller
CODES_AT_ONCE = 64


@dataclass(frozen=True)
class SparseScores:
    """An entry for each code that is listed for a note. Every other cell is `ABSENT`."""

    codes: list[str]
    note_count: int
    notes: np.ndarray  # rising
    columns: np.ndarray  # into `codes`
    probabilities: np.ndarray

    @classmethod
    def of_lists(cls, lists: Sequence[Mapping[str, float]]) -> Self:
        places: dict[str, int] = {}
        columns = np.array([places.setdefault(code, len(places)) for own in lists for code in own], np.int32)
        notes = np.repeat(np.arange(len(lists), dtype=np.int32), list(map(len, lists)))
        return cls(list(places), len(lists), notes, columns, np.array([p for own in lists for p in own.values()]))

    @classmethod
    def of_matrix(cls, scores: Scores) -> Self:
        notes, columns = (own.astype(np.int32) for own in np.nonzero(scores.matrix != ABSENT))
        return cls(scores.codes, len(scores.matrix), notes, columns, scores.matrix[notes, columns])

    @classmethod
    def stack(cls, parts: Sequence[SparseScores]) -> Self:
        codes = list(dict.fromkeys(code for part in parts for code in part.codes))
        aligned, firsts = [part.among(codes) for part in parts], np.cumsum([0, *(own.note_count for own in parts)])
        return cls(
            codes,
            int(firsts[-1]),
            np.concatenate([part.notes + int(first) for part, first in zip(aligned, firsts, strict=False)]),
            np.concatenate([part.columns for part in aligned]),
            np.concatenate([part.probabilities for part in aligned]),
        )

    @property
    def is_dense(self) -> bool:
        return len(self.notes) >= DENSE_SHARE * self.note_count * len(self.codes)

    def among(self, codes: Sequence[str]) -> SparseScores:
        """With exactly these columns."""
        place = {code: index for index, code in enumerate(codes)}
        columns = np.array([place.get(code, -1) for code in self.codes], np.int32)[self.columns]
        kept = columns >= 0
        return SparseScores(list(codes), self.note_count, self.notes[kept], columns[kept], self.probabilities[kept])

    def rows(self) -> Iterator[np.ndarray]:
        """Those of `as_matrix`, one at a time."""
        for start, end in pairwise(np.searchsorted(self.notes, np.arange(self.note_count + 1))):
            row = np.full(len(self.codes), ABSENT, self.probabilities.dtype)
            row[self.columns[start:end]] = self.probabilities[start:end]
            yield row

    def as_matrix(self) -> np.ndarray:
        matrix = np.full((self.note_count, len(self.codes)), ABSENT, self.probabilities.dtype)
        matrix[self.notes, self.columns] = self.probabilities
        return matrix


def gather(batches: Iterable[Scores]) -> Scores | SparseScores:
    """A model's scores for one batch of notes after another, in the form that is smaller."""
    parts = [
        batch if batch.codes and np.mean(batch.matrix != ABSENT) >= DENSE_SHARE else SparseScores.of_matrix(batch)
        for batch in batches
    ]
    dense = [part for part in parts if isinstance(part, Scores)]
    if len(dense) == len(parts) and all(part.codes == dense[0].codes for part in dense):
        return Scores.stack(dense)
    return SparseScores.stack([SparseScores.of_matrix(own) if isinstance(own, Scores) else own for own in parts])


class SparseScorer(Scorer):
    """Gives what a `Scorer` of the whole matrix would.

    Its `gold` and `scores` are N x K: each note's listed and gold codes side by side, padded with `ABSENT`, and
    `columns` says which code each place holds. Whatever looks at one note at a time needs nothing else.
    """

    def __init__(self, gold: csr_array, scores: SparseScores, labels: int, assigned: csr_array | None = None) -> None:
        count, self.width = gold.shape
        gold_notes, gold_columns = gold.nonzero()
        listed, wanted = (
            notes.astype(np.int64) * self.width + columns
            for notes, columns in ((scores.notes, scores.columns), (gold_notes, gold_columns))
        )
        cells = np.union1d(listed, wanted)
        notes = cells // self.width
        places = np.arange(len(cells)) - np.searchsorted(notes, notes)
        shape = (count, int(places.max(initial=0)) + 1)

        def packed(which: np.ndarray, values: np.ndarray, padding: float) -> np.ndarray:
            matrix, found = np.full(shape, padding, values.dtype), np.searchsorted(cells, which)
            matrix[notes[found], places[found]] = values
            return matrix

        self.columns = packed(cells, (cells % self.width).astype(np.int32), self.width)
        is_gold, probabilities = np.ones(len(wanted), bool), scores.probabilities
        super().__init__(packed(wanted, is_gold, False), packed(listed, probabilities, ABSENT), labels, assigned)

    def with_scores(self, scores: np.ndarray) -> SparseScorer:
        """The same cells with other probabilities, which are packed as `self.scores` is."""
        other = SparseScorer.__new__(SparseScorer)
        other.width, other.columns = self.width, self.columns
        Scorer.__init__(other, self.gold, scores, self.labels.stop)
        return other

    def decisions(self, threshold: float) -> Decisions:
        if threshold not in self._decisions:
            assigned = self._cells(self.scores > threshold) if self._given is None else self._given
            self._decisions[threshold] = Decisions(assigned * self._sparse_gold, assigned, self._sparse_gold)
        return self._decisions[threshold]

    def _cells(self, flags: np.ndarray, values: np.ndarray | None = None) -> csr_array:
        notes, places = np.nonzero(flags)
        data = (flags if values is None else values)[notes, places]
        return csr_array((data, (notes, self.columns[notes, places])), (len(flags), self.width))

    @cached_property
    def _sparse_gold(self) -> csr_array:
        return self._cells(self.gold)

    @cached_property
    def _of_labels(self) -> Scorer:
        """Still packed, without the codes that are no labels."""
        is_label = self.columns < self.labels.stop
        return Scorer(self.gold & is_label, np.where(is_label, self.scores, ABSENT))

    @cached_property
    def _bins(self) -> np.ndarray:
        bins = self._of_labels._bins.copy()
        bins[0, :, 0] += self.labels.stop - self.gold.shape[1]  # an unlisted code has the probability 0
        return bins

    @cached_property
    def _pooled(self) -> _ListedRanking:  # type: ignore[override]
        gold, scores = self._of_labels.gold, self._of_labels.scores
        listed = scores != ABSENT
        counts = (csr_array(flags.sum(axis=1)[:, None]) for flags in (gold, gold & listed, listed))
        return _ListedRanking([(np.array([0]), Ranking(gold & listed, scores, pooled=True))], self.labels.stop, *counts)

    @cached_property
    def _by_code(self) -> _ListedRanking:  # type: ignore[override]
        is_listed = self.scores != ABSENT
        gold, found, listed = (
            self._cells(own)[:, self.labels] for own in (self.gold, self.gold & is_listed, is_listed)
        )
        place = self._cells(is_listed, 1 + np.arange(self.scores.size).reshape(self.scores.shape)).tocsc()
        scores, ranked, rankings = np.insert(self.scores, 0, ABSENT), np.flatnonzero(found.sum(axis=0)), []
        for start in range(0, len(ranked), CODES_AT_ONCE):
            codes = ranked[start : start + CODES_AT_ONCE]
            rankings.append((codes, Ranking(found[:, codes].toarray(), scores[place[:, codes].toarray()], False)))
        return _ListedRanking(rankings, 1, gold, found, listed)


@dataclass(frozen=True)
class _ListedRanking:
    """AUC where unlisted cells are tied for last. Only listed positives need a `Ranking`; the rest is counted."""

    rankings: list[tuple[np.ndarray, Ranking]]  # of the listed positives of some groups, with those groups' places
    width: int  # a group's cells in one note
    gold: csr_array  # these three are counts, notes x groups
    found: csr_array  # gold and listed
    listed: csr_array

    def auc(self, weights: np.ndarray) -> np.ndarray:
        gold, found, listed = (weights @ counts.astype(float) for counts in (self.gold, self.found, self.listed))
        notes = weights.sum(axis=1, keepdims=True)
        negatives, listed_negatives = notes * self.width - gold, listed - found
        wrong = (gold - found) * (negatives + listed_negatives) / 2
        for groups, ranking in self.rankings:
            pairs = found[:, groups] * (notes * ranking.width - found[:, groups])
            wrong[:, groups] += np.nan_to_num(1 - ranking.auc(weights)) * pairs
        return 1 - ratio(wrong, gold * negatives, np.nan)

    def above_lowest(self) -> np.ndarray:
        gold, found, listed = (counts.sum(axis=0) for counts in (self.gold, self.found, self.listed))
        above = np.zeros(len(gold))
        for groups, ranking in self.rankings:
            above[groups] = ranking.above_lowest()
        negatives = self.gold.shape[0] * self.width - gold
        return np.where(gold > found, (negatives + listed - found) / 2, above)


def rescored(scorer: Scorer, scores: np.ndarray) -> Scorer:
    """With other probabilities, in the shape of `scorer.scores`, and with no codes assigned beforehand."""
    if isinstance(scorer, SparseScorer):
        return scorer.with_scores(scores)
    return Scorer(scorer.gold, scores, scorer.labels.stop)


def columns_of(scorer: Scorer) -> np.ndarray:
    """The code's column for each place of `scorer.scores`."""
    if isinstance(scorer, SparseScorer):
        return scorer.columns
    return np.broadcast_to(np.arange(scorer.scores.shape[1]), scorer.scores.shape)
