"""The one reader of users' tables: CSV, TSV, gzip, xlsx, Parquet and JSON lines."""

import csv
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from icdlab.errors import IcdlabError
from icdlab.files.text import MAX_LINE_CHARACTERS, as_text, lines_of, open_bytes

TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".parquet", ".feather", ".jsonl", ".ndjson"}
TITLE_ROWS = 20  # how far down the header may be
DELIMITERS = ",;\t|"
MAX_WORKBOOK_BYTES, MAX_SHEET_CELLS = 2**31, 50_000_000  # a workbook is read whole
csv.field_size_limit(MAX_LINE_CHARACTERS)

Cells = Iterator[tuple[int, dict[str, Any]]]


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int
    cells: dict[str, Any] = field(repr=False)

    def text(self, column: str) -> str:
        """The cell as it was written; empty if the column is absent."""
        value = self.cells.get(_plain(column))
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, list):
            return ";".join(map(str, value))
        return "" if value is None else str(value)

    def key(self, column: str) -> str:
        """The cell as an identifier, which must be there."""
        value = self.text(column).strip()
        if not value:
            raise self.error(f"'{column}' is empty; fill it in or delete the row")
        return value

    def has(self, column: str) -> bool:
        return _plain(column) in self.cells

    def is_number(self, column: str) -> bool:
        return isinstance(self.cells.get(_plain(column)), int | float)

    def error(self, problem: str) -> IcdlabError:
        return IcdlabError(f"{self.file}, row {self.number}: {problem}")


def table_suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    with open_bytes(path) as stream:
        yield from parse_table(stream, str(path), columns)


def parse_table(stream: IO[bytes], name: str, columns: Sequence[str]) -> Iterator[Row]:
    """The rows that are not blank, under the first header that holds all of `columns`."""
    readers = {".xlsx": _sheet, ".parquet": _arrow, ".feather": _arrow}
    readers |= {".jsonl": _json_lines, ".ndjson": _json_lines}
    wanted = [_plain(column) for column in columns]
    for number, cells in readers.get(table_suffix(name), _delimited)(stream, name, wanted):
        if any(map(_filled, cells.values())):
            row = Row(name, number, cells)
            if missing := [column for column in wanted if column not in cells]:
                raise row.error(f"there is no '{missing[0]}'; the table needs {', '.join(columns)}")
            yield row


def unpacked_size(workbook: IO[bytes], name: str) -> int:
    try:
        return sum(part.file_size for part in zipfile.ZipFile(workbook).infolist())
    except (OSError, EOFError, zipfile.BadZipFile):
        raise _unreadable(name) from None
    finally:
        workbook.seek(0)


def _unreadable(name: str) -> IcdlabError:
    return IcdlabError(f"{name} is not a readable xlsx workbook; save it again")


def _plain(header: Any) -> str:
    return "_".join(str(header)[:200].strip().strip('"').lower().replace("-", " ").replace("_", " ").split())


def _filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _no_header(name: str, wanted: list[str]) -> IcdlabError:
    # The first row is not quoted back: without a header, it would be a note.
    return IcdlabError(f"{name}: found no header row with the columns {', '.join(wanted)}")


def _under_header(rows: Iterable[tuple[int, Sequence[Any]]], name: str, wanted: list[str]) -> Cells:
    rows = iter(rows)
    headers = ([_plain(cell) for cell in row] for _, row in islice(rows, TITLE_ROWS))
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
        if [_plain(cell) for cell in row[:1]] != header[:1] or list(map(_plain, row)) != header:
            yield number, dict(zip(header, row, strict=False))


def _delimited(stream: IO[bytes], name: str, wanted: list[str]) -> Cells:
    with as_text(stream, name) as text:
        lines = lines_of(text, name)
        top = list(islice(lines, TITLE_ROWS))
        for skipped, line in enumerate(top):  # noqa: B007
            try:
                delimiter = csv.Sniffer().sniff(line[:2000].strip("\r\n"), DELIMITERS).delimiter
            except csv.Error:
                delimiter = ","  # a single column, or a title
            if set(wanted) <= set(map(_plain, line.split(delimiter))):
                break
        else:
            raise _no_header(name, wanted)
        reader = csv.reader(chain(top[skipped:], lines), delimiter=delimiter, strict=True)
        try:
            yield from _under_header(enumerate(reader, skipped + 1), name, wanted)
        except csv.Error:
            raise IcdlabError(
                f"{name}, line {reader.line_num + skipped}: a quoted cell is not closed properly; "
                "the file may be cut off, or a quote inside a cell is not doubled"
            ) from None


def _sheet(stream: IO[bytes], name: str, wanted: list[str]) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    too_large = IcdlabError(f"{name} is over the limit of 2 GB unpacked or {MAX_SHEET_CELLS:,} cells; save it as CSV")
    if unpacked_size(stream, name) > MAX_WORKBOOK_BYTES:
        raise too_large
    try:
        book = CalamineWorkbook.from_filelike(stream)
        used = [sheet for sheet in map(book.get_sheet_by_name, book.sheet_names) if sheet.end]
    except CalamineError:
        raise _unreadable(name) from None
    if sum((sheet.total_height + 1) * (sheet.total_width + 1) for sheet in used) > MAX_SHEET_CELLS:
        raise too_large
    sheets = [sheet.to_python(skip_empty_area=False) for sheet in used]
    fitting = [rows for rows in sheets if any(set(wanted) <= set(map(_plain, row)) for row in rows[:TITLE_ROWS])]
    if len(fitting) > 1:
        raise IcdlabError(f"{name}: {len(fitting)} sheets have these columns; keep one per file")
    return _under_header(enumerate(fitting[0] if fitting else [], 1), name, wanted)


def _arrow(stream: IO[bytes], name: str, wanted: list[str]) -> Cells:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if table_suffix(name) == ".feather":
            batches = pa.ipc.open_file(stream).read_all().to_batches(1024)
        else:
            batches = pq.ParquetFile(stream, pre_buffer=False).iter_batches(1024)
        for number, record in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
            yield number, {_plain(key): value for key, value in record.items()}
    except pa.ArrowException:
        raise IcdlabError(f"{name} is cut off or is not what its name says; copy it again") from None


def _json_lines(stream: IO[bytes], name: str, wanted: list[str]) -> Cells:
    with as_text(stream, name) as text:
        for number, line in enumerate(lines_of(text, name), 1):
            if not line.strip():
                continue
            try:
                cells = {_plain(key): value for key, value in json.loads(line).items()}
            except (ValueError, AttributeError, RecursionError):
                raise IcdlabError(f"{name}, line {number}: not a JSON object") from None
            yield number, cells
