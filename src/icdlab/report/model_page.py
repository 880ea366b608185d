"""Each kept model's own card, tables and figures, which MLflow shows beside its version."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from icdlab.evaluation.results import TrialResult
from icdlab.evaluation.trials import Trial
from icdlab.report import interpretability
from icdlab.report.card import model_card
from icdlab.report.deployment import broken_promises, operating_points
from icdlab.report.figures import MODEL_FIGURES
from icdlab.report.findings import Findings
from icdlab.report.links import INDEX, relative_links
from icdlab.report.model_paths import CARD, model_report
from icdlab.report.rendering import draw, render
from icdlab.report.table import Table
from icdlab.report.wording import figure, metric_name, with_interval


def write_model_pages(findings: Findings, report: Path, pages: Mapping[str, Path]) -> dict[str, Path]:
    """Each links to `pages`. Returns them by their trials' names."""
    written = {}
    for trial in findings.trials:
        if trial.model_folder:
            out = model_report(report, trial.variant, trial.key)
            _write(trial, findings, out, relative_links({**pages, "Model card": out / CARD}, out))
            written[trial.name] = out / INDEX
    return written


def _write(trial: Trial, findings: Findings, out: Path, links: Mapping[str, str]) -> None:
    out.mkdir(parents=True)
    (out / CARD).write_text(model_card(trial, findings), encoding="utf-8")
    evaluation = findings.evaluation
    result, is_explained = (
        evaluation.models[trial.variant],
        findings.explanation.models[trial.variant].seed == trial.seed,
    )
    alone = replace(findings, trials=[trial], evaluation=evaluation.replace(models={trial.variant: result}))
    tables = [_intervals(result.trials[trial.seed], findings), _per_code(result.trials[trial.seed], findings)]
    if is_explained:  # only a variant's best seed is
        tables.insert(0, operating_points(findings.deployment_of(trial)))
        tables += [*interpretability.evidence_tables(alone), *interpretability.concept_tables(alone)]
    tables = [table for table in tables if table.rows]
    for table in tables:
        table.save(out / "tables", findings.data)
    figures = draw(MODEL_FIGURES if is_explained else {}, alone, out / "figures", formats=("svg",))
    context = {"name": trial.name, "f": findings, "tables": tables, "figures": figures, "links": links}
    baseline = evaluation.baseline_warning("It", trial.record.score(evaluation.metric))
    warnings = [baseline, *broken_promises(findings.deployment_of(trial)), trial.record.overlap_caveat]
    context["warnings"] = list(filter(None, warnings))
    (out / INDEX).write_text(render("model_page.html", context), encoding="utf-8")


def _intervals(result: TrialResult, findings: Findings) -> Table:
    rows = [[metric_name(metric), with_interval(bounds)] for metric, bounds in result.metrics.items()]
    note = (
        f"This seed alone, on {findings.evaluation.notes:,} test notes, with a 95% interval that allows for patients."
    )
    return Table("intervals", "Test metrics", note, ["Metric", "Value"], rows)


def _per_code(result: TrialResult, findings: Findings) -> Table:
    cohort, counts = findings.corpus.record, findings.evaluation.codes
    rows = [
        [code, cohort.titles[code], str(counts.train[label]), str(counts.test[label])]
        + [
            figure(result.per_code[rate][label] if counts.test[label] else None)
            for rate in ("precision", "recall", "f1")
        ]
        for label, code in enumerate(cohort.labels)
    ]
    header = ["Code", "Title", "Train", "Test", "Precision", "Recall", "F1"]
    return Table("per-code", "Each code", "At the tuned threshold.", header, rows, 2)
