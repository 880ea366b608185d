"""An output that is written over hours, and that the same command goes on with after a kill or an error."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self
from zlib import crc32

from pydantic import NonNegativeInt, ValidationError

from icdlab.errors import IcdlabError
from icdlab.files.atomic import open_private
from icdlab.files.hashing import hash_rows, hash_value
from icdlab.files.notes import Note
from icdlab.files.records import Record


@dataclass(frozen=True)
class Written:
    """The output for a batch of notes."""

    notes: int
    notes_hash: str
    text: str

    @classmethod
    def of(cls, notes: Sequence[Note], text: str) -> Written:
        return cls(len(notes), _hash_notes(notes), text)


class Receipt(Record):
    """For one batch in the partial output."""

    made_from: str  # a hash of its notes, and of whatever else decides the output
    size: NonNegativeInt  # in bytes
    checksum: int


class PartialOutput:
    """`OUT.partial` grows, and becomes `OUT` when it is whole. `OUT.partial.json` has a receipt a line."""

    def __init__(self, out: Path, settings: Any, header: str) -> None:
        self.out, self.header, self.settings = out, header.encode(), hash_value(settings, header)
        self.path, self.receipts_path = out.with_name(f"{out.name}.partial"), out.with_name(f"{out.name}.partial.json")
        self.done = 0  # notes

    def __enter__(self) -> Self:
        self.out.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as files:
            self.file = files.enter_context(open_private(self.path, "a+b"))
            try:
                fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise IcdlabError(f"another run is writing {self.out}") from None
            self.receipts = files.enter_context(open_private(self.receipts_path, "a+b"))
            self._files = files.pop_all()
        return self

    def remaining(self, batches: Iterator[Sequence[Note]]) -> Iterator[Sequence[Note]]:
        """From the first batch that an earlier run did not code in this very way. The input is read only once."""
        self.file.seek(0)
        self.receipts.seek(0)
        has_header = self.file.read(len(self.header)) == self.header
        output_end, receipts_end = 0, 0
        for batch in batches:
            if not (has_header and self._is_next(batch)):
                batches = chain([batch], batches)
                break
            self.done += len(batch)
            output_end, receipts_end = self.file.tell(), self.receipts.tell()
        for file, end in ((self.receipts, receipts_end), (self.file, output_end)):
            file.truncate(end)
            file.seek(end)
        if not self.done:
            self.file.write(self.header)
        return batches

    def add(self, part: Written) -> None:
        data = part.text.encode()
        self.file.write(data)
        self.file.flush()
        self.receipts.write(self._receipt(part.notes_hash, data).model_dump_json().encode() + b"\n")
        self.receipts.flush()
        self.done += part.notes

    def __exit__(self, failure: object, *_: object) -> None:
        with self._files:
            if failure is None:
                self.file.flush()
                os.fsync(self.file.fileno())
                self.receipts_path.unlink()
                self.path.replace(self.out)
            elif not self.receipts_path.stat().st_size:
                self.receipts_path.unlink()
                self.path.unlink()

    def _is_next(self, batch: Sequence[Note]) -> bool:
        line = self.receipts.readline()
        try:
            saved = Receipt.model_validate_json(line)
        except ValidationError:  # the receipts end here
            return False
        return line.endswith(b"\n") and saved == self._receipt(_hash_notes(batch), self.file.read(saved.size))

    def _receipt(self, notes_hash: str, data: bytes) -> Receipt:
        return Receipt(made_from=hash_value(self.settings, notes_hash), size=len(data), checksum=crc32(data))


def _hash_notes(notes: Sequence[Note]) -> str:
    return hash_rows((note.id, note.text) for note in notes)
