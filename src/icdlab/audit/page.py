"""An audit's report. It holds figures only, so it may go to MLflow."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from icdlab.audit.errors import Errors
from icdlab.audit.results import AUDIT_RECORD, Audit
from icdlab.audit.shift import Shift
from icdlab.evaluation.mistakes import Kind
from icdlab.report import use
from icdlab.report.rendering import render
from icdlab.report.table import Table
from icdlab.report.wording import MISSING, figure, metric_name, with_interval

ERROR_PAGE = "errors.html"


def write_audit_report(audit: Audit, errors: Sequence[Errors], out: Path) -> None:
    audit.write(out / AUDIT_RECORD)
    tables = [*summary_tables(audit), *(_per_code(own, place) for place, own in enumerate(errors))]
    for table in tables:
        table.save(out / "tables", f"{audit.name}, {audit.data} data")
    context = {"audit": audit, "tables": tables, "error_page": ERROR_PAGE}
    (out / "index.html").write_text(render("audit.html", context, Path(__file__).parent), encoding="utf-8")


def summary_tables(audit: Audit) -> list[Table]:
    in_use = {name: model.use for name, model in audit.models.items()}
    tables = [_figures(audit), _unknown_codes(audit), _unseen(audit), *(_shift(audit.shift) if audit.shift else ())]
    return [table for table in (*tables, use.groups(in_use), use.operating_points(in_use), _kinds(audit)) if table.rows]


def _figures(audit: Audit) -> Table:
    metrics = next(iter(audit.models.values())).metrics
    rows = [
        [name, figure(model.threshold), *map(with_interval, model.metrics.values())]
        for name, model in audit.models.items()
    ]
    note = "Each model at its own threshold, with a 95% interval that allows for patients."
    header = ["Model", "Threshold", *(metric_name(metric, threshold=False) for metric in metrics)]
    return Table("figures", "Figures", note, header, rows)


def _unknown_codes(audit: Audit) -> Table:
    rows = [
        [name, f"{model.unknown_codes:,}", f"{model.unknown_share:.1%}", with_interval(model.micro_f1_of_all_codes)]
        for name, model in audit.models.items()
        if model.unknown_codes
    ]
    header = ["Model", "Distinct codes", "Share of the gold", "Micro-F1 with them as misses"]
    return Table("unknown-codes", "Gold codes that a model cannot give", "", header, rows)


def _unseen(audit: Audit) -> Table:
    models = audit.models.items()
    rows = [[name, with_interval(model.micro_f1_of_unseen)] for name, model in models if model.micro_f1_of_unseen]
    return Table("unseen", "Without the notes and patients that the study has seen", "", ["Model", "Micro-F1"], rows)


def _shift(shift: Shift) -> Iterator[Table]:
    rows = [
        [
            name,
            f"{own.notes:,}",
            f"{own.median_words:,.0f}",
            f"{own.long_words:,.0f}",
            f"{own.codes_per_note:.1f}",
            f"{own.new_words:.1%}",
        ]
        for name, own in (("The study's validation", shift.study), ("These", shift.here))
    ]
    header = ["Notes", "Count", "Median words", "95th percentile", "Codes per note", "Words new to training"]
    note = "Lengths and words are of samples of at most 2,000 notes."
    yield Table("differences", "How the notes differ from the study's", note, header, rows)
    moved = [[own.code, f"{own.study:.1%}", f"{own.here:.1%}"] for own in shift.moved]
    yield Table("prevalence", "The codes whose prevalence differs most", "", ["Code", "In training", "Here"], moved)


def _kinds(audit: Audit) -> Table:
    kinds = get_args(Kind)
    rows = [
        [name, f"{total:,}", *(f"{model.error_kinds.get(kind, 0) / total:.0%}" for kind in kinds)]
        for name, model in audit.models.items()
        if (total := sum(model.error_kinds.values()))
    ]
    note = (
        "Misses and false alarms, in all notes or a random sample. An error is a wrong leaf if the other side has a "
        "code of its category. Any other has no support if the model points at no affirmed text for that code, "
        "or gives it less than a quarter of the threshold."
    )
    return Table("error-kinds", "Kinds of error", note, ["Model", "Errors", *map(str.capitalize, kinds)], rows)


def _per_code(errors: Errors, place: int) -> Table:
    def rate(hits: int, wrong: int) -> str:
        return figure(hits / (hits + wrong)) if hits + wrong else MISSING

    rows = [
        [row.code, errors.tested.coder.title(row.code), ", ".join(code for code, _ in row.confused_with)]
        + [rate(row.hits, row.false_alarms), rate(row.hits, row.misses)]
        + [str(count) for count in (row.hits, row.misses, row.false_alarms)]
        for row in errors.by_code
    ]
    header = ["Code", "Title", "Confused with", "Precision", "Recall", "Hits", "Misses", "False alarms"]
    return Table(f"per-code-{place + 1}", f"Each code, by {errors.tested.name}", "Most errors first.", header, rows, 3)
