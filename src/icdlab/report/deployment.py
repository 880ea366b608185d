"""How models would fare in use: their operating points, and their groups."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, get_args

from icdlab.evaluation.deployment import Deployment, OperatingPoint, Outcome, Passed
from icdlab.evaluation.groups import LEAST_PATIENTS, RATES
from icdlab.evaluation.operating import CONFIDENCE
from icdlab.report.table import Table
from icdlab.report.wording import MISSING, figure, metric_name, with_interval


class Promise(NamedTuple):
    """An operating point of one model, for codes or for whole notes."""

    outcome: Outcome
    asked: bool
    sentence: str


def broken_promises(models: Mapping[str, Deployment]) -> list[str]:
    """A sentence for each operating point that did not hold."""
    return [point.sentence for point in _promises(models) if point.outcome == "did not hold"]


def promises_in_brief(models: Mapping[str, Deployment], chose_them: bool = False) -> list[str]:
    """How many held, and a sentence for each other point that was asked for or fell short."""
    points = _promises(models)
    if not points:
        return []
    outcomes = Counter(point.outcome for point in points)
    counts = "; ".join(f"{outcomes[own]} {own}" for own in get_args(Outcome) if outcomes[own])
    lines = [f"Operating points that validation proved, checked on these notes: {counts}."]
    lines += ["These notes chose them, so that is no test."] * chose_them
    others = (point for point in points if point.outcome != "did not hold")
    return lines + [point.sentence for point in others if point.asked or point.outcome == "fell short, within chance"]


def _promises(models: Mapping[str, Deployment]) -> list[Promise]:
    return [
        Promise(passed.outcome(point.precision), point.asked, _sentence(name, point, unit, passed))
        for name, own in models.items()
        for point in own.operating_points
        for unit, passed in (("codes", point.codes), ("whole notes", point.notes))
        if passed
    ]


def _sentence(name: str, point: OperatingPoint, unit: str, passed: Passed) -> str:
    of_notes = "" if unit == "codes" else " on whole notes"
    opening = f"{name}: the operating point for a precision of {point.precision:g}{of_notes} "
    opening += passed.outcome(point.precision)
    if not passed.passed or passed.right is None or passed.total is None:
        return f"{opening}."
    found = f", and they are {passed.right:,} of all {passed.total:,} gold codes" if unit == "codes" else ""
    share = f"{passed.right / passed.passed:.1%}"
    return f"{opening}. Of {passed.passed:,} {unit} that it passed, {passed.right:,} were right ({share}){found}."


def operating_points(models: Mapping[str, Deployment]) -> Table:
    points = [(name, point) for name, own in models.items() for point in own.operating_points]
    has_notes = any(point.notes for _, point in points)
    has_unscored = any(point.notes and point.notes.complete for _, point in points)
    rows = [
        [
            name,
            *(_held(passed, point.precision) for passed in (point.codes, *[point.notes] * has_notes)),
            f"{point.precision:g}",
            figure(point.codes.threshold if point.codes else None),
            *_passed(point.codes),
            *_passed(point.notes),
            *[with_interval(point.notes.complete if point.notes else None)] * has_unscored,
        ]
        for name, point in points
    ]
    note = (
        f"Each threshold is the lowest that validation proves, with {CONFIDENCE:.0%} confidence, to deliver the wanted "
        "precision on notes like its own, and a dash says that none does. The other figures are of the notes of this "
        "report. Codes found is a share of all gold codes, with those that the model cannot give. Notes cleared is the "
        "share whose whole set of codes would go unreviewed."
    )
    if has_unscored:
        note += " The promise for a note is about the scored codes. The last column counts every gold code."
    header = ["Model", "On these notes", *["For whole notes"] * has_notes, "Wanted precision", "Threshold"]
    header += ["Codes found", "Their precision", "Notes cleared", "Of them right", *["Complete"] * has_unscored]
    return Table("operating-points", "Operating points, and whether they held", note, header, rows, 2 + has_notes)


def _held(passed: Passed | None, wanted: float) -> str:
    return passed.outcome(wanted) if passed else "none is proven"


def _passed(passed: Passed | None) -> list[str]:
    return [with_interval(passed.share), with_interval(passed.precision)] if passed else [MISSING, MISSING]


def groups(models: Mapping[str, Deployment]) -> Table:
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


def hidden_groups(models: Mapping[str, Deployment]) -> str:
    hidden = [f"{own.hidden:,} of {own.by}" for own in next(iter(models.values())).groupings if own.hidden]
    return f"Groups of fewer than {LEAST_PATIENTS} patients are not shown: {', '.join(hidden)}." if hidden else ""
