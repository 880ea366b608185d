"""Bytes to text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from charset_normalizer import from_bytes

from icdlab.errors import IcdlabError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 16 * 2**20


def open_bytes(path: Path) -> IO[bytes]:
    if not path.is_file():
        raise IcdlabError(f"{path}: no such file")
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


@contextmanager
def as_text(stream: IO[bytes], name: str) -> Iterator[TextIO]:
    """The stream as text, without a byte-order mark and with its line ends as they are."""
    try:
        sample = stream.read(SAMPLE_BYTES)
        stream.seek(0)
        if len(sample) == SAMPLE_BYTES:
            sample = sample[: sample.rfind(b"\n")]
        matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
        fitting = {name for match in matches for name in match.could_be_from_charset}
        marked = {"utf_16"} if any(match.bom for match in matches) else set()
        encoding = next((e for e in ENCODINGS if e in fitting - ({"utf_16"} - marked)), None)
        if encoding is None or (encoding != "utf_16" and b"\0\0" in sample):
            raise IcdlabError(f"{name} is not a text file; save it as UTF-8")
        yield io.TextIOWrapper(stream, encoding.replace("utf_8", "utf_8_sig"), newline="")
    except UnicodeDecodeError:
        raise IcdlabError(f"{name} mixes text encodings; save it as UTF-8") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise IcdlabError(f"{name} is cut off or is not a gzip file; copy it again") from None


def decode(data: bytes, name: str) -> str:
    with as_text(io.BytesIO(data), name) as text:
        return text.read()


def read_text(path: Path) -> str:
    with open_bytes(path) as stream, as_text(stream, str(path)) as text:
        return text.read()
