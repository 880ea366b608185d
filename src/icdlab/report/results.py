"""The tables of predictive performance."""

from collections.abc import Iterator, Sequence

from icdlab.evaluation.claims import FREQUENCY_GROUPS
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.scoring import TUNED
from icdlab.evaluation.verdicts import BASELINE, Verdict
from icdlab.report.findings import Findings
from icdlab.report.published import PUBLISHED, RANKING
from icdlab.report.table import Table
from icdlab.report.wording import MISSING, figure, metric_name, p_value, with_interval

INTERVALS = "Mean over seeds, with a 95% interval that allows for patients and seeds."
STILL_IMPROVING = " (still improving)"
RATES = [f"{mean}_{rate}" for mean in ("macro", "micro") for rate in ("precision", "recall")]


def leaderboard(evaluation: Evaluation, metrics: Sequence[str] = ()) -> Table:
    primary = evaluation.metric
    metrics = list(
        dict.fromkeys(
            [primary, *(metrics or ("macro_f1", "macro_f1_tuned", "micro_f1", "micro_f1_tuned", "macro_auc", "map"))]
        )
    )
    rows = [
        [
            name + STILL_IMPROVING * model.still_improving,
            str(len(model.trials)) if model.seeded else MISSING,
            figure(model.validation),
            figure(model.metrics[primary].sd),
            *(with_interval(model.metrics[metric]) for metric in metrics),
        ]
        for name, model in evaluation.ranked.items()
    ]
    rows.append(
        [
            f"({BASELINE})",
            MISSING,
            figure(evaluation.baseline_validation),
            MISSING,
            *(with_interval(evaluation.baseline[metric]) for metric in metrics),
        ]
    )
    note = (
        f"{evaluation.notes:,} test notes. {INTERVALS} "
        "Validation is the first metric there, and SD its spread between seeds on test. "
        "Tuned thresholds come from validation. The last row gives every note the training prevalence."
    )
    if any(model.still_improving for model in evaluation.models.values()):
        note += " A model that was still improving ran out of training.epochs, and more might raise its figures."
    return Table(
        "leaderboard", "Leaderboard", note, ["Model", "Seeds", "Validation", "SD", *map(metric_name, metrics)], rows
    )


def without_twins(evaluation: Evaluation) -> Table:
    metrics = list(dict.fromkeys([evaluation.metric, "micro_f1_tuned", "macro_f1_tuned", "map"]))
    rows = [
        [name, *(with_interval(model.without_twins[metric]) for metric in metrics)]
        for name, model in evaluation.ranked.items()
        if model.without_twins
    ]
    title = f"Without the {evaluation.twins:,} test notes that have a near-duplicate in train or val"
    return Table("without-duplicates", title, INTERVALS, ["Model", *map(metric_name, metrics)], rows)


def by_model(findings: Findings, name: str, title: str, metrics: Sequence[str], note: str = INTERVALS) -> Table:
    rows = [[model, *(with_interval(found.metrics[m]) for m in metrics)] for model, found in findings.models.items()]
    return Table(name, title, note, ["Model", *map(metric_name, metrics)], rows)


def more_metrics(findings: Findings) -> Iterator[Table]:
    yield by_model(findings, "ranking", "Ranking", ["micro_auc", *RANKING])
    yield by_model(findings, "precision-recall", "Precision and recall at 0.5", RATES)
    yield by_model(
        findings,
        "precision-recall-tuned",
        "Precision and recall, tuned",
        [rate + TUNED for rate in (*RATES, "exact_match")],
    )
    others = [name + suffix for name in ("macro_f1_present", "macro_f1_harmonic") for suffix in ("", TUNED)]
    yield by_model(findings, "other-definitions", "The literature's other definitions", [*others, "ksi_top10_recall"])


def calibration(findings: Findings) -> Table:
    metrics = ("calibration_error", "brier")
    rows = [
        [name, *(with_interval(model.metrics[m]) for m in metrics), with_interval(model.best_seed.calibrated_error)]
        for name, model in findings.models.items()
    ]
    note = f"{INTERVALS} The last column is of the best seed's probabilities, once calibrated on validation."
    header = ["Model", *map(metric_name, metrics), "Error once calibrated"]
    return Table("calibration", "Calibration (lower is better)", note, header, rows)


def published(findings: Findings) -> Iterator[Table]:
    if findings.preset not in PUBLISHED:
        return
    source, metrics, figures = PUBLISHED[findings.preset]
    rows = []
    for name, model in findings.models.items():
        rows.append([name, "here", *(with_interval(model.metrics[metric]) for metric in metrics)])
        if name in figures:
            theirs = dict(zip(metrics, figures[name], strict=False))
            rows.append(["", "published", *(figure(theirs.get(metric)) for metric in metrics)])
    note = f"Published: {source}. They are comparable only if the cohort has the published sizes; see Data."
    yield Table("published", "Beside the published figures", note, ["Model", "", *map(metric_name, metrics)], rows, 2)


def comparisons(name: str, title: str, pairs: Sequence[Verdict]) -> Table:
    rows = [
        [
            f"{pair.reference} − {pair.other}",
            metric_name(pair.metric),
            pair.in_brief,
            with_interval(pair.difference, signed=True),
            p_value(pair.p_holm, pair.p <= pair.least_p),
            with_interval(pair.paired_bootstrap, signed=True),
            p_value(pair.paired_bootstrap.p, pair.paired_bootstrap.p <= pair.least_p),
        ]
        for pair in pairs
    ]
    note = (
        "The verdict follows Holm's p, corrected over the rows of one metric. A difference's interval is at 95%, or "
        "higher where that correction asks for it, so it leaves out 0 just when there is a verdict. "
        "The last two columns resample patients only, as ShifaMind's appendix C does, and ignore seeds."
    )
    if any(pair.is_hollow for pair in pairs):
        note += (
            " No better than prevalence is said of a winner that does not beat a baseline which never reads the note. "
            "A lead rests on the threshold if most of it goes at other thresholds."
        )
    note += "".join(
        f" {sentence}"
        for sentence in dict.fromkeys(
            c.sentence for pair in pairs for c in pair.caveats if c.kind == "overlap not checked"
        )
    )
    header = ["Comparison", "Metric", "Verdict", "Difference", "Holm p", "Patients only", "p"]
    return Table(name, title, note, header, rows, 3)


def bins(findings: Findings) -> Iterator[Table]:
    sizes = findings.evaluation.bins
    thirds = [
        (metric, name) for metric in ("macro_f1", "macro_f1_tuned") for name in sizes if name not in FREQUENCY_GROUPS
    ]
    groups = [("macro_auc", name) for name in sizes if name in FREQUENCY_GROUPS]
    for file, title, columns in (
        ("head-mid-tail", "Macro-F1 on common and rare codes", thirds),
        ("frequency-groups", "Macro-AUC by how often a code occurs", groups),
    ):
        header = [
            f"{name} ({sizes[name]} codes){', tuned' if metric.endswith(TUNED) else ''}" for metric, name in columns
        ]
        rows = [
            [model, *(with_interval(found.metrics[f"{metric} {name}"]) for metric, name in columns)]
            for model, found in findings.models.items()
        ]
        yield Table(file, title, INTERVALS, ["Model", *header], rows)


def per_code(findings: Findings) -> Iterator[Table]:
    cohort, counts, models = findings.corpus.record, findings.evaluation.codes, findings.models
    for name, key, title in (
        ("per-code", "f1", "F1 per code, tuned"),
        ("per-code-fixed", "f1_fixed", "F1 per code at 0.5"),
    ):
        rows = [
            [code, cohort.titles[code], str(counts.train[label]), str(counts.test[label])]
            + [figure(model.per_code[key][label] if counts.test[label] else None) for model in models.values()]
            for label, code in enumerate(cohort.labels)
        ]
        yield Table(name, title, "Mean over seeds.", ["Code", "Title", "Train", "Test", *models], rows, 2)
