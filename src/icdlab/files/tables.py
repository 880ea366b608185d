"""The one reader of users' tables, in any of the formats: finding the header, and the rows under it."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from icdlab.errors import IcdlabError
from icdlab.files import formats
from icdlab.files.documents import text_of_bytes
from icdlab.files.formats import DELIMITERS, Records
from icdlab.files.text import as_text, decode, lines_of, open_bytes

# The formats that name every cell, and so have no header row
RECORD_READERS: dict[str, Callable[[IO[bytes], str], Records]] = {
    ".parquet": formats.parquet_records,
    ".feather": formats.feather_records,
    ".dta": partial(formats.statistics_records, "read_dta", apply_value_formats=True),
    ".sav": partial(formats.statistics_records, "read_sav"),
    ".sas7bdat": partial(formats.statistics_records, "read_sas7bdat"),
    ".xpt": partial(formats.statistics_records, "read_xport"),
    ".jsonl": formats.json_line_records,
    ".ndjson": formats.json_line_records,
    ".json": formats.json_records,
}
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", *RECORD_READERS}
TITLE_ROWS = 20  # how far down the header may be
MAX_HEADER_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int
    cells: dict[str, Any] = field(repr=False)

    def cell(self, column: str) -> Any:
        return self.cells.get(_plain(column))

    def text(self, column: str) -> str:
        """The cell as it was written; empty if the column is absent."""
        value = self.cell(column)
        if isinstance(value, str):
            return value
        if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
            return "" if math.isnan(value) else str(int(value))
        if isinstance(value, bytes):
            return decode(io.BytesIO(value), self.place(column))
        if isinstance(value, list):
            return ";".join(map(str, value))
        return "" if value is None else str(value)

    def note_text(self, column: str) -> str:
        if isinstance(value := self.cell(column), bytes):
            return text_of_bytes(io.BytesIO(value), self.place(column))
        if isinstance(self.cell(column), list | dict):
            raise self.error(f"'{column}' holds a list or a record, and must hold the note's text")
        return self.text(column)

    def key(self, column: str) -> str:
        """The cell as an identifier, which must be there."""
        value = self.text(column).strip()
        if not value:
            raise self.error(f"'{column}' is empty; fill it in or delete the row")
        return value

    def has(self, column: str) -> bool:
        return _plain(column) in self.cells

    def is_number(self, column: str) -> bool:
        return isinstance(self.cell(column), int | float) and bool(self.text(column))

    def place(self, column: str) -> str:
        return f"{self.file}, row {self.number}: '{column}'"

    def error(self, problem: str) -> IcdlabError:
        return IcdlabError(f"{self.file}, row {self.number}: {problem}")


def table_suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    with open_bytes(path) as stream:
        yield from parse_table(stream, str(path), columns)


def parse_table(stream: IO[bytes], name: str, columns: Sequence[str], suffix: str = "") -> Iterator[Row]:
    """The rows that are not blank, under the first header that holds all of `columns`. A `suffix` sets the format."""
    wanted, suffix = [_plain(column) for column in columns], suffix or table_suffix(name)
    if suffix in RECORD_READERS:
        records = _with_plain_names(RECORD_READERS[suffix](stream, name))
    else:
        records = (_sheet if suffix == ".xlsx" else _delimited)(stream, name, wanted)
    for number, cells in records:
        if any(map(_filled, cells.values())):
            row = Row(name, number, cells)
            if missing := [column for column in wanted if column not in cells]:
                raise row.error(f"there is no '{missing[0]}'; the table needs {', '.join(columns)}")
            yield row


def find_header(stream: IO[bytes], name: str, count_known: Callable[[list[str]], int], suffix: str = "") -> list[str]:
    """Of the rows at the top, the first with the most known names; if none has two, the first with several cells."""
    suffix = suffix or table_suffix(name)
    if suffix in RECORD_READERS:
        records = islice(RECORD_READERS[suffix](stream, name), TITLE_ROWS)
        candidates = [list(dict.fromkeys(key for _, record in records for key in record))]
    elif suffix == ".xlsx":
        candidates = [list(map(str, row)) for rows in formats.sheets(stream, name, TITLE_ROWS) for row in rows]
    else:
        with as_text(stream, name) as text:
            top = list(islice(lines_of(text, name), TITLE_ROWS))
        candidates = [line[:MAX_HEADER_CHARACTERS].split(delimiter) for line in top for delimiter in DELIMITERS]
    stream.seek(0)
    rows = [[cell.strip().strip('"') for cell in row] for row in candidates]
    best = max(rows, key=count_known, default=[])
    return best if count_known(best) > 1 else next((row for row in rows if sum(map(bool, row)) > 1), best)


@lru_cache(1024)
def _plain(header: str) -> str:
    return "_".join(header[:200].strip().strip('"').lower().replace("-", " ").replace("_", " ").split())


def _plain_row(row: Sequence[Any]) -> list[str]:
    return [_plain(str(cell)[:200]) for cell in row]


def _with_plain_names(records: Records) -> Records:
    return ((number, {_plain(key): value for key, value in record.items()}) for number, record in records)


def _filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _no_header(name: str, wanted: list[str]) -> IcdlabError:
    # The first row is not quoted back: without a header, it would be a note.
    return IcdlabError(f"{name}: found no header row with the columns {', '.join(wanted)}")


def _under_header(rows: Iterable[tuple[int, Sequence[Any]]], name: str, wanted: list[str]) -> Records:
    rows = iter(rows)
    headers = (_plain_row(row) for _, row in islice(rows, TITLE_ROWS))
    header = next((names for names in headers if set(wanted) <= set(names)), None)
    if header is None:
        raise _no_header(name, wanted)
    if twice := [column for column in wanted if header.count(column) > 1]:
        raise IcdlabError(f"{name}: two columns are called '{twice[0]}'; rename one")
    width = max(index for index, column in enumerate(header) if column) + 1
    for number, row in rows:
        if any(map(_filled, row[width:])) or (len(row) < width and any(map(_filled, row))):
            raise IcdlabError(
                f"{name}, row {number}: {len(row)} cells under {width} columns; "
                "put quotes around cells that hold the separator or a line break"
            )
        if _plain_row(row[:1]) != header[:1] or _plain_row(row) != header:
            yield number, dict(zip(header, row, strict=False))


def _delimited(stream: IO[bytes], name: str, wanted: list[str]) -> Records:
    with as_text(stream, name) as text:
        lines = lines_of(text, name)
        top = list(islice(lines, TITLE_ROWS))
        fitting = (
            (skipped, delimiter)
            for skipped, line in enumerate(top)
            for delimiter in DELIMITERS
            if set(wanted) <= set(_plain_row(line[:MAX_HEADER_CHARACTERS].split(delimiter)))
        )
        if (found := next(fitting, None)) is None:
            raise _no_header(name, wanted)
        skipped, delimiter = found
        rows = formats.delimited_rows(chain(top[skipped:], lines), delimiter, name, skipped)
        yield from _under_header(rows, name, wanted)


def _sheet(stream: IO[bytes], name: str, wanted: list[str]) -> Records:
    sheets = formats.sheets(stream, name)
    fitting = [rows for rows in sheets if any(set(wanted) <= set(_plain_row(row)) for row in rows[:TITLE_ROWS])]
    if len(fitting) > 1:
        raise IcdlabError(f"{name}: {len(fitting)} sheets have these columns; keep one per file")
    return _under_header(enumerate(fitting[0] if fitting else [], 1), name, wanted)
