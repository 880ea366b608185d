"""Assembling the report: one page that needs no other file, and its tables and figures beside it."""

from pathlib import Path

from icdlab.evaluation.long_tail import THIN_SUPPORT
from icdlab.files.atomic import atomic
from icdlab.report import deployment, interpretability, provenance, results
from icdlab.report.figures import FIGURES
from icdlab.report.findings import Findings
from icdlab.report.model_page import write_model_pages
from icdlab.report.rendering import draw, render
from icdlab.report.table import Table


def write_report(findings: Findings, out: Path, restricted_cases: Path) -> None:
    """Case studies quote notes. Those of restricted data go to `restricted_cases`, and not into `out`."""
    tables = {table.name: table for table in _tables(findings) if table.rows}
    for table in tables.values():
        table.save(out / "tables", findings.data)
    write_model_pages(findings, out)
    cases, restricted = (interpretability.case_studies(findings), findings.corpus.record.sensitivity == "restricted")
    best = findings.evaluation.best_on_validation
    context = {
        "f": findings,
        "cohort": findings.corpus.record,
        "e": findings.evaluation,
        "warning": findings.evaluation.baseline_warning(best, findings.models[best].validation),
        "tables": tables,
        "trained_from": provenance.trained_from(findings),
        "figures": draw(FIGURES, findings, out / "figures"),
        "thin_codes": sum(count < THIN_SUPPORT for count in findings.evaluation.codes.test),
        "thin_support": THIN_SUPPORT,
        "hidden_groups": deployment.hidden_groups(findings.evaluation.deployments),
        "broken_promises": deployment.broken_promises(findings.evaluation.deployments),
        "kept_promises": deployment.kept_promises(findings.evaluation.deployments),
        "elsewhere": restricted_cases.name if restricted and cases else None,
    }
    (out / "index.html").write_text(
        render("page.html", context | {"cases": [] if restricted else cases, "only_cases": False}), "utf-8"
    )
    restricted_cases.unlink(missing_ok=True)
    if restricted and cases:
        with atomic(restricted_cases) as scratch:
            scratch.write_text(render("page.html", context | {"cases": cases, "only_cases": True}), "utf-8")


def _tables(findings: Findings) -> list[Table]:
    compared = findings.evaluation.comparisons
    others = [pair for metric, pairs in compared.items() if metric != findings.metric for pair in pairs]
    return [
        results.leaderboard(findings.evaluation),
        results.without_twins(findings.evaluation),
        *results.published(findings),
        *results.more_metrics(findings),
        results.comparisons("comparisons", "Paired differences", compared[findings.metric]),
        results.comparisons("other-comparisons", "Paired differences on other metrics (exploratory)", others),
        results.comparisons(
            "ablations", "Each variant against the model that it changes", findings.evaluation.ablations
        ),
        *results.bins(findings),
        *results.per_code(findings),
        deployment.operating_points(findings.evaluation.deployments),
        deployment.groups(findings.evaluation.deployments),
        results.calibration(findings),
        *interpretability.concept_tables(findings),
        interpretability.rounding(findings),
        interpretability.top_concepts(findings),
        *interpretability.evidence_tables(findings),
        provenance.cohort(findings),
        provenance.funnel(findings),
        provenance.validation(findings),
        provenance.cost(findings),
    ]
