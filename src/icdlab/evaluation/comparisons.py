"""Is one model better than another, given both the test set's noise and the seeds'?

Seeds are neither resampled nor paired by number. Their variance is added to that of the paired jackknife,
and Welch's t allows for how few of them there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from icdlab.evaluation.bootstrap import RISK, Interval, paired_test
from icdlab.evaluation.jackknife import NO_REACH, Estimate, Variance
from icdlab.evaluation.metrics import LOWER_IS_BETTER
from icdlab.evaluation.reach import Reach
from icdlab.files.records import Number, Record

MAX_SEEDS = 1000


@dataclass(frozen=True)
class Runs:
    """One model's values of one metric, under `Resamples` that all models share."""

    values: np.ndarray  # seeds x rows of the jackknife
    reach: Reach = NO_REACH
    bootstrap: np.ndarray | None = None  # the seeds' mean under the bootstrap; only verdicts need it
    seeded: bool = True  # False if another seed would give the same model

    @classmethod
    def of_seeds(cls, seeds: Sequence[Runs], seeded: bool = True) -> Runs:
        values, reach = np.concatenate([seed.values for seed in seeds]), np.mean([seed.reach for seed in seeds], axis=0)
        drawn = [seed.bootstrap for seed in seeds if seed.bootstrap is not None]
        return cls(values, Reach(*reach.tolist()), np.mean(drawn, axis=0) if drawn else None, seeded)

    @property
    def interval(self) -> Interval:
        """Of the mean over seeds. It allows for patients and, if there are several, seeds."""
        return Estimate.of(self.mean, self.reach, *self.seed_variance()).interval().clipped()

    @property
    def seeds(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.values.mean(axis=0))

    @property
    def deviation(self) -> float | None:
        return float(self.values[:, 0].std(ddof=1)) if self.seeds > 1 else None

    @property
    def unknown_spread(self) -> bool:
        return self.seeded and self.seeds == 1

    @property
    def merged(self) -> Runs:
        """The mean of these very seeds as one run, whose interval allows for patients only."""
        return Runs(self.mean[None], self.reach, self.bootstrap, seeded=False)

    def minus(self, other: Runs) -> Runs:
        """Another figure of the same model, on other codes, is subtracted seed by seed."""
        return Runs(self.values - other.values, self.reach.minus(other.reach), seeded=self.seeded)

    def seed_variance(self, at_least: int = 0) -> list[Variance]:
        """Of the mean over these seeds, or over `at_least` so many like them. One seed gives none."""
        seeds = max(self.seeds, at_least)
        return [] if self.deviation is None else [Variance(self.deviation**2 / seeds, seeds - 1)]


def difference(first: Runs, second: Runs, seeds: int = 0) -> Estimate:
    """`seeds` supposes at least so many of each model that has several."""
    return contrast(first, [(1.0, second)], seeds)


def contrast(first: Runs, others: Sequence[tuple[float, Runs]], seeds: int = 0) -> Estimate:
    """`first` minus a mean of other models, whose weights add up to 1."""
    values, reach, variances = first.mean, NO_REACH, first.seed_variance(seeds)
    for weight, other in others:
        values, reach = values - weight * other.mean, reach.widest(first.reach.minus_paired(other.reach))
        variances += [Variance(weight**2 * size, freedom) for size, freedom in other.seed_variance(seeds)]
    return Estimate.of(values, reach, *variances)


class SeedMean(Interval):
    sd: Number = None  # between seeds


class PairedTest(Interval):
    p: float


class Comparison(Record):
    """`reference` minus `other`."""

    reference: str
    other: str
    metric: str
    difference: Interval  # at `level`, so it leaves out 0 just when there is a verdict
    level: float = 1 - RISK  # higher where Holm's correction asks for more
    p: float
    method: Literal["jackknife", "welch", "paired bootstrap"]  # the last two are in older records
    paired_bootstrap: PairedTest  # ShifaMind's appendix C, of patients alone
    this_run_only: bool
    seeds_needed: int | None
    least_p: float = 0.0  # that is stated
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


def summarise(runs: Runs) -> SeedMean:
    return SeedMean(**runs.interval.as_json(), sd=runs.deviation)


def correct(family: Sequence[Pair], metric: str) -> list[Comparison]:
    """With verdicts after Holm's correction, and intervals at the risk of the step where it stopped."""
    corrected = holm([_p(pair) for pair in family])
    risk = risk_after(corrected)
    return [_compare_pair(pair, metric, p, risk, len(family)) for pair, p in zip(family, corrected, strict=True)]


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(1, stepped)[np.argsort(order)]]


def risk_after(corrected: Sequence[float]) -> float:
    """That of the step at which Holm's correction stopped."""
    return RISK / max(1, sum(p >= RISK for p in corrected))


def least_p_of_patients(patients: int) -> float:
    """The chance that all of them side with one model."""
    return 2 * 0.5**patients


def _compare_pair(pair: Pair, metric: str, p_holm: float, risk: float, family: int) -> Comparison:
    first, second = pair.reference_runs, pair.other_runs
    estimate, (paired, paired_p) = difference(first, second), paired_test(_bootstrap_differences(pair))
    bounds = estimate.interval(risk).clipped(-1)
    one_run, is_decided = first.unknown_spread or second.unknown_spread, p_holm < RISK
    is_ahead = (estimate.value > 0) != (metric in LOWER_IS_BETTER)
    comparison = Comparison(
        reference=pair.reference,
        other=pair.other,
        metric=metric,
        difference=bounds if _least_p(pair) < risk else bounds.replace(low=-1.0, high=1.0),
        level=1 - risk,
        p=_p(pair),
        p_holm=p_holm,
        verdict=("better" if is_ahead else "worse") if is_decided else "not distinguishable",
        method="jackknife",
        paired_bootstrap=PairedTest(**paired.as_json(), p=paired_p),
        this_run_only=one_run,
        least_p=_least_p(pair),
        unseeded=[name for name, runs in ((pair.reference, first), (pair.other, second)) if not runs.seeded],
        seeds_needed=None if one_run or is_decided else _seeds_needed(pair, family),
    )
    return comparison.replace(sentence=_sentence(comparison))


def _bootstrap_differences(pair: Pair) -> np.ndarray:
    first, second = pair.reference_runs.bootstrap, pair.other_runs.bootstrap
    assert first is not None and second is not None, "the metric was not measured as one that is compared"
    return np.asarray(first - second)


def _least_p(pair: Pair) -> float:
    """No lower than the bootstrap beside it can resolve, nor than the chance that all patients side with one model."""
    patients = len(pair.reference_runs.mean) - 1
    return max(2 / len(_bootstrap_differences(pair)), least_p_of_patients(patients))


def _p(pair: Pair, seeds: int = 0) -> float:
    return min(1.0, max(difference(pair.reference_runs, pair.other_runs, seeds).p, _least_p(pair)))


def _seeds_needed(pair: Pair, family: int) -> int | None:
    """Seeds per model at which the gap seen now would be significant; None if no number would do."""
    counts = [runs.seeds for runs in (pair.reference_runs, pair.other_runs) if runs.seeds > 1]
    seeds = min(counts, default=MAX_SEEDS) + 1
    while seeds <= MAX_SEEDS:
        if _p(pair, seeds) * family < RISK:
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
