"""`icdlab score`: the same metrics and comparisons for anybody's prediction files."""

import math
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
from icdlab.evaluation.scores import ABSENT
from icdlab.files.columns import Columns, Layout
from icdlab.files.notes import USUAL_COLUMNS
from icdlab.files.records import Record
from icdlab.files.tables import Row, find_header, read_table, table_suffix
from icdlab.files.text import open_bytes
from icdlab.knowledge.cells import items_of
from icdlab.knowledge.systems import comparable

MAX_CELLS = 1_000_000_000  # notes x codes
Offered = dict[str, dict[str, float]]  # by note and code


class Scoring(Record):
    systems: dict[str, dict[str, SerializeAsAny[Interval]]]  # by name and metric
    comparisons: list[Comparison]
    threshold: float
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
        gold.codes.setdefault(note, []).extend(code for column in layout.codes for code in _codes(row, column))
        patient = row.key(layout.patient_id) if layout.patient_id else note
        if gold.patients.setdefault(note, patient) != patient:
            raise row.error("an earlier row gives this id another patient")
    if not any(gold.codes.values()):
        raise IcdlabError(f"{path} holds no codes")
    return gold


def read_predictions(path: Path) -> Offered:
    """`id,code,probability`, or the JSON lines of `icdlab predict`."""
    offered: Offered = {}
    is_lines = table_suffix(path.name) in (".jsonl", ".ndjson", ".json")
    for row in read_table(path, ["id"] if is_lines else ["id", "code", "probability"]):
        own, nested = offered.setdefault(row.key("id"), {}), row.cells.get("codes")
        entries = (
            [Row(row.file, row.number, e if isinstance(e, dict) else {}) for e in nested]
            if isinstance(nested, list)
            else [row]
        )
        for entry in entries:
            if not entry.has("code"):
                raise row.error("expected `code` and `probability`, or a list of them under `codes`")
            if not _codes(entry) and entry.text("probability").strip():
                raise row.error("there is a probability but no code; delete the row if it is a total")
            for code in _codes(entry):
                if own.setdefault(code, probability := _probability(entry)) != probability:
                    raise row.error("this id and code already have another probability")
    return offered


def score_systems(
    gold: Gold, systems: Mapping[str, Sequence[Offered]], threshold: float, metric: str, replicates: int
) -> Scoring:
    """A system is one file, or one per seed. The first is compared with each other."""
    if metric not in METRICS:
        raise IcdlabError(f"there is no metric '{metric}'; choose from {', '.join(METRICS)}")
    files = [offered for seeds in systems.values() for offered in seeds]
    notices = [
        notice for name, seeds in systems.items() for offered in seeds for notice in _check_notes(name, offered, gold)
    ]
    notes = sorted(set(gold.codes).union(*files))
    codes = sorted(set().union(*gold.codes.values(), *(own for offered in files for own in offered.values())))
    if len(notes) * len(codes) > MAX_CELLS:
        raise IcdlabError(f"{len(notes):,} notes x {len(codes):,} codes is over the limit of {MAX_CELLS:,} cells")
    truth = indicator([gold.codes.get(note, []) for note in notes], codes).toarray()
    patients = np.array([gold.patients.get(note, note) for note in notes])
    weights = patient_weights(patients, enough_replicates(replicates, len(systems) - 1), seed=42)
    runs, count = {}, len(set(patients))
    for name, seeds in systems.items():
        values = [
            Scorer(truth, _matrix(offered, notes, codes)).compute(weights, threshold, METRICS) for offered in seeds
        ]
        runs[name] = {key: Runs(np.array([value[key] for value in values])) for key in METRICS}
    return Scoring(
        systems={name: {key: _summary(values, count) for key, values in own.items()} for name, own in runs.items()},
        comparisons=compare({name: own[metric] for name, own in runs.items()}, next(iter(systems)), metric, count),
        threshold=threshold,
        notes=len(notes),
        codes=len(codes),
        notices=notices,
    )


def _summary(runs: Runs, patients: int) -> Interval:
    """With `sd` only where there are seeds to differ."""
    mean = summarise(runs, patients)
    return mean if mean.sd is not None else Interval(value=mean.value, low=mean.low, high=mean.high)


def _codes(row: Row, column: str = "code") -> list[str]:
    if isinstance(row.cell(column), float) and row.text(column):
        raise row.error(f"'{column}' was saved as a number, which loses zeros; format the column as text")
    return list(map(comparable, items_of(row.text(column), are_codes=False)))


def _probability(row: Row) -> float:
    text = row.text("probability").replace(",", ".").strip()
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise row.error("'probability' must be a number from 0 to 1")
    return value


def _check_notes(name: str, offered: Offered, gold: Gold) -> list[str]:
    missing, unknown = len(gold.codes.keys() - offered.keys()), len(offered.keys() - gold.codes.keys())
    if 2 * missing > len(gold.codes) or 2 * unknown > len(offered):
        raise IcdlabError(
            f"{name} and the gold file are about different notes: {missing:,} gold ids have no prediction, "
            f"and {unknown:,} predicted ids are not in the gold file"
        )
    known, own = set().union(*gold.codes.values()), set().union(*offered.values())
    if own and known.isdisjoint(own):
        raise IcdlabError(f"{name} and the gold file have no code in common; are they in the same code system?")
    counts = {
        "gold notes have no prediction, and count as missed": missing,
        "notes are not in the gold file, and count as having no codes": unknown,
    }
    return [f"{name}: {count:,} {meaning}." for meaning, count in counts.items() if count]


def _matrix(offered: Offered, notes: list[str], codes: list[str]) -> np.ndarray:
    matrix, place = (np.full((len(notes), len(codes)), ABSENT), {code: column for column, code in enumerate(codes)})
    for row, note in zip(matrix, notes, strict=True):
        own = offered.get(note, {})
        row[[place[code] for code in own]] = list(own.values())
    return matrix
