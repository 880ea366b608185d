"""The tables of how models would fare in use."""

from collections.abc import Mapping

from icdlab.evaluation.groups import LEAST_PATIENTS, RATES
from icdlab.evaluation.operating import CONFIDENCE
from icdlab.evaluation.reliance import Passed
from icdlab.evaluation.use import InUse
from icdlab.report.table import Table
from icdlab.report.wording import MISSING, figure, metric_name, with_interval


def operating_points(models: Mapping[str, InUse]) -> Table:
    rows = [
        [
            name,
            f"{point.precision:g}",
            figure(point.codes.threshold if point.codes else None),
            *_passed(point.codes),
            *_passed(point.notes),
        ]
        for name, use in models.items()
        for point in use.operating_points
    ]
    note = (
        f"Each threshold is the lowest that validation proves, with {CONFIDENCE:.0%} confidence, to deliver the wanted "
        "precision, and a dash says that none does. The other figures are of the notes of this report: the share of "
        "gold codes that are found, and the share of notes whose whole set of codes could go unreviewed."
    )
    header = [
        "Model",
        "Wanted precision",
        "Threshold",
        "Codes found",
        "Their precision",
        "Notes cleared",
        "Of them right",
    ]
    return Table("operating-points", "What could go unreviewed", note, header, rows)


def _passed(passed: Passed | None) -> list[str]:
    return [with_interval(passed.share), with_interval(passed.precision)] if passed else [MISSING, MISSING]


def groups(models: Mapping[str, InUse]) -> Table:
    rows = [
        [
            name,
            f"{grouping.by}: {group.name}",
            f"{group.notes:,}",
            *(with_interval(group.rates[rate]) for rate in RATES),
            with_interval(group.gap, signed=True),
        ]
        for name, use in models.items()
        for grouping in use.groupings
        for group in grouping.groups
    ]
    note = (
        "The gap is a group's micro-F1 minus that of all other notes. Intervals are not corrected for the number of "
        f"groups, and groups may differ in their codes. {hidden_groups(models)}"
    )
    header = ["Model", "Group", "Notes", *(metric_name(rate, threshold=False) for rate in RATES), "Gap"]
    return Table("groups", "By group", note.strip(), header, rows, 2)


def hidden_groups(models: Mapping[str, InUse]) -> str:
    hidden = [f"{own.hidden:,} of {own.by}" for own in next(iter(models.values())).groupings if own.hidden]
    return f"Groups of fewer than {LEAST_PATIENTS} patients are not shown: {', '.join(hidden)}." if hidden else ""
