"""An output that is written over hours, and that the same command goes on with after a kill or an error."""

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_rows, hash_value
from icdlab.files.notes import Note
from icdlab.files.records import Record

SAVE_SECONDS = 5


@dataclass(frozen=True)
class Written:
    """The output for a batch of notes."""

    notes: int
    notes_hash: str
    text: str

    @classmethod
    def of(cls, notes: Sequence[Note], text: str) -> Written:
        return cls(len(notes), hash_rows((note.id, note.text) for note in notes), text)


class Place(Record):
    """How far a run had come."""

    settings: str  # a hash of whatever else decides the output
    notes: int = 0
    notes_hash: str = ""
    size: int = 0  # in bytes


class PartialOutput:
    """`OUT.partial` grows, and becomes `OUT` when it is whole."""

    def __init__(self, out: Path, settings: Any, header: str) -> None:
        self.out, self.header = out, header
        self.path, self.place_path = out.with_name(f"{out.name}.partial"), out.with_name(f"{out.name}.partial.json")
        self.place, self.due = Place(settings=hash_value(settings)), time.monotonic() + SAVE_SECONDS

    @property
    def done(self) -> int:
        return self.place.notes

    def __enter__(self) -> Self:
        self.out.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.path.open("ab")
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.file.close()
            raise IcdlabError(f"another run is writing {self.out}") from None
        return self

    def skip_done(self, batches: Iterator[Sequence[Note]]) -> bool:
        """Read past the notes that an earlier run coded. False if they prove to be others, and must be read again."""
        saved, start = Place.read(self.place_path) if self.place_path.exists() else None, self.place
        if saved and saved.settings == start.settings and saved.size <= self.file.tell():
            while self.place.notes < saved.notes and (batch := next(batches, None)):
                self._count(Written.of(batch, ""))
            if (self.place.notes, self.place.notes_hash) == (saved.notes, saved.notes_hash):
                self.file.truncate(saved.size)
                return True
        nothing_was_read, self.place = not self.place.notes, start
        self.place_path.unlink(missing_ok=True)
        self.file.truncate(0)
        self.file.write(self.header.encode())
        return nothing_was_read

    def add(self, part: Written) -> None:
        self.file.write(part.text.encode())
        self._count(part)
        if time.monotonic() >= self.due:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.place.replace(size=os.fstat(self.file.fileno()).st_size).write(self.place_path)
            self.due = time.monotonic() + SAVE_SECONDS

    def __exit__(self, failure: object, *_: object) -> None:
        with self.file:
            if failure is None:
                self.file.flush()
                self.path.replace(self.out)
                self.place_path.unlink(missing_ok=True)
            elif not self.place_path.exists():
                self.path.unlink()

    def _count(self, part: Written) -> None:
        notes_hash = hash_value(self.place.notes_hash, part.notes_hash)
        self.place = self.place.replace(notes=self.place.notes + part.notes, notes_hash=notes_hash)
