"""The file that `icdlab review` saves to. It only grows, by a line for each change, so a kill loses nothing."""

import os
from codecs import BOM_UTF8
from collections import deque
from pathlib import Path
from threading import Lock
from typing import IO

from filelock import FileLock, Timeout

from icdlab.errors import IcdlabError
from icdlab.files.reviews import ReviewedNote, as_line, holds_reviews, parse_reviews


class Conflict(IcdlabError):
    pass


class ReviewJournal:
    def __init__(self, path: Path) -> None:
        if path.suffix != ".jsonl":
            raise IcdlabError("--out must end in .jsonl")
        self.path, self._writing = path, Lock()
        self._owner = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            self._owner.acquire(timeout=0)
        except Timeout:
            raise IcdlabError(f"another `icdlab review` is saving to {path}; give each coder their own --out") from None
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            if path.stat().st_size and not holds_reviews(file, str(path)):
                raise IcdlabError(f"{path} exists and holds no reviews; choose another --out")
            self.notes = parse_reviews(file, str(path))
            _end_last_line(file)
        path.chmod(0o600)

    def save(self, note: ReviewedNote) -> None:
        """It is on the disk when this returns. Sending the same change twice does no harm."""
        with self._writing:
            earlier = self.notes.get(note.id)
            if earlier and earlier.review == note.review:
                return
            if note.review.revision != (earlier.review.revision if earlier else 0) + 1:
                raise Conflict("this note was changed in another tab, whose decisions stand")
            self._append(as_line(note.model_copy(update={"text": None, "patient_id": None}) if earlier else note))
            self.notes[note.id] = earlier.model_copy(update={"review": note.review}) if earlier else note

    def close(self) -> None:
        self._owner.release()

    def _append(self, line: bytes) -> None:
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError:  # a full disk must not leave half a line for the next to follow
            os.truncate(self.path, size)
            raise


def _end_last_line(file: IO[bytes]) -> None:
    """An editor may have dropped the line's end, and a kill leaves a part of the line."""
    file.seek(0)
    last = next(iter(deque(file, maxlen=1)), b"\n")
    if last.endswith(b"\n"):
        return
    if _is_whole(last):
        file.write(b"\n")
    else:
        file.truncate(file.tell() - len(last))


def _is_whole(line: bytes) -> bool:
    try:
        ReviewedNote.model_validate_json(line.removeprefix(BOM_UTF8))
    except ValueError:
        return False
    return True
