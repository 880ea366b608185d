"""Assembling the report: one page that needs no other file, and its tables and figures beside it."""

from collections.abc import Mapping
from pathlib import Path

from icdlab.evaluation.metrics import THIN_SUPPORT
from icdlab.files.atomic import atomic
from icdlab.report import claims, deployment, interpretability, provenance, results
from icdlab.report.figures import FIGURES
from icdlab.report.findings import Findings
from icdlab.report.links import INDEX, relative_links
from icdlab.report.model_page import write_model_pages
from icdlab.report.rendering import draw, render
from icdlab.report.table import Table


def write_report(findings: Findings, out: Path, pages: Mapping[str, Path], restricted_page: Path) -> None:
    """`pages` are those that link to each other. Words of restricted notes go to `restricted_page` alone."""
    tables = {table.name: table for table in _tables(findings) if table.rows}
    for table in tables.values():
        table.save(out / "tables", findings.data)
    model_pages = write_model_pages(findings, out, pages)
    quoted, restricted = interpretability.quoted(findings), findings.corpus.record.sensitivity == "restricted"
    best = findings.evaluation.best_on_validation
    context = {
        "f": findings,
        "cohort": findings.corpus.record,
        "e": findings.evaluation,
        "warning": findings.evaluation.baseline_warning(best, findings.models[best].validation),
        "tables": tables,
        "claim_caveats": claims.caveat_sentences(findings.evaluation.claims),
        "trained_from": provenance.trained_from(findings),
        "figures": draw(FIGURES, findings, out / "figures"),
        "thin_codes": sum(count < THIN_SUPPORT for count in findings.evaluation.codes.test),
        "thin_support": THIN_SUPPORT,
        "hidden_groups": deployment.hidden_groups(findings.evaluation.deployments),
        "broken_promises": deployment.broken_promises(findings.evaluation.deployments),
        "promises_in_brief": deployment.promises_in_brief(findings.evaluation.deployments),
        "links": relative_links({words: page for words, page in pages.items() if page != out / INDEX}, out),
        "model_links": relative_links(model_pages, out),
        "elsewhere": restricted_page.name if restricted and quoted else None,
    }
    shown = interpretability.Quoted() if restricted else quoted
    (out / INDEX).write_text(render("page.html", context | {"quoted": shown, "only_quoted": False}), "utf-8")
    restricted_page.unlink(missing_ok=True)
    if restricted and quoted:
        with atomic(restricted_page) as scratch:
            scratch.write_text(render("page.html", context | {"quoted": quoted, "only_quoted": True}), "utf-8")


def _tables(findings: Findings) -> list[Table]:
    compared = findings.evaluation.comparisons
    others = [pair for metric, pairs in compared.items() if metric != findings.metric for pair in pairs]
    return [
        claims.claims_table(findings.evaluation.claims),
        claims.conditions_table(findings.evaluation.claims),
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
