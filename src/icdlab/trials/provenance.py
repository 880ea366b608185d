"""Where a trial came from. With its key, this is enough to repeat it."""

from pathlib import Path
from typing import Any

from icdlab.files.records import Record

PROVENANCE_RECORD = "provenance.json"


class Provenance(Record):
    """The workspace as it was when the trial was trained."""

    icdlab: str
    commit: str | None  # None before the first
    dirty: bool  # whether the files differed from that commit
    experiment: str | None  # of `dvc exp run`
    study: dict[str, Any]  # the settings of the data, with their defaults filled in
    params: str  # the text of params.yaml
    lock: str  # and of dvc.lock, with the stages before `train` up to date

    @classmethod
    def of_trial(cls, folder: Path) -> Provenance | None:
        """A trial of format 1 has none."""
        return cls.read(folder / PROVENANCE_RECORD) if (folder / PROVENANCE_RECORD).exists() else None

    def __str__(self) -> str:
        commit = f"commit {self.commit[:10]}" if self.commit else "no commit"
        return f"{commit}{' with uncommitted changes' if self.dirty else ''}, icdlab {self.icdlab}"
