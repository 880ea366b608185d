"""Hashes of values and files: the addresses of everything that is stored."""

import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any


def hash_value(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_folder(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return hash_value([(path.relative_to(folder).as_posix(), hash_file(path)) for path in files])


def hash_rows(rows: Iterable[Any]) -> str:
    """Of a table's content, which unlike its file does not depend on the library that wrote it."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()[:20]


def versions(*libraries: str) -> dict[str, str]:
    return {name: version(name) for name in libraries}
