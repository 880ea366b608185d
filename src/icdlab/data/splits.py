"""Which admissions train, validate and test."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from icdlab.errors import IcdlabError
from icdlab.files.tables import Row, read_table
from icdlab.settings import Settings

SPLITS = ("train", "val", "test")
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


class SplitSettings(Settings):
    # The last two repeat those papers' calls to scikit-learn, which split admissions, not patients.
    method: Literal["patients", "stratified-patients", "shifamind", "ksi"] = "patients"
    val: float = Field(0.15, gt=0, lt=1)
    test: float = Field(0.15, gt=0, lt=1)
    seed: int = Field(42, ge=0)
    file: Path | None = None  # published ids, as a table of `id,split`

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test leave nothing to train on")
        return self

    @property
    def by_admission(self) -> bool:
        return self.method in ("shifamind", "ksi")


def split_of(row: Row, column: str) -> str:
    word = row.key(column).lower()
    if (split := SPELLINGS.get(word, word)) not in SPLITS:
        raise row.error(f"'{column}' must be train, val or test")
    return split


def read_split_file(path: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for row in read_table(path, ["id", "split"]):
        if splits.setdefault(row.key("id"), split_of(row, "split")) != split_of(row, "split"):
            raise row.error("an earlier row puts this id in another split")
    return splits


def assign_splits(admissions: pd.DataFrame, settings: SplitSettings) -> tuple[pd.Series, list[str]]:
    """A split for each row of (`patient`, `split`, `codes`), and notices on what had to be made up."""
    given = admissions["split"]
    if given.notna().any():
        if given.isna().any():
            raise IcdlabError("some notes have a split and others have none; give one to all or to none")
        return _complete(admissions, settings)
    shares = {"test": settings.test, "val": settings.val}
    if settings.method == "patients":
        return _by_patient(admissions["patient"], shares, settings.seed), []
    if settings.method == "stratified-patients":
        return _stratified(admissions, shares, settings.seed), []
    notice = "Split by admission, as in the paper: a patient can be on both sides, which flatters scores."
    return _by_admission(admissions.index, settings), [notice]


def _complete(admissions: pd.DataFrame, settings: SplitSettings) -> tuple[pd.Series, list[str]]:
    splits = admissions["split"].copy()
    missing = {name: getattr(settings, name) for name in ("test", "val") if not (splits == name).any()}
    training = splits == "train"
    splits[training] = _by_patient(admissions["patient"][training], missing, settings.seed)
    return splits, [f"The {name} split is carved from train, by patient." for name in missing]


def _by_patient(patients: pd.Series, shares: dict[str, float], seed: int) -> pd.Series:
    order = np.random.default_rng(seed).permutation(sorted(set(patients)))
    split_by_patient, start = dict.fromkeys(order, "train"), 0
    for name, share in shares.items():
        count = max(1, round(share * len(order)))
        split_by_patient |= dict.fromkeys(order[start : start + count], name)
        start += count
    return patients.map(split_by_patient)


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


def _stratified(admissions: pd.DataFrame, shares: dict[str, float], seed: int) -> pd.Series:
    """Iterative stratification (Sechidis et al. 2011) of patients, by their pooled codes.

    The code with the fewest patients left goes first, each of them to the split that lacks it most.
    """
    from sklearn.preprocessing import MultiLabelBinarizer

    pooled = admissions.groupby("patient")["codes"].agg(lambda lists: set().union(*lists))
    has = MultiLabelBinarizer(sparse_output=True).fit_transform(pooled)
    holders = has.T.tocsr()
    names, ratios = ["train", *shares], np.array([1 - sum(shares.values()), *shares.values()])
    left = np.diff(holders.indptr).astype(float)
    lacking, room = np.outer(ratios, left), ratios * len(pooled)
    chosen, random = np.full(len(pooled), -1), np.random.default_rng(seed)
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
    return admissions["patient"].map({p: names[c] for p, c in zip(pooled.index, chosen, strict=True)})
