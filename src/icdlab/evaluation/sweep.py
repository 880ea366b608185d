"""Evaluating a sweep from its trials' saved predictions."""

from collections.abc import Iterator, Sequence

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.claims import FREQUENCY_GROUPS, THIRDS, Claim
from icdlab.evaluation.comparisons import SeedMean
from icdlab.evaluation.deployment import Reliability
from icdlab.evaluation.judging import judge_claims
from icdlab.evaluation.measuring import Gold, LabelSubset, Measurement, Predictions, System, evaluate, subset_name
from icdlab.evaluation.metrics import ALL, mean_of_defined
from icdlab.evaluation.results import HEADLINE, Evaluation, FailedTrial, NotesPerCode, TrialResult, VariantResult
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import ALL_METRICS, measure, split_scorer
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.thresholds import tune_threshold
from icdlab.evaluation.trials import Trial, best_trials, by_variant, mean_validation
from icdlab.evaluation.verdicts import BASELINE, still_improving, unchecked_overlap


def code_bins(corpus: Corpus) -> dict[str, np.ndarray]:
    """Columns by name: ShifaMind's HEAD, MID and TAIL (16, 16 and 18 of 50), and MCDA's frequency groups."""
    counts, in_train = corpus.targets.sum(axis=0), corpus.targets[corpus.rows("train")].sum(axis=0)
    size = int(0.32 * len(counts) + 0.5)
    thirds = np.split(np.argsort(-in_train, kind="stable"), [size, 2 * size])
    bins = dict(zip(THIRDS, thirds, strict=True))
    bins |= {name: np.flatnonzero((counts >= low) & (counts <= high)) for name, (low, high) in FREQUENCY_GROUPS.items()}
    return {name: columns for name, columns in bins.items() if len(columns)}


def label_subsets(bins: dict[str, np.ndarray], claims: Sequence[Claim]) -> dict[str, LabelSubset]:
    """Each paper's metrics on its own groups, and whatever else the claims ask for."""
    f1 = ("macro_f1", "macro_f1_tuned")  # together, to see whether a lead rests on the threshold
    wanted = [(metric, group) for group in THIRDS for metric in f1] + [("macro_auc", own) for own in FREQUENCY_GROUPS]
    for claim in claims:
        wanted += [
            (metric, group) for group in claim.groups for metric in (f1 if claim.metric in f1 else [claim.metric])
        ]
    return {subset_name(metric, group): LabelSubset(metric, bins[group]) for metric, group in wanted if group in bins}


def evaluate_sweep(corpus: Corpus, trials: list[Trial], settings: EvaluationSettings) -> Evaluation:
    groups, test, bins = by_variant(trials), corpus.rows("test"), code_bins(corpus)
    _require_same_task(corpus, [trial for group in groups.values() for trial in group])
    compared = list(dict.fromkeys((settings.metric, *HEADLINE)))
    best_seeds = {trial.variant: trial for trial in best_trials(trials, settings.metric)}
    measurement = evaluate(
        Gold.of(corpus, test),
        {name: _system(group, ALL_METRICS, deployed=best_seeds[name]) for name, group in groups.items()},
        Scope.of(corpus.record),
        compared=list(dict.fromkeys([*compared, *(claim.metric for claim in settings.claims)])),
        replicates=settings.replicates,
        seed=settings.seed,
        subsets=label_subsets(bins, settings.claims),
    )
    validation = mean_validation(trials, settings.metric)
    best = max(validation, key=validation.__getitem__)
    reference = settings.reference if settings.reference in groups else best
    baseline_validation, baseline = _baseline(corpus, settings, measurement.replicates)
    without_twins = _without_twins(corpus, groups, compared, settings)
    ablations = [(name, parent) for name, group in groups.items() if (parent := group[0].parent) in groups]
    notice = f"evaluation.reference is {settings.reference}, which has no finished trial here, so {best} stands in."
    return Evaluation(
        data=corpus.record.sensitivity,
        metric=settings.metric,
        best_on_validation=best,
        reference=reference,
        replicates=measurement.replicates,
        notes=len(test),
        patients=measurement.patients if corpus.record.has_patients else None,
        twins=int(corpus.has_earlier_twin("test").sum()),
        bins={name: len(columns) for name, columns in bins.items()},
        models={
            name: _describe_variant(group, measurement, validation[name]).replace(
                without_twins=without_twins.get(name, {}),
                best_seed=measurement.seeds[name][group.index(best_seeds[name])].deployment,
            )
            for name, group in groups.items()
        },
        baseline=baseline,
        baseline_validation=baseline_validation,
        comparisons={metric: measurement.against_others(reference, metric) for metric in compared},
        ablations=measurement.verdicts(ablations, settings.metric),
        claims=judge_claims(settings.claims, measurement, {trial.variant for trial in trials if trial.error}),
        failed=[FailedTrial(trial=trial.name, error=trial.error) for trial in trials if trial.error],
        codes=NotesPerCode(
            train=corpus.targets[corpus.rows("train")].sum(axis=0).tolist(),
            test=corpus.targets[test].sum(axis=0).tolist(),
        ),
        notices=[] if settings.reference in (None, reference) else [notice],
    )


def _system(
    trials: list[Trial], metrics: Sequence[str], kept: np.ndarray | slice = ALL, deployed: Trial | None = None
) -> System:
    """A variant, on the test notes that `kept` picks. `deployed` is the seed that its name stands for."""

    def seeds() -> Iterator[Predictions]:
        for trial in trials:
            scores, reliance = Scores.load(trial.folder, "test"), trial.record.reliance if trial is deployed else None
            yield Predictions(
                Scores(scores.codes, scores.matrix[kept]), tuned=trial.record.threshold, reliance=reliance
            )

    name, overlaps = trials[0].variant, dict.fromkeys(trial.record.overlap_caveat for trial in trials)
    caveats = [still_improving(name)] * _still_improving(trials)
    caveats += [unchecked_overlap(name, sentence) for sentence in overlaps if sentence]
    return System(seeds(), metrics, trials[0].seeded, caveats)


def _without_twins(
    corpus: Corpus, groups: dict[str, list[Trial]], metrics: list[str], settings: EvaluationSettings
) -> dict[str, dict[str, SeedMean]]:
    kept = ~corpus.has_earlier_twin("test")
    if kept.all() or not kept.any():
        return {}
    gold, scope = Gold.of(corpus, corpus.rows("test")[kept]), Scope.of(corpus.record)
    systems = {name: _system(group, metrics, kept) for name, group in groups.items()}
    measurement = evaluate(gold, systems, scope, replicates=settings.replicates, seed=settings.seed)
    return {name: measurement.figures(name) for name in groups}


def _still_improving(trials: list[Trial]) -> bool:
    return any(trial.record.still_improving for trial in trials)


def _require_same_task(corpus: Corpus, trials: Sequence[Trial]) -> None:
    for trial in trials:
        if trial.record.task != corpus.record.task:
            raise IcdlabError(f"{trial.name} was trained on another split or label set; run `dvc repro`")


def _baseline(corpus: Corpus, settings: EvaluationSettings, replicates: int) -> tuple[float, dict[str, Interval]]:
    """Every note gets each code's share of the training notes. Returns the metric on validation, and all on test."""
    rates = corpus.targets[corpus.rows("train")].mean(axis=0).astype(np.float32)
    val, test = (Scores(corpus.labels, np.tile(rates, (len(corpus.rows(own)), 1))) for own in ("val", "test"))
    scorer = split_scorer(corpus, "val", val)
    tuned = tune_threshold(scorer.gold, scorer.scores)
    gold, systems = (
        Gold.of(corpus, corpus.rows("test")),
        {BASELINE: System([Predictions(test, tuned=tuned)], ALL_METRICS)},
    )
    measurement = evaluate(gold, systems, Scope.of(corpus.record), replicates=replicates, seed=settings.seed)
    validation = float(measure(scorer, scorer.ones, tuned, [settings.metric])[settings.metric][0])
    return validation, {metric: runs.interval for metric, runs in measurement.seeds[BASELINE][0].runs.items()}


def _describe_variant(trials: list[Trial], measurement: Measurement, validation: float) -> VariantResult:
    seeds = measurement.seeds[trials[0].variant]
    cells = np.array([seed.reliability["cells"] for seed in seeds])

    def mean_by_bin(name: str) -> list[float]:
        return list((cells * [seed.reliability[name] for seed in seeds]).sum(axis=0) / cells.sum(axis=0).clip(1))

    return VariantResult(
        model=trials[0].model,
        seeded=trials[0].seeded,
        validation=validation,
        still_improving=_still_improving(trials),
        metrics=measurement.figures(trials[0].variant),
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
