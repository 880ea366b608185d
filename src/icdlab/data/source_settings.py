"""The `source` section of `params.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from icdlab.files.columns import Columns
from icdlab.files.dates import DateStyle
from icdlab.files.ids import Answer, Ids
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import SYSTEMS, SystemName
from icdlab.settings import Sensitivity, Settings
from icdlab.text.language import LanguageCode

Certainty = Literal["G", "V", "Z", "A"]  # of ICD-10-GM: confirmed, suspected, past, excluded


def _as_list(paths: Any) -> Any:
    return [paths] if isinstance(paths, str | Path) else paths or ()


class IdSettings(Settings):
    """Whether ids that differ only in leading zeros, case or punctuation are one."""

    patients: Answer = "ask"
    notes: Answer = "ask"  # and encounters

    def new(self, what: Literal["patient", "encounter", "note"]) -> Ids:
        key = "patients" if what == "patient" else "notes"
        return Ids(what, getattr(self, key), f"source.ids.{key}")


class SourceSettings(Settings):
    kind: str  # a name in the table of sources
    paths: tuple[Path, ...] = ()
    system: SystemName = "none"
    language: LanguageCode = "en"
    sensitivity: Sensitivity = "restricted"
    open_paths: tuple[Path, ...] = ()  # of which `open` was said; it does not carry over to others
    columns: Columns = Columns()
    ids: IdSettings = IdSettings()
    dates: DateStyle = "auto"  # for dates that can be read in several ways
    suffixes: Literal["ask", "keep"] | tuple[Certainty, ...] = "ask"  # those with which a code counts
    groups: tuple[str, ...] = ()  # columns by which the report gives figures
    reviewed: Annotated[tuple[Path, ...], BeforeValidator(_as_list)] = ()  # what `icdlab review` saved
    titles: Path | None = None  # a table of `code,title`
    evidence: Path | None = None  # a table of `id,code,start,end`, or MDACE's folder
    patients: int = Field(1200, ge=30)  # how many the demo invents

    @model_validator(mode="before")
    @classmethod
    def _only_the_demo_is_synthetic(cls, values: Any) -> Any:
        is_claimed = isinstance(values, dict) and values.get("sensitivity") == "synthetic"
        is_true = is_claimed and values.get("kind") == "demo" and not values.get("reviewed")
        return values | {"sensitivity": "restricted"} if is_claimed and not is_true else values

    @property
    def code_system(self) -> CodeSystem:
        return SYSTEMS[self.system]
