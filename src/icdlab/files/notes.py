"""Notes to be coded: a file, a table, a folder of either, or a pipe."""

import gzip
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
from icdlab.files.documents import format_of, is_word, text_of_bytes, zipped_names
from icdlab.files.named import data_files
from icdlab.files.note_rows import note_rows
from icdlab.files.tables import TABLE_SUFFIXES, Row, find_header, parse_table, table_suffix
from icdlab.files.text import as_text, gzip_errors, open_bytes, refuse_documents

HALF_CHARACTER = re.compile("[\ud800-\udfff]")
MAX_CHARACTERS = 1_000_000  # the longest discharge summaries have about 60,000
MAX_INPUT_BYTES = 2**30  # of a pipe, which is read whole
JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"')
USUAL_COLUMNS = Columns()
BINARY_TABLES = {  # by how they begin
    b"PAR1": ".parquet",
    b"ARROW1": ".feather",
    b"<stata_dta>": ".dta",
    b"$FL2": ".sav",
    bytes(12) + b"\xc2\xea\x81\x60": ".sas7bdat",
    b"HEADER RECORD*******": ".xpt",
}
# A folder is read for the first of these that it has. The same notes often lie beside them in another format.
FOLDER_CONTENTS = {
    ".txt": {".txt"},
    "documents": {".docx", ".rtf", ".xml", ".hl7"},
    "Parquet": {".parquet"},
    "tables": TABLE_SUFFIXES,
}

Notify = Callable[[str], None]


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
        if own := format_of(self.text):  # offsets into its text would mean nothing to the caller
            raise IcdlabError(f"note {self.id} is {own.name}; give its plain text, or give it to icdlab as a file")


def _ignore(notice: str) -> None:
    pass


def read_notes(path: Path, columns: Columns = USUAL_COLUMNS, notify: Notify = _ignore) -> Iterator[Note]:
    """`notify` hears of the files and the notes that are skipped or empty."""
    count = empty = 0
    for note in _read(path, columns, notify):
        count, empty = count + 1, empty + (not note.text or note.text.isspace())
        yield note
    if empty:
        notify(f"There is no text in {empty:,} of the {count:,} notes of {path}.")


def _read(path: Path, columns: Columns, notify: Notify) -> Iterator[Note]:
    if str(path) == "-":
        yield from parse_notes(_piped(sys.stdin.buffer, "standard input"), "standard input", "stdin", columns, notify)
    elif path.is_dir():
        yield from _read_folder(path, columns, notify)
    else:
        is_pipe = path.exists() and not path.is_file()
        with path.open("rb") if is_pipe else open_bytes(path) as stream:
            whole = _piped(stream, str(path)) if is_pipe else stream
            yield from parse_notes(whole, str(path), id_of_file(path.name), columns, notify)


def _piped(pipe: IO[bytes], name: str) -> IO[bytes]:
    """A pipe can be read only once, and the readers go back to the top."""
    data = pipe.read(MAX_INPUT_BYTES + 1)
    if data.startswith(b"\x1f\x8b") and len(data) <= MAX_INPUT_BYTES:
        with gzip_errors(name):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise IcdlabError(f"{name} is over the limit of 1 GB for a pipe; name the file instead")
    if not data:
        raise IcdlabError(f"{name} is empty; the command that feeds it may have failed")
    return io.BytesIO(data)


def id_of_file(name: str) -> str:
    return str(PurePosixPath(name.removesuffix(".gz") or "note").with_suffix(""))


def parse_notes(
    stream: IO[bytes], name: str, lone_id: str, columns: Columns = USUAL_COLUMNS, notify: Notify = _ignore
) -> Iterator[Note]:
    """A table's notes, or the one note that any other file is."""
    if suffix := _table_format(stream, name, columns):
        yield from _distinct(_table_notes(stream, name, suffix, columns, notify), name)
    else:
        yield Note(lone_id, text_of_bytes(stream, name))


def _table_notes(
    stream: IO[bytes], name: str, suffix: str, columns: Columns, notify: Notify
) -> Iterator[tuple[Note, Row]]:
    layout = Layout.of(name, find_header(stream, name, columns.count_known, suffix), columns, with_codes=False)
    key = layout.id or layout.encounter
    if not (key and layout.text):
        raise layout.lacks("text" if key else "id", hint="The table needs the columns id and text")
    needed, dropped = [column for column in (key, layout.text, layout.line) if column], Counter[str]()
    for found in note_rows(parse_table(stream, name, needed, suffix), layout, dropped):
        row = found.rows[0]
        yield Note(row.key(key), found.text, row.text(layout.patient_id or "\0").strip() or None), row
    for reason, count in dropped.items():
        notify(f"Skipped {count:,} of the notes in {name}, since they are {reason}.")


def _distinct(notes: Iterator[tuple[Note, Row]], name: str) -> Iterator[Note]:
    """A row that repeats an earlier one whole is the same note."""
    seen: dict[str, int] = {}
    for note, row in notes:
        if note.id not in seen:
            seen[note.id] = hash(note.text)
            yield note
        elif seen[note.id] != hash(note.text):
            raise row.error("an earlier row has this id with another text; give each note its own id")
    if not seen:
        raise IcdlabError(f"{name}: the table has no rows under its header")


def _table_format(stream: IO[bytes], name: str, columns: Columns) -> str:
    """Empty if it is no table. A spreadsheet's "Unicode text" ends in .txt, and a pipe has no name."""
    with gzip_errors(name):
        first_bytes = stream.read(100)
        stream.seek(0)
    if table_suffix(name) in TABLE_SUFFIXES:
        if not first_bytes:
            raise IcdlabError(f"{name} is empty; export it again")
        return table_suffix(name)
    if suffix := next((own for mark, own in BINARY_TABLES.items() if first_bytes.startswith(mark)), ""):
        return suffix
    if "xl/workbook.xml" in zipped_names(stream):
        return ".xlsx"
    if is_word(stream):
        return ""
    with as_text(stream, name) as text:
        opening = text.read(1000)
    stream.seek(0)
    if JSON_OPENING.match(opening):
        return ".json"
    header = find_header(stream, name, columns.count_known, ".csv")
    layout = Layout.of(name, header, columns, with_codes=False)
    is_first_line = bool(header) and header[0] in opening.splitlines()[0]
    return ".csv" if layout.text and (layout.id or (layout.encounter and is_first_line)) else ""


def _read_folder(folder: Path, columns: Columns, notify: Notify) -> Iterator[Note]:
    """A file's note has its path below the folder as its id, without the ending."""
    files = data_files(folder)
    endings = Counter(table_suffix(file.name) or "no ending" for file in files)
    if not (content := next((kind for kind, own in FOLDER_CONTENTS.items() if not own.isdisjoint(endings)), None)):
        raise IcdlabError(f"{folder} holds no .txt files, no Word, RTF or C-CDA documents, and no tables")
    if skipped := Counter({own: count for own, count in endings.items() if own not in FOLDER_CONTENTS[content]}):
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common())
        notify(
            f"Skipped {skipped.total():,} of the {len(files):,} files in {folder}, "
            f"since they are not {content}: {kinds}."
        )
    files = [file for file in files if table_suffix(file.name) in FOLDER_CONTENTS[content]]
    if FOLDER_CONTENTS[content] <= TABLE_SUFFIXES:
        yield from _distinct(_parts_notes(files, columns, notify), str(folder))
        return
    seen: set[str] = set()
    for file in files:
        with open_bytes(file) as stream:
            lone_id = id_of_file(file.relative_to(folder).as_posix())
            for note in parse_notes(stream, str(file), lone_id, columns, notify):
                if note.id in seen:
                    raise IcdlabError(f"{file}: an earlier file gives a note the same id; rename one")
                seen.add(note.id)
                yield note


def _parts_notes(files: list[Path], columns: Columns, notify: Notify) -> Iterator[tuple[Note, Row]]:
    for file in files:
        with open_bytes(file) as stream:
            yield from _table_notes(stream, str(file), table_suffix(file.name), columns, notify)
