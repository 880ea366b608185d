"""Starter codes English notes over the whole of ICD-10-CM, and learns nothing.

It keeps a ledger's account. A concept is a code's title, and a mention of it is any phrase that matches one of its
names. A mention's strength is how well it matches, times how surely its place in the note shows a problem that was
addressed. Then the classification's rules fire among the codes that stand.
"""

from pathlib import Path
from typing import ClassVar

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.features.code_index import IndexSpec
from icdlab.features.spec import FeatureSpec
from icdlab.models.base import Recipe, TrainingData
from icdlab.models.recipes import model_version
from icdlab.models.starter.model import INDEX, StarterModel, StarterRecord
from icdlab.models.starter.problems import Setting
from icdlab.models.table import as_stored
from icdlab.training.session import Session

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Starter(Recipe):
    seeded: ClassVar[bool] = False

    encoder: str | None = DEFAULT_ENCODER  # a BERT on the hub or in a folder; without one, it matches by spelling alone
    terms: Path | None = None  # CMS's Alphabetic Index as XML, or a table of `term,code`
    setting: Setting = "outpatient"

    @property
    def index(self) -> IndexSpec:
        return IndexSpec(encoder=self.encoder, terms=self.terms)

    def features(self) -> dict[str, FeatureSpec]:
        return {INDEX: self.index}

    def text_tools(self, corpus: Corpus) -> dict[str, str]:
        """Its version, since it also decides what a ledger that starts from it predicts."""
        return {"starter": as_stored(f"rules of {model_version('starter')}")}

    def effort(self) -> float:
        return 1

    def fit(self, data: TrainingData, session: Session) -> StarterModel:
        require_english_icd10(data.corpus)
        record = StarterRecord(setting=self.setting, labels=data.corpus.labels, level=data.corpus.record.level)
        return StarterModel(data.features[INDEX], record)

    def load(self, folder: Path) -> StarterModel:
        return StarterModel.load(folder)


def require_english_icd10(corpus: Corpus) -> None:
    if (corpus.record.system, corpus.record.language) != ("icd10", "en"):
        raise IcdlabError(
            "starter codes English notes in ICD-10-CM; it needs source.system: icd10 and source.language: en"
        )
