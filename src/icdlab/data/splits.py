"""Which admissions train, validate and test.

A patient's split is drawn from a hash of their id, so it does not depend on who else is in the data. Where it
must, as when codes are stratified, the first patients are divided together and the result is remembered.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from icdlab.data.split_memory import SplitMemory, SplitRecord, SplitRule
from icdlab.errors import IcdlabError
from icdlab.settings import Settings

FEW_PATIENTS = 10  # chance may not leave a split below both this and its share
# Twins keep up to 20 patients in one split, or in a large cohort 2% of them, and in a small one a tenth.
LARGEST_GROUP, LEAST_GROUP_SHARE, MOST_GROUP_SHARE = 20, 0.02, 0.1


class SplitSettings(Settings):
    # The last two repeat those papers' calls to scikit-learn, which split admissions, not patients.
    method: Literal["patients", "stratified-patients", "time", "shifamind", "ksi"] = "patients"
    val: float = Field(0.15, gt=0, lt=1)
    test: float = Field(0.15, gt=0, lt=1)
    seed: int = Field(42, ge=0)
    val_from: date | None = None  # for `time`; unless these are given, the shares decide
    test_from: date | None = None
    file: Path | None = None  # published ids: a table of `id,split`, a list for each split, or KSI's order

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test leave nothing to train on")
        if bool(self.val_from) != bool(self.test_from) or (self.val_from and self.method != "time"):
            raise ValueError("val_from and test_from go together, and with method: time")
        if self.val_from and self.test_from and self.val_from >= self.test_from:
            raise ValueError("val_from must be before test_from")
        return self

    @property
    def by_admission(self) -> bool:
        return self.method in ("shifamind", "ksi")

    def rule(self, filled: list[str]) -> SplitRule:
        """For filling these splits. Those that are carved from a given `train` are not stratified."""
        stratified = self.method == "stratified-patients" and len(filled) == 2
        return SplitRule(stratified=stratified, shares={name: getattr(self, name) for name in filled}, seed=self.seed)


@dataclass(frozen=True)
class Assignment:
    splits: pd.Series  # by admission
    notices: list[str] = field(default_factory=list)
    record: SplitRecord | None = None  # of the patients whose split icdlab chose


def assign_splits(admissions: pd.DataFrame, settings: SplitSettings, memory: SplitMemory) -> Assignment:
    """A split for each row of (`patient`, `split`, `codes`, `twins`)."""
    given = admissions["split"]
    if given.isna().all():
        if settings.by_admission:
            notice = "Split by admission, as in the paper: a patient can be on both sides, which flatters scores."
            return Assignment(_by_admission(admissions.index, settings), [notice])
        return _by_patient(admissions, settings.rule(["test", "val"]), memory)
    if given.isna().any():
        raise IcdlabError("some notes have a split and others have none; give one to all or to none")
    missing = [name for name in ("test", "val") if not (given == name).any()]
    if not missing:
        return Assignment(given)
    carved = _by_patient(admissions[given == "train"], settings.rule(missing), memory)
    notices = [f"The {name} split is carved from train, by patient." for name in missing]
    return Assignment(given.mask(given == "train", carved.splits), notices + carved.notices, carved.record)


def _by_patient(admissions: pd.DataFrame, rule: SplitRule, memory: SplitMemory) -> Assignment:
    """Patients whose notes are twins go where the first of them goes. Nobody who is remembered moves."""
    all_hashes = {patient: memory.hashes(patient) for patient in sorted(set(admissions["patient"]))}
    hashes, remembered = {patient: own[0] for patient, own in all_hashes.items()}, memory.recall(rule)
    earlier = memory.recognise(all_hashes, remembered)
    known = {patient: splits[0] for patient, splits in earlier.items()}
    leader = _leaders(admissions, sorted(hashes, key=lambda patient: (patient not in known, hashes[patient])))
    leaders = [patient for patient in hashes if leader[patient] == patient]
    if not known and rule.stratified:
        chosen = _stratified(admissions.assign(patient=admissions["patient"].map(leader)), rule)
    elif not known and memory.shuffles_first:
        chosen = _shuffled(leaders, rule)
    else:
        draws = {patient: _draw(hashes[patient], rule) for patient in leaders if patient not in known}
        chosen = _with_newcomers(known, draws, rule)
    chosen = {patient: chosen[leader[patient]] for patient in hashes} | known
    # Of the patients who are no longer in the data, the record keeps those that a draw would not put back.
    undrawn = {hashed: split for hashed, split in remembered.items() if split != _split_at(_draw(hashed, rule), rule)}
    patients = undrawn | {hashed: split for patient, split in chosen.items() for hashed in all_hashes[patient]}
    record = SplitRecord(rule=rule, patients=dict(sorted(patients.items())))
    leaked = sum(len(set(splits)) > 1 for splits in earlier.values())
    notice = (
        f"{leaked:,} patients had been in two splits, under two spellings of their id, which flattered this study's "
        "earlier scores. Each now keeps the split that they were given first."
    )
    return Assignment(admissions["patient"].map(chosen), [notice] * bool(leaked), record)


def _leaders(admissions: pd.DataFrame, patients: list[str]) -> dict[str, str]:
    """For each patient, the first of those that twins tie them to.

    A form that many notes follow would tie everybody together, so groups are bounded, and the fewest twins join first.
    """
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(patients)
    largest = max(2, np.clip(LARGEST_GROUP, LEAST_GROUP_SHARE * len(patients), MOST_GROUP_SHARE * len(patients)))
    twins = admissions[admissions["twins"].duplicated(keep=False)].groupby("twins")["patient"].unique()
    for members in sorted(map(sorted, twins), key=lambda members: (len(members), members)):
        if sum(map(groups.subset_size, {groups[patient] for patient in members})) <= largest:
            for patient in members[1:]:
                groups.merge(members[0], patient)
    first = {groups[patient]: patient for patient in reversed(patients)}
    return {patient: first[groups[patient]] for patient in patients}


def _draw(hashed_patient: str, rule: SplitRule) -> float:
    """Uniform from 0 to 1."""
    return int.from_bytes(hashlib.sha256(f"{rule.seed}:{hashed_patient}".encode()).digest()[:6]) / 2**48


def _split_at(draw: float, rule: SplitRule) -> str:
    for name, share in rule.shares.items():
        if draw < share:
            return name
        draw -= share
    return "train"


def _with_newcomers(known: dict[str, str], draws: dict[str, float], rule: SplitRule) -> dict[str, str]:
    """In a very small cohort, the newcomers who only just drew `train` fill a split that chance has left short."""
    chosen = known | {patient: _split_at(draw, rule) for patient, draw in draws.items()}
    sizes = Counter(chosen.values())
    spare = sorted((patient for patient in draws if chosen[patient] == "train"), key=draws.__getitem__)
    for name, share in rule.shares.items():
        lacking = max(0, min(FEW_PATIENTS, _exact_size(share, len(chosen))) - sizes[name])
        chosen |= dict.fromkeys(spare[:lacking], name)
        del spare[:lacking]
    return chosen


def _exact_size(share: float, patients: int) -> int:
    return max(1, round(share * patients))


def _shuffled(patients: list[str], rule: SplitRule) -> dict[str, str]:
    order = np.random.default_rng(rule.seed).permutation(patients).tolist()
    chosen, start = dict.fromkeys(order, "train"), 0
    for name, share in rule.shares.items():
        count = _exact_size(share, len(order))
        chosen |= dict.fromkeys(order[start : start + count], name)
        start += count
    return chosen


def _by_admission(index: pd.Index, settings: SplitSettings) -> pd.Series:
    from sklearn.model_selection import train_test_split

    def divide(rows: np.ndarray, share: float) -> list[np.ndarray]:
        return list(train_test_split(rows, test_size=round(share, 10), random_state=settings.seed))

    rows, held_out = np.arange(len(index)), settings.val + settings.test
    if settings.method == "shifamind":
        val, test = divide(divide(rows, held_out)[1], settings.test / held_out)
    else:
        rest, test = divide(rows, settings.test)
        val = divide(rest, settings.val / (1 - settings.test))[1]
    splits = np.full(len(rows), "train", dtype=object)
    splits[val], splits[test] = "val", "test"
    return pd.Series(splits, index)


def _stratified(admissions: pd.DataFrame, rule: SplitRule) -> dict[str, str]:
    """Iterative stratification (Sechidis et al. 2011) of patients, by their pooled codes.

    The code with the fewest patients left goes first, each of them to the split that lacks it most.
    """
    from sklearn.preprocessing import MultiLabelBinarizer

    shares = rule.shares
    pooled = admissions.groupby("patient")["codes"].agg(lambda lists: set().union(*lists))
    has = MultiLabelBinarizer(sparse_output=True).fit_transform(pooled)
    holders = has.T.tocsr()
    names, ratios = ["train", *shares], np.array([1 - sum(shares.values()), *shares.values()])
    left = np.diff(holders.indptr).astype(float)
    lacking, room = np.outer(ratios, left), ratios * len(pooled)
    chosen, random = np.full(len(pooled), -1), np.random.default_rng(rule.seed)
    while left.any():
        code = int(np.where(left > 0, left, np.inf).argmin())
        waiting = holders.indices[holders.indptr[code] : holders.indptr[code + 1]]
        for patient in random.permutation(waiting[chosen[waiting] < 0]):
            chosen[patient] = split = np.lexsort((room / ratios, lacking[:, code]))[-1]
            codes = has.indices[has.indptr[patient] : has.indptr[patient + 1]]
            lacking[split, codes] -= 1
            left[codes] -= 1
            room[split] -= 1
    for patient in random.permutation(np.flatnonzero(chosen < 0)):
        chosen[patient] = split = room.argmax()
        room[split] -= 1
    return {patient: names[split] for patient, split in zip(pooled.index, chosen, strict=True)}
