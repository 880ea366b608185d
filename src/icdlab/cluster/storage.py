"""Storage that a cluster's nodes share: a mounted folder or S3. A folder travels as one zip, whole or not at all."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from icdlab.errors import IcdlabError, describe
from icdlab.files.atomic import atomic, scratch_path

STORAGE_FAILED = "resources.storage could not be used"


@dataclass(frozen=True)
class Storage:
    uri: str

    def has(self, name: str) -> bool:
        with self._at(name) as (system, path):
            return bool(system.exists(path))

    def put(self, file: Path, name: str) -> None:
        with self._at(name) as (system, path):
            if self.uri.startswith("/"):
                with atomic(Path(path)) as scratch:
                    system.put_file(str(file), str(scratch))
            else:
                system.put_file(str(file), path)

    def get(self, name: str, file: Path) -> None:
        with self._at(name) as (system, path), atomic(file) as scratch:
            system.get_file(path, str(scratch))

    def put_folder(self, folder: Path, name: str) -> None:
        with scratch_path(folder) as file:
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                for part in sorted(folder.rglob("*")):
                    archive.write(part, part.relative_to(folder))
            self.put(file, name)

    def get_folder(self, name: str, folder: Path) -> None:
        with self._at(name) as (system, path), system.open(path) as file, zipfile.ZipFile(file) as archive:
            archive.extractall(folder)

    def delete(self, name: str) -> None:
        with self._at(name) as (system, path), suppress(FileNotFoundError):
            system.rm_file(path)

    def ages(self, folder: str) -> dict[str, float]:
        """In seconds, by name."""
        with self._at(folder) as (system, path):
            now = datetime.now(UTC)
            return {Path(file).name: (now - system.modified(file)).total_seconds() for file in system.find(path)}

    @contextmanager
    def _at(self, name: str) -> Iterator[tuple[Any, str]]:
        try:
            yield url_to_fs(f"{self.uri.rstrip('/')}/{name}", use_listings_cache=False)
        except ImportError:
            raise IcdlabError(f"{STORAGE_FAILED}: S3 needs icdlab's `s3` extra, on every node") from None
        except Exception as error:
            # The libraries see paths here and never a note, so their messages are safe.
            reason = describe(error) if isinstance(error, OSError) and error.strerror else error
            raise IcdlabError(f"{STORAGE_FAILED}: {self.uri}: {reason}") from None
