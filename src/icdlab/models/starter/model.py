"""Starter as a model: its predictions and its evidence are read off its accounts."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit

from icdlab.data.labels import LabelSettings
from icdlab.evaluation.scores import Scores
from icdlab.files.atomic import link_tree
from icdlab.files.records import Record
from icdlab.knowledge.systems import ICD10
from icdlab.models.base import Attribution, Examination, Model
from icdlab.models.ledger.account import Account
from icdlab.models.ledger.accounting import attribution
from icdlab.models.starter.accounting import BIAS, Accountant
from icdlab.models.starter.index import Index
from icdlab.models.starter.problems import Setting

THRESHOLD = 0.5
INDEX, RECORD = "index", "starter.json"


class StarterRecord(Record):
    setting: Setting
    labels: list[str] = []  # of the cohort that it is compared on; they always get a probability
    level: str = "full"


class AccountModel(Model):
    methods = ("account",)
    usual_threshold = THRESHOLD

    @abstractmethod
    def account(self, text: str) -> Account: ...

    def predict(self, texts: Sequence[str]) -> Scores:
        none = Scores(self.labels, np.empty((0, len(self.labels)), np.float32))
        return Scores.stack([none, *(_scores(self.account(text)) for text in texts)])

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        return _attributions(self.account(text), codes)

    def examine(self, texts: Sequence[str], method: str) -> Iterator[Examination]:
        for place, account in enumerate(map(self.account, texts)):
            scores = _scores(account)
            yield Examination(place, scores.codes, scores.matrix[0], partial(_attributions, account))


class StarterModel(AccountModel):
    least_threshold = float(expit(BIAS))

    def __init__(self, index_folder: Path, record: StarterRecord) -> None:
        self.index_folder, self.index, self.record = index_folder, Index.load(index_folder), record
        self.labels, self._at_level = record.labels, partial(LabelSettings(level=record.level).at_level, system=ICD10)

    def account(self, text: str) -> Account:
        found = Accountant(text, self.index, self.record.setting, self._at_level).account()
        return found.offering(dict.fromkeys(self.labels, BIAS))

    def save(self, folder: Path) -> None:
        link_tree(self.index_folder, folder / INDEX)
        self.record.write(folder / RECORD)

    @classmethod
    def load(cls, folder: Path) -> StarterModel:
        return cls(folder / INDEX, StarterRecord.read(folder / RECORD))


def _scores(account: Account) -> Scores:
    return Scores(list(account.biases), np.array([list(map(account.probability, account.biases))], np.float32))


def _attributions(account: Account, codes: Sequence[str]) -> list[Attribution]:
    return [attribution(account, code) for code in codes]
