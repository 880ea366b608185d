"""Assembling the report: one page that needs no other file, and its tables and figures beside it."""

import base64
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from icdlab.files.atomic import atomic
from icdlab.report import interpretability, provenance, results
from icdlab.report.card import write_cards
from icdlab.report.figures import FIGURES, GREY, STYLE
from icdlab.report.findings import Findings
from icdlab.report.table import Table
from icdlab.report.wording import figure, metric_name, with_interval

ROWS_SHOWN = 100  # longer tables are whole in their CSV files
THIN_SUPPORT = 10  # test notes per code


def write_report(findings: Findings, out: Path, restricted_cases: Path) -> None:
    """Case studies quote notes. Those of restricted data go to `restricted_cases`, and not into `out`."""
    tables = {table.name: table for table in _tables(findings) if table.rows}
    for table in tables.values():
        table.save(out / "tables", findings.data)
    write_cards(findings, out)
    cases, restricted = (interpretability.case_studies(findings), findings.corpus.record.sensitivity == "restricted")
    best = findings.evaluation.best_on_validation
    context = {
        "f": findings,
        "cohort": findings.corpus.record,
        "e": findings.evaluation,
        "warning": findings.evaluation.baseline_warning(best, findings.models[best].validation),
        "tables": tables,
        "figures": _draw(findings, out / "figures"),
        "thin_codes": sum(count < THIN_SUPPORT for count in findings.evaluation.codes.test),
        "elsewhere": restricted_cases.name if restricted and cases else None,
    }
    (out / "index.html").write_text(
        _render(context | {"cases": [] if restricted else cases, "only_cases": False}), "utf-8"
    )
    restricted_cases.unlink(missing_ok=True)
    if restricted and cases:
        with atomic(restricted_cases) as scratch:
            scratch.write_text(_render(context | {"cases": cases, "only_cases": True}), "utf-8")


def _tables(findings: Findings) -> list[Table]:
    compared = findings.evaluation.comparisons
    others = [pair for metric, pairs in compared.items() if metric != findings.metric for pair in pairs]
    return [
        results.leaderboard(findings.evaluation),
        *results.published(findings),
        *results.more_metrics(findings),
        results.comparisons("comparisons", "Paired differences", compared[findings.metric]),
        results.comparisons("other-comparisons", "Paired differences on other metrics (exploratory)", others),
        results.comparisons(
            "ablations", "Each variant against the model that it changes", findings.evaluation.ablations
        ),
        *results.bins(findings),
        *results.per_code(findings),
        results.by_model(findings, "calibration", "Calibration (lower is better)", ["calibration_error", "brier"]),
        *interpretability.concept_tables(findings),
        interpretability.rounding(findings),
        interpretability.top_concepts(findings),
        *interpretability.evidence_tables(findings),
        provenance.funnel(findings),
        provenance.validation(findings),
        provenance.cost(findings),
    ]


def _draw(findings: Findings, folder: Path) -> dict[str, str]:
    """Each figure as SVG and PDF files, and as a data URI for the page."""
    folder.mkdir()
    uris = {}
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        for name, draw in FIGURES.items():
            if drawn := draw(findings):
                drawn.text(1, 0, findings.data, ha="right", va="top", fontsize=7, color=GREY)
                drawn.savefig(folder / f"{name}.svg", metadata={"Date": None}, bbox_inches="tight")
                drawn.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None}, bbox_inches="tight")
                uris[name] = (
                    "data:image/svg+xml;base64," + base64.b64encode((folder / f"{name}.svg").read_bytes()).decode()
                )
    return uris


def _render(context: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    words = {"figure": figure, "metric_name": metric_name, "with_interval": with_interval, "rows_shown": ROWS_SHOWN}
    return environment.get_template("page.html").render(context | words)
