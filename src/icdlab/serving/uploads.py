"""Uploaded files to notes, through the same readers as files on disk."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from icdlab.errors import IcdlabError
from icdlab.files.notes import Note, notes_in
from icdlab.files.tables import TABLE_SUFFIXES, Row, parse_table, table_suffix, unpacked_size
from icdlab.files.text import decode

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_UPLOADED_NOTES = 2000


class TooLarge(IcdlabError):
    pass


def read_upload(name: str, data: bytes) -> list[dict[str, str | None]]:
    data = _unpacked(name, data)
    if table_suffix(name) not in TABLE_SUFFIXES:
        note = Note(PurePath(name.removesuffix(".gz")).stem, decode(io.BytesIO(data), name))
        return [{"id": note.id, "text": note.text, "patient_id": None}]
    patients: dict[str, str] = {}

    def noting_patients(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            patients[row.key("id")] = row.text("patient_id").strip()
            yield row

    notes, size = [], 0
    for note in notes_in(noting_patients(parse_table(io.BytesIO(data), name, ["id", "text"]))):
        notes.append({"id": note.id, "text": note.text, "patient_id": patients[note.id] or None})
        size += len(note.text)
        if len(notes) > MAX_UPLOADED_NOTES or size > MAX_UNPACKED_BYTES:
            raise _too_large(name)
    return notes


def _unpacked(name: str, data: bytes) -> bytes:
    try:
        if name.lower().endswith(".gz"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise IcdlabError(f"{name} is cut off, or is not what its name says") from None
    size = unpacked_size(io.BytesIO(data), name) if table_suffix(name) == ".xlsx" else len(data)
    if size > MAX_UNPACKED_BYTES:
        raise _too_large(name)
    return data


def _too_large(name: str) -> TooLarge:
    return TooLarge(
        f"{name} is over the limit of {MAX_UPLOADED_NOTES:,} notes or {MAX_UNPACKED_BYTES // 2**20} MB; split it"
    )
