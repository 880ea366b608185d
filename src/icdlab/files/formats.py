"""The rows of each format of table: delimited text, xlsx, Parquet, Feather, Stata, SAS, SPSS and JSON."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from pathlib import PurePath
from typing import IO, Any
from urllib.parse import unquote

from icdlab.errors import IcdlabError
from icdlab.files import fhir
from icdlab.files.text import MAX_LINE_CHARACTERS, as_text, decode, lines_of

DELIMITERS = ",;\t|"
MAX_WORKBOOK_BYTES, MAX_SHEET_CELLS = 2**31, 50_000_000  # a workbook is read whole
FIRST_ROWS = 1024
csv.field_size_limit(MAX_LINE_CHARACTERS)

Records = Iterator[tuple[int, dict[str, Any]]]  # each with its number in the file


def delimited_rows(lines: Iterable[str], delimiter: str, name: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    of_row: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            of_row.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=delimiter, strict=True)
    fix = "a quote inside a cell must be doubled, and the cell put in quotes; or save the table as xlsx or Parquet"
    try:
        for number, row in enumerate(reader, skipped + 1):
            if len(of_row) > 1 and _are_rows_of_their_own(of_row, delimiter, len(row)):
                line = skipped + reader.line_num - len(of_row) + 1
                raise IcdlabError(f"{name}, line {line}: a stray quote joins {len(of_row)} rows into one; {fix}")
            of_row.clear()
            yield number, row
    except csv.Error:
        line = skipped + reader.line_num - len(of_row) + 1
        raise IcdlabError(
            f"{name}, line {line}: a quoted cell is not closed properly. The file may be cut off; if not, {fix}"
        ) from None


def _are_rows_of_their_own(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether each line has a whole row's cells, and outside the quoted cell they look like the first line's."""
    if width < 2 or lines[0].count(delimiter) != width - 1:
        return False
    rows = [line.rstrip("\r\n").split(delimiter) for line in lines if line.strip()]
    quoted = next((place for place, cell in enumerate(rows[0]) if cell.startswith('"') and cell.count('"') % 2), 0)
    key = 1 if quoted == 0 else 0  # the first other column, which is usually an id
    if any(len(row) != width for row in rows):
        return False
    shapes = {re.sub(r"[\da-f-]{8,}|\d+", "0", row[key]) for row in rows}
    lengths = [len(row[key]) for row in rows]
    is_id = max(lengths) - min(lengths) <= 1 and (len(shapes) == 1 or delimiter == "\t")
    return (
        is_id and all(row[key] and " " not in row[key] for row in rows) and not (delimiter == "," and _is_prose(rows))
    )


def _is_prose(rows: list[list[str]]) -> bool:
    return any(cell.startswith(" ") for row in rows[1:] for cell in row[1:])


def unpacked_size(workbook: IO[bytes], name: str) -> int:
    try:
        return sum(part.file_size for part in zipfile.ZipFile(workbook).infolist())
    except OSError, EOFError, zipfile.BadZipFile:
        raise _unreadable(name) from None
    finally:
        workbook.seek(0)


def _unreadable(name: str) -> IcdlabError:
    return IcdlabError(f"{name} is not a readable xlsx workbook; save it again")


def sheets(stream: IO[bytes], name: str, rows: int | None = None) -> list[list[list[Any]]]:
    """The rows of each sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    too_large = IcdlabError(f"{name} is over the limit of 2 GB unpacked or {MAX_SHEET_CELLS:,} cells; save it as CSV")
    if unpacked_size(stream, name) > MAX_WORKBOOK_BYTES:
        raise too_large
    try:
        book = CalamineWorkbook.from_filelike(stream)
        used = [
            own for title in book.sheet_names if (own := book.get_sheet_by_name(title, load_merged_cells=False)).end
        ]
    except CalamineError:
        raise _unreadable(name) from None
    if sum((sheet.total_height + 1) * (sheet.total_width + 1) for sheet in used) > MAX_SHEET_CELLS:
        raise too_large
    return [sheet.to_python(skip_empty_area=False, nrows=rows) for sheet in used]


def parquet_records(stream: IO[bytes], name: str) -> Records:
    return _arrow_records(stream, name, is_feather=False)


def feather_records(stream: IO[bytes], name: str) -> Records:
    return _arrow_records(stream, name, is_feather=True)


def _arrow_records(stream: IO[bytes], name: str, is_feather: bool) -> Records:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if is_feather:
            table = pa.ipc.open_file(stream).read_all()
            columns, batches = table.schema.names, table.to_batches(1024)
        else:
            file = pq.ParquetFile(stream, pre_buffer=False)
            columns, batches = file.schema_arrow.names, file.iter_batches(1024)
        partition = {key: value for key, value in _partition(name).items() if key not in columns}
        yield 0, dict.fromkeys([*columns, *partition])  # a blank row, so that a part without rows has its header
        records = chain.from_iterable(batch.to_pylist() for batch in batches)
        yield from enumerate((record | partition for record in records), 1)
    except pa.ArrowException:
        raise _cut_off(name) from None


def _partition(path: str) -> dict[str, str | None]:
    """The columns that Spark and Hive move out of a part and into its folders' names, as in `year=2024/`.

    They stay strings. Arrow's own reader of such folders would turn the patient 007 into 7.
    """
    folders = takewhile(lambda folder: "=" in folder, reversed(PurePath(path).parent.parts))
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _cut_off(name: str) -> IcdlabError:
    return IcdlabError(f"{name} is cut off or is not what its name says; copy it again")


def statistics_records(reader: str, stream: IO[bytes], name: str, **options: Any) -> Records:
    """Of Stata, SAS or SPSS, through that function of pyreadstat's. A look at the header reads only the first rows."""
    import pyreadstat

    for offset, limit in ((0, FIRST_ROWS), (FIRST_ROWS, 0)):
        stream.seek(0)
        try:
            table, _ = getattr(pyreadstat, reader)(stream, row_offset=offset, row_limit=limit, **options)
        except pyreadstat.ReadstatError, pyreadstat.PyreadstatError:
            raise _cut_off(name) from None
        except UnicodeDecodeError:
            raise IcdlabError(f"{name} is not in the encoding that it states; save it as UTF-8") from None
        yield from enumerate(table.astype(object).where(table.notna(), None).to_dict("records"), offset + 1)
        if len(table) < limit:
            return


def json_line_records(stream: IO[bytes], name: str) -> Records:
    """A JSON list is often saved under this name too."""
    with as_text(stream, name) as text:
        is_list = text.read(1000).lstrip().startswith("[")
    stream.seek(0)
    return fhir.as_rows((_json_objects if is_list else _json_lines)(stream, name), name)


def json_records(stream: IO[bytes], name: str) -> Records:
    return fhir.as_rows(_json_objects(stream, name), name)


def _json_lines(stream: IO[bytes], name: str) -> Records:
    with as_text(stream, name) as text:
        for number, line in enumerate(lines_of(text, name), 1):
            if line.strip():
                if not isinstance(record := _parsed(line), dict):
                    raise IcdlabError(f"{name}, line {number}: not a JSON object")
                yield number, record


def _json_objects(stream: IO[bytes], name: str) -> Records:
    """A list of objects, an object that holds one such list, a single object, or an object a line."""
    with as_text(stream, name) as text:
        filled = filter(str.strip, lines_of(text, name))
        is_lines = isinstance(_parsed(next(filled, "")), dict) and next(filled, None) is not None
    stream.seek(0)
    if is_lines:
        yield from _json_lines(stream, name)
        return
    whole = _parsed(decode(stream, name))
    if isinstance(whole, dict):
        lists = [own for own in whole.values() if isinstance(own, list) and own and isinstance(own[0], dict)]
        whole = lists[0] if len(lists) == 1 and whole.keys().isdisjoint(("id", "resourceType")) else [whole]
    if not (isinstance(whole, list) and all(isinstance(record, dict) for record in whole)):
        raise IcdlabError(f"{name} is neither a JSON list of objects nor an object a line; it may be cut off")
    yield from enumerate(whole, 1)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None
