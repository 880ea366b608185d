"""`model.json`: what a saved model says of itself."""

from pathlib import Path
from typing import Any

from icdlab.data.cohort_record import CohortRecord, Task
from icdlab.errors import IcdlabError
from icdlab.evaluation.reliance import Reliance
from icdlab.files.atomic import read_json
from icdlab.files.hashing import hash_file, hash_value
from icdlab.knowledge.systems import SystemName
from icdlab.settings import Sensitivity, parse
from icdlab.text.language import LanguageCode

FORMAT = 2
MANIFEST = "model.json"


class Manifest(Task):
    format: int = FORMAT
    name: str = ""  # that its predictions carry
    model: str  # a name in the table of models, or a class in the model's own code
    has_own_code: bool = False
    settings: dict[str, Any]
    threshold: float  # tuned on validation
    reliance: Reliance | None = None  # its calibration and operating points; None without validation notes
    evidence_method: str | None = None  # chosen on validation; the model's first unless given
    titles: dict[str, str]  # of its labels
    other_titles: dict[str, str] = {}  # the user's, of other codes
    system: SystemName
    language: LanguageCode
    sensitivity: Sensitivity
    level: str | None = None  # of its codes; format 1 does not say
    caveat: str | None = None  # that every prediction carries

    @classmethod
    def of(cls, cohort: CohortRecord, **own: Any) -> Manifest:
        """With what the cohort decides, and the model's `own` fields."""
        return cls(**cohort.model_dump(include=set(cls.model_fields)), caveat=cohort.caveat, **own)


def model_name(variant: str, key: str) -> str:
    """With enough of a trial's key to tell it from every other."""
    return f"{variant}@{key[:12]}"


def read_manifest(folder: Path) -> Manifest:
    """In today's format, whichever it was saved in."""
    values = read_json(folder / MANIFEST)
    if values["format"] > FORMAT:
        raise IcdlabError(
            f"{folder} is in format {values['format']}, and this icdlab reads up to {FORMAT}; upgrade icdlab"
        )
    manifest: Manifest = parse(Manifest, values, str(folder / MANIFEST))
    if manifest.format == 1:  # it does not know its trial's key, so it is named after its content
        content = hash_value(values, hash_file(folder / "weights.safetensors"))
        return manifest.replace(format=FORMAT, name=model_name(manifest.model, content))
    return manifest


def rename_model(folder: Path, name: str) -> None:
    """A trial keeps the name that it was first trained under; a copy takes the name that it was asked for by."""
    read_manifest(folder).replace(name=name).write(folder / MANIFEST)
