"""A plain table of notes and their codes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from icdlab.data.extract import CODES, NOTES, TITLES, Extract
from icdlab.data.given_splits import split_of
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.source import Source
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file
from icdlab.files.notes import Note
from icdlab.files.tables import TABLE_SUFFIXES, Row, read_table, table_suffix
from icdlab.knowledge.codes import CodeSystem
from icdlab.parallel import in_batches

BATCH_ROWS = 2000


class PlainTable(Source):
    reads_whole_folders = True

    def check(self, settings: SourceSettings) -> None:
        """Any labels will do."""

    def files(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        tables = (file for file in path.iterdir() if table_suffix(file.name) in TABLE_SUFFIXES and file.is_file())
        return sorted(file for file in tables if file.name[0] not in ".~")  # not hidden, and no spreadsheet's lock

    def require_files(self, settings: SourceSettings) -> None:
        super().require_files(settings)
        for path in settings.paths:
            if not self.files(path):
                raise IcdlabError(f"source.paths: {path} holds no table")

    def read(self, settings: SourceSettings, extract: Extract) -> None:
        """Among several tables, those of `code,title` give the titles."""
        tables = list(dict.fromkeys(file for path in settings.paths for file in self.files(path)))
        titles = [table for table in tables if len(tables) > 1 and _holds_titles(table, settings)]
        for table in titles:
            read_titles(table, settings.code_system, extract)
        codes: list[dict[str, Any]] = []
        notes = _notes([table for table in tables if table not in titles], settings, codes, extract)
        batches = in_batches(notes, BATCH_ROWS)
        extract.write_notes(pa.Table.from_pylist(batch, NOTES) for batch in batches)
        extract.codes.append(pa.Table.from_pylist(codes, CODES))


def _holds_titles(table: Path, settings: SourceSettings) -> bool:
    try:
        return not next(read_table(table, ["code", "title"])).has(settings.columns.text)
    except (IcdlabError, StopIteration):
        return False


def read_titles(path: Path, system: CodeSystem, extract: Extract) -> None:
    rows = [
        {"code": code, "system": system.name, "title": row.text("title").strip()}
        for row in read_table(path, ["code", "title"])
        for code in _codes_in(row, "code", system)
    ]
    extract.titles.append(pa.Table.from_pylist(rows, TITLES))


def _notes(
    tables: list[Path], settings: SourceSettings, codes: list[dict[str, Any]], extract: Extract
) -> Iterator[dict[str, Any]]:
    """A note per id. Rows that repeat a note add their codes to it."""
    columns, system = settings.columns, settings.code_system
    optional = columns.model_dump(include={"patient_id", "split"}, exclude_defaults=True)
    required = [columns.id, columns.text, columns.codes, *optional.values()]
    seen: dict[str, int] = {}
    for path in tables:
        for row in read_table(path, required):
            note = Note(row.key(columns.id), row.text(columns.text))
            record = {
                "note_id": note.id,
                "admission": note.id,
                "patient": row.key(columns.patient_id) if row.has(columns.patient_id) else note.id,
                "order": "",
                "split": split_of(row, columns.split) if row.has(columns.split) else None,
                "text": note.text,
            }
            codes += [
                {"admission": note.id, "code": code, "system": system.name, "procedure": system.is_procedure(code)}
                for code in _codes_in(row, columns.codes, system)
            ]
            content = hash(tuple(record.values()))
            if note.id not in seen:
                seen[note.id] = content
                yield record
            elif seen[note.id] == content:
                extract.dropped["repeats an earlier row's note"] += 1
            else:
                raise row.error(
                    "an earlier row has this id with another text, patient or split; give each note its own id"
                )
        extract.files[path.name] = hash_file(path)


def _codes_in(row: Row, column: str, system: CodeSystem) -> list[str]:
    if row.is_number(column) and system.has_rules:
        raise row.error(f"'{column}' was saved as a number, which loses zeros; format the column as text")
    codes = [system.typed(code) for code in re.split(system.separators, row.text(column)) if code.strip()]
    if None in codes:  # the cell is not quoted back: in a shifted row it would be a note
        raise row.error(
            f"item {codes.index(None) + 1} of '{column}' is not an {system.name} code; "
            "a spreadsheet may have turned it into a number or a date, or source.system is wrong"
        )
    return [code for code in codes if code]
