"""How far a figure could move through what the test set happens to lack.

No resampling can show an error that no note makes, or a code that no note has. By the rule of three, what was never
seen may still be expected about three times. So a figure's reach is how far about three more patients could move it.
"""

from typing import NamedTuple

import numpy as np

from icdlab.evaluation.bootstrap import RISK
from icdlab.evaluation.metrics import ALL, Scorer, rate_parts, ratio

UNSEEN_PATIENTS = 3
DISCORDANCE = 0.25  # if two models are each right with chance p, a given one is right alone with p (1 - p) at most


class Reach(NamedTuple):
    down: float = 0.0
    up: float = 0.0

    def widest(self, other: Reach) -> Reach:
        return Reach(max(self.down, other.down), max(self.up, other.up))

    def minus(self, other: Reach) -> Reach:
        """Of the difference of two figures on different notes."""
        return self.widest(Reach(other.up, other.down))

    def minus_paired(self, other: Reach) -> Reach:
        """Of a difference on the same notes, which a patient moves only where the two models disagree."""
        return Reach(*(DISCORDANCE * side for side in self.minus(other)))


def rate_reach(value: float, patients: float, worst: float = 0.0) -> Reach:
    """Of a mean of outcomes between `worst` and 1. For a rate of 0 or 1, this is Clopper and Pearson's bound."""
    unseen = _unseen_share(patients)
    return Reach(unseen * max(0.0, value - worst), unseen * (1 - value))


def metric_reach(
    scorer: Scorer,
    threshold: float,
    metric: str,
    value: float,
    notes_per_patient: float,
    columns: np.ndarray | slice = ALL,
) -> Reach:
    """`value` is the metric's, and `columns` picks the labels of a macro average."""
    if not np.isfinite(value):
        return Reach()
    if metric.endswith("_auc"):
        return _auc_reach(scorer, threshold, metric == "macro_auc", value, notes_per_patient, columns)
    if not metric.startswith("macro_"):
        return rate_reach(value, _outcomes(scorer, threshold, metric) / notes_per_patient)
    hits, assigned, gold = (count[columns] for count in scorer.code_counts(threshold))
    right, decided = rate_parts(hits, assigned, gold)[_rate(metric)]
    rates, patients, averaged = ratio(right, decided), decided / notes_per_patient, len(gold)
    if metric == "macro_f1_present":  # a code without notes would join the average
        rates, averaged = np.where(gold > 0, rates, value), int((gold > 0).sum())
    on_codes = Reach(_most_moved(rates, patients) / averaged, _most_moved(1 - rates, patients) / averaged)
    return on_codes.widest(rate_reach(value, patients.sum()))


def _unseen_share(patients: float) -> float:
    """How common something can be that none of so many patients shows: about 3.7 / patients."""
    return float(1 - (RISK / 2) ** (1 / patients)) if patients > 0 else 1.0


def _most_moved(room: np.ndarray, patients: np.ndarray) -> float:
    """The sum of codes' figures, when each unseen patient goes to the code that it moves most.

    A code's figure is a mean over its `patients`, and `room` is how far from it a new outcome can lie.
    """
    added = np.arange(1, UNSEEN_PATIENTS + 1)[:, None]
    moved_by_each = room * np.diff(added / (patients + added), axis=0, prepend=0)
    return float(np.sort(moved_by_each, axis=None)[-UNSEEN_PATIENTS:].sum())


def _auc_reach(
    scorer: Scorer,
    threshold: float,
    is_macro: bool,
    value: float,
    notes_per_patient: float,
    columns: np.ndarray | slice,
) -> Reach:
    """An AUC is the mean over gold notes of the share of other notes that each outranks.

    A good model's gold note is never last of all, so the worst outcome is the lowest share that was seen. For a single
    code it is one standard deviation below its AUC, at the largest that a share with this mean can have.
    """
    patients = scorer.code_counts(threshold)[2][columns] / notes_per_patient
    lowest_ranks = scorer.lowest_rank(pooled=not is_macro)
    lowest = min(np.nanmin(lowest_ranks[columns]), np.nanmean(lowest_ranks))  # a few codes alone may have been lucky
    without_code = len(scorer.gold) / notes_per_patient - patients.mean()  # unseen ones may outrank it too
    pooled = rate_reach(value, patients.sum(), worst=min(lowest, 1 - _unseen_share(without_code)))
    if not is_macro:
        return pooled
    aucs = scorer.code_auc(scorer.ones)[0][columns]
    aucs, patients = aucs[np.isfinite(aucs)].clip(0, 1), patients[np.isfinite(aucs)]
    on_codes = (_most_moved(room, patients) / len(aucs) for room in (np.sqrt(aucs * (1 - aucs)), 1 - aucs))
    return pooled.widest(Reach(*on_codes))


def _rate(metric: str) -> str:
    return metric.split("_")[1]


def _outcomes(scorer: Scorer, threshold: float, metric: str) -> float:
    """How many single outcomes the metric is a mean of."""
    notes, (hits, assigned, gold) = len(scorer.gold), (cells.sum() for cells in scorer.decisions(threshold))
    if metric.startswith("micro_"):
        return float(rate_parts(hits, assigned, gold)[_rate(metric)][1])
    if metric.startswith("precision_at_"):
        return notes * int(metric.removeprefix("precision_at_"))
    if metric in ("calibration_error", "brier"):
        return notes * len(scorer.code_counts(threshold)[0])
    return notes if metric == "exact_match" else float(gold)
