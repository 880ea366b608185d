"""Writes that are either complete or absent."""

import json
import os
import shutil
import socket
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from icdlab.errors import IcdlabError

OWN_PREFIX = f".partial-{zlib.crc32(socket.gethostname().encode()):x}-"  # a process id means something on one host only


@contextmanager
def scratch_path(beside: Path) -> Iterator[Path]:
    """A free path that is deleted after the block or, if the process is killed, by the next to use that folder."""
    beside.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(beside.parent, OWN_PREFIX)
    scratch = beside.with_name(f"{OWN_PREFIX}{os.getpid()}-{uuid.uuid4().hex[:6]}-{beside.name}")
    try:
        yield scratch
    finally:
        remove(scratch)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `target` if the block succeeds."""
    with scratch_path(target) as scratch:
        yield scratch
        if scratch.is_dir():
            remove(target)
        scratch.replace(target)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    with atomic(target) as scratch:
        scratch.mkdir()
        yield scratch


def open_private(path: Path, mode: str, **options: Any) -> Any:
    """For its owner only, even if the file was there before, or a default ACL of its folder overrides the umask."""
    file = open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600), **options)  # noqa: SIM115
    try:
        os.fchmod(file.fileno(), 0o600)
    except PermissionError:
        file.close()
        raise IcdlabError(f"{path} belongs to another user, who could read it; write somewhere else") from None
    return file


def build_once(target: Path, build: Callable[[Path], None]) -> Path:
    """A shared folder, filled by `build` unless it is there. Of two processes, the second waits."""
    if not target.exists():
        from filelock import FileLock

        with FileLock(target.with_name(f".{target.name}.lock")):
            if not target.exists():
                with atomic_folder(target) as scratch:
                    build(scratch)
    return target


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def discard(folder: Path) -> None:
    """Delete a folder so that a kill never leaves a part of it under its name."""
    with scratch_path(folder) as scratch:
        folder.rename(scratch)


def remove_abandoned(folder: Path, prefix: str) -> None:
    """Delete what killed processes left: entries named by `prefix`, a process id that is gone, and a dash."""
    for path in folder.glob(f"{prefix}[0-9]*-*"):
        process = path.name.removeprefix(prefix).partition("-")[0]
        if process.isdigit() and not psutil.pid_exists(int(process)):
            with suppress(OSError):  # another user's, or another process was quicker
                remove(path)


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
