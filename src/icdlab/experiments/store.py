"""The trial store: finished work by the hash of its inputs, where DVC does not delete it.

inputs/     the cohorts and concepts that workers read
features/   a folder per feature
trials/     a folder per finished trial
searches/   each search's trials and winner
running/    checkpoints, locks and errors of unfinished trials
"""

from dataclasses import dataclass
from pathlib import Path

from icdlab.files.atomic import atomic_folder, link_tree


@dataclass(frozen=True)
class Store:
    root: Path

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
        if not (self.root / place).exists():
            with atomic_folder(self.root / place) as scratch:
                link_tree(folder, scratch)
        return self.root / place
