"""The `source` section of `params.yaml`."""

from pathlib import Path

from pydantic import Field

from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import SYSTEMS, SystemName
from icdlab.settings import Sensitivity, Settings
from icdlab.text.language import LanguageCode


class Columns(Settings):
    id: str = "id"
    text: str = "text"
    codes: str = "codes"
    patient_id: str = "patient_id"
    split: str = "split"


class SourceSettings(Settings):
    kind: str  # a name in the table of sources
    paths: tuple[Path, ...] = ()
    system: SystemName = "none"
    language: LanguageCode = "en"
    sensitivity: Sensitivity = "restricted"
    columns: Columns = Columns()
    titles: Path | None = None  # a table of `code,title`
    evidence: Path | None = None  # MDACE's folder of JSON files
    patients: int = Field(1200, ge=30)  # how many the demo invents

    @property
    def code_system(self) -> CodeSystem:
        return SYSTEMS[self.system]
