"""Notes to be coded: a text file, a folder of them, a table or standard input."""

import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from icdlab.errors import IcdlabError
from icdlab.files.columns import Columns, Layout
from icdlab.files.named import data_files
from icdlab.files.note_rows import note_rows
from icdlab.files.tables import TABLE_SUFFIXES, find_header, parse_table, table_suffix
from icdlab.files.text import as_text, decode, open_bytes, refuse_documents

HALF_CHARACTER = re.compile("[\ud800-\udfff]")
MAX_CHARACTERS = 1_000_000  # the longest discharge summaries have about 60,000
MAX_INPUT_BYTES = 2**30  # of standard input, which is read whole
JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"')
USUAL_COLUMNS = Columns()


@dataclass(frozen=True)
class Note:
    id: str
    text: str = field(repr=False)
    patient: str | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise IcdlabError(f"note {self.id} is over the limit of {MAX_CHARACTERS:,} characters")
        if not self.text.isascii() and HALF_CHARACTER.search(self.text):
            raise IcdlabError(f"note {self.id} holds half of a Unicode character; export it again as UTF-8")
        refuse_documents(self.text[:100], f"note {self.id}")


def read_notes(
    path: Path, columns: Columns = USUAL_COLUMNS, notify: Callable[[str], None] = lambda notice: None
) -> Iterator[Note]:
    """`notify` hears of the files in a folder that are skipped."""
    if str(path) == "-":
        data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
        if len(data) > MAX_INPUT_BYTES:
            raise IcdlabError("standard input is over the limit of 1 GB; name the file instead")
        yield from parse_notes(io.BytesIO(data), "standard input", "stdin", columns)
    elif path.is_dir():
        yield from _read_folder(path, columns, notify)
    else:
        with open_bytes(path) as stream:
            yield from parse_notes(stream, str(path), id_of_file(path.name), columns)


def id_of_file(name: str) -> str:
    return str(PurePosixPath(name.removesuffix(".gz") or "note").with_suffix(""))


def parse_notes(stream: IO[bytes], name: str, lone_id: str, columns: Columns = USUAL_COLUMNS) -> Iterator[Note]:
    """A table's notes, or the one note that any other file is."""
    suffix = (
        table_suffix(name) if table_suffix(name) in TABLE_SUFFIXES else _table_under_another_name(stream, name, columns)
    )
    if not suffix:
        yield Note(lone_id, decode(stream, name, MAX_CHARACTERS))
        return
    layout = Layout.of(name, find_header(stream, name, columns.count_known, suffix), columns, with_codes=False)
    key = layout.id or layout.encounter
    if not (key and layout.text):
        raise layout.lacks("text" if key else "id", hint="The table needs the columns id and text")
    needed = [column for column in (key, layout.text, layout.line) if column]
    seen: dict[str, int] = {}
    for found in note_rows(parse_table(stream, name, needed, suffix), layout):
        row = found.rows[0]
        note = Note(row.key(key), found.text, row.text(layout.patient_id or "\0").strip() or None)
        if note.id not in seen:  # a row that repeats an earlier one whole is the same note
            seen[note.id] = hash(note.text)
            yield note
        elif seen[note.id] != hash(note.text):
            raise row.error("an earlier row has this id with another text; give each note its own id")
    if not seen:
        raise IcdlabError(f"{name}: the table has no rows under its header")


def _table_under_another_name(stream: IO[bytes], name: str, columns: Columns) -> str:
    """Its format, if it is one. A spreadsheet's "Unicode text" ends in .txt, and standard input has no name."""
    with as_text(stream, name) as text:
        opening = text.read(1000)
    stream.seek(0)
    if JSON_OPENING.match(opening):
        return ".json"
    header = find_header(stream, name, columns.count_known, ".csv")
    layout = Layout.of(name, header, columns, with_codes=False)
    is_first_line = bool(header) and header[0] in opening.splitlines()[0]
    return ".csv" if layout.text and (layout.id or (layout.encounter and is_first_line)) else ""


def _read_folder(folder: Path, columns: Columns, notify: Callable[[str], None]) -> Iterator[Note]:
    """A note's id is its path below the folder, without the ending."""
    files = data_files(folder)
    skipped = Counter(table_suffix(file.name) or "no ending" for file in files if table_suffix(file.name) != ".txt")
    if len(files) == skipped.total():
        raise IcdlabError(f"{folder} holds no .txt files")
    if skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common())
        notify(
            f"Skipped {skipped.total():,} of the {len(files):,} files in {folder}, since they are not .txt: {kinds}."
        )
    seen: set[str] = set()
    for file in (file for file in files if table_suffix(file.name) == ".txt"):
        with open_bytes(file) as stream:
            for note in parse_notes(stream, str(file), id_of_file(file.relative_to(folder).as_posix()), columns):
                if note.id in seen:
                    raise IcdlabError(f"{file}: an earlier file gives a note the same id; rename one")
                seen.add(note.id)
                yield note
