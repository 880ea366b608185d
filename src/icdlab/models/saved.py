"""A saved model: a folder of safetensors and JSON, with no pickles and no import paths.

A user's own model also has a copy of its file, which runs only if the caller trusts it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic_folder
from icdlab.models.base import Model
from icdlab.models.manifest import MANIFEST, Manifest, read_manifest
from icdlab.models.own import OwnCode
from icdlab.models.recipes import recipe

OWN_CODE = "recipe.py"
Trust = Callable[[OwnCode], bool]


@dataclass(frozen=True)
class SavedModel:
    manifest: Manifest
    model: Model
    own_code: OwnCode | None = None

    def save(self, folder: Path) -> None:
        with atomic_folder(folder) as scratch:
            self.model.save(scratch)
            if self.own_code:
                (scratch / OWN_CODE).write_text(self.own_code.source, encoding="utf-8")
            self.manifest.replace(has_own_code=bool(self.own_code)).write(scratch / MANIFEST)

    @classmethod
    def load(cls, folder: Path, trusts: Trust = lambda code: False) -> SavedModel:
        if not (folder / MANIFEST).is_file():
            raise IcdlabError(f"{folder} is not a saved model: it has no {MANIFEST}")
        try:
            manifest = read_manifest(folder)
            code = _trusted_code(folder, trusts) if manifest.has_own_code else None
            model = recipe(manifest.model, manifest.settings, code=code).load(folder)
            model.methods = tuple(sorted(model.methods, key=lambda method: method != manifest.evidence_method))
            return cls(manifest, model, code)
        except (FileNotFoundError, SafetensorError, ValueError, KeyError) as error:
            raise IcdlabError(f"{folder} is incomplete or damaged ({type(error).__name__}); copy it again") from None


def _trusted_code(folder: Path, trusts: Trust) -> OwnCode:
    code = OwnCode(file=str(folder / OWN_CODE), source=(folder / OWN_CODE).read_text(encoding="utf-8"))
    if not trusts(code):
        raise IcdlabError(
            f"this model needs its own code to run. Read {code.file}, and if you trust it, add --trust-code "
            "(in Python, trust_code=True; for MLflow, set ICDLAB_TRUST_CODE=1)"
        )
    return code
