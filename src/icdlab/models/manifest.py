"""`model.json`: what a saved model says of itself."""

from pathlib import Path
from typing import Any

from icdlab.data.cohort_record import CohortRecord, Task
from icdlab.data.labels import LabelSettings
from icdlab.errors import IcdlabError
from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.trials import TRIAL_RECORD, TrialRecord
from icdlab.files.atomic import read_json
from icdlab.files.hashing import hash_file, hash_value
from icdlab.knowledge.systems import SYSTEMS, SystemName
from icdlab.settings import Sensitivity, parse
from icdlab.text.language import LanguageCode

FORMAT = 3
MANIFEST = "model.json"
NOT_CHECKED = "Whether the model that it started from shares patients with its test notes was not checked."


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
    scope: Scope | None = None  # which codes count when it is evaluated; exports of earlier releases do not say
    unchecked_overlap: str | None = None  # as in its trial's record, for verdicts on it

    @classmethod
    def of(cls, cohort: CohortRecord, **own: Any) -> Manifest:
        """With what the cohort decides, and the model's `own` fields."""
        return cls(
            **cohort.model_dump(include=set(cls.model_fields)), caveat=cohort.caveat, scope=Scope.of(cohort), **own
        )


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
    return _completed(manifest.replace(format=FORMAT), folder.resolve().parent)


def _completed(manifest: Manifest, trial: Path) -> Manifest:
    """With what its trial's records say, while it is still in that trial's folder. Stored trials are never changed."""
    record = TrialRecord.read(trial / TRIAL_RECORD) if (trial / TRIAL_RECORD).is_file() else None
    if record is None or record.task != manifest.task:
        is_unchecked = manifest.settings.get("start_from") and "unchecked_overlap" not in manifest.model_fields_set
        return manifest.replace(unchecked_overlap=NOT_CHECKED) if is_unchecked else manifest
    scope = manifest.scope
    if scope is None and (trial / "provenance.json").is_file():
        scope = _scope_as_set(manifest, read_json(trial / "provenance.json")["study"]["cohort"])
    return manifest.replace(scope=scope, unchecked_overlap=record.overlap_caveat)


def _scope_as_set(manifest: Manifest, cohort: dict[str, Any]) -> Scope:
    """From the `cohort` section of the settings that it was trained with."""
    labels = LabelSettings(**cohort["labels"])
    return Scope(
        labels=list(manifest.titles),
        all_codes=cohort["score_all_codes"],
        excluded=labels.spelled("exclude", SYSTEMS[manifest.system]),
        procedures=labels.procedures,
    )


def describe_copy(manifest: Manifest, name: str, copy: Path) -> None:
    """A copy of a model takes the name that it was asked for by, and what its trial's records added to `manifest`."""
    manifest.replace(name=name).write(copy / MANIFEST)
