"""What each of a user's tables holds, told from its header, and how notes and diagnoses are joined."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from icdlab.errors import IcdlabError
from icdlab.files.columns import USUAL_NAMES, Columns, Layout, Role, squashed
from icdlab.files.tables import Row, find_header, read_table
from icdlab.files.text import open_bytes

Content = Literal["notes", "diagnoses", "titles", "spans", "unused"]
SAMPLE_ROWS = 5000
# The tables of OMOP's data model that hold neither notes nor diagnoses
OTHER_OMOP_TABLES = re.compile(
    r"person|death|provider|caresite|location|cdmsource|metadata|specimen|measurement|cost|notenlp|vocabulary|domain"
    r"|relationship|factrelationship|payerplanperiod|(visit|procedure)occurrence|visitdetail|\w+era"
    r"|(observation|concept|cohort|drug|device|episode)[a-z]*"
)
LIKE_A_PATIENT = re.compile(
    r"^pt|pat(?!h)|mrn|subj|person|member|client|paciente|chart(?!date|time)|medrec|hosp.*n[ou]"
)
NOT_A_PATIENT = re.compile(
    r"(^|pat|patient|pt)age|date|time|year|month|dob|birth|sex|gender|race|ethnic|class|type|categ|status|dep(t|artment)"
    r"|service|specialty|unit|ward|site|zip|provider|author|physician|doctor|insur|payer|lang|title|source|length"
    r"|count$|^los$|drg|version|score|weight|journal|unnamed"
)
FEW_VALUES, LONGEST_ID = 10, 64  # a column with fewer values names groups, such as wards
DATE_OR_DECIMAL = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ T].*)?|-?\d+\.\d*[1-9]\d*")


@dataclass(frozen=True)
class Table:
    path: Path
    content: Content
    layout: Layout

    def rows(self) -> Iterator[Row]:
        layout = self.layout
        key = layout.id or layout.encounter
        return read_table(self.path, [column for column in (key, layout.text, *layout.codes[:1]) if column])


@dataclass(frozen=True)
class TableSet:
    tables: list[Table]
    by_encounter: bool  # codes belong to encounters, whose notes are joined; or else to single notes
    has_patients: bool

    @classmethod
    def of(cls, paths: Sequence[Path], columns: Columns, groups: Sequence[str] = ()) -> TableSet:
        """Stops with the setting to give wherever it cannot tell."""
        tables = [_table(path, columns, is_alone=len(paths) == 1) for path in paths]
        notes, diagnoses = ([own for own in tables if own.content == content] for content in ("notes", "diagnoses"))
        if not notes:
            raise tables[0].layout.lacks("text")
        for table in notes:
            _require_columns(table.layout, columns, [own.layout for own in diagnoses])
        for group in groups:
            if not any(own.layout.named([group]) for own in notes + diagnoses):
                raise IcdlabError(f"no table of notes or diagnoses has the column '{group}', to give figures by")
        by_encounter = _by_encounter(notes, diagnoses, columns)
        with_patients = [own for own in notes if own.layout.patient_id]
        has_patients = len(with_patients) == len(notes) or any(own.layout.patient_id for own in diagnoses)
        if with_patients and not has_patients:
            raise next(own for own in notes if not own.layout.patient_id).layout.lacks("patient_id")
        if not has_patients and columns.patient_id is not None:
            for table in notes + diagnoses:
                _refuse_possible_patients(table, by_encounter, groups)
        return cls(tables, by_encounter, has_patients)

    def holding(self, content: Content) -> list[Table]:
        return [table for table in self.tables if table.content == content]

    def described(self) -> Iterator[str]:
        for table in self.tables:
            roles = table.layout.by_role if table.content in ("notes", "diagnoses") else {}
            taken = "; ".join(f"{role} is {', '.join(names)}" for role, names in roles.items())
            content = "is not read" if table.content == "unused" else f"holds {table.content}"
            yield f"{table.path.name} {content}{': ' * bool(taken)}{taken}."
        if self.by_encounter:
            yield "The notes of one encounter are joined, and coded as one."


def _table(path: Path, columns: Columns, is_alone: bool) -> Table:
    def count_known(row: list[str]) -> int:
        return columns.count_known(row) + ("title" in map(squashed, row))

    with open_bytes(path) as stream:
        header = find_header(stream, str(path), count_known)
    names = set(map(squashed, header))
    if not is_alone and "text" not in names and OTHER_OMOP_TABLES.fullmatch(squashed(path.name.partition(".")[0])):
        layout = Layout.of(str(path), header, columns)
        if not (layout.text or layout.codes):
            return Table(path, "unused", layout)
    layout = Layout.of(str(path), header, columns)
    if not is_alone and {"id", "code", "start", "end"} <= names:
        return Table(path, "spans", layout)
    if layout.text:
        return Table(path, "notes", layout)
    if not is_alone and {"code", "title"} <= names and not layout.encounter:
        return Table(path, "titles", layout)
    if not is_alone and layout.codes:
        return Table(path, "diagnoses", layout)
    if is_alone:
        raise layout.lacks(*_missing(layout, has_diagnoses=False))
    hint = "Name it with source.columns.text or source.columns.codes, or leave this table out of source.paths"
    raise layout.lacks("text", "codes", hint=hint)


def _missing(layout: Layout, has_diagnoses: bool) -> list[Role]:
    found: dict[Role, object] = {
        "id": layout.id or layout.encounter,
        "text": layout.text,
        "codes": layout.codes or has_diagnoses,
    }
    return [role for role, own in found.items() if not own]


def _require_columns(notes: Layout, columns: Columns, diagnoses: list[Layout]) -> None:
    if missing := _missing(notes, bool(diagnoses)):
        raise notes.lacks(*missing)
    for role in (role for role in USUAL_NAMES if columns.is_set(role) and columns.names(role)):
        found = {squashed(name) for layout in (notes, *diagnoses) for name in layout.by_role.get(role, ())}
        if not found or (role == "codes" and found != set(columns.names(role))):
            raise notes.lacks(role, hint=f"Correct source.columns.{role}")


def _by_encounter(notes: list[Table], diagnoses: list[Table], columns: Columns) -> bool:
    layouts = [table.layout for table in notes + diagnoses]
    has_encounters, has_ids = (all(getattr(own, role) for own in layouts) for role in ("encounter", "id"))
    # A table with the very columns `id` and `codes` gives each note its own codes, whatever else it holds.
    is_by_note = not diagnoses and all(squashed(own.id or "") in columns.names("id")[:1] for own in layouts)
    if has_encounters and (columns.is_set("encounter") or not is_by_note):
        return True
    # In a table of diagnoses, a bare `id` beside an encounter's numbers the rows.
    if not has_ids or any(table.layout.encounter for table in diagnoses):
        hint = (
            "Notes and diagnoses are joined on it; give its name, or a list of its names, in source.columns.encounter"
        )
        raise next(own for own in layouts if not own.encounter).lacks("encounter", hint=hint)
    return False


def _refuse_possible_patients(table: Table, by_encounter: bool, groups: Sequence[str]) -> None:
    layout = table.layout
    known = set(map(squashed, (*layout.used, *groups)))
    others = [name for name in layout.header if name and squashed(name) not in known]
    others = [name for name in others if not NOT_A_PATIENT.search(squashed(name))]
    key = (layout.encounter if by_encounter else layout.id) or ""
    rows = list({row.text(key): row for row in islice(table.rows(), SAMPLE_ROWS)}.values()) if others else []
    for name in others:
        if LIKE_A_PATIENT.search(squashed(name)) or _repeats_like_an_id([row.text(name).strip() for row in rows]):
            raise IcdlabError(
                f"{table.path}: the column '{name[:40]}' may tell patients apart, and a patient's notes must stay on "
                "one side of the split. If it does, set source.columns.patient_id to it; if no column does, to none"
            )


def _repeats_like_an_id(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell]
    distinct = set(values)
    is_like_id = not any(len(value) > LONGEST_ID or DATE_OR_DECIMAL.fullmatch(value) for value in distinct)
    return is_like_id and min(FEW_VALUES, max(3, len(cells) // 4)) <= len(distinct) < len(values)
