"""Uploaded files to notes, through the same readers as files on disk."""

import gzip
import io
from collections.abc import Iterator
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.files.documents import zipped_names
from icdlab.files.formats import unpacked_size
from icdlab.files.notes import id_of_file, parse_notes
from icdlab.files.reviews import holds_reviews, parse_reviews
from icdlab.files.text import gzip_errors

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_UPLOADED_NOTES = 2000


class TooLarge(IcdlabError):
    pass


def read_upload(name: str, data: bytes) -> list[dict[str, Any]]:
    """The page's own download comes back with its reviews. Empty notes are left out."""
    notes, size = [], 0
    for note in _parse(io.BytesIO(_unpacked(name, data)), name):
        notes += [note] if note["text"].strip() else []
        size += len(note["text"])
        if len(notes) > MAX_UPLOADED_NOTES or size > MAX_UNPACKED_BYTES:
            raise _too_large(name)
    if not notes:
        raise IcdlabError(f"{name} holds no text")
    return notes


def _parse(stream: io.BytesIO, name: str) -> Iterator[dict[str, Any]]:
    if holds_reviews(stream, name):
        return (note.model_dump() for note in parse_reviews(stream, name).values() if not note.review.removed)
    notes = parse_notes(stream, name, id_of_file(name))
    return ({"id": note.id, "text": note.text, "patient_id": note.patient} for note in notes)


def _unpacked(name: str, data: bytes) -> bytes:
    if name.lower().endswith(".gz"):
        with gzip_errors(name):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    size = unpacked_size(io.BytesIO(data), name) if zipped_names(io.BytesIO(data)) else len(data)
    if size > MAX_UNPACKED_BYTES:
        raise _too_large(name)
    return data


def _too_large(name: str) -> TooLarge:
    return TooLarge(
        f"{name} is over the limit of {MAX_UPLOADED_NOTES:,} notes or {MAX_UNPACKED_BYTES // 2**20} MB; split it"
    )
