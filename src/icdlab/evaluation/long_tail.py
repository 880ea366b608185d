"""What a bootstrap cannot see of a macro average over codes with few test notes.

Resampling a code's only note cannot show how the next one would fare, so the spread between such codes stands in.
And a code without any note scores 0, however good the model is at it, so the interval reaches up to what the average
would be if every thin code did as well as they all do together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit
from scipy.stats import t

from icdlab.evaluation.bootstrap import LEVEL, Interval
from icdlab.evaluation.metrics import ALL, Scorer, rate_parts, ratio

THIN_SUPPORT = 10  # a code with fewer test notes is too thin to judge by itself


@dataclass(frozen=True)
class Allowance:
    spread: float = 0.0  # a half-width, independent of the bootstrap's
    below: float = 0.0
    above: float = 0.0
    is_skewed: bool = False  # as an AUC is: most of its distance from 1 comes from a few notes that a sample may lack
    notes: int | None = None  # that bear on the figure, for when it is 0 or 1

    def widen(self, bounds: Interval) -> Interval:
        bounds = bounds if self.notes is None else bounds.off_the_edge(self.notes)
        value = bounds.value
        if value is None or bounds.low is None or bounds.high is None:
            return bounds
        down, up = np.hypot([value - bounds.low, bounds.high - value], self.spread)
        if self.is_skewed and 0.5 < value < 1:
            down = value - expit(logit(value) - down / (value * (1 - value)))
        return bounds.replace(low=float(max(0, value - down - self.below)), high=float(min(1, value + up + self.above)))

    @classmethod
    def mean(cls, seeds: Sequence[Allowance]) -> Allowance:
        spread, below, above = np.mean([(seed.spread, seed.below, seed.above) for seed in seeds], axis=0).tolist()
        return cls(spread, below, above, seeds[0].is_skewed, seeds[0].notes)


def allowance(scorer: Scorer, threshold: float, metric: str, columns: np.ndarray | slice = ALL) -> Allowance:
    """For a metric over these of the scorer's labels."""
    decided = scorer.decisions(threshold)
    cells = decided.assigned if metric.endswith("_precision") else decided.gold
    notes = len(scorer.gold) if metric == "exact_match" else np.count_nonzero(cells[:, columns].sum(axis=1))
    return replace(_for_thin_codes(scorer, threshold, metric, columns), notes=int(notes))


def _for_thin_codes(scorer: Scorer, threshold: float, metric: str, columns: np.ndarray | slice) -> Allowance:
    if not metric.startswith("macro_"):
        return Allowance(is_skewed=metric == "micro_auc")
    hits, assigned, gold = (count[columns] for count in scorer.code_counts(threshold))
    thin, rate = gold < THIN_SUPPORT, metric.split("_")[1]
    if rate == "auc":
        values = scorer.code_auc(scorer.ones)[0][columns]
        return Allowance(_spread(values[thin & np.isfinite(values)], np.isfinite(values).sum()), is_skewed=True)
    top, bottom = rate_parts(hits, assigned, gold)[rate]
    averaged, measured = gold > 0 if metric == "macro_f1_present" else np.ones(len(gold), bool), thin & (bottom > 0)
    if not (averaged.any() and measured.any()):
        return Allowance()
    values, pooled = ratio(top, bottom), top[thin].sum() / bottom[thin].sum()
    spread = _spread(values[measured], int(averaged.sum()))
    gain = max(0.0, np.where(thin, pooled, values).mean() - values[averaged].mean())
    doubt_of_pooled = spread * (thin.sum() / measured.sum() - 1)  # it stands for the unmeasured codes too
    loss = values[averaged].mean() - values.mean()  # the codes that happen to occur may be the easier ones
    return Allowance(spread, float(loss), float(gain + doubt_of_pooled))


def _spread(values: np.ndarray, codes: int) -> float:
    if len(values) < 2:
        return 0.0
    return float(t.ppf((1 + LEVEL) / 2, len(values) - 1) * values.std(ddof=1) * len(values) ** 0.5 / codes)
