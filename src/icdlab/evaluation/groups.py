"""Figures for each group of notes, and its gap to the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.jackknife import Estimate, Resamples
from icdlab.evaluation.metrics import Scorer, rate_parts
from icdlab.files.records import Record

LEAST_PATIENTS = 20  # a smaller group is neither shown nor named
MOST_NUMBERS = 10  # a column with more is cut at its quartiles
RATES = ("micro_f1", "micro_precision", "micro_recall")
NOT_GIVEN = "(not given)"


class GroupResult(Record):
    name: str
    notes: int
    rates: dict[str, Interval]
    gap: Interval | None  # its micro-F1 minus that of all other notes, unless those are too few to show


class Grouping(Record):
    by: str
    groups: list[GroupResult]
    hidden: int  # groups


def measure_groups(
    scorer: Scorer, resamples: Resamples, threshold: float, columns: Mapping[str, Sequence[str]]
) -> list[Grouping]:
    """`columns` has each note's group, by what they go by."""
    counts = np.column_stack(scorer.decisions(threshold).by_note)

    def parts(members: np.ndarray, rate: str) -> tuple[np.ndarray, np.ndarray]:
        return rate_parts(*(members[:, None] * counts).T)[rate.removeprefix("micro_")]

    def gap_to_others(members: np.ndarray) -> Interval:
        ours, our_reach = resamples.rate_values(*parts(members, "f1"))
        theirs, their_reach = resamples.rate_values(*parts(~members, "f1"))
        return Estimate.of(ours - theirs, our_reach.minus(their_reach)).interval().clipped(-1)

    def is_large(members: np.ndarray) -> bool:
        return len(np.unique(resamples.patients[members])) >= LEAST_PATIENTS

    def result(name: str, members: np.ndarray) -> GroupResult:
        gap = gap_to_others(members) if is_large(~members) else None
        intervals = {rate: resamples.rate(*parts(members, rate)) for rate in RATES}
        return GroupResult(name=name, notes=int(members.sum()), rates=intervals, gap=gap)

    groupings = []
    for by, cells in columns.items():
        names, group, sizes = np.unique(_group_names(cells), return_inverse=True, return_counts=True)
        large = [place for place in np.flatnonzero(sizes >= LEAST_PATIENTS) if is_large(group == place)]
        shown = [result(str(names[place]), group == place) for place in large]
        groupings.append(Grouping(by=by, groups=shown, hidden=len(names) - len(shown)))
    return groupings


def _group_names(cells: Sequence[str]) -> list[str]:
    """Case and spacing do not tell groups apart."""
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(own.casefold(), own) for own in (" ".join(cell.split()) for cell in cells)]
    try:
        numbers = {name: float(name) for name in set(names) if name}
    except ValueError:
        numbers = {}
    if len(numbers) <= MOST_NUMBERS:
        return [name or NOT_GIVEN for name in names]
    cuts = np.unique(np.quantile([numbers[name] for name in names if name], [0.25, 0.5, 0.75], method="lower"))
    bands = [f"{place + 1}: up to {cut:g}" for place, cut in enumerate(cuts)] + [f"{len(cuts) + 1}: over {cuts[-1]:g}"]
    return [bands[np.searchsorted(cuts, numbers[name])] if name else NOT_GIVEN for name in names]
