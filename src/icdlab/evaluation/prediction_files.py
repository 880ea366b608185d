"""Anybody's files of gold codes and of predictions, and which metrics such predictions can support."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from icdlab.data.code_checks import mixed_revisions
from icdlab.data.suffixes import unread_suffixes
from icdlab.errors import IcdlabError
from icdlab.evaluation.metrics import AT_THRESHOLD, METRICS, RANKS, WHOLE_MATRIX
from icdlab.files.columns import Columns, Layout
from icdlab.files.ids import Ids, id_in, loose_id, match_notes, plain_id
from icdlab.files.notes import USUAL_COLUMNS
from icdlab.files.tables import Row, find_header, read_table, table_suffix
from icdlab.files.text import open_bytes
from icdlab.knowledge.cells import items_in
from icdlab.knowledge.systems import SYSTEMS, comparable

TRUTHS = dict.fromkeys(("true", "1", "yes"), True) | dict.fromkeys(("false", "0", "no"), False)


@dataclass
class GoldFile:
    path: Path
    codes: dict[str, list[str]] = field(default_factory=dict)
    patients: dict[str, str] = field(default_factory=dict)  # by note, if the file says
    notices: list[str] = field(default_factory=list)


def read_gold(path: Path, columns: Columns = USUAL_COLUMNS) -> GoldFile:
    """Ids and their codes, and perhaps patients. A note without codes has a row with an empty cell."""
    with open_bytes(path) as stream:
        layout = Layout.of(str(path), find_header(stream, str(path), columns.count_known), columns)
    key, patient_ids = layout.id or layout.encounter, Ids("patient")
    if not (key and layout.codes):
        raise layout.lacks("codes" if key else "id", hint="The gold table needs the columns id and code")
    codes: dict[str, list[str]] = {}
    patients: dict[tuple[str, str], int] = {}  # the first row of each note and patient, as they are spelled
    written: Counter[str] = Counter()
    for row in read_table(path, [key, layout.codes[0]]):
        written.update(code for column in layout.codes for code in items_in(row, column, are_codes=False))
        note = _id(row, key)
        codes.setdefault(note, []).extend(code for column in layout.codes for code in codes_in(row, column))
        if layout.patient_id:
            patients.setdefault((note, patient_ids.add(_id(row, layout.patient_id), str(path), row.number)), row.number)
    if not any(codes.values()):
        raise IcdlabError(f"{path} holds no codes")
    gold, spelling, respelled = GoldFile(path), match_notes(codes, str(path), codes, str(path)), patient_ids.settle()
    if doubt := mixed_revisions(written) or unread_suffixes(written, SYSTEMS["none"]):
        gold.notices.append(f"{path}: {doubt}")
    for note, own in codes.items():
        gold.codes.setdefault(spelling[note], []).extend(own)
    for (note, patient), number in patients.items():
        if gold.patients.setdefault(spelling[note], one := respelled.get(patient, patient)) != one:
            raise IcdlabError(f"{path}, row {number}: an earlier row gives this id another patient")
    return gold


@dataclass
class PredictionFile:
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)  # by note and code
    assigned: dict[str, dict[str, bool]] = field(default_factory=dict)  # empty unless the file says

    @property
    def codes(self) -> set[str]:
        return set().union(*self.probabilities.values())

    @property
    def is_whole(self) -> bool:
        """Every note lists every code, and not just because all are assigned."""
        count = len(self.codes)
        only_assigned = self.assigned and all(all(own.values()) for own in self.assigned.values())
        return not only_assigned and all(len(own) == count for own in self.probabilities.values())

    @property
    def may_lack_assigned(self) -> int:
        """How many notes' lists were cut at a length before they reached a code that was not assigned."""
        lengths = {len(own) for own in self.assigned.values() if not all(own.values())}
        if self.is_whole or len(lengths) != 1:
            return 0
        return sum(all(own.values()) and len(own) in lengths for own in self.assigned.values())

    def supported(self, gold: Mapping[str, Sequence[str]]) -> set[str]:
        """The metrics that the codes which it leaves out could not change."""
        if self.is_whole:
            return set(METRICS)
        open_lists = [
            (len(own), len(set(gold[note])))
            for note, own in self.probabilities.items()
            if not own.keys() >= set(gold.get(note, ()))
        ]
        if not open_lists:
            return set(METRICS) - WHOLE_MATRIX
        shortest = min(listed for listed, _ in open_lists)
        at_ranks = {f"{rate}_at_{k}" for rate in ("precision", "recall") for k in RANKS if k <= shortest}
        reaches_ten = all(listed >= max(10, wanted) for listed, wanted in open_lists)
        return {*AT_THRESHOLD, *at_ranks, *["ksi_top10_recall"] * reaches_ten}

    def assigned_to(self, note: str) -> list[str]:
        return [code for code, is_assigned in self.assigned.get(note, {}).items() if is_assigned]


def read_predictions(path: Path, gold: GoldFile) -> PredictionFile:
    """`id,code,probability` and perhaps `assigned`, or the JSON lines of `icdlab predict`. With the gold's ids."""
    file, says_assigned = PredictionFile(), None
    is_lines = table_suffix(path.name) in (".jsonl", ".ndjson", ".json")
    for row in read_table(path, ["id"] if is_lines else ["id", "code", "probability"]):
        note, nested = _id(row, "id"), row.cells.get("codes")
        own = file.probabilities.setdefault(note, {})
        entries = (
            [Row(row.file, row.number, e if isinstance(e, dict) else {}) for e in nested]
            if isinstance(nested, list)
            else [row]
        )
        for entry in entries:
            if not entry.has("code"):
                raise row.error("expected `code` and `probability`, or a list of them under `codes`")
            codes = codes_in(entry)
            if not codes and entry.text("probability").strip():
                raise row.error("there is a probability but no code; delete the row if it is a total")
            for code in codes:
                if own.setdefault(code, probability := _probability(entry)) != probability:
                    raise row.error("this id and code already have another probability")
                said = entry.text("assigned").strip().lower()
                says_assigned = bool(said) if says_assigned is None else says_assigned
                if bool(said) != says_assigned or (said and said not in TRUTHS):
                    raise row.error("'assigned' must be true or false in every row, or in none")
                if said:
                    file.assigned.setdefault(note, {})[code] = TRUTHS[said]
    return _joined(file, path, gold)


def _joined(file: PredictionFile, path: Path, gold: GoldFile) -> PredictionFile:
    notes, joined = file.probabilities.keys(), PredictionFile()
    unknown = set(map(loose_id, notes - gold.codes.keys()))
    is_respelled = bool(unknown) and not unknown.isdisjoint(map(loose_id, gold.codes))
    spelling = match_notes(
        gold.codes if is_respelled else notes, str(gold.path if is_respelled else path), notes, str(path)
    )
    for note, probabilities in file.probabilities.items():
        one = spelling[note] if spelling[note] in gold.codes else plain_id(spelling[note])
        own = joined.probabilities.setdefault(one, probabilities)
        if own is not probabilities and any(own.setdefault(code, p) != p for code, p in probabilities.items()):
            raise IcdlabError(f"{path} has two spellings of the id '{one[:60]}', with two probabilities")
        if note in file.assigned:
            joined.assigned.setdefault(one, {}).update(file.assigned[note])
    return joined


def _id(row: Row, column: str) -> str:
    return id_in(row, column) or row.key(column)


def codes_in(row: Row, column: str = "code") -> list[str]:
    if isinstance(row.cell(column), float) and row.text(column):
        raise row.error(f"'{column}' was saved as a number, which loses zeros; format the column as text")
    return list(map(comparable, items_in(row, column, are_codes=False)))


def _probability(row: Row) -> float:
    text = row.text("probability").replace(",", ".").strip()
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise row.error("'probability' must be a number from 0 to 1")
    return value
