"""A comparison, with what a reader must know before quoting it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.comparisons import Comparison, Pair, Runs, difference
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.metrics import AT_THRESHOLD, LOWER_IS_BETTER, Scorer
from icdlab.evaluation.scope import CodeLists, Scope
from icdlab.evaluation.scoring import TUNED, runs_at
from icdlab.evaluation.sparse import SparseScores
from icdlab.files.records import Record

BASELINE = "prevalence"
BEST = "_best"  # ends the name of a metric at the threshold that is best in hindsight
LUCK_OF_HINDSIGHT = 0.02  # of the baseline's figure: a guesser gains a little by choosing among thresholds
BASELINE_CELLS = 10_000_000  # beyond so many notes x codes, the baseline lists only the commonest codes


class Caveat(Record):
    kind: Literal["no better than prevalence", "rests on the threshold", "still improving", "overlap not checked"]
    system: str  # that it is about
    sentence: str


class Verdict(Comparison):
    """Its sentence includes its caveats."""

    caveats: list[Caveat] = []

    @classmethod
    def of(cls, comparison: Comparison, caveats: Sequence[Caveat]) -> Self:
        return cls(**dict(comparison), caveats=list(caveats)).replace(
            sentence=" ".join([comparison.sentence, *(caveat.sentence for caveat in caveats)]),
            still_improving=[caveat.system for caveat in caveats if caveat.kind == "still improving"],
        )

    @property
    def is_hollow(self) -> bool:
        """Whether the difference, though real, does not show one model to be the better coder."""
        return any(own.kind in ("no better than prevalence", "rests on the threshold") for own in self.caveats)

    @property
    def in_brief(self) -> str:
        return with_remarks(self.verdict, self.this_run_only, self.caveats)


def with_remarks(verdict: str, this_run_only: bool, caveats: Sequence[Caveat]) -> str:
    remarks = dict.fromkeys(["this run only"] * this_run_only + [caveat.kind for caveat in caveats])
    return f"{verdict} ({'; '.join(remarks)})" if remarks else verdict


def still_improving(system: str) -> Caveat:
    """A verdict on a model that was cut short is one on its budget too."""
    sentence = f"{system} was still improving when training stopped."
    return Caveat(kind="still improving", system=system, sentence=sentence)


def unchecked_overlap(system: str, sentence: str) -> Caveat:
    return Caveat(kind="overlap not checked", system=system, sentence=f"{system}: {sentence}")


def learning_metric(metric: str) -> str:
    """On which to ask whether a model beats the baseline. Assigning every code has a recall of 1, so F1 stands in."""
    mean, _, rate = metric.removesuffix(TUNED).partition("_")
    return metric.replace(rate, "f1") if mean in ("macro", "micro") and rate in ("precision", "recall") else metric


@dataclass(frozen=True)
class BlindBaseline:
    """The most that can be had without reading a note: each code's prevalence here, at the best threshold for that.

    At a model's own threshold the baseline often assigns nothing, and any model that guesses would beat it.
    """

    gold: CodeLists
    scope: Scope
    resamples: Resamples
    _runs: dict[str, Runs] = field(default_factory=dict)

    def caveat(self, system: str, runs: Runs, metric: str) -> Caveat | None:
        """Unless the system is ahead by more than the choice of patients explains."""
        if metric not in self._runs:
            self._runs.update(runs_at(self._scorer, self.resamples, self._threshold(metric), [metric]))
        lead = _lead(Pair(system, runs, BASELINE, self._runs[metric]))
        ours, theirs = runs.interval.value, self._runs[metric].interval.value
        margin = LUCK_OF_HINDSIGHT * (theirs or 0) * (metric in AT_THRESHOLD)
        if lead.low is None or lead.high is None or (-lead.high if metric in LOWER_IS_BETTER else lead.low) > margin:
            return None
        is_ahead = (lead.value or 0) * (-1 if metric in LOWER_IS_BETTER else 1) > 0
        where = ", each at its best threshold" * (metric in AT_THRESHOLD)
        sentence = (
            f"But {system} is no better than the {BASELINE} baseline, which never reads the note: {metric} {ours:.3f} "
            f"against {theirs:.3f}{where}{', which chance can explain' * is_ahead}."
        )
        return Caveat(kind="no better than prevalence", system=system, sentence=sentence)

    @cached_property
    def _counts(self) -> list[tuple[str, int]]:
        """Commonest first. Without all codes, only the labels count."""
        counts, labels = Counter(code for codes in self.gold for code in set(codes)), set(self.scope.labels)
        scored = [(code, count) for code, count in counts.most_common() if self.scope.all_codes or code in labels]
        return scored[: max(100, BASELINE_CELLS // len(self.gold))]

    @cached_property
    def _scorer(self) -> Scorer:
        notes, codes = len(self.gold), [code for code, _ in self._counts]
        rows, columns = np.indices((notes, len(codes)), np.int32).reshape(2, -1)
        rates = np.array([count / notes for _, count in self._counts], np.float32)
        return self.scope.scorer(self.gold, SparseScores(codes, notes, rows, columns, rates[columns]))

    def _threshold(self, metric: str) -> float:
        """A macro average is best with every code assigned, and micro-F1 with some number of the commonest."""
        counts, notes = np.array([count for _, count in self._counts]), len(self.gold)
        if metric == "exact_match" or not len(counts):
            return 0.5
        if metric.startswith("macro"):
            return 0.0
        f1 = np.cumsum(counts) / (notes * np.arange(1, len(counts) + 1) + self._scorer.gold.sum())
        return float((counts[f1.argmax()] - 0.5) / notes)


def threshold_caveat(won: Pair, elsewhere: Mapping[str, Pair]) -> Caveat | None:
    """`won` is the winner against the loser, and `elsewhere` the same at other thresholds, by the metric's name there.

    A lead rests on the threshold if under a quarter of it remains, or under half and no more than chance explains.
    """
    gap = _lead(won).value or 0.0
    for metric, pair in elsewhere.items():
        lead = _lead(pair)
        if lead.value is not None and lead.value < gap / (4 if (lead.low or 0) > 0 else 2):
            where = "thresholds tuned on validation" if metric.endswith(TUNED) else "each one's best threshold here"
            amount = f"leads by {lead.value:.3f}" if lead.value >= 0 else f"is behind by {-lead.value:.3f}"
            sentence = f"This rests on the threshold: at {where}, {won.reference} {amount}."
            return Caveat(kind="rests on the threshold", system=won.reference, sentence=sentence)
    return None


def _lead(pair: Pair) -> Interval:
    """Allowing for patients only. With few seeds, allowing for those too would cast doubt on every verdict."""
    return difference(pair.reference_runs.merged, pair.other_runs.merged).interval()
