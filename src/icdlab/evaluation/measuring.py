"""The one evaluation: `evaluate(gold, systems, scope, ...)`. A sweep, `evaluate`, `score` and `promote` all call it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.evaluation.comparisons import Pair, Runs, SeedMean, correct, enough_replicates, summarise
from icdlab.evaluation.deployment import Deployment, check_calibration, check_operating_points
from icdlab.evaluation.groups import measure_groups
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.metrics import AT_THRESHOLD, Scorer
from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scope import CodeLists, Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import FIXED_THRESHOLD, TUNED, measure_run, runs_at, runs_over
from icdlab.evaluation.sparse import SparseScores, rescored
from icdlab.evaluation.thresholds import best_threshold
from icdlab.evaluation.verdicts import BEST, BlindBaseline, Caveat, Verdict, learning_metric, threshold_caveat


@dataclass(frozen=True)
class Gold:
    codes: CodeLists  # all of each note's, whether or not they are scored
    patients: np.ndarray
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each note's, by what they go by

    @classmethod
    def of(cls, corpus: Corpus, rows: np.ndarray) -> Gold:
        return cls([corpus.codes[row] for row in rows], corpus.patients[rows], corpus.groups(rows))


@dataclass(frozen=True)
class Predictions:
    """Of one trained model, or of one file."""

    scores: Scores | SparseScores
    threshold: float = FIXED_THRESHOLD
    tuned: float | None = None  # on validation; the threshold of the metrics that end in `_tuned`
    assigned: CodeLists | None = None  # in place of `threshold`
    reliance: Reliance | None = None  # to check its operating points and its calibration
    precision: float | None = None  # an operating point that the user asked for


@dataclass(frozen=True)
class System:
    seeds: Iterable[Predictions]  # gone through once, so they may be read one at a time
    metrics: Sequence[str]
    seeded: bool = True  # False if it is these very predictions that are in question
    caveats: Sequence[Caveat] = ()  # for every verdict that it is part of


class LabelSubset(NamedTuple):
    """A macro average over some of the labels."""

    metric: str  # macro_f1, macro_f1_tuned or macro_auc
    columns: np.ndarray


def subset_name(metric: str, group: str | None) -> str:
    """Under which a metric on a group of codes is kept."""
    return f"{metric} {group}" if group else metric


@dataclass(frozen=True)
class Measured:
    """One seed of one system."""

    runs: dict[str, Runs]  # by metric, under the resamples that all systems share
    in_hindsight: dict[str, Runs]  # the compared metrics, at the threshold that is best on these very notes
    per_code: dict[str, np.ndarray]  # at the tuned threshold, if there is one
    reliability: dict[str, np.ndarray]
    deployment: Deployment


def evaluate(
    gold: Gold,
    systems: Mapping[str, System],
    scope: Scope,
    *,
    compared: Sequence[str] = (),
    replicates: int = 1000,
    seed: int = 42,
    subsets: Mapping[str, LabelSubset] | None = None,
) -> Measurement:
    """Every system's metrics on the same resamples of the patients. Verdicts can then be had on those in `compared`."""
    replicates = enough_replicates(replicates, len(systems) - 1)
    resamples = Resamples(gold.patients, replicates, seed)
    compared = compared if len(systems) > 1 else []
    judged = [*compared, *map(learning_metric, compared)]
    thresholded = {name.removesuffix(TUNED) for name in judged}.intersection(AT_THRESHOLD)

    def measure(own: Predictions, metrics: Sequence[str]) -> Measured:
        scorer, tuned = scope.scorer(gold.codes, own.scores, own.assigned), own.tuned or own.threshold
        runs = measure_run(scorer, resamples, own.threshold, tuned, metrics, compared)
        for name, (metric, columns) in (subsets or {}).items():
            threshold = tuned if metric.endswith(TUNED) else own.threshold
            runs[name] = runs_over(scorer, resamples, threshold, metric.removesuffix(TUNED), columns)
        per_code, reliability = {}, {}
        if subsets is not None:
            per_code = scorer.per_code(tuned) | {"f1_fixed": scorer.code_f1(scorer.ones, own.threshold)[0]}
            reliability = scorer.reliability()
        free = scorer if own.assigned is None else rescored(scorer, scorer.scores)
        in_hindsight = _in_hindsight(free, resamples, thresholded)
        return Measured(runs, in_hindsight, per_code, reliability, _deployment(gold, own, scorer, resamples, metrics))

    seeds = {name: [measure(own, system.metrics) for own in system.seeds] for name, system in systems.items()}
    return Measurement(gold, systems, seeds, BlindBaseline(gold.codes, scope, resamples), resamples, subsets or {})


def _in_hindsight(scorer: Scorer, resamples: Resamples, metrics: Iterable[str]) -> dict[str, Runs]:
    runs: dict[str, Runs] = {}
    for is_macro in (True, False):
        if names := [name for name in metrics if name.startswith("macro") == is_macro]:
            runs |= runs_at(scorer, resamples, best_threshold(scorer, is_macro), names)
    return {name + BEST: own for name, own in runs.items()}


def _deployment(
    gold: Gold, own: Predictions, scorer: Scorer, resamples: Resamples, metrics: Sequence[str]
) -> Deployment:
    """Groups are measured at the tuned threshold wherever the metrics are."""
    tuned = own.tuned or own.threshold
    threshold = tuned if any(name.endswith(TUNED) for name in metrics) else own.threshold
    groupings = measure_groups(scorer, resamples, threshold, gold.groups) if gold.groups else []
    if own.reliance is None:
        return Deployment(groupings=groupings)
    all_gold = np.array(list(map(len, gold.codes)))
    calibrated, error = check_calibration(own.reliance, scorer, resamples)
    return Deployment(
        operating_points=check_operating_points(own.reliance, scorer, resamples, tuned, all_gold, own.precision),
        calibrated=calibrated,
        calibrated_error=error,
        groupings=groupings,
    )


@dataclass(frozen=True)
class Measurement:
    gold: Gold
    systems: Mapping[str, System]
    seeds: dict[str, list[Measured]]  # by system
    baseline: BlindBaseline
    resamples: Resamples
    subsets: Mapping[str, LabelSubset]

    @property
    def replicates(self) -> int:
        return self.resamples.replicates

    @property
    def patients(self) -> int:
        return self.resamples.patient_count

    def figures(self, system: str) -> dict[str, SeedMean]:
        """By metric, as means over its seeds."""
        return {metric: summarise(self.runs(system, metric)) for metric in self.seeds[system][0].runs}

    def against_others(self, reference: str, metric: str) -> list[Verdict]:
        return self.verdicts([(reference, other) for other in self.systems if other != reference], metric)

    def verdicts(self, pairs: Sequence[tuple[str, str]], metric: str) -> list[Verdict]:
        """The first of each pair minus the second. They are one family for Holm's correction."""
        family = [self._pair(first, second, metric) for first, second in pairs]
        verdicts = []
        for comparison in correct(family, metric):
            names = [comparison.reference, comparison.other]
            caveats = [caveat for name in names for caveat in self.systems[name].caveats]
            if comparison.verdict != "not distinguishable":
                winner, loser = names if comparison.verdict == "better" else names[::-1]
                caveats = [*self.doubts(winner, loser, metric), *caveats]
            verdicts.append(Verdict.of(comparison, caveats))
        return verdicts

    def doubts(self, winner: str, loser: str, metric: str, group: str | None = None) -> list[Caveat]:
        """Why a real lead may not show the better coder. The baseline is held against all codes, whatever the group."""
        doubts = self.unlearned(winner, metric), self._rests_on_threshold(winner, loser, metric, group)
        return list(filter(None, doubts))

    def has_figure(self, system: str, name: str) -> bool:
        """Whether the metric or subset of that name is defined here. A subset needs a code that has a note."""
        if name in self.subsets and not self.seeds[system][0].per_code["support"][self.subsets[name].columns].any():
            return False
        return self._has(system, name) and bool(np.isfinite(self.runs(system, name).mean[0]))

    def unlearned(self, winner: str, metric: str) -> Caveat | None:
        """Where there is a threshold, the winner gets its best one, as the baseline does."""
        judged = learning_metric(metric).removesuffix(TUNED)
        runs = self.runs(winner, judged + BEST * (judged in AT_THRESHOLD))
        return self.baseline.caveat(winner, runs, judged)

    def _rests_on_threshold(self, winner: str, loser: str, metric: str, group: str | None) -> Caveat | None:
        base = metric.removesuffix(TUNED)
        others = [name for name in (base + TUNED, base + BEST) if name != metric]
        pairs = {
            name: self._pair(winner, loser, subset_name(name, group))
            for name in others
            if all(self._has(system, subset_name(name, group)) for system in (winner, loser))
        }
        return threshold_caveat(self._pair(winner, loser, subset_name(metric, group)), pairs)

    def _has(self, system: str, metric: str) -> bool:
        return metric in self.seeds[system][0].runs or metric in self.seeds[system][0].in_hindsight

    def _pair(self, first: str, second: str, metric: str) -> Pair:
        return Pair(first, self.runs(first, metric), second, self.runs(second, metric))

    def runs(self, system: str, metric: str) -> Runs:
        seeds = [(seed.runs | seed.in_hindsight)[metric] for seed in self.seeds[system]]
        return Runs.of_seeds(seeds, self.systems[system].seeded)
