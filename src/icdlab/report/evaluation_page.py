"""The report of `icdlab evaluate`. It holds figures only, so it may go to MLflow."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from icdlab.evaluation.errors import KINDS
from icdlab.evaluation.model_evaluation import RECORD, SHOWN_METRICS, ModelEvaluation
from icdlab.evaluation.shift import Shift
from icdlab.report import deployment
from icdlab.report.error_page import ExplainedErrors
from icdlab.report.links import INDEX
from icdlab.report.rendering import render
from icdlab.report.table import Table
from icdlab.report.wording import KIND_MEANINGS, MISSING, figure, metric_name, with_interval


def write_evaluation_report(
    result: ModelEvaluation, errors: Sequence[ExplainedErrors], links: Mapping[str, str], out: Path
) -> None:
    result.write(out / RECORD)
    tables = [*summary_tables(result), *(_per_code(own, place) for place, own in enumerate(errors))]
    for table in tables:
        table.save(out / "tables", f"{result.name}, {result.data} data")
    context = {
        "e": result,
        "tables": tables,
        "links": links,
        "broken_promises": deployment.broken_promises(result.deployments),
        "promises_in_brief": deployment.promises_in_brief(result.deployments, result.is_validation),
    }
    (out / INDEX).write_text(render("evaluation_page.html", context), encoding="utf-8")


def summary_tables(result: ModelEvaluation) -> list[Table]:
    tables = [
        _figures(result),
        _unknown_codes(result),
        _unseen(result),
        *(_shift(result.shift) if result.shift else ()),
    ]
    tables += [deployment.groups(result.deployments), deployment.operating_points(result.deployments), _kinds(result)]
    return [table for table in tables if table.rows]


def _figures(result: ModelEvaluation) -> Table:
    metrics = list(dict.fromkeys([result.metric, *SHOWN_METRICS]))
    rows = [
        [name, figure(model.threshold), *(with_interval(model.metrics[metric]) for metric in metrics)]
        for name, model in result.models.items()
    ]
    note = f"Each model at its own threshold, on {result.codes:,} codes, with a 95% interval that allows for patients."
    header = ["Model", "Threshold", *(metric_name(metric, threshold=False) for metric in metrics)]
    return Table("figures", "Figures", note, header, rows)


def _unknown_codes(result: ModelEvaluation) -> Table:
    rows = [
        [name, f"{model.unknown_codes:,}", f"{model.unknown_share:.1%}"]
        + [with_interval(own) for own in (model.micro_f1_of_all_codes, model.micro_recall_of_all_codes)]
        for name, model in result.models.items()
        if model.unknown_codes
    ]
    header = ["Model", "Distinct codes", "Share of the gold", "Micro-F1 with them as misses", "Recall likewise"]
    return Table("unknown-codes", "Gold codes that a model cannot give", "", header, rows)


def _unseen(result: ModelEvaluation) -> Table:
    models = result.models.items()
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


def _kinds(result: ModelEvaluation) -> Table:
    rows = [
        [name, f"{total:,}", *(f"{model.error_kinds.get(kind, 0):,}" for kind in KINDS)]
        for name, model in result.models.items()
        if (total := sum(model.error_kinds.values()))
    ]
    note = "All misses and false alarms, on every gold code. "
    note += " ".join(f"{kind.capitalize()}: {KIND_MEANINGS[kind]}" for kind in KINDS)
    return Table("error-kinds", "Kinds of error", note, ["Model", "Errors", *map(str.capitalize, KINDS)], rows)


def _per_code(errors: ExplainedErrors, place: int) -> Table:
    def rate(hits: int, wrong: int) -> str:
        return figure(hits / (hits + wrong)) if hits + wrong else MISSING

    rows = [
        [row.code, errors.title(row.code), ", ".join(code for code, _ in row.confused_with)]
        + [rate(row.hits, row.false_alarms), rate(row.hits, row.misses)]
        + [
            str(count)
            for count in (row.hits, row.misses, row.false_alarms, *(row.kinds.get(kind, 0) for kind in KINDS))
        ]
        for row in errors.analysis.by_code
    ]
    header = ["Code", "Title", "Confused with", "Precision", "Recall", "Hits", "Misses", "False alarms"]
    header += [f"Kind: {kind}" for kind in KINDS]
    return Table(
        f"per-code-{place + 1}",
        f"Each code, by {errors.name}",
        "Most errors first, and the codes that the model cannot give last.",
        header,
        rows,
        3,
    )
