"""Notes to be coded: a text file, a folder of them, a table or standard input."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.files.tables import TABLE_SUFFIXES, Row, read_table, table_suffix
from icdlab.files.text import decode, read_text

HALF_CHARACTER = re.compile("[\ud800-\udfff]")
MAX_CHARACTERS = 1_000_000  # the longest discharge summaries have about 60,000


@dataclass(frozen=True)
class Note:
    id: str
    text: str = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise IcdlabError(f"note {self.id} is over the limit of {MAX_CHARACTERS:,} characters")
        if not self.text.isascii() and HALF_CHARACTER.search(self.text):
            raise IcdlabError(f"note {self.id} holds half of a Unicode character; export it again as UTF-8")


def read_notes(path: Path) -> Iterator[Note]:
    if str(path) == "-":
        yield Note(
            "stdin", decode(io.BytesIO(sys.stdin.buffer.read(4 * MAX_CHARACTERS + 4)), "standard input", MAX_CHARACTERS)
        )
    elif path.is_dir():
        files = sorted(f for f in path.iterdir() if table_suffix(f.name) == ".txt" and f.name[0] != ".")
        if not files:
            raise IcdlabError(f"{path} holds no .txt files")
        yield from map(_read_note, files)
    elif table_suffix(path.name) in TABLE_SUFFIXES:
        yield from notes_in(read_table(path, ["id", "text"]))
    else:
        yield _read_note(path)


def notes_in(rows: Iterable[Row]) -> Iterator[Note]:
    """A note per id. A row that repeats an earlier one whole is the same note."""
    seen: dict[str, int] = {}
    for row in rows:
        note = Note(row.key("id"), row.text("text"))
        if note.id not in seen:
            seen[note.id] = hash(note.text)
            yield note
        elif seen[note.id] != hash(note.text):
            raise row.error("an earlier row has this id with another text; give each note its own id")
    if not seen:
        raise IcdlabError("the table has no rows under its header")


def _read_note(path: Path) -> Note:
    return Note(Path(path.name.removesuffix(".gz")).stem, read_text(path, MAX_CHARACTERS))
