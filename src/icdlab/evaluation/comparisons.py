"""Is one model better than another, given both the test set's noise and the seeds'?

Seeds are neither resampled nor paired by number. Their variance is added to the paired bootstrap's,
and Welch's t allows for how few of them there are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import t

from icdlab.evaluation.bootstrap import LEVEL, Interval, clipped, paired_test, rate_interval
from icdlab.evaluation.metrics import LOWER_IS_BETTER

MAX_SEEDS = 1000


@dataclass(frozen=True)
class Runs:
    """One model's values of one metric: seeds x (1 + replicates), under shared `patient_weights`."""

    values: np.ndarray
    seeded: bool = True  # False if another seed would give the same model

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


def summarise(runs: Runs, patients: int) -> dict[str, Any]:
    """The mean over seeds, with an interval that allows for patients and, if there are several, seeds."""
    if runs.seeds == 1:
        return rate_interval(runs.mean).as_json() | {"sd": None}
    bounds = clipped(_welch(runs.mean, [(runs.deviation, runs.seeds)], patients)[0])
    return bounds.as_json() | {"sd": runs.deviation if np.isfinite(runs.deviation) else None}


def compare(models: Mapping[str, Runs], reference: str, metric: str, patients: int) -> list[dict[str, Any]]:
    """`reference` minus each other model. These comparisons are the family for Holm's correction."""
    family = [(reference, models[reference], name, runs) for name, runs in models.items() if name != reference]
    return correct(family, metric, patients)


def correct(family: Sequence[tuple[str, Runs, str, Runs]], metric: str, patients: int) -> list[dict[str, Any]]:
    """The first of each named pair minus the second, with verdicts after Holm's correction."""
    pairs: list[dict[str, Any]] = [
        {"reference": name, "other": other, "metric": metric} | _compare_pair(first, second, patients, len(family))
        for name, first, other, second in family
    ]
    sign = -1 if metric in LOWER_IS_BETTER else 1
    for pair, corrected in zip(pairs, holm([pair["p"] for pair in pairs]), strict=True):
        pair |= {"p_holm": corrected, "verdict": "not distinguishable"}
        if corrected < 1 - LEVEL:
            pair |= {"verdict": "better" if sign * pair["difference"]["value"] > 0 else "worse", "seeds_needed": None}
        pair["sentence"] = _sentence(pair)
    return pairs


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(1, stepped)[np.argsort(order)]]


def _compare_pair(first: Runs, second: Runs, patients: int, family: int) -> dict[str, Any]:
    differences = first.mean - second.mean
    paired, paired_p = paired_test(differences)
    spreads = [(runs.deviation, runs.seeds) for runs in (first, second) if runs.seeds > 1]
    bounds, p = _welch(differences, spreads, patients) if spreads else (paired, paired_p)
    one_run = first.unknown_spread or second.unknown_spread
    return {
        "difference": bounds.as_json(),
        "p": p,
        "method": "welch" if spreads else "paired bootstrap",
        "paired_bootstrap": paired.as_json() | {"p": paired_p},
        "this_run_only": one_run,
        "seeds_needed": None if one_run else _seeds_needed(differences, spreads, patients, family),
    }


def _welch(values: np.ndarray, spreads: Sequence[tuple[float, int]], patients: int) -> tuple[Interval, float]:
    value, replicates = float(values[0]), values[1:][np.isfinite(values[1:])]
    if len(replicates) < 2 or not np.isfinite(value):
        return Interval(value, np.nan, np.nan), 1.0
    parts = [(deviation**2 / seeds, seeds - 1) for deviation, seeds in spreads]
    parts.append((replicates.var(ddof=1), max(1, min(patients, len(replicates)) - 1)))
    variance = sum(part for part, _ in parts)
    floor = 2 / (len(replicates) + 1)  # part of the variance comes from the replicates, so they limit p here too
    if variance < 1e-24:
        return Interval(value, value, value), 1.0 if abs(value) < 1e-12 else floor
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    margin = t.ppf((1 + LEVEL) / 2, freedom) * variance**0.5
    p = 2 * t.sf(abs(value) / variance**0.5, freedom)
    return Interval(value, value - margin, value + margin), min(1.0, max(floor, float(p)))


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


def _sentence(pair: Mapping[str, Any]) -> str:
    link = "from" if pair["verdict"] == "not distinguishable" else "than"
    claim = f"{pair['reference']} is {pair['verdict']} {link} {pair['other']}"
    if pair["this_run_only"]:
        return f"{claim}. With one seed, this holds for this run only."
    if link == "than":
        return f"{claim}."
    if pair["seeds_needed"]:
        return f"{claim}. About {pair['seeds_needed']} seeds each would settle it."
    return f"{claim}. More seeds would not settle it; a larger test set might."


def enough_replicates(wanted: int, family: int) -> int:
    """The smallest p-value is 2 / (replicates + 1), and Holm multiplies it by the family's size."""
    return max(wanted, 100 * family)
