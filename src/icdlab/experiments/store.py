"""The trial store: finished work by the hash of its inputs, where DVC does not delete it.

inputs/     the cohorts and concepts that workers read
features/   a folder per feature
trials/     a folder per finished trial
searches/   each search's trials and winner
running/    checkpoints and locks of unfinished trials
"""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from icdlab.files.atomic import build_once, link_tree, remove

STALE_SECONDS = 14 * 24 * 3600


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
        return self.root / "searches" / f"{key}.json"

    def running(self, key: str) -> Path:
        return self.root / "running" / key

    def share(self, folder: Path, place: str) -> Path:
        """Put a folder where workers can read it, unless it is there."""
        return build_once(self.root / place, partial(link_tree, folder))

    def forget_checkpoints(self, wanted: set[str]) -> None:
        """Delete those of trials that are no longer planned, once they have lain for two weeks."""
        for path in (self.root / "running").glob("*"):
            if path.stem not in wanted and time.time() - _last_change(path) > STALE_SECONDS:
                remove(path)


def _last_change(path: Path) -> float:
    """A lock file is as recent as the folder that it guards."""
    return max(part.stat().st_mtime for part in (path, path.with_suffix("")) if part.exists())
