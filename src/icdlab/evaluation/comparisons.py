"""Is one model better than another, given both the test set's noise and the seeds'?

Seeds are neither resampled nor paired by number. Their variance is added to the paired bootstrap's,
and Welch's t allows for how few of them there are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import t

from icdlab.evaluation.bootstrap import LEVEL, Interval, paired_test, rate_interval
from icdlab.evaluation.long_tail import Allowance
from icdlab.evaluation.metrics import LOWER_IS_BETTER
from icdlab.files.records import Number, Record

MAX_SEEDS = 1000
NO_ALLOWANCE = Allowance()


@dataclass(frozen=True)
class Runs:
    """One model's values of one metric: seeds x (1 + replicates), under shared `patient_weights`."""

    values: np.ndarray
    seeded: bool = True  # False if another seed would give the same model
    allowance: Allowance = NO_ALLOWANCE  # for codes with few test notes

    @classmethod
    def of_seeds(cls, seeds: Sequence[Runs], seeded: bool = True) -> Runs:
        values = np.concatenate([seed.values for seed in seeds])
        return cls(values, seeded, Allowance.mean([seed.allowance for seed in seeds]))

    @property
    def interval(self) -> Interval:
        """Of a single seed."""
        return self.allowance.widen(rate_interval(self.mean))

    @property
    def seeds(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.values.mean(axis=0))

    @property
    def deviation(self) -> float:
        return float(self.values[:, 0].std(ddof=1)) if self.seeds > 1 else 0.0

    @property
    def unknown_spread(self) -> bool:
        return self.seeded and self.seeds == 1


class SeedMean(Interval):
    sd: Number = None  # between seeds


class PairedTest(Interval):
    p: float


class Comparison(Record):
    """`reference` minus `other`."""

    reference: str
    other: str
    metric: str
    difference: Interval
    p: float
    method: Literal["welch", "paired bootstrap"]
    paired_bootstrap: PairedTest  # of patients alone
    this_run_only: bool
    seeds_needed: int | None
    least_p: float = 0.0  # that so many replicates can give
    unseeded: list[str] = []  # of the two, those that every seed gives alike
    p_holm: float = 1.0
    verdict: Literal["better", "worse", "not distinguishable"] = "not distinguishable"
    sentence: str = ""
    still_improving: list[str] = []  # of the two, when their epochs ran out


class Pair(NamedTuple):
    reference: str
    reference_runs: Runs
    other: str
    other_runs: Runs


def summarise(runs: Runs, patients: int) -> SeedMean:
    """The mean over seeds, with an interval that allows for patients and, if there are several, seeds."""
    if runs.seeds == 1:
        return SeedMean(**runs.interval.as_json())
    bounds = runs.allowance.widen(_welch(runs.mean, [(runs.deviation, runs.seeds)], patients)[0])
    return SeedMean(**bounds.as_json(), sd=runs.deviation)


def compare(models: Mapping[str, Runs], reference: str, metric: str, patients: int) -> list[Comparison]:
    """`reference` minus each other model. These comparisons are the family for Holm's correction."""
    family = [Pair(reference, models[reference], name, runs) for name, runs in models.items() if name != reference]
    return correct(family, metric, patients)


def correct(family: Sequence[Pair], metric: str, patients: int) -> list[Comparison]:
    """With verdicts after Holm's correction."""
    comparisons = [_compare_pair(pair, metric, patients, len(family)) for pair in family]
    return list(map(_judged, comparisons, holm([comparison.p for comparison in comparisons]), strict=True))


def _judged(comparison: Comparison, p_holm: float) -> Comparison:
    comparison = comparison.replace(p_holm=p_holm)
    if p_holm < 1 - LEVEL:
        gain = (comparison.difference.value or 0) * (-1 if comparison.metric in LOWER_IS_BETTER else 1)
        comparison = comparison.replace(verdict="better" if gain > 0 else "worse", seeds_needed=None)
    return comparison.replace(sentence=_sentence(comparison))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(1, stepped)[np.argsort(order)]]


def _compare_pair(pair: Pair, metric: str, patients: int, family: int) -> Comparison:
    first, second = pair.reference_runs, pair.other_runs
    differences = first.mean - second.mean
    paired, paired_p = paired_test(differences)
    spreads = [(runs.deviation, runs.seeds) for runs in (first, second) if runs.seeds > 1]
    bounds, p = _welch(differences, spreads, patients) if spreads else (paired, paired_p)
    one_run = first.unknown_spread or second.unknown_spread
    return Comparison(
        reference=pair.reference,
        other=pair.other,
        metric=metric,
        difference=bounds,
        p=p,
        method="welch" if spreads else "paired bootstrap",
        paired_bootstrap=PairedTest(**paired.as_json(), p=paired_p),
        this_run_only=one_run,
        least_p=2 / len(differences),
        unseeded=[name for name, runs in ((pair.reference, first), (pair.other, second)) if not runs.seeded],
        seeds_needed=None if one_run else _seeds_needed(differences, spreads, patients, family),
    )


def _welch(values: np.ndarray, spreads: Sequence[tuple[float, int]], patients: int) -> tuple[Interval, float]:
    value, replicates = float(values[0]), values[1:][np.isfinite(values[1:])]
    if len(replicates) < 2 or not np.isfinite(value):
        return Interval(value=value), 1.0
    parts = [(deviation**2 / seeds, seeds - 1) for deviation, seeds in spreads]
    parts.append((replicates.var(ddof=1), max(1, min(patients, len(replicates)) - 1)))
    variance = sum(part for part, _ in parts)
    floor = 2 / (len(replicates) + 1)  # part of the variance comes from the replicates, so they limit p here too
    if variance < 1e-24:
        return Interval(value=value, low=value, high=value), 1.0 if abs(value) < 1e-12 else floor
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    margin = t.ppf((1 + LEVEL) / 2, freedom) * variance**0.5
    p = 2 * t.sf(abs(value) / variance**0.5, freedom)
    return Interval(value=value, low=value - margin, high=value + margin), min(1.0, max(floor, float(p)))


def _seeds_needed(
    differences: np.ndarray, spreads: Sequence[tuple[float, int]], patients: int, family: int
) -> int | None:
    """Seeds per model at which the gap seen now would be significant; None if no number would do."""
    seeds = min((count for _, count in spreads), default=MAX_SEEDS) + 1
    while seeds <= MAX_SEEDS:
        grown = [(deviation, max(seeds, count)) for deviation, count in spreads]
        if _welch(differences, grown, patients)[1] * family < 1 - LEVEL:
            return seeds
        seeds += 1 + seeds // 10
    return None


def _sentence(pair: Comparison) -> str:
    link = "from" if pair.verdict == "not distinguishable" else "than"
    claim = f"{pair.reference} is {pair.verdict} {link} {pair.other}"
    if pair.this_run_only:
        return f"{claim}. With one seed, this holds for this run only."
    if link == "than":
        return f"{claim}."
    seeded = [name for name in (pair.reference, pair.other) if name not in pair.unseeded]
    if not seeded:
        return f"{claim}. A larger test set might settle it."
    if pair.seeds_needed:
        return (
            f"{claim}. About {pair.seeds_needed} seeds {'each' if seeded[1:] else f'of {seeded[0]}'} would settle it."
        )
    return f"{claim}. More seeds would not settle it; a larger test set might."


def enough_replicates(wanted: int, family: int) -> int:
    """The smallest p-value is 2 / (replicates + 1), and Holm multiplies it by the family's size."""
    return max(wanted, 100 * family)
