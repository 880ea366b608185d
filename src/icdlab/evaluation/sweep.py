"""Evaluating a sweep from its trials' saved predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.comparisons import (
    Comparison,
    Pair,
    Runs,
    SeedMean,
    compare,
    correct,
    enough_replicates,
    summarise,
)
from icdlab.evaluation.long_tail import allowance
from icdlab.evaluation.metrics import mean_of_defined
from icdlab.evaluation.results import (
    HEADLINE,
    Evaluation,
    FailedTrial,
    NotesPerCode,
    TrialResult,
    VariantResult,
)
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import ALL_METRICS, TUNED, measure, measure_run, split_scorer
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.thresholds import tune_threshold
from icdlab.evaluation.trials import Trial, best_trials, by_variant, mean_validation
from icdlab.evaluation.use import InUse, Reliability, measure_use

FREQUENCY_GROUPS = {
    "1-10": (1, 10),
    "11-50": (11, 50),
    "51-100": (51, 100),
    "101-500": (101, 500),
    ">500": (501, np.inf),
}


@dataclass(frozen=True)
class Measured:
    """One trial on the test split."""

    runs: dict[str, Runs]  # by metric, under the shared weights
    per_code: dict[str, np.ndarray]
    reliability: dict[str, np.ndarray]


def code_bins(corpus: Corpus) -> dict[str, np.ndarray]:
    """Columns by name: ShifaMind's HEAD, MID and TAIL (16, 16 and 18 of 50), and MCDA's frequency groups."""
    counts, in_train = corpus.targets.sum(axis=0), corpus.targets[corpus.rows("train")].sum(axis=0)
    size = int(0.32 * len(counts) + 0.5)
    thirds = np.split(np.argsort(-in_train, kind="stable"), [size, 2 * size])
    bins = dict(zip(("HEAD", "MID", "TAIL"), thirds, strict=True))
    bins |= {name: np.flatnonzero((counts >= low) & (counts <= high)) for name, (low, high) in FREQUENCY_GROUPS.items()}
    return {name: columns for name, columns in bins.items() if len(columns)}


def evaluate_sweep(corpus: Corpus, trials: list[Trial], settings: EvaluationSettings) -> Evaluation:
    groups, test = by_variant(trials), corpus.rows("test")
    _require_same_task(corpus, [trial for group in groups.values() for trial in group])
    replicates = enough_replicates(settings.replicates, len(groups) - 1)
    weights = patient_weights(corpus.patients[test], replicates, settings.seed)
    patients, bins = len(set(corpus.patients[test])), code_bins(corpus)
    measured = {name: [_measure(corpus, trial, weights, bins) for trial in group] for name, group in groups.items()}
    runs = {
        name: {
            metric: Runs.of_seeds([seed.runs[metric] for seed in seeds], groups[name][0].seeded)
            for metric in seeds[0].runs
        }
        for name, seeds in measured.items()
    }
    validation = mean_validation(trials, settings.metric)
    best = max(validation, key=validation.__getitem__)
    reference = settings.reference if settings.reference in groups else best
    baseline_validation, baseline = _baseline(corpus, weights, settings.metric)
    evaluation = Evaluation(
        data=corpus.record.sensitivity,
        metric=settings.metric,
        best_on_validation=best,
        reference=reference,
        replicates=replicates,
        notes=len(test),
        patients=patients if corpus.record.has_patients else None,
        twins=int(corpus.has_earlier_twin("test").sum()),
        bins={name: len(columns) for name, columns in bins.items()},
        models={
            name: _describe_variant(group, measured[name], runs[name], patients, validation[name]).replace(
                without_twins=_without_twins(corpus, group, settings),
                best_seed=_best_seed(corpus, group, weights, settings.metric),
            )
            for name, group in groups.items()
        },
        baseline={metric: own.interval for metric, own in baseline.items()},
        baseline_validation=baseline_validation,
        comparisons={
            metric: _qualified(
                compare({name: runs[name][metric] for name in runs}, reference, metric, patients), groups
            )
            for metric in dict.fromkeys((settings.metric, *HEADLINE))
        },
        ablations=_qualified(_ablations(groups, runs, settings.metric, patients), groups),
        failed=[FailedTrial(trial=trial.name, error=trial.error) for trial in trials if trial.error],
        codes=NotesPerCode(
            train=corpus.targets[corpus.rows("train")].sum(axis=0).tolist(),
            test=corpus.targets[test].sum(axis=0).tolist(),
        ),
    )
    if settings.reference in (None, reference):
        return evaluation
    notice = f"evaluation.reference is {settings.reference}, which has no finished trial here, so {best} stands in."
    return evaluation.replace(notices=[notice])


def _without_twins(corpus: Corpus, trials: list[Trial], settings: EvaluationSettings) -> dict[str, SeedMean]:
    kept = ~corpus.has_earlier_twin("test")
    if kept.all() or not kept.any():
        return {}
    patients, names = corpus.patients[corpus.rows("test")][kept], dict.fromkeys((settings.metric, *HEADLINE))
    weights = patient_weights(patients, settings.replicates, settings.seed)
    seeds = [
        measure_run(
            split_scorer(corpus, "test", Scores.load(t.folder, "test"), kept), weights, t.record.threshold, names
        )
        for t in trials
    ]
    runs = {name: Runs.of_seeds([seed[name] for seed in seeds], trials[0].seeded) for name in names}
    return {name: summarise(own, len(set(patients))) for name, own in runs.items()}


def _best_seed(corpus: Corpus, trials: list[Trial], weights: np.ndarray, metric: str) -> InUse:
    """The one that a variant's name stands for."""
    [trial], rows = best_trials(trials, metric), corpus.rows("test")
    scorer, record = split_scorer(corpus, "test", Scores.load(trial.folder, "test")), trial.record
    return measure_use(scorer, weights, record.threshold, record.reliance, corpus.patients[rows], corpus.groups(rows))


def _still_improving(trials: list[Trial]) -> bool:
    return any(trial.record.still_improving for trial in trials)


def _qualified(comparisons: list[Comparison], groups: dict[str, list[Trial]]) -> list[Comparison]:
    """A verdict on a model that was cut short is one on its budget too."""

    def qualify(pair: Comparison) -> Comparison:
        names = [name for name in (pair.reference, pair.other) if _still_improving(groups[name])]
        remark = f" {' and '.join(names)} {'were' if names[1:] else 'was'} still improving when training stopped."
        return pair.replace(still_improving=names, sentence=pair.sentence + remark) if names else pair

    return list(map(qualify, comparisons))


def _require_same_task(corpus: Corpus, trials: Sequence[Trial]) -> None:
    for trial in trials:
        if trial.record.task != corpus.record.task:
            raise IcdlabError(f"{trial.name} was trained on another split or label set; run `dvc repro`")


def _measure(corpus: Corpus, trial: Trial, weights: np.ndarray, bins: dict[str, np.ndarray]) -> Measured:
    scorer, tuned = split_scorer(corpus, "test", Scores.load(trial.folder, "test")), trial.record.threshold
    runs = measure_run(scorer, weights, tuned)
    f1 = {"macro_f1": scorer.code_f1(weights, 0.5), "macro_f1_tuned": scorer.code_f1(weights, tuned)}
    for name, columns in bins.items():
        by_code = {"macro_auc": scorer.code_auc(weights)} if name in FREQUENCY_GROUPS else f1
        for metric, table in by_code.items():
            thin = allowance(scorer, tuned if metric.endswith(TUNED) else 0.5, metric.removesuffix(TUNED), columns)
            runs[f"{metric} {name}"] = Runs(mean_of_defined(table[:, columns])[None], allowance=thin)
    per_code = scorer.per_code(tuned) | {"f1_fixed": f1["macro_f1"][0]}
    return Measured(runs, per_code, scorer.reliability())


def _baseline(corpus: Corpus, weights: np.ndarray, metric: str) -> tuple[float, dict[str, Runs]]:
    """Every note gets each code's share of the training notes. Returns `metric` on validation, and all on test."""
    rates = corpus.targets[corpus.rows("train")].mean(axis=0).astype(np.float32)
    val, test = (
        split_scorer(corpus, split, Scores(corpus.labels, np.tile(rates, (len(corpus.rows(split)), 1))))
        for split in ("val", "test")
    )
    threshold = tune_threshold(val.gold, val.scores)
    return float(measure(val, val.ones, threshold, [metric])[metric][0]), measure_run(test, weights, threshold)


def _describe_variant(
    trials: list[Trial], seeds: list[Measured], runs: dict[str, Runs], patients: int, validation: float
) -> VariantResult:
    cells = np.array([seed.reliability["cells"] for seed in seeds])

    def mean_by_bin(name: str) -> list[float]:
        return list((cells * [seed.reliability[name] for seed in seeds]).sum(axis=0) / cells.sum(axis=0).clip(1))

    return VariantResult(
        model=trials[0].model,
        seeded=trials[0].seeded,
        validation=validation,
        still_improving=_still_improving(trials),
        metrics={metric: summarise(values, patients) for metric, values in runs.items()},
        trials={
            trial.seed: TrialResult(
                metrics={metric: seed.runs[metric].interval for metric in ALL_METRICS},
                per_code={rate: seed.per_code[rate].round(4).tolist() for rate in ("precision", "recall", "f1")},
            )
            for trial, seed in zip(trials, seeds, strict=True)
        },
        per_code={
            name: mean_of_defined(np.array([seed.per_code[name] for seed in seeds]).T).round(5).tolist()
            for name in seeds[0].per_code
        },
        reliability=Reliability(
            cells=cells.mean(axis=0).tolist(), stated=mean_by_bin("stated"), observed=mean_by_bin("observed")
        ),
    )


def _ablations(
    groups: dict[str, list[Trial]], runs: dict[str, dict[str, Runs]], metric: str, patients: int
) -> list[Comparison]:
    """Each variant minus the one that it changes. Together they are a family of their own."""
    parents = {name: parent for name, group in groups.items() if (parent := group[0].parent) in groups}
    pairs = [Pair(name, runs[name][metric], parent, runs[parent][metric]) for name, parent in parents.items()]
    return correct(pairs, metric, patients)
