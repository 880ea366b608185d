"""The trial store: finished work by the hash of its inputs, where DVC does not delete it.

inputs/     the cohorts and concepts that workers read
features/   a folder per feature
trials/     a folder per finished trial
searches/   each search's trials and winner
running/    checkpoints and locks of unfinished trials
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from icdlab.files.atomic import build_once, link_tree, read_json, remove, write_json
from icdlab.files.hashing import hash_folder

STALE_SECONDS = 14 * 24 * 3600
ORIGINS = "origins.json"


@dataclass(frozen=True)
class Store:
    root: Path
    checkpoint_seconds: float = 30.0

    @property
    def features(self) -> Path:
        return self.root / "features"

    def trial(self, key: str) -> Path:
        return self.root / "trials" / key

    def search(self, key: str) -> Path:
        return self.root / "searches" / key

    def running(self, key: str) -> Path:
        return self.root / "running" / key

    def share(self, folder: Path, place: str) -> Path:
        """Put a folder where workers can read it, unless it is there."""
        return build_once(self.root / place, partial(link_tree, folder))

    def note_origins(self, output: Path, origins: Mapping[Path, Path]) -> None:
        """Record in a stage's output where in the store its folders are from."""
        entries = [
            {
                "folder": str(folder.relative_to(output)),
                "place": str(place.relative_to(self.root)),
                "hash": hash_folder(folder),
            }
            for folder, place in origins.items()
        ]
        write_json(output / ORIGINS, entries)

    def adopt(self, output: Path) -> None:
        """Take in what `dvc pull` has brought, so that it is not made again. Only folders that arrived whole count."""
        for entry in read_json(output / ORIGINS) if (output / ORIGINS).exists() else ():
            folder, place = output / entry["folder"], entry["place"]
            is_new = ".." not in place and not place.startswith("/") and not (self.root / place).exists()
            if is_new and hash_folder(folder) == entry["hash"]:
                self.share(folder, place)

    def forget_checkpoints(self, wanted: set[str]) -> None:
        """Delete those of trials that are no longer planned, once they have lain for two weeks."""
        for path in (self.root / "running").glob("*"):
            if path.stem not in wanted and time.time() - _last_change(path) > STALE_SECONDS:
                remove(path)


def _last_change(path: Path) -> float:
    """A lock file is as recent as the folder that it guards."""
    return max(part.stat().st_mtime for part in (path, path.with_suffix("")) if part.exists())
