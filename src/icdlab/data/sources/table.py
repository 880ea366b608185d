"""A plain table of notes and their codes."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from icdlab.data.extract import CODES, NOTES, TITLES, Extract
from icdlab.data.source_settings import SourceSettings
from icdlab.data.splits import split_of
from icdlab.files.hashing import hash_file
from icdlab.files.notes import Note
from icdlab.files.tables import Row, read_table
from icdlab.knowledge.codes import System, is_procedure, typed

BATCH_ROWS = 2000


def read_plain_table(settings: SourceSettings, extract: Extract) -> None:
    codes: list[dict[str, Any]] = []
    notes = _notes(settings, codes, extract)
    batches = iter(lambda: list(islice(notes, BATCH_ROWS)), [])
    extract.write_notes(pa.Table.from_pylist(batch, NOTES) for batch in batches)
    extract.codes.append(pa.Table.from_pylist(codes, CODES))


def read_titles(path: Path, system: System, extract: Extract) -> None:
    rows = [
        {"code": code, "system": system, "title": row.text("title").strip()}
        for row in read_table(path, ["code", "title"])
        for code in _codes_in(row, "code", system)
    ]
    extract.titles.append(pa.Table.from_pylist(rows, TITLES))


def _notes(settings: SourceSettings, codes: list[dict[str, Any]], extract: Extract) -> Iterator[dict[str, Any]]:
    """A note per id. Rows that repeat a note add their codes to it."""
    columns, system = settings.columns, settings.system
    optional = columns.model_dump(include={"patient_id", "split"}, exclude_defaults=True)
    required = [columns.id, columns.text, columns.codes, *optional.values()]
    seen: dict[str, int] = {}
    for path in settings.paths:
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
                {"admission": note.id, "code": code, "system": system, "procedure": is_procedure(code, system)}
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


def _codes_in(row: Row, column: str, system: System) -> list[str]:
    if row.is_number(column) and system != "none":
        raise row.error(f"'{column}' was saved as a number, which loses zeros; format the column as text")
    separators = r"[;\n]" if system == "none" else r"[;,|\s]"
    codes = [typed(code, system) for code in re.split(separators, row.text(column)) if code.strip()]
    if None in codes:  # the cell is not quoted back: in a shifted row it would be a note
        raise row.error(
            f"item {codes.index(None) + 1} of '{column}' is not an {system} code; "
            "a spreadsheet may have turned it into a number or a date, or source.system is wrong"
        )
    return [code for code in codes if code]
