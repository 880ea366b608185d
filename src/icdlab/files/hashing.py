"""Hashes of values, files and source code: the addresses of everything that is cached."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE_PARENT = Path(__file__).parents[2]
IMPORT = re.compile(r"^\s*from (icdlab[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def hash_value(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_folder(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return hash_value([(path.relative_to(folder).as_posix(), hash_file(path)) for path in files])


def hash_modules(*names: str) -> str:
    """A hash of these icdlab modules and all that they import, their resource files included."""
    return hash_value({name: _read_module(name)[0] for name in used_modules(*names)})


def used_modules(*names: str) -> set[str]:
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in found and _source_of(name).is_file():
            found.add(name)
            waiting += _read_module(name)[1]
    return found


def _source_of(name: str) -> Path:
    return PACKAGE_PARENT.joinpath(*name.split(".")).with_suffix(".py")


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """A module's hash and imports. Its resources are the files beside it that share its stem."""
    path = _source_of(name)
    imported = []
    for module, members in IMPORT.findall(path.read_text(encoding="utf-8")):
        imported += [module, *(f"{module}.{member}" for member in re.findall(r"\w+", members))]
    return hash_value([hash_file(file) for file in sorted(path.parent.glob(f"{path.stem}.*"))]), imported
