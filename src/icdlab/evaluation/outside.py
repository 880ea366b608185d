"""`icdlab score`: the same metrics and comparisons for anybody's prediction files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import SerializeAsAny

from icdlab.data.corpus import indicator
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import Interval, patient_weights
from icdlab.evaluation.comparisons import Comparison, Runs, compare, enough_replicates, summarise
from icdlab.evaluation.metrics import METRICS, Scorer
from icdlab.evaluation.offered import Offered, codes_in
from icdlab.evaluation.scoring import runs_at
from icdlab.files.columns import Columns, Layout
from icdlab.files.notes import USUAL_COLUMNS
from icdlab.files.records import Record
from icdlab.files.tables import find_header, read_table
from icdlab.files.text import open_bytes

MAX_CELLS = 1_000_000_000  # notes x codes
USUAL_THRESHOLD = 0.5
LONGER_LISTS = "`icdlab predict --top K` lists more, and `icdlab evaluate` needs no file."


class Scoring(Record):
    systems: dict[str, dict[str, SerializeAsAny[Interval]]]  # by name and metric
    comparisons: list[Comparison]
    threshold: float | None  # None if every file says itself what it assigned
    as_assigned: list[str]  # the systems that do
    notes: int
    codes: int
    notices: list[str]


@dataclass
class Gold:
    codes: dict[str, list[str]] = field(default_factory=dict)
    patients: dict[str, str] = field(default_factory=dict)
    has_patients: bool = True


def read_gold(path: Path, columns: Columns = USUAL_COLUMNS) -> Gold:
    """Ids and their codes, and perhaps patients. A note without codes has a row with an empty cell."""
    with open_bytes(path) as stream:
        layout = Layout.of(str(path), find_header(stream, str(path), columns.count_known), columns)
    key, gold = layout.id or layout.encounter, Gold(has_patients=bool(layout.patient_id))
    if not (key and layout.codes):
        raise layout.lacks("codes" if key else "id", hint="The gold table needs the columns id and code")
    for row in read_table(path, [key, layout.codes[0]]):
        note = row.key(key)
        gold.codes.setdefault(note, []).extend(code for column in layout.codes for code in codes_in(row, column))
        patient = row.key(layout.patient_id) if layout.patient_id else note
        if gold.patients.setdefault(note, patient) != patient:
            raise row.error("an earlier row gives this id another patient")
    if not any(gold.codes.values()):
        raise IcdlabError(f"{path} holds no codes")
    return gold


def score_systems(
    gold: Gold, systems: Mapping[str, Sequence[Offered]], threshold: float | None, metric: str, replicates: int
) -> Scoring:
    """A system is one file, or one per seed. The first is compared with each other.

    Without a threshold, a file's own `assigned` holds, or else 0.5.
    """
    if metric not in METRICS:
        raise IcdlabError(f"there is no metric '{metric}'; choose from {', '.join(METRICS)}")
    files = [offered for seeds in systems.values() for offered in seeds]
    notices = [
        notice for name, seeds in systems.items() for offered in seeds for notice in _check_notes(name, offered, gold)
    ]
    notes = sorted(set(gold.codes).union(*(offered.probabilities for offered in files)))
    codes = sorted(set().union(*gold.codes.values(), *(offered.codes for offered in files)))
    if len(notes) * len(codes) > MAX_CELLS:
        raise IcdlabError(f"{len(notes):,} notes x {len(codes):,} codes is over the limit of {MAX_CELLS:,} cells")
    truth = indicator([gold.codes.get(note, []) for note in notes], codes).toarray()
    patients = np.array([gold.patients.get(note, note) for note in notes])
    weights = patient_weights(patients, enough_replicates(replicates, len(systems) - 1), seed=42)

    def measure(offered: Offered, names: list[str]) -> dict[str, Runs]:
        is_own = threshold is None and offered.assigned
        assigned = indicator(list(map(offered.assigned_to, notes)), codes) if is_own else None
        scorer = Scorer(truth, offered.matrix(notes, codes), assigned=assigned)
        return runs_at(scorer, weights, USUAL_THRESHOLD if threshold is None else threshold, names)

    runs, count = {}, len(set(patients))
    for name, seeds in systems.items():
        supported = set.intersection(*(offered.supported(gold.codes) for offered in seeds))
        if metric not in supported:
            raise IcdlabError(f"{name} lists too few of each note's codes for {metric}. {LONGER_LISTS}")
        if len(supported) < len(METRICS):
            notices.append(f"{name}: metrics that its unlisted codes could change are left out. {LONGER_LISTS}")
        measured = [measure(offered, [key for key in METRICS if key in supported]) for offered in seeds]
        runs[name] = {key: Runs.of_seeds([seed[key] for seed in measured]) for key in measured[0]}
    all_say = threshold is None and all(offered.assigned for offered in files)
    return Scoring(
        systems={name: {key: _summary(values, count) for key, values in own.items()} for name, own in runs.items()},
        comparisons=compare({name: own[metric] for name, own in runs.items()}, next(iter(systems)), metric, count),
        threshold=None if all_say else USUAL_THRESHOLD if threshold is None else threshold,
        as_assigned=[name for name, seeds in systems.items() if threshold is None and seeds[0].assigned],
        notes=len(notes),
        codes=len(codes),
        notices=notices,
    )


def _summary(runs: Runs, patients: int) -> Interval:
    """With `sd` only where there are seeds to differ."""
    mean = summarise(runs, patients)
    return mean if mean.sd is not None else Interval(value=mean.value, low=mean.low, high=mean.high)


def _check_notes(name: str, offered: Offered, gold: Gold) -> list[str]:
    notes = offered.probabilities.keys()
    missing, unknown = len(gold.codes.keys() - notes), len(notes - gold.codes.keys())
    if 2 * missing > len(gold.codes) or 2 * unknown > len(notes):
        raise IcdlabError(
            f"{name} and the gold file are about different notes: {missing:,} gold ids have no prediction, "
            f"and {unknown:,} predicted ids are not in the gold file"
        )
    if offered.codes and offered.codes.isdisjoint(set().union(*gold.codes.values())):
        raise IcdlabError(f"{name} and the gold file have no code in common; are they in the same code system?")
    counts = {
        "gold notes have no prediction, and count as missed": missing,
        "notes are not in the gold file, and count as having no codes": unknown,
        "notes may have more assigned codes than --top let through": offered.may_lack_assigned,
    }
    return [f"{name}: {count:,} {meaning}." for meaning, count in counts.items() if count]
