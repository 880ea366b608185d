"""Uploaded files to notes, through the same readers as files on disk."""

import gzip
import io
import zlib

from icdlab.errors import IcdlabError
from icdlab.files.formats import unpacked_size
from icdlab.files.notes import id_of_file, parse_notes
from icdlab.files.tables import table_suffix

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_UPLOADED_NOTES = 2000


class TooLarge(IcdlabError):
    pass


def read_upload(name: str, data: bytes) -> list[dict[str, str | None]]:
    notes, size = [], 0
    for note in parse_notes(io.BytesIO(_unpacked(name, data)), name, id_of_file(name)):
        notes.append({"id": note.id, "text": note.text, "patient_id": note.patient})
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
