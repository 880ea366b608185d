"""The `source` section of `params.yaml`, and the files that it stands for."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from icdlab.errors import IcdlabError
from icdlab.knowledge.codes import System
from icdlab.settings import Language, Sensitivity, Settings


class Columns(Settings):
    id: str = "id"
    text: str = "text"
    codes: str = "codes"
    patient_id: str = "patient_id"
    split: str = "split"


class SourceSettings(Settings):
    kind: Literal["demo", "mimic-iv", "mimic-iii", "codiesp", "table"]
    paths: tuple[Path, ...] = ()
    system: System = "none"
    language: Language = "en"
    sensitivity: Sensitivity = "restricted"
    columns: Columns = Columns()
    titles: Path | None = None  # a table of `code,title`
    evidence: Path | None = None  # MDACE's folder of JSON files
    patients: int = Field(1200, ge=30)  # how many the demo invents

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.kind == "demo") and self.sensitivity != "synthetic":
            raise ValueError("the demo's sensitivity is 'synthetic'")
        if self.kind != "table" and self.system == "none":
            raise ValueError("set system to icd10 or icd9")
        return self

    def existing_paths(self) -> tuple[Path, ...]:
        if not self.paths and self.kind != "demo":
            raise IcdlabError("source.paths is empty; name your data in params.yaml, or with `init --data`")
        for path in self.paths:
            if not path.exists():
                raise IcdlabError(f"source.paths: {path} does not exist")
        return self.paths
