"""A user's own tables: notes, and their codes beside them or in tables of diagnoses."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from icdlab.data.extract import CODES, DATE, NOTES, TITLES, TRAITS, Extract
from icdlab.data.given_splits import split_of
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.evidence import read_span_table
from icdlab.data.sources.source import Source
from icdlab.data.sources.table_set import Table, TableSet
from icdlab.errors import IcdlabError
from icdlab.files.columns import Layout
from icdlab.files.ids import LARGEST_EXACT, id_in
from icdlab.files.named import data_files
from icdlab.files.note_rows import NoteRows, note_rows
from icdlab.files.notes import Note
from icdlab.files.reviews import is_review_file
from icdlab.files.tables import TABLE_SUFFIXES, Row, read_table, table_suffix
from icdlab.knowledge.cells import EMPTY
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.revisions import OTHER, RevisionColumns
from icdlab.text.markup import plain

BATCH_ROWS = 2000
SHORT_CELL = 10  # characters
UNSAID = ("", "null", "nan", "n/a", "#n/a")  # `none` may be a group
NO_PATIENT = EMPTY - {"na"}  # which may be initials
NO_DATE = EMPTY | {"nat"}
CERTAINTY_COLUMNS = ("diagnosesicherheit", "diagsich", "icdsicherheit", "sicherheit")  # of ICD-10-GM


class PlainTable(Source):
    reads_whole_folders = True

    def check(self, settings: SourceSettings) -> None:
        """Any labels will do."""

    def files(self, path: Path) -> list[Path]:
        """A folder's .json files are more often descriptions than tables, so those are read only by name."""
        if not path.is_dir():
            return [path]
        return [file for file in data_files(path) if table_suffix(file.name) in TABLE_SUFFIXES - {".json"}]

    def require_files(self, settings: SourceSettings) -> None:
        super().require_files(settings)
        for path in settings.paths:
            if not self.files(path):
                raise IcdlabError(f"source.paths: {path} holds no table")

    def reviews(self, settings: SourceSettings) -> list[Path]:
        return list(filter(is_review_file, self._paths(settings)))

    def preview(self, settings: SourceSettings) -> list[str]:
        tables, folders = self._tables(settings), [path for path in settings.paths if path.is_dir()]
        unread = [file.name for path in folders for file in sorted(set(data_files(path)) - set(self.files(path)))]
        listed = ", ".join(unread[:3]) + f" and {len(unread) - 3:,} more" * (len(unread) > 3)
        reviews = [f"{path.name} holds reviews." for path in self.reviews(settings)]
        return [
            *tables.described(),
            *reviews,
            *([f"Not read, unless named in source.paths: {listed}."] if unread else []),
        ]

    def read(self, settings: SourceSettings, extract: Extract) -> None:
        tables, system = self._tables(settings), settings.code_system
        reader = _Reader(tables, system, extract, settings.groups)
        for table in tables.holding("titles"):
            read_titles(table.path, system, extract)
        for table in tables.holding("diagnoses"):
            reader.read_diagnoses(table)
        notes = (note for table in tables.holding("notes") for note in reader.read_notes(table))
        extract.write_notes(pa.Table.from_pylist(batch, NOTES) for batch in batched(notes, BATCH_ROWS))
        extract.codes.append(pa.Table.from_pylist(reader.codes, CODES))
        extract.traits.append(pa.Table.from_pylist(reader.traits, TRAITS))
        for table in tables.holding("spans") if not settings.evidence else ():
            read_span_table(table.path, system, extract)
        extract.has_patients = tables.has_patients
        for table in tables.holding("notes") + tables.holding("diagnoses"):
            extract.add_file(table.path)

    def _tables(self, settings: SourceSettings) -> TableSet:
        paths = [path for path in self._paths(settings) if not is_review_file(path)]
        return TableSet.of(paths, settings.columns, settings.groups) if paths else TableSet([], False, True)

    def _paths(self, settings: SourceSettings) -> list[Path]:
        return list(dict.fromkeys(file for path in settings.paths for file in self.files(path)))


def read_titles(path: Path, system: CodeSystem, extract: Extract) -> None:
    rows = [
        {"code": code, "system": system.name, "title": row.text("title").strip()}
        for row in read_table(path, ["code", "title"])
        for code in system.codes_in(row, "code")
    ]
    extract.titles.append(pa.Table.from_pylist(rows, TITLES))


class _Owner(NamedTuple):
    patient: str
    split: str | None


class _Reader:
    """An admission is an encounter or, where codes belong to single notes, a note."""

    def __init__(self, tables: TableSet, system: CodeSystem, extract: Extract, groups: Sequence[str]) -> None:
        self.tables, self.system, self.extract, self.groups = tables, system, extract, groups
        self.traits: list[dict[str, str]] = []
        self.codes: list[dict[str, Any]] = []
        self._patients: dict[str, str] = {}  # by admission, as the diagnoses give them
        self._owners: dict[str, _Owner] = {}  # by admission
        self._contents: dict[str, int] = {}  # by note

    def read_diagnoses(self, table: Table) -> None:
        columns, traits = _CodeColumns(table.layout, self.system), table.layout.named(self.groups)
        needs_patients = not all(own.layout.patient_id for own in self.tables.holding("notes"))
        for row in table.rows():
            admission = self._admission(row, table)
            self.codes += columns.code_rows(row, admission)
            self._add_traits(admission, row, traits)
            if table.layout.patient_id and needs_patients:
                self._patients[admission] = self._patient(row, table)

    def read_notes(self, table: Table) -> Iterator[dict[str, Any]]:
        """Rows that repeat a note add their codes to it."""
        traits = table.layout.named(self.groups) | ({DATE: table.layout.date} if table.layout.date else {})
        columns = _CodeColumns(table.layout, self.system)
        for found in note_rows(table.rows(), table.layout, self.extract.dropped):
            row, admission = found.rows[0], self._admission(found.rows[0], table)
            if not admission:
                self.extract.dropped["no encounter id"] += 1
                continue
            for own in found.rows:
                self.codes += columns.code_rows(own, admission)
            note_id = self._note_id(row, table, admission)
            if (owner := self._owner(row, table, admission)) is None:
                self.extract.dropped["no diagnosis, and so no patient"] += 1
            elif note := self._new_note(found, table.layout, note_id, admission):
                self._add_traits(admission, row, traits)
                date = row.text(table.layout.date).strip() if table.layout.date else ""
                placed = {"note_id": note.id, "admission": admission, "order": "" if date.lower() in NO_DATE else date}
                yield placed | owner._asdict() | {"text": plain(note.text)}

    def _add_traits(self, admission: str, row: Row, columns: dict[str, str]) -> None:
        cells = {name: row.text(column).strip() for name, column in columns.items()}
        self.traits += [
            {"admission": admission, "name": name, "value": cell}
            for name, cell in cells.items()
            if cell.lower() not in (NO_DATE if name == DATE else UNSAID)
        ]

    def _admission(self, row: Row, table: Table) -> str:
        if self.tables.by_encounter:
            return self._encounter(row, table)
        return self.extract.ids.notes.read(row, table.layout.id or "", is_own=table.content == "notes")

    def _encounter(self, row: Row, table: Table) -> str:
        """Cohorts hold an encounter's id without the decimal that a column with gaps gives it."""
        key = id_in(row, table.layout.encounter) if table.layout.encounter else ""
        if key.lower() in EMPTY:
            return ""
        if key.endswith(".0") and key[:-2].isdecimal() and int(key[:-2]) < LARGEST_EXACT:
            key = key[:-2]
        return self.extract.ids.encounters.add(key, row.file, row.number, is_own=table.content == "notes")

    def _patient(self, row: Row, table: Table) -> str:
        column = table.layout.patient_id or ""
        patient = self.extract.ids.patients.read(row, column, is_own=table.content == "notes")
        if patient.lower() in NO_PATIENT:
            raise row.error(f"'{column}' says that its value is missing; fill it in or delete the row")
        return patient

    def _owner(self, row: Row, table: Table, admission: str) -> _Owner | None:
        """Without patients, the notes of one encounter at least stay together."""
        layout = table.layout
        if layout.patient_id:
            patient = self._patient(row, table)
        elif self.tables.has_patients:
            patient = self._patients.get(admission, "")
        else:
            patient = self._encounter(row, table) or admission
        if not patient:
            return None
        owner = _Owner(patient, split_of(row, layout.split) if layout.split else None)
        if self._owners.setdefault(admission, owner) != owner:
            what = "encounter" if self.tables.by_encounter else "id"
            self.extract.conflict = self.extract.conflict or row.error(
                f"an earlier row has this {what} with another patient or split; check source.columns.{what}"
            )
        return owner

    def _note_id(self, row: Row, table: Table, admission: str) -> str:
        """Notes without an id of their own go by their encounter's."""
        notes, column = self.extract.ids.notes, _own_id(table.layout)
        return notes.read(row, column, is_own=True) if column else notes.add(admission, row.file, row.number, True)

    def _new_note(self, found: NoteRows, layout: Layout, note_id: str, admission: str) -> Note | None:
        row, content = found.rows[0], hash((admission, found.text))
        key = note_id if _own_id(layout) else f"{admission} {content}"
        if key not in self._contents:
            self._contents[key] = content
            return Note(note_id, found.text)
        if self._contents[key] != content:
            self.extract.conflict = self.extract.conflict or row.error(
                "an earlier row has this id with another text; give each note its own id. "
                f"If they are notes of one encounter, set source.columns.encounter to {layout.id}"
            )
        self.extract.dropped["repeats an earlier row's note"] += 1
        return None


def _own_id(layout: Layout) -> str | None:
    return layout.id if layout.id != layout.encounter else None


class _CodeColumns:
    """What one table says of each row's codes."""

    def __init__(self, layout: Layout, system: CodeSystem) -> None:
        self.system, self.revisions = system, RevisionColumns(layout, system)
        self.certainty = next(iter(layout.named(CERTAINTY_COLUMNS).values()), None)
        self._read: dict[str, list[tuple[str, bool]]] = {}

    def code_rows(self, row: Row, admission: str) -> list[dict[str, Any]]:
        """Codes of another system, such as the other revision of the ICD, are counted and not read."""
        other = {"admission": admission, "code": "?", "system": OTHER, "procedure": False}
        if self.revisions.says_other_system(row):
            return [other]
        suffix = row.text(self.certainty).strip().upper() if self.certainty else ""
        suffix *= suffix in ("G", "V", "Z", "A")
        own = [
            {"admission": admission, "code": code + suffix, "system": self.system.name, "procedure": is_procedure}
            for column in self.revisions.own_codes
            for code, is_procedure in self._codes_in(row, column)
        ]
        return own + [other] * self.revisions.has_other_codes(row)

    def _codes_in(self, row: Row, column: str) -> list[tuple[str, bool]]:
        """Each with whether it is a procedure. A table of diagnoses has the same few cells millions of times."""
        cell = row.cell(column)
        is_short = isinstance(cell, str) and len(cell) <= SHORT_CELL
        if is_short and cell in self._read:
            return self._read[cell]
        codes = [(code, self.system.is_procedure(code)) for code in self.system.codes_in(row, column)]
        if is_short:
            self._read[cell] = codes
        return codes
