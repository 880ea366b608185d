"""The user's files that settings name. A colleague's clone may lack some, and knows them by their hashes."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file, hash_value

SPARK_MARKER = re.compile(r"_(SUCCESS|(common_|spark_)?metadata|(started|committed)_\w+|delta_log)")


def files_under(path: Path) -> list[Path]:
    """A file itself, or a folder's files without the hidden ones."""
    if not path.is_dir():
        return [path]
    visible = sorted(child for child in path.iterdir() if child.exists() and not child.name.startswith("."))
    return [file for child in visible for file in files_under(child)]


def data_files(folder: Path) -> list[Path]:
    """At any depth, without hidden files, spreadsheets' locks, Spark's markers, and workspaces."""
    _require_whole_export(folder)
    files = []
    for child in sorted(folder.iterdir()):
        if child.name[0] in ".~" or SPARK_MARKER.fullmatch(child.name) or (child / "dvc.yaml").exists():
            continue
        is_loop = child.is_symlink() and folder.resolve().is_relative_to(child.resolve())
        files += data_files(child) if child.is_dir() and not is_loop else [child] * child.is_file()
    return files


def _require_whole_export(folder: Path) -> None:
    if any((folder / "_temporary").rglob("part-*")):
        raise IcdlabError(f"{folder} is an export that Spark has not finished: it has parts in _temporary")
    if any(b'{"remove"' in log.read_bytes() for log in folder.glob("_delta_log/*.json")):
        raise IcdlabError(f"{folder} is a Delta table, some of whose parts are outdated; export it as Parquet")


def hash_contents(path: Path, files: list[Path], hash_one: Callable[[Path], str] = hash_file) -> str:
    """Of some files at, below or beside `path`, wherever that is."""
    return hash_value([(os.path.relpath(file, path), hash_one(file)) for file in files])


@dataclass(frozen=True)
class NamedFiles:
    """Paths are given as the settings have them."""

    home: Path = Path()
    last_seen: Mapping[str, str] = field(default_factory=dict)  # hashes, by path

    def locate(self, path: Path | str) -> Path:
        """Relative paths count from the workspace."""
        return self.home / Path(path).expanduser()

    def is_known(self, path: Path | str) -> bool:
        return self.locate(path).exists() or str(Path(path)) in self.last_seen

    def require(self, path: Path | str) -> Path:
        if not self.locate(path).exists():
            raise IcdlabError(f"{path}: no such file")
        return self.locate(path)

    def hash(self, path: Path | str) -> str:
        if not self.locate(path).exists() and self.is_known(path):
            return self.last_seen[str(Path(path))]
        return hash_contents(self.require(path), files_under(self.locate(path)))
