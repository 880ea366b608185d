"""A saved model: a folder of safetensors and JSON, with no pickles and no import paths."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic_folder, read_json, write_json
from icdlab.knowledge.codes import System
from icdlab.models.base import Model
from icdlab.models.table import recipe
from icdlab.settings import Language, Sensitivity, Settings, parse

FORMAT = 1
MANIFEST = "model.json"


class Manifest(Settings):
    format: int = FORMAT
    model: str
    settings: dict[str, Any]
    threshold: float  # tuned on validation
    titles: dict[str, str]
    system: System
    language: Language
    sensitivity: Sensitivity
    data_hash: str
    label_hash: str
    split_hash: str


@dataclass(frozen=True)
class SavedModel:
    manifest: Manifest
    model: Model

    def save(self, folder: Path) -> None:
        with atomic_folder(folder) as scratch:
            self.model.save(scratch)
            write_json(scratch / MANIFEST, self.manifest.model_dump(mode="json"))

    @classmethod
    def load(cls, folder: Path) -> "SavedModel":
        if not (folder / MANIFEST).is_file():
            raise IcdlabError(f"{folder} is not a saved model: it has no {MANIFEST}")
        try:
            facts = read_json(folder / MANIFEST)
            if facts["format"] > FORMAT:
                raise IcdlabError(
                    f"{folder} is in format {facts['format']}, and this icdlab reads up to {FORMAT}; upgrade icdlab"
                )
            manifest = parse(Manifest, facts, str(folder / MANIFEST))
            return cls(manifest, recipe(manifest.model, manifest.settings).load(folder))
        except (FileNotFoundError, SafetensorError, ValueError, KeyError) as error:
            raise IcdlabError(f"{folder} is incomplete or damaged ({type(error).__name__}); copy it again") from None
