"""Bytes to text."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from charset_normalizer import from_bytes

from icdlab.errors import IcdlabError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 16 * 2**20
MAX_FILE_CHARACTERS, MAX_LINE_CHARACTERS = 500_000_000, 50_000_000  # the first is for what is read whole
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)
RTF_OPENING = re.compile(r"\s*+\{\\rtf")
DOCUMENTS = {  # by how they begin
    "%PDF-": "a PDF",
    "PK\3\4": "a zip file, or a Word document or workbook that is cut off or not expected here",
    "\xd0\xcf\x11\xe0": "in the old format of Word or Excel",
}


def refuse_documents(opening: str, name: str) -> None:
    """Their bytes would be read as words."""
    for mark, kind in DOCUMENTS.items():
        if opening.lstrip().startswith(mark):
            raise IcdlabError(f"{name} is {kind}; save or export it as plain text")


def open_bytes(path: Path) -> IO[bytes]:
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device, which can be read only once"
        raise IcdlabError(f"{path} is {kind}; a file is needed here" if path.exists() else f"{path}: no such file")
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


@contextmanager
def as_text(stream: IO[bytes], name: str) -> Iterator[TextIO]:
    """The stream as text, without a byte-order mark and with its line ends as they are."""
    try:
        sample = stream.read(SAMPLE_BYTES)
        stream.seek(0)
        refuse_documents(sample[:100].decode("latin-1"), name)
        if len(sample) == SAMPLE_BYTES:
            sample = sample[: sample.rfind(b"\n")]  # so that no character is cut
        # Judged on one byte, no reading looks odder than another, so the first that decodes wins. Judged on
        # more, a short UTF-8 note with a few symbols is often taken for Windows-1252.
        match = from_bytes(
            sample, steps=1, chunk_size=1, threshold=10, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None or "\0\0" in str(match):
            raise IcdlabError(f"{name} is not a text file; save it as UTF-8")
        if str(match)[:1000].count("\0") * 3 > len(str(match)[:1000]):
            raise IcdlabError(f"{name} seems to be UTF-16 without a byte-order mark; save it as UTF-8")
        text = io.TextIOWrapper(stream, match.encoding.replace("utf_8", "utf_8_sig"), newline="")
        try:
            yield text
        finally:
            if not stream.closed:
                text.detach()  # which would close the stream
    except UnicodeDecodeError:
        raise IcdlabError(f"{name} mixes text encodings; save it as UTF-8") from None
    except GZIP_ERRORS:
        raise _not_gzip(name) from None


@contextmanager
def gzip_errors(name: str) -> Iterator[None]:
    try:
        yield
    except GZIP_ERRORS:
        raise _not_gzip(name) from None


def _not_gzip(name: str) -> IcdlabError:
    return IcdlabError(f"{name} is cut off or is not a gzip file; copy it again")


def lines_of(text: TextIO, name: str) -> Iterator[str]:
    while line := text.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise IcdlabError(f"{name} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters")
        yield line


def decode(stream: IO[bytes], name: str, limit: int = MAX_FILE_CHARACTERS) -> str:
    with as_text(stream, name) as text:
        content = text.read(limit + 1)
    if len(content) > limit:
        raise IcdlabError(f"{name} is over the limit of {limit:,} characters")
    return content


def read_text(path: Path, limit: int = MAX_FILE_CHARACTERS) -> str:
    with open_bytes(path) as stream:
        text = decode(stream, str(path), limit)
    if RTF_OPENING.match(text):
        raise IcdlabError(f"{path} is RTF; save or export it as plain text")
    return text
