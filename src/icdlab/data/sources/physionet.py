"""Finding and streaming PhysioNet's files, whose format is fixed and whose size is gigabytes."""

import csv
import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv as arrow_csv
from isal import igzip, isal_zlib

from icdlab.data.extract import Extract
from icdlab.errors import IcdlabError

BLOCK_BYTES = 8 * 2**20  # Arrow reads 32 blocks ahead


def find_table(roots: Sequence[Path], name: str) -> Path | None:
    """`name`.csv.gz or .csv, in any case, at most four folders down."""
    wanted = [f"{name.lower()}.csv.gz", f"{name.lower()}.csv"]
    patterns = ["*/" * depth + "*.[cC][sS][vV]*" for depth in range(5)]
    files = [path for root in roots for pattern in patterns for path in sorted(root.glob(pattern))]
    candidates = [path for path in (*roots, *files) if path.name.lower() in wanted and path.is_file()]
    if len({path.resolve().parent for path in candidates}) > 1:
        places = " and ".join(map(str, candidates))
        raise IcdlabError(f"found {name} more than once ({places}); name the folder of one release")
    return min(candidates, key=lambda path: wanted.index(path.name.lower()), default=None)


@dataclass(frozen=True)
class Release:
    """The folders that the user named, and the extract that records each file's checksum."""

    roots: Sequence[Path]
    extract: Extract

    def find(self, name: str) -> Path | None:
        return find_table(self.roots, name)

    def require(self, name: str, kept_at: str) -> Path:
        if path := self.find(name):
            return path
        places = ", ".join(map(str, self.roots))
        raise IcdlabError(
            f"{name}.csv.gz is not in {places}. PhysioNet keeps it as {kept_at}; "
            "add its folder to source.paths in params.yaml"
        )

    def stream(self, path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The named columns as strings, whatever the case of the header."""
        with path.open("rb") as file:
            hashed = _Hashed(file)
            raw = igzip.open(hashed) if path.suffix.lower() == ".gz" else hashed
            try:
                yield from _parse(io.BufferedReader(raw), path, columns)
            except EOFError, igzip.BadGzipFile, isal_zlib.IsalError:  # type: ignore[misc]  # isal's stubs
                raise IcdlabError(f"{path} is cut off or damaged; download it again") from None
            except pa.ArrowInvalid, UnicodeDecodeError:  # Arrow's message quotes the row
                raise IcdlabError(f"{path} has a malformed row; use the file as PhysioNet ships it") from None
            self.extract.files[path.name] = hashed.digest.hexdigest()

    def read(self, path: Path, columns: Sequence[str]) -> pa.Table:
        empty = pa.schema(dict.fromkeys(columns, pa.string())).empty_table()
        return pa.concat_tables([empty, *self.stream(path, columns)])


def _parse(stream: io.BufferedReader, path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
    header = [name.lower() for name in next(csv.reader([stream.readline().decode("utf-8-sig")]), [])]
    if missing := [column for column in columns if column not in header]:
        raise IcdlabError(f"{path} has no column '{missing[0]}'; use the file as PhysioNet ships it")
    if not stream.peek(1):
        return
    batches = arrow_csv.open_csv(
        stream,
        arrow_csv.ReadOptions(column_names=header, block_size=BLOCK_BYTES),
        arrow_csv.ParseOptions(newlines_in_values=True),
        arrow_csv.ConvertOptions(include_columns=columns, column_types=dict.fromkeys(columns, pa.string())),
    )
    for batch in batches:
        yield pa.Table.from_batches([batch])


class _Hashed(io.RawIOBase):
    """Checksums a file in the same pass that reads it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.digest = file, hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        self.digest.update(data)
        return len(data)
