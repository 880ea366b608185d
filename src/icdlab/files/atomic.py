"""Writes that are either complete or absent."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        if scratch.is_dir():
            remove(target)
        scratch.replace(target)
    finally:
        remove(scratch)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    with atomic(target) as scratch:
        scratch.mkdir()
        yield scratch


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder as hard links where the file system allows."""

    def link(origin: str, destination: str) -> None:
        try:
            os.link(origin, destination)
        except OSError:
            shutil.copyfile(origin, destination)

    shutil.copytree(source, target, copy_function=link, dirs_exist_ok=True)


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    with atomic(path) as scratch:
        text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
        scratch.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
