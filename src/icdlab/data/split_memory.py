"""Which split each patient was put in when they were first seen. Patients are known by a hash of their id."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from icdlab.files.hashing import hash_value
from icdlab.files.records import Record

SPLIT_RECORD = "splits.json"  # in a cohort's folder, so that the splits reach a colleague with it


def patient_hash(patient: str) -> str:
    return hashlib.sha256(str(patient).encode()).hexdigest()[:16]


class SplitRule(Record):
    """The settings that divide patients. Each rule has its own memory, so going back to one restores its split."""

    stratified: bool
    shares: dict[str, float]  # of the splits that icdlab fills from the rest, which is `train`
    seed: int


class SplitRecord(Record):
    rule: SplitRule
    patients: dict[str, str]  # the split, by `patient_hash`


@dataclass(frozen=True)
class SplitMemory:
    """A workspace's. It only grows, whatever is checked out. Without a folder, it remembers nobody."""

    folder: Path | None = None
    shuffles_first: bool = False  # as workspaces of format 1 divide their first patients

    def recall(self, rule: SplitRule) -> dict[str, str]:
        path = self._path(rule)
        return SplitRecord.read(path).patients if path and path.exists() else {}

    def remember(self, rule: SplitRule, patients: Mapping[str, str]) -> None:
        """These overrule what is remembered of the same patients."""
        if not (path := self._path(rule)):
            return
        with FileLock(path.with_suffix(".lock")):
            known = self.recall(rule)
            if not patients.items() <= known.items():
                SplitRecord(rule=rule, patients=known | dict(patients)).write(path, indent=None)

    def adopt(self, cohort: Path) -> None:
        """Take in the split of a cohort that was pulled or checked out."""
        if (cohort / SPLIT_RECORD).exists():
            record = SplitRecord.read(cohort / SPLIT_RECORD)
            self.remember(record.rule, record.patients)

    def _path(self, rule: SplitRule) -> Path | None:
        return self.folder and self.folder / f"{hash_value(rule.as_json())}.json"
