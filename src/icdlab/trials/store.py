"""The trial store: finished work under its key, where DVC does not delete it.

extracts/   what was made of raw files that are not on this machine
inputs/     the cohorts and concepts that workers read
features/   a folder per feature
trials/     a folder per finished trial
searches/   each search's trials and winner
running/    checkpoints and locks of unfinished trials
"""

import fcntl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.files.atomic import build_once, link_tree, remove
from icdlab.files.hashing import hash_folder
from icdlab.files.records import Record, write_list

STALE_SECONDS = 14 * 24 * 3600
ORIGINS = "origins.json"


class Origin(Record):
    """Where in the store a folder of a stage's output belongs."""

    folder: str
    place: str
    hash: str


@dataclass(frozen=True)
class Store:
    root: Path
    checkpoint_seconds: float = 30.0

    @property
    def features(self) -> Path:
        return self.root / "features"

    def extract(self, key: str) -> Path:
        return self.root / "extracts" / key

    def trial(self, key: str) -> Path:
        return self.root / "trials" / key

    def search(self, key: str) -> Path:
        return self.root / "searches" / key

    def running(self, key: str) -> Path:
        return self.root / "running" / key

    def share(self, folder: Path, place: str | Path) -> Path:
        """Put a folder into the store, unless it is there."""
        return build_once(self.root / place, partial(link_tree, folder))

    def note_origins(self, output: Path, places: Mapping[Path, Path]) -> None:
        """Record in a stage's output where in the store its folders are from."""
        origins = [
            Origin(folder=str(own.relative_to(output)), place=str(place.relative_to(self.root)), hash=hash_folder(own))
            for own, place in places.items()
        ]
        write_list(output / ORIGINS, origins)

    def adopt(self, output: Path) -> None:
        """Take in what `dvc pull` has brought, so that it is not made again. Only folders that arrived whole count."""
        for origin in Origin.read_list(output / ORIGINS) if (output / ORIGINS).exists() else ():
            folder, place = output / origin.folder, self.root / origin.place
            if ".." in origin.place or origin.place.startswith("/") or not folder.is_dir():
                continue
            # A trial may have come earlier without its weights.
            lacking = [part for part in folder.iterdir() if part.is_dir() and not (place / part.name).exists()]
            if (lacking or not place.exists()) and hash_folder(folder) == origin.hash:
                self.share(folder, place)
                for part in lacking:
                    self.share(part, place / part.name)

    def forget_checkpoints(self, wanted: set[str]) -> None:
        """Delete those of trials that are no longer planned, once they have lain for two weeks."""
        for path in (self.root / "running").glob("*"):
            if path.stem not in wanted and time.time() - _last_change(path) > STALE_SECONDS:
                remove(path)

    @contextmanager
    def in_use(self, alone: bool = False) -> Iterator[None]:
        """Any number of stages may use the store at once. Whoever deletes from it must be alone."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / "use.lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except BlockingIOError:
                raise IcdlabError("a sweep is using the trial store; run this when it has ended") from None
            yield


def _last_change(path: Path) -> float:
    """A lock file is as recent as the folder that it guards."""
    return max(part.stat().st_mtime for part in (path, path.with_suffix("")) if part.exists())
