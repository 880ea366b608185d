"""Which split each patient was put in when they were first seen. Patients are known by a hash of their id."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from icdlab.files.hashing import hash_value
from icdlab.files.ids import usual_spellings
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
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)  # other ones, by patient

    def recall(self, rule: SplitRule) -> dict[str, str]:
        path = self._path(rule)
        return SplitRecord.read(path).patients if path and path.exists() else {}

    def hashes(self, patient: str) -> list[str]:
        """Of each spelling that the data has for a patient, their own first."""
        return [patient_hash(spelling) for spelling in (patient, *self.spellings.get(patient, ()))]

    def recognise(self, hashes: Mapping[str, list[str]], remembered: dict[str, str]) -> dict[str, list[str]]:
        """The splits in which each of these patients is remembered, under any spelling, the earliest first.

        If somebody is remembered who is not in the data, a newcomer may be they, as a new export spells them.
        """
        age = {hashed: place for place, hashed in enumerate(remembered)}
        absent = remembered.keys() - {hashed for own in hashes.values() for hashed in own}
        splits = {}
        for patient, own in hashes.items():
            found = [hashed for hashed in own if hashed in remembered]
            if absent and not found:
                found = list(absent.intersection(map(patient_hash, usual_spellings(str(patient)))))
            if found:
                splits[patient] = [remembered[hashed] for hashed in sorted(found, key=age.__getitem__)]
        return splits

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
