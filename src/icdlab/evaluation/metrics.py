"""Every metric, written once, as a function of weights on the notes.

A point estimate gives each note the weight 1. The jackknife gives 0 to the notes that it leaves out, and the
bootstrap the number of times that a note's patient was drawn. So whatever needs sorting is sorted once, for all rows.

Shapes: N notes, L codes, R rows of weights. A code is assigned if its probability is above the
threshold. A metric that is undefined is NaN, except F1, precision and recall, which are then 0.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from icdlab.evaluation.auc import Ranking
from icdlab.evaluation.scores import ABSENT

ALL = slice(None)
RANKS = (5, 8, 15)
CALIBRATION_BINS = 10
THIN_SUPPORT = 10  # a code with fewer test notes is too thin to judge by itself
AT_THRESHOLD = (
    *(f"{mean}_{rate}" for mean in ("macro", "micro") for rate in ("f1", "precision", "recall")),
    "macro_f1_present",  # over the codes that occur in the gold (Edin et al., KSI)
    "macro_f1_harmonic",  # of macro precision and macro recall (CAML, LAAT, PLM-ICD)
    "exact_match",  # the share of notes whose codes are all right
)
THRESHOLD_FREE = (
    "macro_auc",
    "micro_auc",
    *(f"{rate}_at_{k}" for rate in ("precision", "recall") for k in RANKS),
    "map",
    "ksi_top10_recall",
    "calibration_error",
    "brier",
)
METRICS = AT_THRESHOLD + THRESHOLD_FREE
LOWER_IS_BETTER = frozenset({"calibration_error", "brier"})
WHOLE_MATRIX = frozenset({"calibration_error", "brier"})  # these need every cell's probability


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    return np.divide(top, bottom, out=out, where=bottom > 0)


def rate_parts(hits: np.ndarray, assigned: np.ndarray, gold: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each rate's numerator, and the number of decisions that it rests on."""
    return {"precision": (hits, assigned), "recall": (hits, gold), "f1": (hits, (assigned + gold) / 2)}


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1), np.nan)


def _count(flags: np.ndarray) -> np.ndarray:
    """Of each row's true values. Packed into bits, they are counted several times as fast."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1)


def _by_column(cells: csr_array) -> np.ndarray:
    return np.bincount(cells.indices, cells.data, cells.shape[1]).astype(float)


class Decisions(NamedTuple):
    """Each is notes x codes."""

    hits: csr_array
    assigned: csr_array
    gold: csr_array

    @property
    def by_note(self) -> list[np.ndarray]:
        """How many of each every note has."""
        return [cells.sum(axis=1) for cells in self]

    @property
    def is_exact(self) -> np.ndarray:
        """For each note, whether it has neither a miss nor a false alarm."""
        hits, assigned, gold = self.by_note
        return np.asarray(2 * hits == assigned + gold)


class Scorer:
    """Gold codes and probabilities, both N x L.

    Macro averages, AUCs and calibration run over the first `labels` columns. Columns beyond them
    are codes outside the label set, which count in the micro rates and in the rankings. Where a system
    has said itself which codes it `assigned`, no threshold is applied.
    """

    def __init__(
        self, gold: np.ndarray, scores: np.ndarray, labels: int | None = None, assigned: csr_array | None = None
    ) -> None:
        self.gold, self.scores, self._given = gold.astype(bool, copy=False), scores, assigned
        self.labels, self._rows_at_once = slice(labels), max(1, 2**19 // max(1, gold.shape[1]))
        self._decisions: dict[float, Decisions] = {}
        self._last_auc = (np.empty(0), np.empty(0))

    def point(self, threshold: float = 0.5, names: Iterable[str] = METRICS) -> dict[str, float]:
        values = self.compute(self.ones, threshold, names)
        return {name: float(value[0]) for name, value in values.items()}

    @cached_property
    def ones(self) -> np.ndarray:
        return np.ones((1, len(self.gold)))

    def compute(self, weights: np.ndarray, threshold: float, names: Iterable[str]) -> dict[str, np.ndarray]:
        """For weights of R x N, each named metric's R values."""
        names = list(names)
        rates = self._rates(weights, threshold) if set(names) & set(AT_THRESHOLD) else {}
        return {name: rates[name] if name in rates else self._threshold_free[name](weights) for name in names}

    def code_f1(self, weights: np.ndarray, threshold: float) -> np.ndarray:
        """R x labels."""
        return ratio(*rate_parts(*self._counts(weights, threshold))["f1"])[:, self.labels]

    def code_auc(self, weights: np.ndarray) -> np.ndarray:
        """R x labels."""
        if weights is self.ones:
            return self._own_auc
        if self._last_auc[0] is not weights:
            self._last_auc = (weights, self._by_code.auc(weights))
        return self._last_auc[1]

    def lowest_rank(self, pooled: bool) -> np.ndarray:
        """The share of negatives that the lowest positive outranks: for each label, or for all together.

        It is NaN where the AUC is.
        """
        gold = _by_column(self._sparse_gold)[self.labels]
        negatives = len(self.gold) - gold
        if pooled:
            gold, negatives = gold.sum(keepdims=True), negatives.sum(keepdims=True)
        above = (self._pooled if pooled else self._by_code).above_lowest()
        return 1 - ratio(above, negatives * (gold > 0), np.nan)

    def code_counts(self, threshold: float) -> list[np.ndarray]:
        """Each label's hits, assignments and gold notes."""
        return [_by_column(cells)[self.labels] for cells in self.decisions(threshold)]

    def decisions(self, threshold: float) -> Decisions:
        if threshold not in self._decisions:
            assigned = csr_array(self.scores > threshold) if self._given is None else self._given
            self._decisions[threshold] = Decisions(assigned * self._sparse_gold, assigned, self._sparse_gold)
        return self._decisions[threshold]

    def per_code(self, threshold: float) -> dict[str, np.ndarray]:
        hits, assigned, gold = self.code_counts(threshold)
        return {
            "support": gold,
            "precision": ratio(hits, assigned),
            "recall": ratio(hits, gold),
            "f1": self.code_f1(self.ones, threshold)[0],
            "auc": self.code_auc(self.ones)[0],
        }

    def reliability(self) -> dict[str, np.ndarray]:
        """Per bin of probability: its cells, their mean probability and the share that are gold."""
        cells, stated, observed = self._bins[:3].sum(axis=1)
        return {"cells": cells, "stated": ratio(stated, cells), "observed": ratio(observed, cells)}

    def _counts(self, weights: np.ndarray, threshold: float) -> list[np.ndarray]:
        return [weights @ cells for cells in self.decisions(threshold)]

    def _rates(self, weights: np.ndarray, threshold: float) -> dict[str, np.ndarray]:
        hits, assigned, gold = self._counts(weights, threshold)
        parts = rate_parts(hits, assigned, gold)
        rates = {}
        for name, (top, bottom) in parts.items():
            rates[f"micro_{name}"] = ratio(top.sum(axis=1), bottom.sum(axis=1))
            rates[f"macro_{name}"] = ratio(top, bottom)[:, self.labels].mean(axis=1)
        f1 = np.where(gold > 0, ratio(*parts["f1"]), np.nan)
        precision, recall = rates["macro_precision"], rates["macro_recall"]
        rates["macro_f1_present"] = mean_of_defined(f1[:, self.labels])
        rates["macro_f1_harmonic"] = ratio(2 * precision * recall, precision + recall)
        rates["exact_match"] = ratio(weights @ self.decisions(threshold).is_exact, weights.sum(axis=1))
        return rates

    @cached_property
    def _threshold_free(self) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
        metrics: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "macro_auc": lambda weights: mean_of_defined(self.code_auc(weights)),
            "micro_auc": lambda weights: self._pooled.auc(weights)[:, 0],
            "calibration_error": self._calibration_error,
            "brier": lambda weights: self._per_cell(weights, weights @ self._bins[3].sum(axis=1)),
        }
        return metrics | {name: partial(self._mean_over_notes, name) for name in THRESHOLD_FREE if name not in metrics}

    @cached_property
    def _sparse_gold(self) -> csr_array:
        return csr_array(self.gold)

    @cached_property
    def _by_code(self) -> Ranking:
        return Ranking(self.gold[:, self.labels], self.scores[:, self.labels], pooled=False)

    @cached_property
    def _own_auc(self) -> np.ndarray:
        return self._by_code.auc(self.ones)

    @cached_property
    def _pooled(self) -> Ranking:
        return Ranking(self.gold[:, self.labels], self.scores[:, self.labels], pooled=True)

    def _mean_over_notes(self, name: str, weights: np.ndarray) -> np.ndarray:
        values = self._per_note[name]
        return ratio(weights @ np.nan_to_num(values), weights @ np.isfinite(values), np.nan)

    @cached_property
    def _per_note(self) -> dict[str, np.ndarray]:
        """Ranking metrics per note; those that divide by its gold codes are NaN if it has none.

        Tied codes share their places at a cut-off. In MAP they all take the last of their ranks.
        """
        notes, codes = np.nonzero(self.gold)
        own = self.scores[notes, codes]
        above, tied, gold_reached = (np.zeros(len(notes)) for _ in range(3))
        for start in range(0, len(notes), self._rows_at_once):
            part = slice(start, start + self._rows_at_once)
            others, level = self.scores[notes[part]], own[part, None]
            above[part], tied[part] = _count(others > level), _count(others == level)
            gold_reached[part] = _count((others >= level) & self.gold[notes[part]])
        size = self.gold.sum(axis=1)

        def total(per_gold_code: np.ndarray) -> np.ndarray:
            return np.bincount(notes, per_gold_code * (own != ABSENT), len(size))

        def found(k: int | np.ndarray) -> np.ndarray:
            return total(np.clip((k - above) / tied, 0, 1))

        values = {
            "map": ratio(total(gold_reached / (above + tied)), size, np.nan),
            "ksi_top10_recall": ratio(found(np.maximum(10, size)[notes]), size, np.nan),
        }
        for k in RANKS:
            values |= {f"precision_at_{k}": found(k) / k, f"recall_at_{k}": ratio(found(k), size, np.nan)}
        return values

    @cached_property
    def _bins(self) -> np.ndarray:
        """4 x notes x bins of probability: cells, summed probability, gold cells and summed squared error."""
        tables = []
        for start in range(0, len(self.gold), self._rows_at_once):
            part = np.s_[start : start + self._rows_at_once, self.labels]
            stated, gold = np.maximum(self.scores[part], 0), self.gold[part]
            bins = np.clip(np.ceil(stated * CALIBRATION_BINS).astype(int) - 1, 0, CALIBRATION_BINS - 1)
            keys = (bins + CALIBRATION_BINS * np.arange(len(gold))[:, None]).ravel()
            sums = (None, stated.ravel(), gold.ravel(), np.square(stated - gold).ravel())
            tables.append([np.bincount(keys, values, len(gold) * CALIBRATION_BINS) for values in sums])
        return np.concatenate(tables, axis=1).reshape(4, -1, CALIBRATION_BINS)

    def _calibration_error(self, weights: np.ndarray) -> np.ndarray:
        _, stated, observed, _ = self._bins
        return self._per_cell(weights, np.abs(weights @ (stated - observed)).sum(axis=1))

    def _per_cell(self, weights: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return ratio(totals, weights @ self._bins[0].sum(axis=1), np.nan)
